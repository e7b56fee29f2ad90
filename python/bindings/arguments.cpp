#include "arguments.hpp"

#include <iterator>

namespace restride::python {

std::int64_t to_integer(nb::handle value, const char* operation, const char* name) {
  const nb::object index = nb::steal(PyNumber_Index(value.ptr()));
  if (!index) {
    PyErr_Clear();
    fail(ErrorCode::unsupported_type, operation, ": ", name, ": ", brief(value), " is not an integer");
  }
  int overflow = 0;
  const std::int64_t result = PyLong_AsLongLongAndOverflow(index.ptr(), &overflow);
  if (overflow != 0) fail(ErrorCode::overflow, operation, ": ", name, ": ", brief(value), " does not fit in 64 bits");
  return result;
}

Dims to_dims(nb::handle values, const char* operation, const char* name) {
  if (PyTuple_CheckExact(values.ptr()) && PyTuple_Size(values.ptr()) <= kMaxRank) {
    Dims dims;
    for (const nb::handle item : nb::borrow<nb::tuple>(values)) dims.push_back(to_integer(item, operation, name));
    return dims;
  }
  const nb::object items = nb::steal(PyObject_GetIter(values.ptr()));
  if (!items) {
    PyErr_Clear();
    return {to_integer(values, operation, name)};
  }
  Dims dims;
  for (const nb::handle item : items) {
    if (dims.size() == kMaxRank) {
      fail(ErrorCode::invalid_argument, operation, ": ", name, " has more than ", kMaxRank, " axes");
    }
    dims.push_back(to_integer(item, operation, name));
  }
  return dims;
}

std::string_view to_text(nb::handle value, const char* operation, const char* name) {
  if (!nb::isinstance<nb::str>(value)) {
    fail(ErrorCode::unsupported_type, operation, ": ", name, ": ", brief(value), " is not a string");
  }
  Py_ssize_t size = 0;
  const char* const text = PyUnicode_AsUTF8AndSize(value.ptr(), &size);
  if (text == nullptr) throw nb::python_error();
  return {text, static_cast<std::size_t>(size)};
}

bool to_bool(nb::handle value) {
  const int truth = PyObject_IsTrue(value.ptr());
  if (truth < 0) throw nb::python_error();
  return truth != 0;
}

nb::tuple to_tuple(const Dims& dims) {
  nb::object items = steal_or_throw(PyTuple_New(std::ssize(dims)));
  for (Py_ssize_t i = 0; i < std::ssize(dims); ++i) {
    PyTuple_SetItem(items.ptr(), i, steal_or_throw(PyLong_FromLongLong(dims[i])).release().ptr());
  }
  return nb::steal<nb::tuple>(items.release());
}

nb::str to_str(const std::string& text) { return nb::str(text.data(), text.size()); }

std::string brief(nb::handle value) { return nb::str(nb::module_::import_("reprlib").attr("repr")(value)).c_str(); }

}  // namespace restride::python
