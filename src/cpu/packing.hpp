// Making a tile smaller before it is rearranged: by closing the gaps in a stepped source, or by narrowing it.
#pragma once

#include <cstdint>
#include <cstdlib>

#include "cpu/kernels/move.hpp"
#include "cpu/tuning.hpp"
#include "plan/axes.hpp"
#include "plan/footprint.hpp"
#include "plan/problem.hpp"

namespace restride::cpu {

/// Whether cells of a width that only shuffles and gathers can take would be read down rows that evict each other.
[[nodiscard]] inline bool has_crowded_odd_cells(const plan::Axes& tile, std::int64_t width) noexcept {
  if (tile.size() < 3 || tile[0].stride[plan::kSrc] != width || tile[0].stride[plan::kDst] != width) return false;
  const std::int64_t cell = tile[0].extent * width;
  if (cell == 3 || kLaneBytes % cell == 0 || cell >= 2 * kLaneBytes) return false;
  const std::int64_t pitch = std::abs(tile[1].stride[plan::kSrc]);
  const bool adjoin = std::ranges::any_of(
      std::span(tile).subspan(2), [&](const plan::Axis& axis) { return std::abs(axis.stride[plan::kSrc]) == cell; });
  return adjoin && tile[1].extent * std::min(pitch & -pitch, kPageBytes) > kMostGatheredInSet * kPageBytes;
}

/// Whether two quick moves beat one that would take a look-up for nearly every element: when the destination's
/// neighbours lie far apart in the source, and the source's own have gaps between them. Either the elements are narrow
/// and the gaps small, or the rows would evict each other from L1 between the look-ups that share a line.
[[nodiscard]] inline bool is_worth_packing(const plan::Axes& tile, std::int64_t width, bool has_line_vectors) noexcept {
  constexpr std::int64_t kWidestNarrow = 2;
  constexpr std::int64_t kLongestStep = 4;
  if (!has_line_vectors && has_crowded_odd_cells(tile, width)) return true;
  if (width >= kLaneBytes || tile.empty() || std::abs(tile[0].stride[plan::kSrc]) < kLaneBytes) return false;
  const bool is_crowded = tile[0].stride[plan::kSrc] % kAliasingPitch == 0 && tile[0].extent > 2 * kCrowdingRows;
  if (width > kWidestNarrow && !is_crowded) return false;

  std::int64_t row_bytes = width;
  for (const std::size_t axis : order_by_stride(tile, plan::kSrc)) {
    if (std::abs(tile[axis].stride[plan::kSrc]) == row_bytes) row_bytes *= tile[axis].extent;
  }
  const plan::Footprint source(tile, plan::kSrc, width);
  const std::int64_t spanned = source.runs() * source.run_bytes;
  const std::int64_t used = count_elements(tile) * width;
  // Padded squares read each line only once.
  if (width > kWidestNarrow && has_line_vectors && spanned <= 2 * used) return false;
  return row_bytes < kLaneBytes && spanned > used && (is_crowded || spanned <= kLongestStep * used);
}

[[nodiscard]] inline plan::Axes in_source_order(const plan::Axes& tile) noexcept {
  plan::Axes ordered;
  for (const std::size_t axis : order_by_stride(tile, plan::kSrc)) ordered.push_back(tile[axis]);
  return ordered;
}

/// Whether a tile that must be rearranged is better converted first, into the buffer, as that leaves fewer bytes.
[[nodiscard]] inline bool is_worth_narrowing_first(const plan::Axes& tile, const plan::Problem& problem,
                                                   std::int64_t least_row) noexcept {
  const std::int64_t width = problem.src_width();
  return problem.dst_width() < width && row_length(tile, plan::kSrc, width) < kShortConversion &&
         row_length(in_source_order(tile), plan::kSrc, width) >= least_row;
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
