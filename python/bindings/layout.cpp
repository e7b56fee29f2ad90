#include "restride/layout.hpp"

#include <nanobind/operators.h>

#include <functional>
#include <optional>

#include "bindings.hpp"
#include "indexing.hpp"
#include "python_function.hpp"

namespace restride::python {
namespace {

using Class = nb::class_<Layout>;

// Arguments arrive as handles, so that a bad one gets a message that names it.

void def_with_axis(Class& type, const char* name, Layout (Layout::*method)(std::int64_t) const, const char* argument,
                   const char* doc) {
  type.def(
      name, [=](const Layout& self, nb::handle value) { return (self.*method)(to_integer(value, name, argument)); },
      nb::arg(argument).none(), doc);
}

void def_with_dims(Class& type, const char* name, Layout (Layout::*method)(const Dims&) const, const char* argument,
                   const char* doc) {
  type.def(
      name, [=](const Layout& self, nb::handle value) { return (self.*method)(to_dims(value, name, argument)); },
      nb::arg(argument).none(), doc);
}

void def_in_python(Class& type, const char* name, PythonFunction& function, const char* doc) {
  type.def(name, [&function](nb::handle_t<Layout> self) { return function(self); }, doc);
}

void bind_construction(Class& type) {
  type.def(
          "__init__",
          [](Layout* self, nb::handle offset, nb::handle shape, nb::handle strides) {
            new (self) Layout(to_integer(offset, "Layout", "offset"), to_dims(shape, "Layout", "shape"),
                              to_dims(strides, "Layout", "strides"));
          },
          nb::arg("offset"), nb::arg("shape"), nb::arg("strides"))
      .def_static(
          "contiguous", [](nb::handle shape) { return Layout::contiguous(to_dims(shape, "contiguous", "shape")); },
          nb::arg("shape"), "Dense at offset 0, with the last axis fastest.")
      .def_static(
          "column_major",
          [](nb::handle shape) { return Layout::column_major(to_dims(shape, "column_major", "shape")); },
          nb::arg("shape"), "Dense at offset 0, with the first axis fastest.");
}

void bind_queries(Class& type) {
  type.def_prop_ro("offset", &Layout::offset, "Where element (0, 0, ...) lies.")
      .def_prop_ro("shape", [](const Layout& self) { return to_tuple(self.shape()); })
      .def_prop_ro(
          "strides", [](const Layout& self) { return to_tuple(self.strides()); }, "In elements.")
      .def_prop_ro("rank", &Layout::rank)
      .def_prop_ro("size", &Layout::size, "The number of elements; 1 at rank 0.")
      .def("is_contiguous", &Layout::is_contiguous, "Dense with the last axis fastest, by NumPy's rule.")
      .def("is_column_major", &Layout::is_column_major, "Dense with the first axis fastest.")
      .def("is_dense", &Layout::is_dense, "No gap and no repeat, in some order and direction of the axes.")
      .def("is_square", &Layout::is_square, "All extents are equal.")
      .def("offset_from_low_addr_ptr_to_logical_ptr", &Layout::offset_from_low_addr_ptr_to_logical_ptr,
           "Elements from the lowest address to the first logical element; 0 when empty.")
      .def(
          "offset_of",
          [](const Layout& self, nb::handle index) { return self.offset_of(to_dims(index, "offset_of", "index")); },
          nb::arg("index"), "The storage offset of a coordinate.");
}

void bind_views(Class& type) {
  def_with_axis(type, "flip", &Layout::flip, "axis", "Reverses an axis.");
  def_with_axis(type, "remove_axis", &Layout::remove_axis, "axis", "Drops an axis by selecting index 0.");
  def_with_axis(type, "unsqueeze", &Layout::unsqueeze, "axis", "Inserts an axis of extent 1.");
  def_with_axis(type, "with_offset", &Layout::with_offset, "offset", "The same shape and strides at another offset.");
  def_with_dims(type, "permute", &Layout::permute, "axes", "Axis `i` of the result is axis `axes[i]`.");
  def_with_dims(type, "broadcast_as", &Layout::broadcast_as, "shape", "NumPy's `broadcast_to`.");
  def_with_dims(type, "with_shape_c", &Layout::with_shape_c, "shape", "The same offset, with fresh row-major strides.");
  def_with_dims(type, "reshaped", &Layout::reshaped, "shape", "The same as `reshape`.");
  def_with_dims(type, "reshape", &Layout::reshaped, "shape",
                "The same elements in row-major order; one extent may be -1. ValueError where that needs a copy.");
  type.def(
          "try_reshape",
          [](const Layout& self, nb::handle shape) {
            const std::optional<Layout> result = self.try_reshape(to_dims(shape, "try_reshape", "shape"));
            return result ? nb::cast(*result) : nb::none();
          },
          nb::arg("shape"), "As `reshape`, but None where that needs a copy.")
      .def("reverse_axes", &Layout::reverse_axes, "Reverses the order of the axes.")
      .def("transpose", &Layout::transpose, "The same as `reverse_axes`.")
      .def("coalesce", &Layout::coalesce, "The same offsets in the same row-major order, with the fewest axes.")
      .def(
          "swap_axes",
          [](const Layout& self, nb::handle a, nb::handle b) {
            return self.swap_axes(to_integer(a, "swap_axes", "a"), to_integer(b, "swap_axes", "b"));
          },
          nb::arg("a"), nb::arg("b"), "Exchanges two axes.")
      .def(
          "slice",
          [](const Layout& self, nb::handle axis, nb::handle start, nb::handle stop, nb::handle step) {
            return slice_layout(self, to_integer(axis, "slice", "axis"), nb::slice(start, stop, step));
          },
          nb::arg("axis"), nb::arg("start") = nb::none(), nb::arg("stop") = nb::none(), nb::arg("step") = nb::none(),
          "`[start:stop:step]` along an axis.")
      .def(
          "select",
          [](const Layout& self, nb::handle axis, nb::handle index) {
            return self.select(to_integer(axis, "select", "axis"), to_integer(index, "select", "index"));
          },
          nb::arg("axis"), nb::arg("index"), "Fixes an axis at `index` and drops it.")
      .def(
          "squeeze",
          [](const Layout& self, nb::handle axis) {
            return axis.is_none() ? self.squeeze() : self.squeeze(to_integer(axis, "squeeze", "axis"));
          },
          nb::arg("axis") = nb::none(), "Drops an axis of extent 1, or all of them.")
      .def(
          "diagonal",
          [](const Layout& self, nb::handle offset, nb::handle axis1, nb::handle axis2) {
            return self.diagonal(to_integer(offset, "diagonal", "offset"), to_integer(axis1, "diagonal", "axis1"),
                                 to_integer(axis2, "diagonal", "axis2"));
          },
          nb::arg("offset") = 0, nb::arg("axis1") = 0, nb::arg("axis2") = 1,
          "As NumPy's: drops two axes and appends one.")
      .def(
          "sliding_window",
          [](const Layout& self, nb::handle axis, nb::handle window, nb::handle step) {
            return self.sliding_window(to_integer(axis, "sliding_window", "axis"),
                                       to_integer(window, "sliding_window", "window"),
                                       to_integer(step, "sliding_window", "step"));
          },
          nb::arg("axis"), nb::arg("window"), nb::arg("step") = 1,
          "Windows that start every `step` along an axis; their elements make a new last axis.")
      .def("__getitem__", &index_layout, nb::arg("key").none(), "NumPy's basic indexing.");
}

void bind_value(Class& type) {
  static PythonFunction to_json("restride._json", "layout_to_json");
  static PythonFunction from_json("restride._json", "layout_from_json");
  static PythonFunction draw("restride._display", "draw");
  static PythonFunction to_svg("restride._display", "to_svg");
  static PythonFunction svg_if_small("restride._display", "svg_if_small");
  // NOLINTBEGIN(misc-redundant-expression): this is how nanobind names an operator.
  type.def(nb::self == nb::self).def(nb::self != nb::self);
  type.def(nb::self < nb::self).def(nb::self <= nb::self).def(nb::self > nb::self).def(nb::self >= nb::self);
  // NOLINTEND(misc-redundant-expression)
  type.def("__hash__", [](const Layout& self) { return static_cast<Py_hash_t>(std::hash<Layout>{}(self)); })
      .def("__repr__",
           [](const Layout& self) {
             return nb::str("Layout(offset={}, shape={}, strides={})")
                 .format(self.offset(), to_tuple(self.shape()), to_tuple(self.strides()));
           })
      // A pickle is a call of the public constructor, so it opens in every later version.
      .def("__reduce__",
           [](const Layout& self) {
             return nb::make_tuple(nb::type<Layout>(),
                                   nb::make_tuple(self.offset(), to_tuple(self.shape()), to_tuple(self.strides())));
           })
      .def_static(
          "from_json", [](nb::handle text) { return from_json(text); }, nb::arg("text"), "Reads what `to_json` wrote.");
  def_in_python(type, "to_json", to_json, R"(`{"offset": 0, "shape": [2, 3], "strides": [3, 1]}`.)");
  def_in_python(type, "draw", draw, "A small layout's storage offsets, as a grid of text.");
  def_in_python(type, "to_svg", to_svg, "The grid of `draw` as SVG, shaded by offset.");
  def_in_python(type, "_repr_svg_", svg_if_small, "What a notebook shows.");
}

}  // namespace

void bind_layout(nb::module_& module) {
  Class type(module, "Layout", nb::is_final(), nb::pooled(),
             "Where each element lies: `(i, j, ...)` is at `offset + i * strides[0] + j * strides[1] + ...`.\n\n"
             "Offsets and strides count elements. A layout is immutable, hashable and picklable.");
  make_public(type);
  bind_construction(type);
  bind_queries(type);
  bind_views(type);
  bind_value(type);
}

}  // namespace restride::python
