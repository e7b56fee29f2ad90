#include "cpu/strips.hpp"

#include <algorithm>
#include <cstdlib>

#include "cpu/cache_sets.hpp"
#include "cpu/exchanged_strips.hpp"
#include "cpu/kernel_tables.hpp"
#include "cpu/kernels/band_programs.hpp"
#include "cpu/l2_queues.hpp"
#include "cpu/shared_order.hpp"
#include "cpu/squares.hpp"
#include "cpu/strip_wrap.hpp"
#include "plan/footprint.hpp"
#include "plan/odometer.hpp"

namespace restride::cpu {

using plan::ceil_div;
using plan::kLineBytes;
using plan::Matrices;
using plan::Problem;
using plan::round_up;
using plan::steps_per_whole_lines;

namespace {

std::int64_t find_phase(const Matrices& matrices) noexcept {
  std::int64_t bits = kLineBytes;
  for (const plan::Axis& axis : matrices.across) bits |= axis.stride[plan::kDst];
  for (const plan::Axis& axis : matrices.batch) bits |= axis.stride[plan::kDst];
  return bits & -bits;
}

bool has_gaps_in_source(const Strips& strips) noexcept { return strips.matrices.src_step != strips.src_width; }

/// How many of a strip's rows start within `reach` bytes of its first, in a cache that repeats every `way` bytes.
std::int64_t count_rivals(const Strips& strips, std::int64_t way, std::int64_t reach) noexcept {
  if (strips.src_pitch() == 0) return 0;
  return count_rows_if(strips.matrices.down, plan::kSrc, strips.height, [=](std::int64_t offset) {
    const std::int64_t place = std::abs(offset) % way;
    return std::min(place, way - place) < reach;
  });
}

bool has_crowded_rows(const Strips& strips) noexcept {
  return count_rivals(strips, kPageBytes, kLineBytes / 2) >= kCrowdingRows;
}

bool has_queueing_rows(const Strips& strips, const StripGoals& goals) noexcept {
  return rows_queue(strips.matrices.down, plan::kSrc, strips.height, goals.queueing_pitch);
}

/// `strips` are as they would be prefetched.
bool is_worth_banding(const Strips& strips, const StripGoals& goals, const MoveKernels& kernels) noexcept {
  const std::int64_t width = strips.dst_width;
  if (has_gaps_in_source(strips)) return false;
  if (width == 3 ? kernels.shuffle == nullptr : kLaneBytes % width != 0) return false;
  const std::int64_t row_bytes = strips.panel_breadth * strips.src_width;
  if (count_rivals(strips, goals.l2_way_bytes, row_bytes / 2) >= goals.l2_crowding_rows) return true;
  if (has_queueing_rows(strips, goals)) return true;
  if (strips.relay != nullptr) return false;
  const WidestBanded& widest = has_crowded_rows(strips) ? goals.widest_crowded : goals.widest_banded;
  if (width < strips.src_width && width <= widest.narrowed && !strips.skips_staging()) return true;
  // A prefetched strip that widens or scatters spends its time on writing. Lanes do not take triples.
  return strips.src_pitch() >= goals.least_banded_pitch && width <= strips.src_width && !strips.is_stepped() &&
         (width <= widest.far_apart || (width == 3 && !strips.by_squares));
}

void choose_bands(Strips& strips) noexcept {
  strips.is_banded = true;
  strips.by_squares = false;
  strips.squares = {};
  strips.relay = nullptr;
  strips.width = strips.dst_width;
  strips.block_breadth = band_shape(strips.width).block;
  strips.row_grain = band_shape(strips.width).group;
}

void choose_reader(Strips& strips, const MoveKernels& kernels) noexcept {
  strips.width = strips.src_width;
  const std::int64_t step = strips.matrices.src_step;
  strips.by_squares = kernels.has_line_vectors && suits_squares(strips.width, step);
  if (!strips.by_squares && kLaneBytes % step == 0) {
    strips.block_breadth = kLaneBytes / step;
    strips.row_grain = kMaxLanes * strips.block_breadth;
    return;
  }
  strips.block_breadth = cells_per_line(step);
  strips.row_grain = strips.by_squares ? strips.block_breadth : 1;
}

/// Whether cells can be read as they lie, with no padding or packing.
bool suits_lanes(const Strips& strips) noexcept {
  return strips.width != 3 && strips.width <= kLineBytes && !has_gaps_in_source(strips);
}

SquareKernel find_squares(const Strips& strips, const convert::Conversion& conversion, Isa isa) noexcept {
  if (!strips.by_squares || strips.is_stepped()) return {};
  if (conversion.is_identity()) return moving_squares(isa, strips.width, strips.matrices.src_step);
  return strips.has_lone_numbers() ? casting_squares(isa, conversion) : SquareKernel{};
}

/// Bytes and short rows gain from a relay only where its turns fill the waits between columns.
bool repays_moving_relay(const Strips& strips, const StripGoals& goals) noexcept {
  if (!suits_lanes(strips)) return true;
  const bool waits = strips.dst_pitch() % kAliasingPitch == 0;
  if (strips.width == 1) return waits && strips.src_pitch() < goals.least_banded_pitch;
  return waits || strips.matrices.breadth * strips.width >= kShortestRelayedRow;
}

StripKernel find_relay(const Strips& strips, const convert::Conversion& conversion, const StripGoals& goals,
                       Isa isa) noexcept {
  if (strips.is_stepped()) return nullptr;
  if (!conversion.is_identity()) return strips.has_lone_numbers() ? casting_relay(isa, conversion) : nullptr;
  return repays_moving_relay(strips, goals) ? moving_relay(isa, strips.width, strips.matrices.src_step) : nullptr;
}

/// No vector holds several, so a block has only a few columns.
bool moves_cells_singly(const Strips& strips) noexcept {
  return !strips.by_squares && !strips.is_banded && strips.relay == nullptr && kLaneBytes % strips.width != 0;
}

bool narrows_in_registers(const Strips& strips) noexcept {
  return strips.skips_staging() && strips.dst_width < strips.src_width;
}

bool has_long_runs(const Strips& strips, const StripGoals& goals, bool may_wrap) noexcept {
  const Matrices& matrices = strips.matrices;
  const std::int64_t column = matrices.height * strips.dst_width;
  const bool may_be_short = may_wrap && column * matrices.breadth >= kSmallestShortMatrix;
  const std::int64_t row = matrices.breadth * matrices.src_step;
  return row >= goals.least_row && (row >= kShortStripRow || matrices.breadth >= goals.least_short_breadth) &&
         (column >= goals.least_column || (may_be_short && column >= goals.least_wrapped_column));
}

bool have_adjoining_columns(const Strips& strips) noexcept {
  return strips.dst_pitch() == strips.matrices.height * strips.dst_width;
}

/// Mostly because a tile would take whole rows, or whole columns, and so be a single run on that side.
bool is_better_tiled(const Strips& strips, const StripGoals& goals) noexcept {
  if (strips.dst_width > std::max(strips.src_width, goals.widest_widened)) return true;
  const Matrices& matrices = strips.matrices;
  const std::int64_t row = matrices.breadth * matrices.src_step;
  const bool rows_adjoin = strips.src_pitch() == row && matrices.down[0].extent * row >= kPageBytes;
  if (rows_adjoin && row < kLongRun && matrices.breadth < goals.least_adjoining_cells) return true;
  return have_adjoining_columns(strips) && !strips.is_in_phase() && strips.dst_width >= strips.src_width &&
         matrices.height * strips.dst_width < goals.least_ragged_column;
}

/// Tiles are quicker than all but these.
bool suits_short_columns(const Strips& strips, const MoveKernels& kernels) noexcept {
  // NumPy's arrays start one lane into a line, where cells that are a multiple of two lanes cannot wrap.
  if (kernels.has_line_vectors) return strips.dst_width % (2 * kLaneBytes) != 0;
  return strips.relay != nullptr && have_adjoining_columns(strips) && !has_gaps_in_source(strips);
}

/// Whether a tile would write one run of whole columns, where a strip spends most of its time on starting them.
bool has_few_single_cells(const Strips& strips, const StripGoals& goals) noexcept {
  const std::int64_t height = strips.matrices.height;
  return moves_cells_singly(strips) && have_adjoining_columns(strips) && height <= kMostTiledSingleRows &&
         height * strips.dst_width <= goals.most_tiled_single_column;
}

/// Short columns that follow each other make one run. Bands of them beat packed tiles if their rows queue.
bool takes_whole_columns(const Strips& strips, const StripGoals& goals) noexcept {
  const std::int64_t height = strips.matrices.height;
  const std::int64_t column = height * strips.dst_width;
  const std::int64_t usual = goals.banded.dst_run;
  return strips.is_banded && have_adjoining_columns(strips) && strips.dst_width <= strips.src_width &&
         column >= usual && column <= 3 * usual && (height <= kMostWholeRows || column == usual) &&
         has_queueing_rows(strips, goals);
}

bool suits_kernels(const Strips& strips) noexcept {
  const bool can_scatter = strips.matrices.dst_step <= kLineBytes && kLaneBytes % strips.dst_width == 0;
  if (strips.is_stepped() && !can_scatter) return false;
  if (!strips.is_banded && !strips.by_squares && strips.relay == nullptr && !suits_lanes(strips)) return false;
  return strips.matrices.breadth * strips.width >= kLineBytes;
}

const StripSize& goal_size(const Strips& strips, const StripGoals& goals) noexcept {
  if (strips.is_stepped()) return strips.streams_cells ? goals.streamed_apart : goals.stepped;
  if (strips.is_banded) return goals.banded;
  return narrows_in_registers(strips) ? goals.narrowed : goals.prefetched;
}

/// See `StripGoals::least_read`.
std::int64_t rows_for_reading(Strips strips, const StripGoals& goals) noexcept {
  const std::int64_t row = std::min(strips.matrices.breadth * strips.matrices.src_step, goals.src_run);
  if (!goals.prefetches.fills_l1) return goals.least_read / row;
  strips.height = std::min(std::min(goals.least_read, kMostReadIntoL1) / row, goal_size(strips, goals).rows);
  const std::int64_t in_set = std::max<std::int64_t>(count_rivals(strips, kPageBytes, kLineBytes / 2), kCrowdingRows);
  return std::max(strips.height * kCrowdingRows / in_set, moves_cells_singly(strips) ? kLeastSingleRows : 0);
}

std::int64_t wanted_rows(const Strips& strips, const StripGoals& goals) noexcept {
  const std::int64_t step = strips.matrices.dst_step;
  if (strips.relay != nullptr) return relayed_height(strips.dst_width);
  if (takes_whole_columns(strips, goals)) return strips.matrices.height;
  const StripSize& size = goal_size(strips, goals);
  const std::int64_t for_seams =
      strips.is_in_phase() ? 0 : std::min(ceil_div(size.ragged_dst_run, step), size.ragged_rows);
  const std::int64_t for_reading = rows_for_reading(strips, goals);
  const std::int64_t for_slices = strips.has_aliased_columns(goals) ? ceil_div(kSlicePeriod, step) : 0;
  return std::min(std::max({ceil_div(size.dst_run, step), for_seams, for_reading, for_slices}), size.rows);
}

void choose_height(Strips& strips, const StripGoals& goals) noexcept {
  const std::int64_t rows = wanted_rows(strips, goals);
  const std::int64_t whole_lines = steps_per_whole_lines(strips.matrices.dst_step);
  const bool takes_pairs = strips.skips_staging() && !narrows_in_registers(strips) && rows > whole_lines;
  strips.height = strips.padded(round_up(rows, takes_pairs ? 2 * whole_lines : whole_lines));
  // A last strip of under a line would often fail to complete the one before, and both would be stored the plain way.
  const std::int64_t under_a_line = strips.is_in_phase() ? 0 : (kLineBytes - 1) / strips.matrices.dst_step;
  strips.cut_down(std::max(strips.height / kSliversPerStrip, under_a_line), whole_lines);
  strips.crowds_l1 = !strips.by_squares && strips.relay == nullptr && has_crowded_rows(strips);
}

std::int64_t wanted_panel_cells(const Strips& strips, const StripGoals& goals) noexcept {
  const std::int64_t step = strips.matrices.src_step;
  // Each column has a slot, which is much of the load on L2 if its cells widen.
  if (strips.relay != nullptr) return ceil_div(goals.relayed_bytes, std::max(step, strips.dst_width));
  // Triples take a load and a store for every 12 bytes to gather, and suffer most when their bands spill from L2.
  const std::int64_t bytes = ceil_div(goal_size(strips, goals).bytes, strips.width == 3 ? 2 : 1);
  return ceil_div(bytes, strips.is_banded ? strips.width : step);
}

/// If all rows start at one place in two pages, a panel and the one below it would compete for a few sets of L2.
std::int64_t count_panels(const Strips& strips) noexcept {
  return !strips.is_banded && strips.src_pitch() % (2 * kPageBytes) == 0 ? 2 : 1;
}

/// One of some nearly equal parts, in whole lines.
std::int64_t share_of(const Strips& strips, std::int64_t columns, std::int64_t parts) noexcept {
  return std::min(round_up(ceil_div(columns, parts), steps_per_whole_lines(strips.width)), columns);
}

/// Each has up to half as many again as are `wanted`.
std::int64_t count_parts(std::int64_t columns, std::int64_t wanted) noexcept {
  return std::max<std::int64_t>((columns + wanted / 2) / wanted, 1);
}

void cut_into_panels(Strips& strips, std::int64_t parts) noexcept {
  strips.cut_across(parts);
  strips.panel_breadth = share_of(strips, strips.breadth, count_panels(strips));
}

void choose_breadth(Strips& strips, const StripGoals& goals) noexcept {
  const Matrices& matrices = strips.matrices;
  const std::int64_t wanted =
      std::min({ceil_div(goals.src_run, matrices.src_step),
                ceil_div(count_panels(strips) * wanted_panel_cells(strips, goals), strips.height),
                ceil_div(kMostStripBytes, strips.most_height * strips.width), kMostStripColumns});
  cut_into_panels(strips, count_parts(matrices.breadth, wanted));
}

void choose_size(Strips& strips, const StripGoals& goals) noexcept {
  choose_height(strips, goals);
  choose_breadth(strips, goals);
}

void choose_pace(Strips& strips, const StripGoals& goals, bool converts) noexcept {
  strips.buffers_pieces =
      converts || rows_queue(strips.matrices.down, plan::kSrc, strips.row_grain, goals.queueing_pitch);
  strips.step = round_up(strips.buffers_pieces ? ceil_div(goals.piece, strips.src_width) : 1, strips.block_breadth);
  strips.turn = ceil_div(goals.turn, strips.height * strips.dst_width);
  if (strips.buffers_pieces && strips.row_grain > goals.most_rows_abreast) {
    strips.piece = round_up(strips.breadth, strips.step);
    strips.rows_ahead = ceil_div(goals.lead, strips.breadth * strips.src_width) + 1;
    return;
  }
  strips.piece = strips.step;
  // A buffered piece is read all at once, so its prefetches need that much more of a start.
  const std::int64_t ahead =
      ceil_div(goals.lead, strips.row_grain * strips.piece * strips.src_width) + (strips.buffers_pieces ? 1 : 0);
  const std::int64_t pieces = ceil_div(strips.breadth, strips.piece);
  strips.rows_ahead = ahead / pieces * strips.row_grain;
  strips.pieces_ahead = ahead % pieces;
}

std::optional<Strips> cut_matrices(const Problem& problem, std::int64_t long_row, const StripGoals& goals,
                                   Isa isa) noexcept {
  const std::optional<Matrices> matrices = find_matrices(problem, long_row);
  if (!matrices) return std::nullopt;

  Strips strips{.matrices = *matrices, .streams_parts = goals.streams_parts, .prefetches = goals.prefetches};
  strips.src_width = matrices->cell * problem.src_width();
  strips.dst_width = matrices->cell * problem.dst_width();
  strips.phase = find_phase(*matrices);
  // Narrower cells have no streaming store.
  strips.streams_cells = strips.is_stepped() && strips.dst_width >= 4 &&
                         problem.elements / matrices->cell > goals.most_stored_span / matrices->dst_step;
  if (!has_long_runs(strips, goals, strips.is_in_phase()) || is_better_tiled(strips, goals)) return std::nullopt;
  const std::optional<Strips> exchanged = cut_for_exchange(strips, problem.conversion, goals, isa);
  if (exchanged && has_long_runs(*exchanged, goals, exchanged->may_wrap && have_adjoining_columns(strips)))
    return exchanged;
  choose_reader(strips, move_kernels(isa));
  if (goals.avoids_staging) strips.squares = find_squares(strips, problem.conversion, isa);
  if (goals.relayed_bytes != 0) strips.relay = find_relay(strips, problem.conversion, goals, isa);
  if (strips.relay != nullptr) strips.row_grain = relayed_height(strips.dst_width) / 4;
  choose_size(strips, goals);
  if (is_worth_banding(strips, goals, move_kernels(isa))) {
    choose_bands(strips);
    choose_size(strips, goals);
  }
  // Failing long bands, tiles can pack such rows.
  const bool has_long_bands = strips.is_banded && matrices->breadth * strips.src_width >= kShortestQueueingBand;
  if (!has_long_bands && has_queueing_rows(strips, goals)) return std::nullopt;
  strips.may_wrap = is_worth_wrapping(strips, goals);
  const bool may_be_short =
      (strips.may_wrap && suits_short_columns(strips, move_kernels(isa))) || takes_whole_columns(strips, goals);
  if (!suits_kernels(strips) || !has_long_runs(strips, goals, may_be_short)) return std::nullopt;
  if (has_few_single_cells(strips, goals)) return std::nullopt;

  const plan::Odometer second_stream(matrices->down, plan::kSrc, ceil_div(strips.height, kPrefetchStreams));
  strips.interleaves_streams = Rivalry{goals.queueing_pitch / 2}.holds_at(second_stream.offset());
  // A relay's buffers must stay in L1.
  if (strips.relay != nullptr) strips.prefetches.fills_l1 = false;
  if (strips.is_banded) choose_pace(strips, goals, !problem.conversion.is_identity());
  return strips;
}

}  // namespace

std::int64_t Strips::padded(std::int64_t rows) const noexcept { return round_up(rows, row_grain); }

void Strips::copy_rows(std::span<const std::int64_t> rows, std::int64_t shift, std::int64_t* to) const noexcept {
  std::int64_t* const end = std::ranges::transform(rows, to, [shift](std::int64_t row) { return row + shift; }).out;
  if (end != to) std::fill(end, to + padded(std::ssize(rows)), end[-1]);
}

void Strips::cut_down(std::int64_t sliver, std::int64_t whole_lines) noexcept {
  down = ceil_div(std::max<std::int64_t>(matrices.height - sliver, 1), height);
  most_height = padded(height + sliver + whole_lines);
}

void Strips::cut_across(std::int64_t parts) noexcept {
  breadth = share_of(*this, matrices.breadth, parts);
  across = ceil_div(matrices.breadth, breadth);
  count = down * across * count_elements(matrices.batch);
}

bool give_whole_columns(Strips& strips, const Tuning& tuning, int workers) noexcept {
  const Matrices& matrices = strips.matrices;
  const std::int64_t least_breadth = std::max(ceil_div(tuning.least_cached_row, matrices.src_step), kLineBytes);
  const std::int64_t batch = count_elements(matrices.batch);
  if (shares_out(batch * strips.across, workers)) return true;
  Strips narrower = strips;
  for (std::int64_t parts = strips.across + 1; parts <= matrices.breadth / least_breadth; ++parts) {
    cut_into_panels(narrower, parts);
    if (!shares_out(batch * narrower.across, workers)) continue;
    narrower.may_wrap = is_worth_wrapping(narrower, tuning.strips);
    strips = narrower;
    return true;
  }
  return false;
}

void join_side_by_side(Strips& strips, const StripGoals& goals, int workers) noexcept {
  if (goals.joined_columns == 0 || !strips.by_squares || strips.is_cached) return;
  // These spend their time on writing, which more columns slow.
  if (strips.is_stepped() || strips.dst_width > strips.src_width) return;
  const std::int64_t for_workers = ceil_div(kJoinedStripsToEvenOut * workers, strips.count / strips.across);
  const std::int64_t parts = std::max(count_parts(strips.matrices.breadth, goals.joined_columns), for_workers);
  if (parts >= strips.across) return;
  strips.cut_across(parts);
  strips.panel_breadth = share_of(strips, strips.breadth, count_parts(strips.breadth, strips.panel_breadth));
}

std::optional<Strips> cut_strips(const Problem& problem, const StripGoals& goals, Isa isa) noexcept {
  if (has_arrays_of_coefficients(problem)) return std::nullopt;
  const auto cut = [&](std::int64_t long_row) { return cut_matrices(problem, long_row, goals, isa); };
  const std::optional<Strips> strips = cut(goals.src_run);
  if (strips && strips->is_in_phase()) return strips;
  const std::optional<Strips> taller =
      cut(std::min(goals.short_src_run, goals.short_row_elements * problem.src_width()));
  const bool has_long_columns = strips && strips->matrices.height * strips->dst_width >= kLongRaggedColumn;
  return taller && (taller->is_in_phase() || !has_long_columns) ? taller : strips;
}

}  // namespace restride::cpu
