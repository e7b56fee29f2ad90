// Python's integers and sequences, to and from the vocabulary's.
#pragma once

#include <nanobind/nanobind.h>

#include <cstdint>
#include <string>
#include <string_view>

#include "restride/error.hpp"
#include "restride/shape.hpp"

namespace restride::python {

namespace nb = nanobind;
using detail::fail;

/// Anything with `__index__`. Errors name the operation and the argument.
[[nodiscard]] std::int64_t to_integer(nb::handle value, const char* operation, const char* name);

/// Any iterable of integers, or one integer alone.
[[nodiscard]] Dims to_dims(nb::handle values, const char* operation, const char* name);

/// A `str` as UTF-8, valid for as long as it lives.
[[nodiscard]] std::string_view to_text(nb::handle value, const char* operation, const char* name);

[[nodiscard]] bool to_bool(nb::handle value);
[[nodiscard]] nb::tuple to_tuple(const Dims& dims);
[[nodiscard]] nb::str to_str(const std::string& text);

/// `repr(value)`, cut to a length that suits a message.
[[nodiscard]] std::string brief(nb::handle value);

/// Throws the Python exception that a failed call to the C API has set.
[[nodiscard]] inline nb::object steal_or_throw(PyObject* result) {
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

}  // namespace restride::python
