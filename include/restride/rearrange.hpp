// Layout changes written as einops patterns.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "restride/export.h"
#include "restride/options.hpp"
#include "restride/shape.hpp"
#include "restride/tensor_view.hpp"

namespace restride {

/// The longest pattern that is accepted, in bytes.
inline constexpr std::size_t kMaxPatternLength = 4096;

/// Extents of a pattern's axes by name, such as `{{"heads", 8}}`. A group on the left needs those of all its axes but
/// one.
using AxisSizes = std::vector<std::pair<std::string, std::int64_t>>;

/// Copies `src` to `dst`, splitting, reordering and joining axes as a pattern like `"b n (h d) -> (b h) n d"` says.
/// It is one `copy`, whatever the strides. `dst` must have the result's shape, to which `scale` and `shift` broadcast.
RESTRIDE_API void rearrange(const TensorView& src, std::string_view pattern, const AxisSizes& sizes,
                            const TensorView& dst, const CopyOptions& options = {});

/// The shape that `rearrange` gives a source of this shape.
[[nodiscard]] RESTRIDE_API Shape rearranged_shape(const Shape& shape, std::string_view pattern,
                                                  const AxisSizes& sizes = {});

/// The names of a pattern's axes, in the order of its left side.
[[nodiscard]] RESTRIDE_API std::vector<std::string> pattern_axes(std::string_view pattern);

}  // namespace restride
