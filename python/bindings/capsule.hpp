// DLPack's structures in Python's capsules: tensors in and out, and a type's table of C functions.
#pragma once

#include <optional>

#include "array.hpp"
#include "restride/tensor.hpp"

namespace restride::python {

/// Consumes a legacy or versioned capsule.
[[nodiscard]] TensorObject import_capsule(nb::handle capsule, bool readonly);

/// A view of `object` that holds `owner`. Nothing where its type has no table, or the table cannot lend.
[[nodiscard]] std::optional<Array> borrow_by_exchange_api(nb::handle object, nb::handle owner);

[[nodiscard]] nb::object make_capsule(const Tensor& tensor, bool versioned, bool copied);

}  // namespace restride::python
