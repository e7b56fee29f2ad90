#include "indexing.hpp"

namespace restride::python {
namespace {

// A bool is an int to Python, but a mask to NumPy.
Py_ssize_t to_index(nb::handle item) {
  const Py_ssize_t index = PyBool_Check(item.ptr()) ? 0 : PyNumber_AsSsize_t(item.ptr(), nullptr);
  if (PyBool_Check(item.ptr()) || PyErr_Occurred() != nullptr) {
    PyErr_Clear();
    fail(ErrorCode::out_of_range, "index: ", brief(item), " is not an integer, a slice, ... or None, so gives no view");
  }
  return index;
}

}  // namespace

Layout slice_layout(const Layout& layout, std::int64_t axis, nb::handle slice) {
  Py_ssize_t start = 0;
  Py_ssize_t stop = 0;
  Py_ssize_t step = 0;
  if (PySlice_Unpack(slice.ptr(), &start, &stop, &step) != 0) throw nb::python_error();
  return layout.slice(axis, start, stop, step);
}

Layout index_layout(Layout layout, nb::handle key) {
  const nb::tuple items = nb::isinstance<nb::tuple>(key) ? nb::borrow<nb::tuple>(key) : nb::make_tuple(key);
  const int rank = layout.rank();
  std::int64_t indexed = 0;
  std::int64_t ellipses = 0;
  for (const nb::handle item : items) {
    if (!item.is_none()) ++(nb::isinstance<nb::ellipsis>(item) ? ellipses : indexed);
  }
  if (ellipses > 1) fail(ErrorCode::out_of_range, "index: there are ", ellipses, " ellipses, and only one may be used");
  if (indexed > rank) fail(ErrorCode::out_of_range, "index: ", indexed, " indices are too many for ", layout.shape());

  Dims new_axes;  // Inserted last, so that the rank passes no limit on the way.
  std::int64_t axis = 0;
  std::int64_t dropped = 0;
  for (const nb::handle item : items) {
    if (item.is_none()) {
      new_axes.push_back(axis + static_cast<std::int64_t>(new_axes.size()));
    } else if (nb::isinstance<nb::ellipsis>(item)) {
      axis += rank - indexed;
    } else if (nb::isinstance<nb::slice>(item)) {
      layout = slice_layout(layout, axis++, item);
    } else {
      const std::int64_t index = to_index(item);
      const std::int64_t extent = layout.shape()[axis];
      // Checked here, as `select` would count the axis among those that are left.
      if (index < -extent || index >= extent) {
        fail(ErrorCode::out_of_range, "index: ", brief(item), " is out of range for axis ", axis + dropped,
             " of extent ", extent);
      }
      layout = layout.select(axis, index);
      ++dropped;
    }
  }
  for (const std::int64_t position : new_axes) layout = layout.unsqueeze(position);
  return layout;
}

}  // namespace restride::python
