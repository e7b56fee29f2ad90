// Closing the gaps in a stepped source, so that it can be transposed a vector at a time.
#pragma once

#include <cstdint>
#include <cstdlib>

#include "cpu/kernels/move.hpp"
#include "plan/axes.hpp"
#include "plan/footprint.hpp"

namespace restride::cpu {

/// Whether two quick moves beat one that would take a look-up for nearly every element: when the elements are narrow,
/// the destination's neighbours lie far apart in the source, and the source's own have small gaps between them.
[[nodiscard]] inline bool is_worth_packing(const plan::Axes& tile, std::int64_t width) noexcept {
  constexpr std::int64_t kWidest = 2;
  constexpr std::int64_t kLongestStep = 4;
  if (width > kWidest || tile.empty() || std::abs(tile[0].stride[plan::kSrc]) < kLaneBytes) return false;

  std::int64_t row_bytes = width;
  for (const std::size_t axis : order_by_stride(tile, plan::kSrc)) {
    if (std::abs(tile[axis].stride[plan::kSrc]) == row_bytes) row_bytes *= tile[axis].extent;
  }
  const plan::Footprint source(tile, plan::kSrc, width);
  const std::int64_t spanned = source.runs() * source.run_bytes;
  const std::int64_t used = count_elements(tile) * width;
  return row_bytes < kLaneBytes && spanned > used && spanned <= kLongestStep * used;
}

/// Returns the tile's axes, with a dense buffer in the source's order in place of one operand.
[[nodiscard]] inline plan::Axes replace_with_packed(plan::Axes tile, plan::Operand operand,
                                                    std::int64_t width) noexcept {
  for (const std::size_t axis : order_by_stride(tile, plan::kSrc)) {
    tile[axis].stride[operand] = width;
    width *= tile[axis].extent;
  }
  return tile;
}

}  // namespace restride::cpu
