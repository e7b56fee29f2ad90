// C++ exceptions as Python's.
#pragma once

#include <exception>

namespace restride::python {

/// Sets the Python exception that NumPy would raise in the same case.
void raise_in_python(const std::exception_ptr& thrown) noexcept;

}  // namespace restride::python
