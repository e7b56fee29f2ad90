// Staging a tile for a stepped destination, so that it can be rearranged a vector at a time; or for a crowded one.
#pragma once

#include <cstdint>

#include "cpu/cache_sets.hpp"
#include "cpu/move_programs.hpp"
#include "cpu/tuning.hpp"
#include "plan/axes.hpp"
#include "plan/problem.hpp"

namespace restride::cpu {

/// Whether two quick moves beat one. If the destination has no room for a vector, that one is a gather, which might
/// read rows that evict each other from L1 or spend its time on starting short loops. Short rows also gain, and narrow
/// elements if they can then be spaced out a line at a time. For longer rows, see `writes_crowded_scraps`.
[[nodiscard]] inline bool is_worth_scattering(const plan::Axes& tile, const plan::Problem& problem,
                                              bool has_line_vectors) noexcept {
  const std::int64_t width = problem.dst_width();
  const std::int64_t row = row_length(tile, plan::kDst, width);
  if (tile.size() < 2 || !problem.conversion.is_identity()) return false;
  if (row * width >= kLaneBytes) return tile.size() > 2 && writes_crowded_scraps(make_box(tile, width));

  const bool shares_rows = tile[0].stride[plan::kSrc] == width && tile[0].stride[plan::kDst] == width;
  const Loop gather = make_loops(std::span(tile).subspan(shares_rows ? 1 : 0))[0];
  if (gather.count > kShortLoop && gather.from != 0 && gather.from % kCrowdingPitch == 0) return true;
  if (overfills_set(gather.count, gather.from, kCrowdingRows)) return true;
  const std::span<const plan::Axis> between_rows = std::span(tile).subspan(count_contiguous(tile, plan::kDst, width));
  if (between_rows.empty()) return false;
  const std::int64_t step = between_rows[0].stride[plan::kDst];
  const std::int64_t run = row_length(between_rows, plan::kDst, step);
  if (has_line_vectors && width <= 2 && step <= kLaneBytes && run >= kLeastRespaced) {
    const bool needs_no_staging = gather.to == step && row * width <= gather.from && gather.from <= 2 * step;
    return !needs_no_staging;
  }
  // A staged row is stored in one or two pieces. A gather is as quick with three numbers of several bytes.
  if (!shares_rows && row > 1 && (row != 3 || width == 1)) return true;
  return gather.count <= (width == 1 ? 2 : 1) * kShortLoop && run >= 4 * gather.count;
}

}  // namespace restride::cpu
