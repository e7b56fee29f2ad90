#include "restride/stride_pattern.hpp"

#include <nanobind/operators.h>

#include <functional>

#include "bindings.hpp"
#include "python_function.hpp"

namespace restride::python {

void bind_stride_pattern(nb::module_& module) {
  static PythonFunction to_json("restride._json", "pattern_to_json");
  static PythonFunction from_json("restride._json", "pattern_from_json");
  nb::class_<StridePattern> type(
      module, "StridePattern", nb::is_final(),
      "A summary of a layout that leaves out its shape, for compilers and graph optimisers.\n\n"
      "It is immutable, hashable and picklable.");
  make_public(type);
  type.def(
          "__init__",
          [](StridePattern* self, nb::handle strides, nb::handle is_contiguous, nb::handle alignment) {
            const StridePattern unaligned{to_dims(strides, "StridePattern", "strides"), to_bool(is_contiguous)};
            new (self) StridePattern(unaligned.with_alignment(to_integer(alignment, "StridePattern", "alignment")));
          },
          nb::arg("strides"), nb::arg("is_contiguous") = false, nb::arg("alignment") = 0)
      .def_static(
          "row_major", [](nb::handle dims) { return StridePattern::row_major(to_dims(dims, "row_major", "dims")); },
          nb::arg("dims"), "The pattern of a dense shape whose last axis is fastest.")
      .def_static(
          "column_major",
          [](nb::handle dims) { return StridePattern::column_major(to_dims(dims, "column_major", "dims")); },
          nb::arg("dims"), "The pattern of a dense shape whose first axis is fastest.")
      .def_static(
          "custom", [](nb::handle strides) { return StridePattern::custom(to_dims(strides, "custom", "strides")); },
          nb::arg("strides"), "Contiguous only where the strides alone prove it: `()` and `(1,)`.")
      .def_static("of", &StridePattern::of, nb::arg("layout"), "Contiguous if the layout is dense.")
      .def_prop_ro(
          "strides", [](const StridePattern& self) { return to_tuple(self.strides); }, "In elements.")
      .def_ro("is_contiguous", &StridePattern::is_contiguous, "Whether the elements fill their span, in any order.")
      .def_ro("alignment", &StridePattern::alignment, "Of the first element, in bytes; 0 promises nothing.")
      .def(
          "with_alignment",
          [](const StridePattern& self, nb::handle bytes) {
            return self.with_alignment(to_integer(bytes, "with_alignment", "bytes"));
          },
          nb::arg("bytes"), "The same pattern with an alignment of 0 or a power of two.")
      .def("is_vectorizable", &StridePattern::is_vectorizable, "Whether the last stride is 1.")
      .def(
          "access_cost",
          [](const StridePattern& self, nb::handle itemsize) {
            return self.access_cost(to_integer(itemsize, "access_cost", "itemsize"));
          },
          nb::arg("itemsize") = 4, "Bytes fetched per byte used, with 64-byte cache lines; 1.0 when contiguous.")
      .def(nb::self == nb::self)  // NOLINT(misc-redundant-expression): this is how nanobind names an operator.
      .def("__hash__",
           [](const StridePattern& self) { return static_cast<Py_hash_t>(std::hash<StridePattern>{}(self)); })
      .def("__repr__",
           [](const StridePattern& self) {
             return nb::str("StridePattern(strides={}, is_contiguous={}, alignment={})")
                 .format(to_tuple(self.strides), self.is_contiguous, self.alignment);
           })
      .def("__reduce__",
           [](const StridePattern& self) {
             return nb::make_tuple(nb::type<StridePattern>(),
                                   nb::make_tuple(to_tuple(self.strides), self.is_contiguous, self.alignment));
           })
      .def(
          "to_json", [](nb::handle_t<StridePattern> self) { return to_json(self); },
          R"(`{"strides": [3, 1], "is_contiguous": true, "alignment": 0}`.)")
      .def_static(
          "from_json", [](nb::handle text) { return from_json(text); }, nb::arg("text"), "Reads what `to_json` wrote.");
}

}  // namespace restride::python
