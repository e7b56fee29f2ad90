// The numbers that shape a copy, and depend on the processor. None affects its result.
#pragma once

#include <cstdint>
#include <optional>

#include "cpu/isa.hpp"
#include "cpu/kernels/move.hpp"
#include "cpu/processor.hpp"
#include "cpu/strip_goals.hpp"
#include "cpu/thresholds.hpp"
#include "plan/tiling.hpp"

namespace restride::cpu {

/// For transpositions with line vectors, but not those of strips.
struct SquareGoals {
  /// Whether they take squares however their rows lie. The other members apply only then.
  bool is_always = false;
  /// The most squares that go side by side, the most rows that these write to, and the most of those in a set of L1.
  int most_abreast = 1;
  std::int64_t most_rows = 0;
  std::int64_t most_in_set = 0;
  /// A square with more rows in a set is staged.
  std::int64_t most_unstaged_in_set = 0;
};

/// How often a copy's tables are used. Longer ones repay only many uses.
enum class Uses { one, many };

/// In which order a gather takes its elements, or a conversion its rows.
enum class RowOrder { any, destination, source };

/// How a `Move` between the operands themselves suits the processor.
struct MoveGoals {
  SquareGoals squares{};
  /// Whether a transposition whose rows crowd L1 passes through bands. Only AVX2's kernels and the baseline's have
  /// them.
  bool takes_bands = false;
  /// Only tests turn weaves off, to reach the kernels that these mostly replace.
  bool weaves = true;
  /// See `Tuning::queueing_pitch`.
  std::int64_t queueing_pitch = 0;
  /// See `Gather::calls_libc`.
  std::int64_t least_libc_row = INT64_MAX;
  /// Whether AVX2's kernels take the place of those with line vectors where they are quicker: see `lane_kernels.hpp`.
  bool borrows_lane_kernels = false;
  /// Wide cells of fewer bytes are read from several rows at once, even if those adjoin: see `WideCells::groups_rows`.
  std::int64_t least_ungrouped_cell = kLongStreamedPiece;
  /// See `FewChannels::ahead`.
  std::int64_t cells_ahead = kCellsAhead;
  /// Takes the place of `kConversionStep` for a kernel with an outlet, whose stores keep memory busy meanwhile.
  std::int64_t outlet_step = kConversionStep;
  /// As for strips.
  bool minds_slices = false;
  bool streams_parts = false;
  PrefetchGoals prefetches{};
  /// Set by a schedule whose tiles were cut for it: see `row_order.hpp`.
  RowOrder row_order = RowOrder::any;
};

/// For tiles whose kernels stream from registers.
struct UnstagedGoals {
  /// The traffic past which they are taken: if a tile for plain stores has many runs, and if it has few.
  std::int64_t traffic = INT64_MAX;
  std::int64_t sequential_traffic = INT64_MAX;
  /// The latter grows by these on several threads, which use L3 twice as fast as memory; and if elements widen.
  std::int64_t shared_traffic = 0;
  std::int64_t widening_traffic = 0;
  /// For cells of at least this many bytes, and a line, which are read with no pump. They need twice as many if they
  /// are not whole lines.
  std::int64_t least_wide_cell = INT64_MAX;
  /// Whether the pump takes those that would wait for a slice of L3, or mislead the hardware prefetcher.
  bool needs_easy_cells = false;
  plan::TileGoals wide{};
  /// For short columns, which must follow each other for this many bytes. Lone ones are quicker as strips.
  plan::TileGoals columns{};
  std::int64_t least_joined_run = 0;
  /// So are those of whole lines, unless they follow each other for no more than this: see `StripWrap::period`.
  std::int64_t most_joined_period = 0;
  /// For shuffles and conversions, whose runs in the destination must have `least_run` bytes.
  plan::TileGoals outlet{};
  std::int64_t least_run = 0;
  /// The most source that such a tile may have. If it is rearranged, it passes through a buffer or is read once for
  /// each of its rows, so it must stay near L1.
  std::int64_t most_converted = 0;
  std::int64_t most_rearranged = 0;
  /// How far ahead their kernels prefetch, with no pump, if they sweep through the source; or 0 if they never do.
  std::int64_t lead = 0;
  /// The bytes in such a sweep, as the hardware prefetcher runs far past its end. A tile reads half as many.
  std::int64_t least_sweep = 0;
  /// For conversions that have no such kernel, and stream in pieces instead if the result's rows have this many bytes.
  plan::TileGoals pieces{};
  std::int64_t least_pieced_row = INT64_MAX;
};

/// For `choose_row_order`.
struct RowOrderGoals {
  /// The most runs that are read side by side in the destination's order, and written in the source's.
  std::int64_t most_reads = 0;
  std::int64_t most_writes = 0;
  /// The bytes of a tile.
  std::int64_t run = 0;
};

/// The most traffic at which a repeated copy has a rival: see `trials.hpp`.
struct TrialGoals {
  /// One that takes a single thread.
  std::int64_t most_lone_traffic = 0;
  /// One that expects its operands in L3 if the plan does not, and in memory if it does.
  std::int64_t most_cached_traffic = 0;
  /// The same, unless the plan stages its result or takes strips. Simpler copies gain even if only a part stays in L3.
  std::int64_t most_simple_traffic = 0;
};

/// What depends on the processor. Tests change it, so that small inputs take the paths of large ones.
struct Tuning {
  Isa isa = Isa::baseline;
  std::int64_t l1_bytes = 0;
  std::int64_t l2_bytes = 0;
  /// An L3 that a few cores have to themselves, and that quickly returns what their L2 evicts; or 0. It puts off both
  /// prefetching and streaming.
  std::int64_t near_l3_bytes = 0;
  /// Each so many workers bring another such L3, up to this many. Limits on traffic that depend on L3 grow with them.
  int threads_per_l3 = 1;
  int l3_count = 1;
  /// Any other L3 is sure to hold this much, and then serves tiles of a few runs best with no prefetches.
  std::int64_t sure_l3_bytes = 0;

