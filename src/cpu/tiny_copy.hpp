// The short way for a copy that takes less time to do than to plan.
#pragma once

#include "restride/options.hpp"
#include "restride/tensor_view.hpp"

namespace restride::cpu {

/// Copies, and returns true, if the operands are tiny and one pass over their axes shows that there is nothing to
/// convert, broadcast, set aside or refuse. Otherwise it does nothing, and leaves every decision to the planner.
[[nodiscard]] bool try_tiny_copy(const TensorView& src, const TensorView& dst, const CopyOptions& options) noexcept;

}  // namespace restride::cpu
