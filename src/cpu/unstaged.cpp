#include "cpu/unstaged.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "cpu/kernel_tables.hpp"
#include "cpu/l3_slices.hpp"
#include "cpu/lane_kernels.hpp"
#include "cpu/move_programs.hpp"
#include "cpu/packing.hpp"
#include "cpu/pixel_cast.hpp"
#include "cpu/shared_order.hpp"
#include "cpu/short_rows.hpp"
#include "cpu/strip_wrap.hpp"
#include "cpu/tile_goals.hpp"
#include "plan/footprint.hpp"

namespace restride::cpu {

using plan::Axes;
using plan::kDst;
using plan::kSrc;
using plan::Problem;
using plan::TileGoals;

namespace {

/// Whether short cells that are neighbours in the source go to one slice of L3, or short runs are read in falling
/// order.
bool hinders_wide_cells(const Problem& problem, std::int64_t cell_bytes) noexcept {
  return std::ranges::any_of(problem.axes, [=](const plan::Axis& axis) {
    const std::int64_t step = axis.stride[kSrc];
    if (step < -cell_bytes && step > -2 * kPageBytes) return true;
    return std::abs(step) == cell_bytes && cell_bytes <= 2 * plan::kLineBytes && repeats_slice(axis.stride[kDst]);
  });
}

/// Whether the cells make a few planes on one side, whose long runs suit the pump better.
bool has_few_planes(const Problem& problem) noexcept {
  const std::optional<plan::Matrices> matrices = plan::find_matrices(problem, kLongRun);
  return matrices && (matrices->breadth * matrices->src_step <= kLongestSplitRow ||
                      matrices->across[0].stride[kDst] <= kLongestMergedPitch);
}

/// Only a row or so of such a tile is in the cache at once, so it may be as large as the workers can share.
std::optional<UnstagedTiles> find_wide_tiles(const Problem& problem, const Tuning& tuning, std::int64_t cell_bytes,
                                             int workers) noexcept {
  if (cell_bytes / (cell_bytes % plan::kLineBytes == 0 ? 1 : 2) < tuning.unstaged.least_wide_cell) return std::nullopt;
  if (tuning.unstaged.needs_easy_cells && (hinders_wide_cells(problem, cell_bytes) || has_few_planes(problem)))
    return std::nullopt;
  TileGoals goals = tuning.unstaged.wide;
  goals.src_run = std::min(goals.src_run, std::min(cell_bytes, goals.src_run) * kMostWideColumns);
  const std::int64_t least_run = std::min(goals.dst_run, kPageBytes);
  while (std::max(goals.src_run, goals.dst_run) > least_run &&
         plan::Tiling(problem, goals).panels < kTilesToEvenOut * workers) {
    // What a column has past a page goes first.
    std::int64_t& run = goals.dst_run > least_run ? goals.dst_run : goals.src_run;
    run /= 2;
  }
  if (!suits_wide_cells(make_box(tile_of(problem, goals), problem.src_width()))) return std::nullopt;
  return UnstagedTiles{goals, false};
}

bool can_stream_shuffles(const Box& box, Isa isa) noexcept {
  std::array<std::byte, kRoomForStreamedShuffles> room;
  Arena arena(room.data(), room.size());
  return move_kernels(isa).has_line_vectors && make_streamed_shuffles(box, arena).has_value();
}

/// Strips take columns of whole lines from registers. But they stage the blocks at both ends of each period, which can
/// be most of them. An outlet costs as much for each column, so it needs wide cells or long columns to do better.
bool would_wrap_often(const Problem& problem, const Tuning& tuning) noexcept {
  if (tuning.unstaged.most_joined_period == 0) return false;
  const std::optional<Strips> strips = cut_strips(problem, tuning.strips, tuning.isa);
  if (!strips || !strips->may_wrap) return false;
  const std::int64_t column = strips->matrices.height * strips->dst_width;
  return find_period(*strips).period * column <= tuning.unstaged.most_joined_period &&
         column * strips->dst_width >= kLeastJoinedArea;
}

std::optional<UnstagedTiles> find_column_tiles(const Problem& problem, const Tuning& tuning) noexcept {
  if (!problem.conversion.is_identity() || !move_kernels(tuning.isa).has_line_vectors) return std::nullopt;
  TileGoals goals = tuning.unstaged.columns;
  // A tile takes all of an axis that is up to half as long again as its goal.
  goals.dst_run = std::min(goals.dst_run, kTallestJoinedColumn * problem.dst_width() * 2 / 3);
  const std::optional<ShortColumns> columns =
      find_short_columns(make_box(tile_of(problem, goals), problem.src_width()));
  if (!columns || columns->run < tuning.unstaged.least_joined_run) return std::nullopt;
  if (columns->are_whole_lines() && !would_wrap_often(problem, tuning)) return std::nullopt;
  return UnstagedTiles{goals, true};
}

/// See `UnstagedTiles::lead`.
std::int64_t find_lead(const Problem& problem, const UnstagedGoals& goals) noexcept {
  return goals.lead == 0 ? 0 : goals.lead * find_sweep_direction(problem, goals.least_sweep);
}

/// An outlet's cast comes last, so any move before it has all the source's bytes. That costs more than staging if it
/// takes a cell at a time, or if they shrink to a quarter.
bool is_better_narrowed_first(const Axes& tile, const Problem& problem, const Tuning& tuning) noexcept {
  return (shares_rows(problem) || problem.src_width() >= 4 * problem.dst_width()) &&
         is_worth_narrowing_first(tile, problem, tuning);
}

std::optional<UnstagedTiles> find_outlet_tiles(const Problem& problem, const Tuning& tuning) noexcept {
  TileGoals goals = tuning.unstaged.outlet;
  goals.dst_run = plan::ceil_div(goals.dst_run, plan::ceil_div(problem.src_width(), problem.dst_width()));
  const bool converts = !problem.conversion.is_identity();
  const auto needs_no_move = [&](const Axes& box) { return converts && has_rows_to_stream(box, problem, tuning.isa); };
  const auto source_bytes = [&](const Axes& box) { return count_elements(box) * problem.src_width(); };
  Axes tile = tile_of(problem, goals);
  // If a tile has too many runs to stay near, shorter ones still beat a staging buffer.
  while (goals.dst_run > 2 * kLongRun && needs_no_move(tile) && source_bytes(tile) > tuning.unstaged.most_converted) {
    goals.dst_run /= 2;
    tile = tile_of(problem, goals);
  }
  const bool has_kernel = problem.conversion.is_identity()
                              ? can_stream_shuffles(make_box(tile, problem.src_width()), tuning.isa)
                              : streaming_conversion(tuning.isa, problem.conversion) != nullptr;
  const bool has_long_runs =
      row_length(tile, kDst, problem.dst_width()) * problem.dst_width() >= tuning.unstaged.least_run;
  const bool only_converts = needs_no_move(tile);
  if (!only_converts && is_better_narrowed_first(tile, problem, tuning)) return std::nullopt;
  const std::int64_t most_bytes = only_converts ? tuning.unstaged.most_converted : tuning.unstaged.most_rearranged;
  const bool stays_near = source_bytes(tile) <= most_bytes;
  if (!has_kernel || !has_long_runs || !stays_near) return std::nullopt;
  const bool takes_one_pass = only_converts || !converts;
  const std::int64_t lead = takes_one_pass ? find_lead(problem, tuning.unstaged) : 0;
  if (lead != 0 && !coefficients_vary_along_rows(problem))
    goals = {.src_run = tuning.unstaged.least_sweep / 2, .dst_run = goals.dst_run};
  return UnstagedTiles{goals, true, lead};
}

/// For a kernel that streams planes, and stores their ends the plain way.
UnstagedTiles tiles_of_long_planes(const Problem& problem, const Tuning& tuning) noexcept {
  TileGoals goals = goals_for_plain_stores(problem, tuning);
  goals.tile *= kSelfStreamedTiles;
  goals.panel = 0;
  return {goals, false};
}

std::optional<UnstagedTiles> find_pixel_tiles(const Problem& problem, const Tuning& tuning) noexcept {
  if (tuning.streams_only_from_planes || !PixelCast::suits(problem, tuning.isa)) return std::nullopt;
  // An outlet or a pump is nearly as quick, so it takes longer planes to repay the plain stores at their ends.
  if (problem.axes[0].extent * problem.dst_width() / 4 < tuning.stream_plane_bytes) return std::nullopt;
  return tiles_of_long_planes(problem, tuning);
}

}  // namespace

std::optional<UnstagedTiles> find_plane_tiles(const Problem& problem, const Tuning& tuning) noexcept {
  if (!problem.conversion.is_identity()) return find_pixel_tiles(problem, tuning);
  Box box = make_box(problem.axes, problem.src_width());
  const std::optional<FewChannels> few =
      find_streamed_few_channels(box, true, kernels_for_streaming(box, tuning.isa, tuning.moves));
  if (!few) return std::nullopt;
  // A mirror's rows never join, and it is slow to stage, so they need only be as long as a plane.
  const std::int64_t planes = few->change == FewChannels::Change::mirror ? few->channels : 1;
  if ((few->channels >= kManyPlanes ? 2 : planes) * few->cells * few->width < tuning.stream_plane_bytes)
    return std::nullopt;
  const bool reads_memory = problem.elements * problem.src_width() > tuning.stream_bytes / 2;
  if (tuning.streams_only_from_planes && reads_memory && few->change != FewChannels::Change::merge) return std::nullopt;
  return tiles_of_long_planes(problem, tuning);
}

std::optional<UnstagedTiles> find_unstaged_tiles(const Problem& problem, const Tuning& tuning, int workers) noexcept {
  if (const auto tiles = find_plane_tiles(problem, tuning)) return tiles;
  if (const auto tiles = find_column_tiles(problem, tuning)) return tiles;
  const std::int64_t width = problem.src_width();
  const std::int64_t cell_bytes = shares_rows(problem) ? problem.axes[0].extent * width : width;
  return problem.conversion.is_identity() && cell_bytes >= plan::kLineBytes
             ? find_wide_tiles(problem, tuning, cell_bytes, workers)
             : find_outlet_tiles(problem, tuning);
}

bool suits_streamed_pieces(const Problem& problem, const UnstagedGoals& goals) noexcept {
  if (goals.lead != 0 && find_lead(problem, goals) == 0) return false;
  if (problem.conversion.is_identity() || problem.axes.empty()) return false;
  const plan::Axis& row = problem.axes[0];
  return row.stride == plan::Offsets{problem.src_width(), problem.dst_width()} &&
         row.extent * problem.dst_width() >= goals.least_pieced_row;
}

}  // namespace restride::cpu
