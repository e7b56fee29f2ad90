// DLPack's structures in Python's capsules: tensors in and out, and a type's table of C functions.
#pragma once

#include "array.hpp"
#include "restride/tensor.hpp"

namespace restride::python {

/// Consumes a legacy or versioned capsule.
[[nodiscard]] TensorObject import_capsule(nb::handle capsule, bool readonly);

[[nodiscard]] nb::object make_capsule(const Tensor& tensor, bool versioned, bool copied);

}  // namespace restride::python
