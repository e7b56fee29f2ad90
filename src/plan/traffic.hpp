// A model of the cache lines that nested loops load.
#pragma once

#include <cstdint>
#include <span>

#include "plan/axes.hpp"

namespace restride::plan {

/// The lines of source and destination that come into a fully associative cache of `cache_bytes` while `loops`
/// (innermost first) run. A line is reused only if all that is touched between its uses fits in the cache.
[[nodiscard]] double count_line_traffic(std::span<const Axis> loops, std::int64_t src_width, std::int64_t dst_width,
                                        std::int64_t cache_bytes) noexcept;

}  // namespace restride::plan
