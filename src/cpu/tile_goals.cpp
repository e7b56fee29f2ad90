#include "cpu/tile_goals.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "cpu/l3_slices.hpp"
#include "cpu/packing.hpp"
#include "cpu/staging.hpp"
#include "plan/footprint.hpp"

namespace restride::cpu {

using plan::Axes;
using plan::Footprint;
using plan::kDst;
using plan::kLineBytes;
using plan::kSrc;
using plan::Problem;
using plan::TileGoals;

Axes tile_of(const Problem& problem, const TileGoals& goals) noexcept {
  return plan::Tiling(problem, goals).tile_axes(problem.axes);
}

namespace {

/// Whether a tile's rows in the destination end at all sorts of places in their lines.
bool has_ragged_rows(const Problem& problem, const Axes& tile) noexcept {
  const std::int64_t row_bytes = row_length(tile, kDst, problem.dst_width()) * problem.dst_width();
  return row_bytes % kLineBytes != 0 || std::ranges::any_of(problem.axes, [&](const plan::Axis& axis) {
           return axis.stride[kDst] >= row_bytes && axis.stride[kDst] % kLineBytes != 0;
         });
}

/// The greatest power of two that divides the distance between runs. The greater it is, the fewer sets of the cache
/// they fall in.
std::int64_t period_of(const Footprint& source) noexcept {
  const std::int64_t pitch = source.between_runs.empty() ? 1 : std::abs(source.between_runs[0].stride[kSrc]);
  return pitch & -pitch;
}

/// Doubles a tile's rows in the destination if that takes in all of their axis, which leaves them no seam along it.
TileGoals with_whole_rows(const Problem& problem, const TileGoals& goals) noexcept {
  const auto are_whole = [&](const TileGoals& tried) {
    return problem.axes.empty() || plan::Tiling(problem, tried).cuts[0].tile == problem.axes[0].extent;
  };
  TileGoals longer = goals;
  longer.dst_run *= 2;
  return !are_whole(goals) && are_whole(longer) ? longer : goals;
}

/// Lengthens a tile's rows in the destination if they would all fall in some of L3's slices.
TileGoals with_all_slices(const Problem& problem, TileGoals goals) noexcept {
  const Axes tile = tile_of(problem, goals);
  const std::size_t rank = count_contiguous(tile, kDst, problem.dst_width());
  if (rank < tile.size() && repeats_slice(tile[rank].stride[kDst])) {
    goals.dst_run = std::max(goals.dst_run, kSlicePeriod);
  }
  return goals;
}

/// The usual size for a tile that is to fit in a page, and those to try if it comes out too large.
constexpr std::array kPagedTileBytes{kPageBytes * 7 / 8, kPageBytes * 5 / 8, kPageBytes * 3 / 8};

/// Shrinks a tile to between half a page and a whole one, if it can be, and its stores would else straddle pages.
TileGoals within_a_page(const Problem& problem, const TileGoals& usual) noexcept {
  const std::int64_t width = problem.dst_width();
  const auto stage = [&](const Axes& tile) { return Staging(tile, count_contiguous(tile, kDst, width), width); };
  const Axes tile = tile_of(problem, usual);
  const Staging staging = stage(tile);
  // A row's pieces start wherever the one before ends.
  const bool has_odd_pieces = staging.row_rank > 1 && tile[0].extent * width % (kMaxLanes * kLaneBytes) != 0;
  if (!has_odd_pieces || staging.span() <= kPageBytes) return usual;

  TileGoals best = usual;
  std::int64_t largest = kPageBytes / 2;
  TileGoals tried = usual;
  for (tried.src_run = usual.src_run; tried.src_run >= kLineBytes; tried.src_run -= kLineBytes) {
    for (const std::int64_t bytes : kPagedTileBytes) {
      tried.tile = bytes;
      const std::int64_t span = stage(tile_of(problem, tried)).span();
      if (span <= largest || span > kPageBytes) continue;
      best = tried;
      largest = span;
    }
  }
  return best;
}

Footprint source_of_panel(const Problem& problem, const TileGoals& goals) noexcept {
  return {plan::Tiling(problem, goals).panel_axes(problem.axes), kSrc, problem.src_width()};
}

/// Lets a panel of short runs have up to a quarter of L2 if that joins them. The hardware prefetcher overshoots each.
TileGoals with_joined_runs(const Problem& problem, const TileGoals& goals, const Tuning& tuning) noexcept {
  TileGoals roomier = goals;
  roomier.panel = std::max(goals.panel, tuning.l2_bytes / 4);
  const Footprint source = source_of_panel(problem, goals);
  return source.run_bytes < kPageBytes && source_of_panel(problem, roomier).runs() < source.runs() ? roomier : goals;
}

/// How often a panel waits for memory to start a run. Those of the destination mostly go on from the last panel's.
double count_starts_per_element(const Problem& problem, const TileGoals& goals) noexcept {
  constexpr double kShareOfFreshWrites = 0.1;
  const Axes panel = plan::Tiling(problem, goals).panel_axes(problem.axes);
  const auto reads = static_cast<double>(Footprint(panel, kSrc, problem.src_width()).runs());
  const auto writes = static_cast<double>(Footprint(panel, kDst, problem.dst_width()).runs());
  return (reads + kShareOfFreshWrites * writes) / static_cast<double>(count_elements(panel));
}

/// A slab is the fewest panels that make one stretch of the destination. Workers that share a slab write to the same
/// rows, and their hardware prefetchers take each other's lines.
std::int64_t count_slabs(const Problem& problem, const plan::Tiling& tiling) noexcept {
  std::int64_t slabs = 1;
  for (std::size_t axis = problem.axes.size(); axis-- > 0;) {
    slabs *= tiling.cuts[axis].panels;
    if (tiling.cuts[axis].panel > 1) break;
  }
  return slabs;
}

}  // namespace

TileGoals goals_for_plain_stores(const Problem& problem, const Tuning& tuning) noexcept {
  TileGoals goals = tuning.cached;
  goals.src_run = std::min(goals.src_run, kLongestCachedSide * problem.src_width());
  goals.dst_run = std::min(goals.dst_run, kLongestCachedSide * problem.dst_width());
  if (problem.dst_width() >= problem.src_width() || tuning.least_narrowed_row > kLongNarrowedRow) return goals;
  TileGoals longer = goals;
  longer.src_run = kLongNarrowedRow * problem.src_width();
  return is_worth_narrowing_first(tile_of(problem, longer), problem, tuning) ? longer : goals;
}

TileGoals with_fewer_reads(const Problem& problem, const TileGoals& usual) noexcept {
  TileGoals best = usual;
  double least = count_starts_per_element(problem, usual);
  for (const std::int64_t factor : {2, 4}) {
    TileGoals tried = usual;
    tried.src_run *= factor;
    tried.dst_run = plan::ceil_div(usual.dst_run, factor);
    // Whatever else changes with the shape may undo a small gain.
    if (const double starts = count_starts_per_element(problem, tried); 5 * starts < 3 * least) {
      best = tried;
      least = starts;
    }
  }
  return best;
}

std::optional<TileGoals> goals_for_gaps(const Problem& problem, const TileGoals& usual, bool has_strips,
                                        const Tuning& tuning) noexcept {
  const std::int64_t width = problem.dst_width();
  const std::int64_t row = row_length(problem.axes, kDst, width) * width;
  TileGoals goals = goals_for_plain_stores(problem, tuning);
  // Strips move several cells at once, which saves nothing if they are as wide as this and stored singly.
  if (has_strips && row == width && width >= 8 && problem.conversion.is_identity()) {
    goals.dst_run = kLongRun;
    goals.panel = 0;
    return goals;
  }
  if (row <= kLineBytes || row >= tuning.stream_row_bytes) return std::nullopt;
  const auto run_of = [&](const TileGoals& tried) { return Footprint(tile_of(problem, tried), kDst, width).run_bytes; };
  // Whole rows join across small gaps. Each piece of a cut one is a run, whose end lines are shared with other tiles.
  goals.dst_run = std::max(goals.dst_run, row);
  const bool cuts_rows = has_strips || run_of(usual) < row;
  return cuts_rows && run_of(goals) >= 2 * row ? std::optional(goals) : std::nullopt;
}

TileGoals with_long_reads(const Problem& problem, const TileGoals& usual, const Tuning& tuning) noexcept {
  TileGoals goals = usual;
  TileGoals longer = usual;
  // Or the tile would be large enough before its rows in the destination were as long as usual.
  longer.dst_run =
      std::max(usual.dst_run, row_length(tile_of(problem, usual), kDst, problem.dst_width()) * problem.dst_width());
  while ((longer.src_run *= 2) <= kLongestPackedRow) {
    if (count_elements(tile_of(problem, longer)) * problem.src_width() > tuning.l2_bytes / 4) break;
    goals = longer;
  }
  return goals;
}

std::int64_t resident_row_bytes(std::int64_t width) noexcept {
  return std::min(kResidentRowBytes, kLongestResidentRow * width);
}

TileGoals fitted_to_workers(const Problem& problem, const TileGoals& usual, int threads, bool fits_l2) noexcept {
  TileGoals goals = usual;
  goals.dst_run = resident_row_bytes(problem.dst_width());
  if (threads == 1) return goals;
  for (TileGoals tried = goals; fits_l2 && tried.src_run >= kLineBytes; tried.src_run = tried.src_run * 3 / 4) {
    if (shares_out(count_slabs(problem, plan::Tiling(problem, tried)), threads)) return tried;
  }
  while (!shares_out(plan::Tiling(problem, goals).panels, threads)) {
    // The source's runs go first, as workers can share its lines at no cost.
    if (goals.src_run > 2 * kLineBytes) {
      goals.src_run /= 2;
    } else if (goals.dst_run > usual.dst_run) {
      goals.dst_run /= 2;
    } else {
      break;
    }
  }
  return goals;
}

TileGoals goals_for_streaming(const Problem& problem, const Tuning& tuning) noexcept {
  TileGoals goals = tuning.streamed;
  const bool fits_page = tuning.fits_moves_in_page && problem.conversion.is_identity();
  if (fits_page) goals.tile = std::min(goals.tile, kPagedTileBytes[0]);
  // A result that is narrower takes less staging, which leaves room to read further along each page.
  const std::int64_t narrowing = std::clamp<std::int64_t>(problem.src_width() / problem.dst_width(), 1, 4);
  goals.src_run *= narrowing;

  const Axes first_try = tile_of(problem, goals);
  const Footprint source(first_try, kSrc, problem.src_width());
  const std::int64_t period = period_of(source);
  // Half of the cache may be another thread's.
  const std::int64_t most_runs = std::clamp(tuning.l2_bytes / 2 / period, kFewPanelRuns, kMostPanelRuns);
  if (has_ragged_rows(problem, first_try)) {
    // Each row costs as much again as a line or two, to join it to the last.
    if (source.runs() * narrowing <= kFewPanelRuns) goals.dst_run *= 2;
    goals = with_whole_rows(problem, goals);
  } else if (tuning.limits_streamed_runs && source.runs() > most_runs) {
    // Fewer runs are no gain if they cut whole lines into ragged rows.
    TileGoals narrower = goals;
    narrower.dst_run = kLineBytes;
    if (!has_ragged_rows(problem, tile_of(problem, narrower))) return narrower;
  }
  if (tuning.moves.minds_slices) goals = with_all_slices(problem, goals);
  if (fits_page) goals = within_a_page(problem, goals);
  return with_joined_runs(problem, goals, tuning);
}

TileGoals more_modest(const TileGoals& goals) noexcept {
  return {.src_run = plan::ceil_div(goals.src_run, 2),
          .dst_run = plan::ceil_div(goals.dst_run, 2),
          .tile = goals.tile / 2,
          .panel_run = goals.panel_run,
          .panel = goals.panel / 2};
}

}  // namespace restride::cpu