  /// Misses that are a multiple of this many bytes apart are served one at a time: see `l2_queues.hpp`. Or 0.
  std::int64_t queueing_pitch = 0;

  /// A copy whose operands have no more bytes than this gains less from tiles than they take to plan.
  std::int64_t untiled_bytes = 0;
  /// If it also has no more elements than this, or rows that both sides share, then the same goes for tables.
  std::int64_t most_gathered_pieces = 0;
  /// One that converts does need tiles if it has more short rows than this, each of which would take a call.
  /// `choose_method` lowers both limits for a copy that keeps its tables.
  std::int64_t most_short_conversions = 0;
  /// A larger one needs no tiles either if it has less traffic than this, and one kernel can do it all.
  std::int64_t untiled_traffic = 0;
  /// Long rows need none until they repay a second thread; or, if there is no second, until they outgrow L2, or this
  /// if they are read in order.
  std::int64_t untiled_row_traffic = 0;
  std::int64_t lone_untiled_traffic = 0;
  /// The least traffic that repays waking a thread.
  std::int64_t bytes_per_thread = 0;
  /// A thread with more traffic than this outruns its own cache, and prefetches.
  std::int64_t prefetch_bytes = 0;
  /// Whether the hardware prefetcher follows strides of whole lines better than the pump does; and whether it follows
  /// any steady stride, and skips the gaps between the rows of a crop.
  bool follows_strides = false;
  bool follows_crops = false;
  /// A copy with more traffic than this would evict its own result, so it streams that to memory.
  std::int64_t stream_bytes = 0;
  /// Whether a tiled copy is done as if it were too large for the caches, as its result has no use for them.
  bool bypasses_cache = false;
  /// One of many runs does so past this much if it has a single thread; or from this much for each thread, if it can
  /// take strips that are in phase.
  std::int64_t lone_stream_bytes = INT64_MAX;
  std::int64_t thread_strip_bytes = INT64_MAX;
  /// Seams slow streaming. On several threads, one that cannot take strips in phase only prefetches below this.
  std::int64_t ragged_stream_bytes = 0;
  /// One of many runs that is left to a near L3 may take strips of squares, or relays, past this much. One that
  /// tiles do in a single pass must pass the second too.
  std::int64_t cached_strip_bytes = INT64_MAX;
  std::int64_t plain_strip_bytes = 0;
  /// Other squares, and relays that narrow or take stepped bytes, need rows of this many bytes. Their ends are slow.
  std::int64_t least_cached_row = 0;
  /// Tiles beat such relays if the cells of the result have fewer bytes than this.
  std::int64_t least_cached_cell = 0;
  /// They do too if workers would share columns. Only tests, whose matrices are narrow, take relays even then.
  bool relays_shared_columns = false;
  /// Squares whose columns alias in L3 take at least this many rows, and those that crowd L1 give way to tiles; or 0.
  std::int64_t least_aliased_rows = 0;
  /// Shorter rows of the destination have too few whole lines to stream. The second will do past twice
  /// `near_l3_bytes` if axes are reordered, which makes plain stores slower.
  std::int64_t stream_row_bytes = 0;
  std::int64_t stream_reordered_row_bytes = INT64_MAX;
  /// A kernel streams from its registers only along planes of this length, as it stores their ends the plain way.
  std::int64_t stream_plane_bytes = 0;
  /// Whether it must also read planes past `stream_bytes`. Some cores cannot fetch a single run of cells from memory
  /// fast enough without the pump.
  bool streams_only_from_planes = false;
  /// Up to this many threads write long runs faster with plain stores, however large the copy.
  int most_threads_storing_plainly = 0;
  /// The bytes of work between turns of the pump, for each kind of store. Fewer overlap better with memory; more spend
  /// less on the calls.
  std::int64_t plain_pump_step = 1;
  std::int64_t streamed_pump_step = 1;
  /// For plain stores to lines that come from memory. They mostly have gaps, so the same work asks for more lines.
  std::int64_t uncached_pump_step = 1;

