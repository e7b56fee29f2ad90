#include "element_type.hpp"

#include <optional>

#include "bindings.hpp"
#include "numpy.hpp"
#include "python_function.hpp"
#include "torch.hpp"

namespace restride::python {

ElementType to_element_type(nb::handle spec, const char* operation) {
  static PythonFunction resolve("restride._dtypes", "resolve");
  static PythonFunction recall("restride._dtypes", "recall");
  return on_behalf_of(operation, [&] {
    if (is_numpy_dtype(spec)) return element_type_of_dtype(spec);
    const bool constant = PyUnicode_CheckExact(spec.ptr()) || PyType_Check(spec.ptr()) || is_torch_dtype(spec);
    return nb::cast<ElementType>(constant ? recall(spec) : resolve(spec));
  });
}

nb::object numpy_dtype_of(const ElementType& type) {
  static PythonFunction named("restride._dtypes", "numpy_dtype_named");
  if (type.numpy) return type.numpy;
  if (type.dtype.is_packed()) return nb::none();
  return named(to_str(type.dtype.name()));
}

bool same_meaning(const ElementType& a, const ElementType& b) {
  if (a.dtype != b.dtype) return false;
  const bool named = a.dtype.scalar() != Scalar::opaque || a.dtype.to_dlpack();
  return named || (a.numpy && b.numpy && a.numpy.equal(b.numpy));
}

std::string to_string(const ElementType& type) {
  const bool numpy_says_more = type.numpy && type.dtype.scalar() == Scalar::opaque;
  return numpy_says_more ? nb::str(type.numpy).c_str() : to_string(type.dtype);
}

void bind_element_type(nb::module_& module) {
  nb::class_<ElementType>(module, "ElementType", nb::pooled())
      .def_static("of", &element_type_of_dtype)
      .def_static("parse",
                  [](nb::handle name) {
                    const std::optional<DType> dtype = DType::try_parse(to_text(name, "parse", "name"));
                    return dtype ? nb::cast(ElementType{*dtype, {}}) : nb::none();
                  })
      .def_prop_ro("is_convertible", [](const ElementType& type) { return type.dtype.scalar() != Scalar::opaque; })
      .def_prop_ro("numpy", &numpy_dtype_of)
      .def("__str__", [](const ElementType& type) { return to_str(to_string(type)); });
}

}  // namespace restride::python
