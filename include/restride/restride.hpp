// The engine: moves data between any two layouts.
#pragma once

#include <string>

#include "restride/dlpack.hpp"
#include "restride/export.h"
#include "restride/options.hpp"
#include "restride/overlap.hpp"
#include "restride/permute_inplace.hpp"
#include "restride/plan.hpp"
#include "restride/rearrange.hpp"
#include "restride/stride_pattern.hpp"
#include "restride/tensor_view.hpp"

namespace restride {

/// Sets each element of `dst` to the matching element of `src`, which broadcasts to its shape. Where they overlap, the
/// result is as if `src` had been copied first. Throws `Error` before any byte is written.
RESTRIDE_API void copy(const TensorView& src, const TensorView& dst, const CopyOptions& options = {});

/// Reports what `copy` would do with the same arguments, for people to read. Touches no element.
[[nodiscard]] RESTRIDE_API std::string explain(const TensorView& src, const TensorView& dst,
                                               const CopyOptions& options = {});

/// Sets the most threads that a copy uses by default; at least 1.
RESTRIDE_API void set_num_threads(int threads);

/// The first that applies: what was set, `RESTRIDE_NUM_THREADS`, 1 in a forked child, `OMP_NUM_THREADS`, the cores that
/// affinity and cgroup quota allow. A variable that holds no positive number is passed over.
[[nodiscard]] RESTRIDE_API int get_num_threads();

}  // namespace restride
