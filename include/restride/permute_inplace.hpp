// Changes the order of a tensor's axes within its own memory.
#pragma once

#include "restride/export.h"
#include "restride/options.hpp"
#include "restride/shape.hpp"
#include "restride/tensor_view.hpp"

namespace restride {

/// Reorders the memory of a dense `view`, whose axes may lie in any order and direction, and returns a row-major view
/// of that memory whose axis `i` is the old axis `axes[i]`. Other views of the memory then show other values.
///
/// Extra memory stays under 5% of the tensor plus 16 MiB, and is all taken before the first write: if this throws, the
/// tensor is unchanged. Of the options it uses `threads`, `executor` and `memory`, and refuses `scale` and `shift`.
/// Should the executor throw, the calling thread finishes the work.
RESTRIDE_API TensorView permute_inplace(const TensorView& view, const Dims& axes, const CopyOptions& options = {});

}  // namespace restride
