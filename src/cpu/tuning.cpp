#include "cpu/tuning.hpp"

#include <algorithm>
#include <mutex>

#include "cpu/environment.hpp"

namespace restride::cpu {
namespace {

constexpr std::int64_t kKiB = 1024;
constexpr std::int64_t kMiB = 1024 * kKiB;

/// A virtual machine reports the whole of an L3 that it shares, so no more than this is counted on.
constexpr std::int64_t kMostCachedBytes = 16 * kMiB;

/// An L3 of this size is spread over dozens of cores.
constexpr std::int64_t kLeastFarL3 = 40 * kMiB;
/// Others use it too, so one part in this many is sure to be free.
constexpr std::int64_t kSharesOfFarL3 = 16;

/// A virtual machine may claim a whole L3 for each thread, so a cluster is taken to have a thread for each so much.
constexpr std::int64_t kMostL3PerThread = 2 * kMiB;

/// A near L3 catches what spills from L2, so panels can be larger, and their runs longer.
std::int64_t near_panel_bytes(const Processor& processor) noexcept { return std::min(processor.l2 / 4, 128 * kKiB); }

void adapt_to_near_l3(Tuning& tuning, const Processor& processor) noexcept {
  tuning.threads_per_l3 = std::max(processor.cluster_threads, static_cast<int>(processor.near_l3 / kMostL3PerThread));
  tuning.l3_count = std::max(processor.threads / tuning.threads_per_l3, 1);
  tuning.stream_bytes = std::min(processor.near_l3 * 5 / 4, kMostCachedBytes);
  const std::int64_t panel = near_panel_bytes(processor);
  tuning.streamed = {.src_run = 256, .dst_run = 256, .tile = processor.l1 / 4, .panel_run = 32 * kKiB, .panel = panel};
  tuning.cached_rows = {.dst_run = 64 * kKiB};
  tuning.streamed_pump_step = 1 * kKiB;
  tuning.untiled_traffic = 2 * tuning.bytes_per_thread;
  tuning.trials.most_cached_traffic = processor.near_l3 * 9 / 8;
  tuning.trials.most_simple_traffic = processor.near_l3 * 7 / 4;
  tuning.follows_strides = true;
  tuning.least_cached_row = 704;
  tuning.stream_plane_bytes = 2 * kPageBytes;
  tuning.unstaged.least_wide_cell = 0;
  tuning.unstaged.traffic = tuning.stream_bytes;
  tuning.unstaged.sequential_traffic = processor.near_l3 * 3 / 4;
  tuning.unstaged.widening_traffic = processor.near_l3 / 2;
  tuning.strips.stepped.bytes = 2 * panel;
  tuning.strips.widest_banded.narrowed = tuning.strips.widest_crowded.narrowed = 2;
  // Rows evict each other to L3, which is worse than bands only once all those of a tall strip do.
  tuning.strips.l2_way_bytes = processor.l2 / 2;
  tuning.strips.l2_crowding_rows = 64;
}

/// Without line vectors, such a processor does best by exchanges and relays; and failing those, by taller strips and
/// mostly by bands.
void adapt_to_lanes_near_l3(Tuning& tuning, const Processor& processor) noexcept {
  tuning.cached_strip_bytes = 0;
  tuning.unstaged.shared_traffic = processor.near_l3 / 2;
  tuning.unstaged.least_pieced_row = 2 * kKiB;
  tuning.widest_lengthened = 1;
  tuning.lengthens_reads = tuning.lengthens_writes = true;
  tuning.most_converted_tiles_joined = 8;
  tuning.least_narrowed_row = 96;
  tuning.limits_streamed_runs = false;
  tuning.fits_moves_in_page = true;
  StripGoals& strips = tuning.strips;
  const std::int64_t panel = near_panel_bytes(processor);
  strips.prefetched = {.dst_run = 256, .ragged_dst_run = 256, .rows = 128, .bytes = 2 * panel};
  strips.banded = {.dst_run = 256, .ragged_dst_run = 256, .rows = 256, .bytes = 4 * panel};
  strips.widest_banded.far_apart = strips.widest_crowded.far_apart = 4;
  tuning.queueing_pitch = tuning.moves.queueing_pitch = strips.queueing_pitch = processor.l2 / processor.l2_ways;
  strips.most_rows_abreast = 8;
  strips.relayed_bytes = 3 * panel / 2;
  strips.exchanged = {.leg_run = 1 * kKiB,
                      .least_columns = 256,
                      .src_run = 32 * kKiB,
                      .rows = 512,
                      .least_ragged_column = kLongRaggedColumn};
  tuning.moves.minds_slices = strips.minds_slices = true;
  strips.short_src_run = strips.src_run;
  strips.least_read = 0;
  strips.least_row = 256;
  strips.least_wrapped_column = 128;
}

/// Zen 2 spends longer on each strip and each seam, and no longer on a store that straddles pages.
void adapt_to_zen2(Tuning& tuning) noexcept {
  tuning.fits_moves_in_page = false;
  tuning.streamed.tile = tuning.l1_bytes;
  tuning.least_cached_cell = 4;
  // A second thread is often in another cluster.
  tuning.untiled_row_traffic = 384 * kKiB;
  tuning.lengthens_writes = false;
  StripGoals& strips = tuning.strips;
  strips.least_adjoining_cells = 64;
  strips.least_ragged_column = 640;
  strips.widest_widened = 64;
  strips.short_src_run = 256;
  strips.exchanged.least_wide_side = 1024;
  tuning.moves.minds_slices = strips.minds_slices = false;
  strips.prefetched.rows = 256;
  strips.widest_banded = {.narrowed = 1, .far_apart = 0};
  strips.banded.ragged_dst_run = strips.banded.rows = 512;
}

/// The cores with more L2 wait longer for a far L3, and for memory.
bool waits_long(const Processor& processor) noexcept { return processor.l3 >= kLeastFarL3 && processor.l2 >= 2 * kMiB; }

/// A far L3 answers little sooner than memory. Past these sizes, streaming saves more than it costs the result's
/// reader.
void adapt_to_far_l3(Tuning& tuning, const Processor& processor) noexcept {
  tuning.sure_l3_bytes = std::min(processor.l3 / kSharesOfFarL3, tuning.stream_bytes);
  tuning.stream_plane_bytes = 2 * kPageBytes;
  tuning.streams_only_from_planes = waits_long(processor);
  tuning.lone_stream_bytes = tuning.stream_bytes * 3 / 8;
  tuning.thread_strip_bytes = tuning.stream_bytes / 4;
}

/// Kernels that take a line at a time spend less on a strip's rows, and can stream from their registers.
void adapt_to_line_vectors(Tuning& tuning, const Processor& processor) noexcept {
  StripGoals& strips = tuning.strips;
  strips.lead = 4 * kKiB;
  strips.least_row = 128;
  strips.least_short_breadth = 4;
  strips.short_row_elements = 128;
  strips.avoids_staging = true;
  strips.least_wrapped_column = strips.least_wrapped_row = 128;
  if (tuning.near_l3_bytes != 0) return;
  tuning.unstaged.traffic = tuning.unstaged.sequential_traffic = tuning.stream_bytes;
  // Plain stores first wait for L3 to send each line. Past this, streaming saves about what it costs the result's
  // reader.
  if (waits_long(processor)) tuning.unstaged.sequential_traffic = tuning.stream_bytes * 5 / 8;
  tuning.unstaged.most_rearranged = tuning.l1_bytes;
}

/// Zen 4's rows may be longer and its turns fewer, and squares beat its other kernels however their rows lie.
void adapt_to_line_vectors_near_l3(Tuning& tuning, const Processor& processor) noexcept {
  tuning.streamed_pump_step = 2 * kKiB;
  tuning.plain_pump_step = 1536;
  tuning.moves.outlet_step = 3 * tuning.plain_pump_step;
  tuning.cached_strip_bytes = 0;
  tuning.plain_strip_bytes = processor.near_l3 / 5;
  tuning.ragged_stream_bytes = processor.near_l3 * 7 / 8;
  tuning.unstaged.shared_traffic = processor.near_l3 / 4;
  // Planning takes microseconds once a copy has pushed its code out of L2.
  tuning.lone_untiled_traffic = processor.near_l3 / 2;
  tuning.widest_lengthened = INT64_MAX;
  tuning.moves.squares = {
      .is_always = true, .most_abreast = 4, .most_rows = 64, .most_in_set = 8, .most_unstaged_in_set = 12};
  tuning.strips.prefetched.ragged_rows = tuning.strips.prefetched.rows;
}

/// Zen 5 moves a line as fast as half of one, and its own prefetchers follow the rows of a square along long runs.
void adapt_to_zen5(Tuning& tuning, const Processor& processor) noexcept {
  // Other cores use L3 too, and a copy that misses it with no prefetches takes several times as long.
  tuning.near_l3_bytes = processor.near_l3 / 2;
  tuning.unstaged.traffic = tuning.stream_bytes = std::min(tuning.near_l3_bytes * 3 / 4, kMostCachedBytes);
  tuning.unstaged.sequential_traffic = tuning.near_l3_bytes * 5 / 4;
  tuning.unstaged.shared_traffic = 0;
  tuning.unstaged.widening_traffic = processor.near_l3 - tuning.unstaged.sequential_traffic;
  tuning.unstaged.least_run = 512;
  tuning.unstaged.least_wide_cell = 128;
  tuning.unstaged.needs_easy_cells = true;
  tuning.unstaged.most_joined_period = 40 * kKiB;
  tuning.unstaged.columns.src_run = 1 * kKiB;
  // A plain store among streaming ones holds them all up.
  tuning.unstaged.wide.dst_run = 32 * kKiB;
  tuning.moves.streams_parts = tuning.strips.streams_parts = true;
  tuning.moves.prefetches = tuning.strips.prefetches = {.fills_l1 = true, .streams_per_run = 2};
  tuning.strips.least_short_breadth = 20;
  tuning.strips.most_tiled_single_column = 768;
  tuning.strips.joined_columns = kMostStripColumns;
  tuning.unstaged.lead = 8 * kKiB;
  tuning.unstaged.least_sweep = 64 * kKiB;
  tuning.unstaged.least_pieced_row = 2 * kKiB;
  tuning.moves.outlet_step = 1536;
  tuning.strips.most_stored_span = 2 * processor.near_l3;
  tuning.strips.streamed_apart = {.dst_run = 512, .ragged_dst_run = 512, .rows = 256, .bytes = processor.l2 / 4};
  tuning.moves.cells_ahead = 4 * kKiB;
  // Its prefetchers lose a single run that is read in four places at once.
  tuning.moves.least_ungrouped_cell = 0;
  tuning.plain_strip_bytes = INT64_MAX;
  tuning.least_aliased_rows = 64;
  tuning.ragged_stream_bytes = 0;
  tuning.untiled_row_traffic = 512 * kKiB;
  tuning.lone_untiled_traffic = processor.l2;
  tuning.follows_crops = true;
  tuning.ordered_rows = {.most_reads = 256, .most_writes = 12, .run = 96 * kKiB};
  tuning.least_narrowed_row = 96;
  tuning.stream_row_bytes = 320;
  tuning.stream_reordered_row_bytes = 128;
  tuning.moves.least_libc_row = 16 * kKiB;
  tuning.moves.takes_bands = tuning.moves.borrows_lane_kernels = true;
  tuning.streamed.panel = processor.l2 / 16;
  tuning.limits_streamed_runs = false;
  tuning.lane_strips = tune(Isa::avx2, processor).strips;
  tuning.lane_strips->queueing_pitch = 0;
  tuning.lane_strips->streams_parts = true;
  tuning.lane_strips->prefetches = tuning.strips.prefetches;
  // Four lines to a column keep enough slices of L3 busy.
  tuning.lane_strips->minds_slices = false;
  tuning.streamed_pump_step = 1 * kKiB;
}

}  // namespace

Tuning tune(Isa isa, const Processor& processor) noexcept {
  const bool streams_slowly = processor.core == Core::skylake_xeon;
  Tuning tuning{
      .isa = isa,
      .l1_bytes = processor.l1,
      .l2_bytes = processor.l2,
      .near_l3_bytes = processor.near_l3,
      .untiled_bytes = processor.l1,
      .most_gathered_pieces = 512,
      .most_short_conversions = 48,
      .untiled_row_traffic = 256 * kKiB,
      .lone_untiled_traffic = processor.l2,
      .bytes_per_thread = 128 * kKiB,
      .prefetch_bytes = processor.l2,
      .stream_bytes = std::min(processor.l3 / 2, kMostCachedBytes),
      .stream_row_bytes = 512,
      .stream_plane_bytes = INT64_MAX,
      // More threads than this fill the bus, and then it counts that streaming never reads the destination.
      .most_threads_storing_plainly = streams_slowly ? 4 : 0,
      .plain_pump_step = 384,
      .streamed_pump_step = 512,
      .uncached_pump_step = 384,
      .cached = {.src_run = 512,
                 .dst_run = 512,
                 .tile = processor.l1 / 2,
                 .panel_run = 16 * kKiB,
                 .panel = processor.l2 / 16},
      .streamed =
          {.src_run = 128, .dst_run = 128, .tile = processor.l1 / 5, .panel_run = 32 * kKiB, .panel = processor.l2 / 8},
      .unstaged =
          {.wide = {.src_run = 128 * kKiB, .dst_run = 4 * kKiB},
           .columns = {.src_run = 512,
                       .dst_run = kLongestJoinedColumn * 2 / 3,
                       .tile = processor.l2 / 16,
                       .panel_run = 32 * kKiB,
                       .panel = processor.l2 / 8},
           .least_joined_run = kLongestJoinedColumn,
           .outlet = {.src_run = 4 * kKiB, .dst_run = 8 * kKiB, .panel_run = 32 * kKiB, .panel = processor.l2 / 16},
           .least_run = 1 * kKiB,
           .most_converted = processor.l2 / 8,
           .most_rearranged = processor.l1 * 3 / 2,
           .pieces = {.src_run = 64 * kKiB, .dst_run = 4 * kKiB}},
      .moves = {.takes_bands = isa != Isa::avx512},
      .strips = {.src_run = processor.l2 >= 2 * kMiB ? 2 * kPageBytes : kPageBytes,
                 .short_src_run = 256,
                 .least_read = 10 * kPageBytes,
                 .prefetched =
                     {.dst_run = 128, .ragged_dst_run = 256, .rows = 128, .bytes = processor.l2 / 8, .ragged_rows = 64},
                 .banded = {.dst_run = 128, .ragged_dst_run = 128, .rows = 128, .bytes = processor.l2 / 8},
                 .narrowed = {.dst_run = 64, .ragged_dst_run = 128, .rows = 128, .bytes = processor.l2 / 4},
                 .stepped = {.dst_run = 2 * kKiB, .ragged_dst_run = 2 * kKiB, .rows = 256, .bytes = processor.l2 / 4},
                 .least_row = kShortStripRow,
                 .least_column = 384,
                 .widest_banded = {.narrowed = 1, .far_apart = 0},
                 .widest_crowded = {.narrowed = 1, .far_apart = 0},
                 .least_banded_pitch = kPageBytes,
                 .l2_way_bytes = processor.l2 / processor.l2_ways,
                 .l2_crowding_rows = processor.l2_ways / 2,
                 .piece = 512,
                 .turn = 512,
                 .lead = 2 * kKiB},
      .trials = {.most_lone_traffic = 1 * kMiB},
  };
  if (processor.near_l3 != 0) adapt_to_near_l3(tuning, processor);
  if (processor.near_l3 == 0 && processor.l3 >= kLeastFarL3 && !streams_slowly) adapt_to_far_l3(tuning, processor);
  if (isa == Isa::avx512) adapt_to_line_vectors(tuning, processor);
  if (isa != Isa::avx512 && processor.near_l3 != 0) adapt_to_lanes_near_l3(tuning, processor);
  if (processor.near_l3 != 0 && processor.core == Core::zen2) adapt_to_zen2(tuning);
  if (isa == Isa::avx512 && processor.near_l3 != 0) adapt_to_line_vectors_near_l3(tuning, processor);
  if (isa == Isa::avx512 && processor.near_l3 != 0 && processor.core == Core::zen5) adapt_to_zen5(tuning, processor);
  return tuning;
}

const Tuning& default_tuning() {
  // No guarded static: a fork while another thread held its guard would hang the child. `call_once` starts over there.
  constinit static std::once_flag once;
  constinit static Tuning tuning;
  std::call_once(once, [isa = default_isa()] {
    tuning = tune(isa, find_processor());
    if (is_switched_off("RESTRIDE_TRIALS")) tuning.trials = {};
  });
  return tuning;
}

}  // namespace restride::cpu