  /// A tile that narrows is converted before it is rearranged if the source's rows have this many elements. Shorter
  /// ones spend more on their calls and their ends than the narrower shuffles save.
  std::int64_t least_narrowed_row = 384;

  /// Tiles for plain stores.
  plan::TileGoals cached;
  /// Those of long rows that are not prefetched go in the destination's order, which finishes each line that
  /// two rows share at once, and on one core. With a `dst_run` of 0, they are tiled like any other.
  plan::TileGoals cached_rows{.dst_run = 0};
  /// They may also be shorter, or go in the source's order: see `row_order.hpp`.
  RowOrderGoals ordered_rows{};
  /// Others of many runs that are neither converted nor prefetched have a `resident_row_bytes` on both sides, if their
  /// elements have up to this many bytes.
  std::int64_t widest_lengthened = 0;
  /// Whether those of a copy that outgrows the caches may be reshaped: see `with_fewer_reads`.
  bool lengthens_reads = false;
  /// Whether such a copy takes other tiles for a destination with gaps: see `goals_for_gaps`.
  bool lengthens_writes = false;
  /// See `kShareOfJoinedTile`.
  std::int64_t most_converted_tiles_joined = 1;
  /// Tiles for streaming, staged in L1. Their panels read a few long runs of the source, which memory serves fastest.
  plan::TileGoals streamed;
  /// Whether their rows shrink to a line if they would read too many runs. Each of those lines then has a seam, if the
  /// destination starts within one.
  bool limits_streamed_runs = true;
  /// Whether those that convert nothing aim to fit in a page. Their stores may lie anywhere: see `kShortestAlignedRow`.
  bool fits_moves_in_page = false;
  /// On some cores, a store to a staging buffer costs nearly as much as the streaming store after it.
  UnstagedGoals unstaged;
  MoveGoals moves{};
  StripGoals strips;
  /// For AVX2's relays and exchanges, on a processor where they can beat the squares of AVX-512.
  std::optional<StripGoals> lane_strips{};
  TrialGoals trials;
};

[[nodiscard]] Tuning tune(Isa isa, const Processor& processor) noexcept;

/// For this processor. Throws if `RESTRIDE_ISA` names no instruction set.
[[nodiscard]] const Tuning& default_tuning();

}  // namespace restride::cpu
