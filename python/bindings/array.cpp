#include "array.hpp"

#include <cstdint>
#include <memory>
#include <utility>

#include "memory.hpp"
#include "numpy.hpp"
#include "python_function.hpp"

namespace restride::python {
namespace {

Array adopt_foreign(nb::handle object, const char* operation) {
  static PythonFunction adopt("restride._libraries", "adopt");
  const nb::object adopted = on_behalf_of(operation, [&] { return adopt(object); });
  Array array = nb::cast<const TensorObject&>(adopted[0]);
  array.origin = nb::borrow(object);
  array.library = adopted[1];
  return array;
}

bool is_foreign(nb::handle object) { return !is_plain_ndarray(object) && !nb::isinstance<TensorObject>(object); }

}  // namespace

Array import_array(nb::handle object, const char* operation) {
  if (is_plain_ndarray(object)) return on_behalf_of(operation, [&] { return read_ndarray(object); });
  if (nb::isinstance<TensorObject>(object)) return nb::cast<const TensorObject&>(object);
  return adopt_foreign(object, operation);
}

nb::object view_of(nb::handle object, const char* operation) {
  if (nb::isinstance<TensorObject>(object)) return nb::borrow(object);
  return nb::cast(TensorObject(import_array(object, operation)));
}

nb::object allocate_like(nb::handle like, const Array& imported, const Layout& layout, const ElementType& type,
                         const char* operation) {
  return on_behalf_of(operation, [&] {
    if (nb::isinstance<TensorObject>(like)) return nb::cast(allocate_tensor(layout, type));
    return imported.library ? call_python(imported.library.attr("allocate"), like, layout, type)
                            : allocate_ndarray(layout, type);
  });
}

TensorObject allocate_tensor(const Layout& layout, const ElementType& type) {
  Allocation memory = allocate_result(layout, type);
  Array array(TensorView(memory.get(), type.dtype, layout));
  array.owner = std::move(memory);
  array.numpy_dtype = type.numpy;
  return TensorObject(std::move(array));
}

nb::object publish_like(nb::handle like, const Array& imported, nb::object result) {
  return is_foreign(like) ? call_python(imported.library.attr("publish"), result, like) : std::move(result);
}

nb::object alias_like(nb::handle like, const Array& imported, const TensorView& view) {
  if (nb::isinstance<TensorObject>(like)) return nb::cast(with_view(nb::cast<const TensorObject&>(like), view));
  const TensorObject alias = with_view(TensorObject(imported), view);
  return imported.library ? call_python(imported.library.attr("alias"), like, alias) : wrap_in_ndarray(alias, like);
}

void report_write(const Array& array) {
  if (array.library) call_python(array.library.attr("written"), array.origin);
}

TensorObject with_view(const TensorObject& object, TensorView view) {
  const auto moved = static_cast<std::int64_t>(reinterpret_cast<std::uintptr_t>(view.data()) -
                                               reinterpret_cast<std::uintptr_t>(object.tensor.data()));
  TensorObject result = object;
  result.tensor = object.tensor.readonly() ? view.as_readonly() : std::move(view);
  result.storage = {object.storage.begin - moved, object.storage.end - moved};
  return result;
}

}  // namespace restride::python
