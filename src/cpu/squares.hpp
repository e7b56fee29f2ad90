// Which cells can be transposed in squares, where `MoveKernels::has_line_vectors`.
#pragma once

#include <bit>
#include <cstdint>

#include "cpu/kernels/move.hpp"

namespace restride::cpu {

/// How many cells fill a line, if their `step` in the source is rounded up to a power of two.
[[nodiscard]] inline std::int64_t cells_per_line(std::int64_t step) noexcept {
  return kWideLaneBytes / static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(step)));
}

/// Gaps are transposed too, which stops paying when they outweigh the cells.
[[nodiscard]] inline bool suits_squares(std::int64_t width, std::int64_t step) noexcept {
  return step <= kLaneBytes && step <= 2 * width;
}

}  // namespace restride::cpu
