#include "cpu/schedule.hpp"

#include <algorithm>
#include <cstdlib>

#include "cpu/cached_strips.hpp"
#include "cpu/exchanged_strips.hpp"
#include "cpu/kernel_tables.hpp"
#include "cpu/l2_queues.hpp"
#include "cpu/lane_kernels.hpp"
#include "cpu/packing.hpp"
#include "cpu/pivot.hpp"
#include "cpu/pixel_cast.hpp"
#include "cpu/row_order.hpp"
#include "cpu/scattering.hpp"
#include "cpu/shared_order.hpp"
#include "cpu/short_rows.hpp"
#include "cpu/staging.hpp"
#include "cpu/tile_goals.hpp"
#include "cpu/weave_choice.hpp"
#include "plan/footprint.hpp"
#include "plan/run.hpp"
#include "restride/restride.hpp"

namespace restride::cpu {

using plan::Footprint;
using plan::kDst;
using plan::kSrc;
using plan::Problem;

/// Where a tile or a panel lies in the two operands.
struct Schedule::Runs {
  Runs(const Problem& problem, const plan::Axes& box) noexcept
      : src(box, kSrc, problem.src_width()), dst(box, kDst, problem.dst_width()) {}

  [[nodiscard]] std::int64_t count() const noexcept { return src.runs() + dst.runs(); }

  [[nodiscard]] bool are_few() const noexcept { return count() <= kFewPlanes + 1; }

  /// Whether they are also read in order, where that was seen to matter. A batch of small matrices is a single run, but
  /// the hardware prefetcher cannot follow its columns.
  [[nodiscard]] bool are_followed(const Problem& problem, const Tuning& tuning, std::int64_t load) const noexcept {
    if (!are_few() || tuning.near_l3_bytes == 0 || load <= tuning.stream_bytes) return are_few();
    const plan::Axes stretch = tile_of(problem, {.dst_run = kLongRun});
    const auto steps_back = [](const plan::Axis& axis) { return axis.stride[kSrc] < -plan::kLineBytes; };
    return Runs(problem, stretch).src.runs() <= kFewPlanes && std::ranges::none_of(stretch, steps_back);
  }

  /// The traffic up to which L3 serves such tiles best with neither prefetches nor streaming stores.
  [[nodiscard]] std::int64_t most_unaided(const Problem& problem, const Tuning& tuning,
                                          bool is_followed) const noexcept {
    const std::int64_t l3 = tuning.near_l3_bytes;
    if (!is_followed) return std::min(l3 * 3 / 4, tuning.stream_bytes);
    if (l3 == 0) return tuning.sure_l3_bytes;
    // A shuffle's stores overlap, and hold up the streaming stores among them.
    const bool shuffles =
        count() == 2 && row_length(problem.axes, kSrc, problem.src_width()) * problem.src_width() < kLaneBytes;
    // Memory is written at half the speed that it is read, so a copy that widens gains most from what stays in L3.
    return shuffles || problem.dst_width() > problem.src_width() ? 2 * l3 : l3 * 5 / 4;
  }

  [[nodiscard]] bool are_mostly_read() const noexcept { return src.lines() >= kLeastSparsity * dst.lines(); }

  /// Short runs of the destination will do if the source's leave the hardware prefetcher free for them.
  [[nodiscard]] bool suit_plain_stores() const noexcept {
    return dst.run_bytes >= (src.run_bytes >= kPageBytes ? kLongRun / 2 : kLongRun);
  }

