// Each thread keeps the plans of its last few copies. Programs repeat their shapes, and planning can outlast a copy.
#pragma once

#include "cpu/tuning.hpp"
#include "restride/options.hpp"
#include "restride/tensor_view.hpp"

namespace restride {

/// The smallest copies keep no plan, so that they allocate nothing.
[[nodiscard]] inline bool is_worth_keeping(const TensorView& src, const TensorView& dst,
                                           const cpu::Tuning& tuning) noexcept {
  return dst.size() > (src.dtype() == dst.dtype() ? tuning.most_gathered_pieces : 0);
}

/// Does a copy on the CPU by a plan that it keeps; or writes nothing and returns false, if the copy is out of the
/// ordinary. Throws as `Job` does. `tuning` must be the same object in every call.
[[nodiscard]] bool try_recent_copy(const TensorView& src, const TensorView& dst, const CopyOptions& options,
                                   const cpu::Tuning& tuning);

}  // namespace restride
