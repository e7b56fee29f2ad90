// A short cut for PyTorch's ordinary tensors. The rules, and every refusal, are in restride/_libraries/torch.py.
#pragma once

#include <optional>

#include "array.hpp"

namespace restride::python {

// These two are false until the rules have been imported, which the first tensor causes.

/// A `torch.Tensor` and not a subclass.
[[nodiscard]] bool is_plain_torch_tensor(nb::handle object) noexcept;
[[nodiscard]] bool is_torch_dtype(nb::handle object) noexcept;

/// What the rules would make of a plain tensor; or nothing, if there is any doubt that they accept it.
[[nodiscard]] std::optional<Array> try_read_torch_tensor(nb::handle tensor);

}  // namespace restride::python
