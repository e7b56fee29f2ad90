// What an element is, to the engine and to NumPy.
#pragma once

#include <string>

#include "arguments.hpp"
#include "restride/dtype.hpp"

namespace restride::python {

struct ElementType {
  DType dtype;
  /// Set if the type came from NumPy, which knows more: to the engine, dates, strings and records are just bytes.
  nb::object numpy;
};

/// Reads a `dtype` argument: a name, or a dtype of NumPy, PyTorch or JAX.
[[nodiscard]] ElementType to_element_type(nb::handle spec, const char* operation);

/// NumPy's dtype, or None where it has none.
[[nodiscard]] nb::object numpy_dtype_of(const ElementType& type);

/// Whether the same bytes mean the same values in both.
[[nodiscard]] bool same_meaning(const ElementType& a, const ElementType& b);

[[nodiscard]] std::string to_string(const ElementType& type);

}  // namespace restride::python