  Footprint src;
  Footprint dst;
};

namespace {

/// A helper's claim restarts the pipeline and breaks a run of partial lines, but smaller ones leave less to wait for at
/// the end.
constexpr std::int64_t kLeastClaimBytes = std::int64_t{1} << 20;

/// For a pump that only holds an outlet.
constexpr std::int64_t kIdlePumpStep = std::int64_t{1} << 24;

/// Whether the destination's rows are too short to stream, and too far apart to be stored several at once.
bool has_lone_short_rows(const Problem& problem, const Tuning& tuning) noexcept {
  const std::size_t rank = count_contiguous(problem.axes, kDst, problem.dst_width());
  const std::int64_t row_bytes = row_length(problem.axes, kDst, problem.dst_width()) * problem.dst_width();
  return row_bytes < tuning.stream_row_bytes && rank < problem.axes.size() &&
         problem.axes[rank].stride[kDst] > kLaneBytes;
}

/// In the destination.
bool has_rows_of_lanes(const Problem& problem) noexcept {
  return row_length(problem.axes, kDst, problem.dst_width()) * problem.dst_width() >= kLaneBytes;
}

/// Otherwise the destination's rows are so short that they are mostly stored one at a time.
bool stores_vectors(const Problem& problem, Isa isa) noexcept {
  return move_kernels(isa).has_line_vectors || has_rows_of_lanes(problem);
}

/// Whether each row of the source fits in a line, and whole lines lie between it and the next.
bool reads_lone_lines(const Problem& problem) noexcept {
  const std::size_t rank = count_contiguous(problem.axes, kSrc, problem.src_width());
  if (rank == problem.axes.size()) return false;
  const std::int64_t pitch = std::abs(problem.axes[rank].stride[kSrc]);
  return row_length(problem.axes, kSrc, problem.src_width()) * problem.src_width() <= plan::kLineBytes &&
         pitch > plan::kLineBytes && pitch % plan::kLineBytes == 0;
}

/// The bytes that pass through the cache; a broadcast source counts once.
std::int64_t count_traffic(const Problem& problem) noexcept {
  const auto lines = [&](plan::Operand operand, std::int64_t width) {
    return std::min(Footprint(problem.axes, operand, width).lines(), std::int64_t{1} << 48);
  };
  return (lines(kSrc, problem.src_width()) + lines(kDst, problem.dst_width())) * plan::kLineBytes;
}

int count_l3s(const Tuning& tuning, int workers) noexcept {
  return std::clamp(workers / tuning.threads_per_l3, 1, tuning.l3_count);
}

/// A traffic whose size alone would put the operands there.
std::int64_t as_if_in(Residence residence, std::int64_t traffic, const Tuning& tuning) noexcept {
  if (residence == Residence::memory) return INT64_MAX;
  return residence == Residence::l3 ? std::min(traffic, tuning.stream_bytes / 2) : traffic;
}

/// Whether the result is better streamed from registers, if a kernel can, than kept in L3.
bool repays_unstaged_streaming(const Problem& problem, const UnstagedGoals& goals, std::int64_t traffic, int workers,
                               bool is_followed) noexcept {
  if (!is_followed) return traffic > goals.traffic;
  if (workers > 1) traffic -= goals.shared_traffic;
  if (problem.dst_width() > problem.src_width()) traffic -= goals.widening_traffic;
  return traffic > goals.sequential_traffic;
}

/// Whether the kernel would go down a tile several times, for one vector or cell of each row at a time.
bool takes_several_passes(const Problem& problem, Isa isa) noexcept {
  const std::int64_t vector = move_kernels(isa).has_line_vectors ? plan::kLineBytes : kMaxLanes * kLaneBytes;
  std::int64_t row = problem.src_width();
  for (const plan::Axis& axis : problem.axes) {
    const bool is_shared = row == problem.src_width() && axis.stride[kSrc] == row;
    const std::int64_t step = std::max(row, vector);
    row *= axis.extent;
    if (!is_shared && row >= plan::kLineBytes) return row < kShortLoop * step;
  }
  return false;
}

/// How many usual tiles of a few runs make one, if each worker has so much traffic.
std::int64_t count_joined_tiles(const Problem& problem, const Tuning& tuning, std::int64_t share) noexcept {
  if (PixelCast::suits(problem, tuning.isa)) return kSelfStreamedTiles;
  if (takes_several_passes(problem, tuning.isa)) return 1;
  if (coefficients_vary_along_rows(problem)) return 1;
  if (has_unbuffered_rows(problem, tuning.isa)) return kUnbufferedTiles;
  if (problem.conversion.is_identity()) return kSequentialTiles;
  return std::clamp<std::int64_t>(share / kShareOfJoinedTile, 1, tuning.most_converted_tiles_joined);
}

/// These have no seams to join, and are the quickest to stream.
std::optional<Strips> strips_in_phase(const Problem& problem, const Tuning& tuning) noexcept {
  const std::optional<Strips> strips = cut_strips(problem, tuning.strips, tuning.isa);
  return strips && strips->is_in_phase() && !strips->is_stepped() ? strips : std::nullopt;
}

/// Whether plain stores beat streaming near the end of L3: strips would have seams to join, and tiles are quick.
bool streams_raggedly(const Problem& problem, const Tuning& tuning) noexcept {
  if (!problem.conversion.is_identity() || is_slow_by_tiles(problem)) return false;
  const std::optional<plan::Matrices> matrices = plan::find_matrices(problem, 0);
  const std::int64_t width = (matrices ? matrices->cell : 1) * problem.src_width();
  return (kLaneBytes % width == 0 || width >= 2 * kLaneBytes) && !strips_in_phase(problem, tuning);
}

}  // namespace

Schedule::Schedule(const Problem& problem, const Tuning& tuning, int threads, Residence residence, Uses uses)
    : isa(tuning.isa),
      moves(tuning.moves),
      method(choose_method(problem, tuning, uses)),
      pump_step(tuning.plain_pump_step) {
  if (method != Method::tiles) return;

  traffic = count_traffic(problem);
  const auto count_threads = [threads] { return threads != 0 ? threads : get_num_threads(); };
  // Tiles do nothing for one thread that copies long rows within its cache.
  const auto is_lone = [&] {
    if (traffic < tuning.untiled_row_traffic) return true;
    const std::int64_t most = keeps_axis_order(problem) ? tuning.lone_untiled_traffic
                                                        : std::min(tuning.lone_untiled_traffic, tuning.l2_bytes);
    return traffic < most && count_threads() == 1;
  };
  if (has_long_rows(problem) ? is_lone() : traffic < tuning.untiled_traffic) {
    method = choose_kernel_or_tiles(problem, tuning, uses);
    if (method != Method::tiles) return;
  }
  const std::int64_t useful_threads = std::max<std::int64_t>(traffic / tuning.bytes_per_thread, 1);
  workers = static_cast<int>(std::min<std::int64_t>(useful_threads, count_threads()));
  plan::TileGoals goals = goals_for_plain_stores(problem, tuning);
  if (traffic > tuning.bytes_per_thread) {
    suit_caches(problem, tuning, residence, goals);
  } else {
    goals.panel = 0;
  }

  if (strips) {
    method = Method::strips;
    if (strips->exchange != nullptr) share_out(*strips, tuning.lane_strips.value_or(tuning.strips), workers);
    join_side_by_side(*strips, tuning.strips, workers);
    units = strips->count;
  } else {
    if (streams) pump_step = tuning.streamed_pump_step;
    cut_tiles(problem, tuning, streams ? goals_for_streaming(problem, tuning) : goals);
  }
  workers = static_cast<int>(std::min<std::int64_t>(workers, units));
  least_claim = plan::ceil_div(units, std::max<std::int64_t>(workers, traffic / kLeastClaimBytes));
}

std::int64_t Schedule::traffic_per_l3(const Tuning& tuning) const noexcept {
  // Each further L3 counts by half, as it may not be the one that last held its workers' part.
  return traffic / (count_l3s(tuning, workers) + 1) * 2;
}

void Schedule::suit_caches(const Problem& problem, const Tuning& tuning, Residence residence,
                           plan::TileGoals& goals) noexcept {
  const int l3s = count_l3s(tuning, workers);
  const std::int64_t load = as_if_in(residence, traffic_per_l3(tuning), tuning);
  const std::int64_t share = traffic / workers;
  const plan::Tiling plain(problem, goals);
  if (tuning.bypasses_cache) return suit_memory(problem, tuning, Runs(problem, plain.panel_axes(problem.axes)), goals);
  const plan::Axes box = plain.tile_axes(problem.axes);
  const Runs tile(problem, box);
  const bool fits_l2 = traffic <= tuning.prefetch_bytes * workers;
  const bool is_steady = tuning.follows_strides && keeps_axis_order(problem);
  const bool is_crop = is_steady && tuning.follows_crops;
  const bool is_followed = (is_crop && has_long_rows(problem)) || tile.are_followed(problem, tuning, load);
  // Where streaming would save little or nothing, such a prefetcher is best left to itself at any size.
  const bool needs_no_aid = (is_steady && (has_lone_short_rows(problem, tuning) || reads_lone_lines(problem))) ||
                            (tuning.follows_strides && (is_crop || is_followed) && tile.are_mostly_read());
  const bool may_aid = !fits_l2 && !needs_no_aid;
  if (may_aid && repays_unstaged_streaming(problem, tuning.unstaged, load, workers / l3s, is_followed)) {
    if (const auto tiles = find_unstaged_tiles(problem, tuning, workers)) return stream_from_registers(*tiles, goals);
    if (suits_streamed_pieces(problem, tuning.unstaged)) {
      streams_in_pieces = true;
      lead = tuning.unstaged.lead;  // Shared rows are swept forwards.
      goals = tuning.unstaged.pieces;
      return;
    }
  }
  if (may_aid && load > tile.most_unaided(problem, tuning, is_followed)) {
    if (workers > 1 && load < tuning.ragged_stream_bytes && streams_raggedly(problem, tuning)) {
      prefetches = true;
      return;
    }
    if (load > tuning.stream_bytes || (workers == 1 && !tile.are_few() && load > tuning.lone_stream_bytes)) {
      return suit_memory(problem, tuning, Runs(problem, plain.panel_axes(problem.axes)), goals);
    }
    if (share >= tuning.thread_strip_bytes) strips = strips_in_phase(problem, tuning);
    streams = strips.has_value();
    // A lone thread cannot count on so much of L3 that none of its lines comes from memory.
    const bool needs_prefetches =
        std::max(tile.src.runs(), tile.dst.runs()) > kFewRuns || share > tuning.stream_bytes / 2;
    // The pump goes down the rows, so its prefetches would queue too.
    prefetches =
        streams || (needs_prefetches && !reads_queue(box, problem, tuning) && !writes_queue(box, problem, tuning));
  } else if (may_aid && !tile.are_few()) {
    strips = cut_cached_strips(problem, tuning, load, workers);
  }
  goals.panel = 0;
  // A tile that is the whole copy has few runs whatever its order.
  const bool is_sequential = tile.are_few() && count_elements(box) < problem.elements;
  const bool lengthens = problem.src_width() <= tuning.widest_lengthened && !prefetches &&
                         problem.conversion.is_identity() && stores_vectors(problem, isa);
  if (lengthens && !is_sequential)
    goals.src_run = resident_row_bytes(plan::find_step(problem.axes, kSrc, problem.src_width()));
  if ((fits_l2 || lengthens) && !is_sequential) goals = fitted_to_workers(problem, goals, workers, fits_l2);
  // Nothing of such a tile waits in L1. Each costs a little to start, and breaks off the hardware prefetcher's runs.
  if (!prefetches && is_sequential) goals.tile *= count_joined_tiles(problem, tuning, share);
  if (!prefetches && !strips && shares_rows(problem)) {
    // Within L2, an order only helps workers to share short rows.
    const bool may_order = fits_l2 ? workers > 1 && !has_long_rows(problem) : may_aid;
    suit_shared_rows(problem, tuning, may_order, is_sequential, goals);
  }
  // Whole rows mostly follow each other, and are then one run for that prefetcher as it is.
  const bool cuts_rows = !box.empty() && box[0].extent < problem.axes[0].extent;
  converts_side_by_side = !prefetches && cuts_rows && load > tuning.stream_bytes;
}

void Schedule::suit_shared_rows(const Problem& problem, const Tuning& tuning, bool may_order, bool is_sequential,
                                plan::TileGoals& goals) noexcept {
  if (may_order) moves.row_order = choose_row_order(problem, tuning, workers);
  if (moves.row_order != RowOrder::any) {
    keeps_short_rows = !problem.conversion.is_identity();
    goals = {};
    (moves.row_order == RowOrder::source ? goals.src_run : goals.dst_run) = tuning.ordered_rows.run;
  } else if (!is_sequential && tuning.cached_rows.dst_run != 0) {
    keeps_short_rows = suits_rows_kernel(problem, isa);
    if (keeps_short_rows || has_unbuffered_rows(problem, isa)) goals = tuning.cached_rows;
  }
}

void Schedule::suit_memory(const Problem& problem, const Tuning& tuning, const Runs& panel,
                           plan::TileGoals& goals) noexcept {
  const bool may_store_plainly = workers <= tuning.most_threads_storing_plainly && panel.suit_plain_stores();
  if (const auto tiles = may_store_plainly ? std::nullopt : find_plane_tiles(problem, tuning)) {
    return stream_from_registers(*tiles, goals);
  }
  if (!may_store_plainly || std::min(panel.src.run_bytes, panel.dst.run_bytes) < kLongRun) {
    const std::optional<Strips> by_lanes = cut_lane_strips(problem, tuning);
    if (by_lanes) isa = Isa::avx2;
    strips = by_lanes ? by_lanes : cut_strips(problem, tuning.strips, isa);
  }
  const std::int64_t row_bytes = row_length(problem.axes, kDst, problem.dst_width()) * problem.dst_width();
  const bool stores_slowly = traffic_per_l3(tuning) > 2 * tuning.near_l3_bytes && !keeps_axis_order(problem);
  const bool has_streamable_rows =
      row_bytes >= tuning.stream_row_bytes || (stores_slowly && row_bytes >= tuning.stream_reordered_row_bytes);
  streams = strips ? !strips->is_stepped() || strips->streams_cells : !may_store_plainly && has_streamable_rows;
  // Gaps fill much of a stepped destination's panel, which must be larger to have runs as long.
  if (row_bytes < kLaneBytes) goals.panel = tuning.streamed.panel;
  if (tuning.lengthens_reads && !strips && !streams) goals = with_fewer_reads(problem, goals);
  // Bands are for rows that would crowd a tile.
  const bool may_lengthen = tuning.lengthens_writes && !(strips && strips->is_banded);
  if (const auto longer = may_lengthen ? goals_for_gaps(problem, goals, strips.has_value(), tuning) : std::nullopt) {
    goals = *longer;
    strips.reset();
    streams = false;
  }
  // One at a time, elements are stored so slowly that the hardware prefetcher keeps up: with a few runs of bytes, and
  // beside a near L3 with a single run of wider numbers on each side.
  const bool stores_singly = row_bytes == problem.dst_width() && !stores_vectors(problem, isa);
  const bool keeps_up =
      row_bytes == 1 ? panel.count() <= 2 * kFewRuns : panel.count() == 2 && tuning.near_l3_bytes != 0;
  prefetches = strips || streams || !stores_singly || !keeps_up;
  pump_step = tuning.uncached_pump_step;
}

void Schedule::stream_from_registers(const UnstagedTiles& tiles, plan::TileGoals& goals) noexcept {
  streams_from_registers = true;
  has_outlet = tiles.has_outlet;
  lead = tiles.lead;
  prefetches = has_outlet && lead == 0;
  if (!prefetches) pump_step = kIdlePumpStep;
  goals = tiles.goals;
}

void Schedule::prefer_weave(const Problem& problem, const plan::Axes& tile) noexcept {
  const std::int64_t width = problem.src_width();
  const std::size_t row_rank = count_contiguous(tile, kDst, problem.dst_width());
  // Stepped numbers are spaced out as quickly from a buffer.
  if (scatters && (row_rank != 0 || width == 1) && is_woven_in_one_pass(tile, width, isa, moves)) scatters = false;
  const bool is_staged = streams || scatters || !problem.conversion.is_identity();
  if (packs &&
      is_woven_in_one_pass(is_staged ? Staging(tile, row_rank, width).replace(tile, kDst) : tile, width, isa, moves)) {
    packs = false;
    pivot.reset();
  }
}

void Schedule::cut_tiles(const Problem& problem, const Tuning& tuning, plan::TileGoals goals) noexcept {
  if (!streams_from_registers && reads_queue(tile_of(problem, goals), problem, tuning)) {
    goals = with_long_reads(problem, goals, tuning);
  }
  casts_pixels = !prefetches && !has_outlet && PixelCast::suits(problem, isa);
  do {
    tiling = {problem, goals};
    // A kernel that streams from registers was chosen for the tile as it is.
    if (workers > 1 && !streams_from_registers) tiling.even_out(problem.axes, workers);
    const plan::Axes tile = tiling.tile_axes(problem.axes);
    const bool has_line_vectors = move_kernels(isa).has_line_vectors;
    narrows_first = !streams_from_registers && !keeps_short_rows && is_worth_narrowing_first(tile, problem, tuning);
    const bool may_pack = !streams_from_registers && !narrows_first;
    packs = may_pack &&
            (is_worth_packing(tile, problem.src_width(), tuning, streams) || reads_queue(tile, problem, tuning));
    pivot = may_pack ? find_pivot(tile, problem.src_width(), problem.dst_width(), packs, isa) : std::nullopt;
    packs = packs || pivot;
    // Such a tile would go from the buffer to the destination one narrow element at a time.
    const bool narrows_singly = narrows_first && !has_rows_of_lanes(problem) &&
                                (tile[0].stride[kSrc] != problem.src_width() ||
                                 (has_line_vectors && tile[0].stride[kDst] != problem.dst_width()));
    scatters = !is_streamed() &&
               (narrows_singly || is_worth_scattering(tile, problem, has_line_vectors) ||
                rewrites_queue(packs ? replace_with_packed(tile, kSrc, problem.src_width()) : tile, problem, tuning));
    if (!narrows_first && (packs || scatters)) prefer_weave(problem, tile);
    scratch = {problem, *this};
    goals = more_modest(goals);
  } while (scratch.total > kMostScratchBytes);
  units = tiling.panels;
}

}  // namespace restride::cpu
