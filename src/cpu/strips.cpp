#include "cpu/strips.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <numeric>

#include "cpu/kernel_tables.hpp"
#include "plan/footprint.hpp"

namespace restride::cpu {

using plan::ceil_div;
using plan::kLineBytes;
using plan::Matrices;
using plan::Problem;
using plan::round_up;
using plan::steps_per_whole_lines;

namespace {

bool has_arrays_of_coefficients(const Problem& problem) noexcept {
  return std::ranges::any_of(problem.axes, [](const plan::Axis& axis) {
    return axis.stride[plan::kScale] != 0 || axis.stride[plan::kShift] != 0;
  });
}

bool is_in_phase(const Matrices& matrices) noexcept {
  const auto keeps_phase = [](const plan::Axis& axis) { return axis.stride[plan::kDst] % kLineBytes == 0; };
  return std::ranges::all_of(matrices.across, keeps_phase) && std::ranges::all_of(matrices.batch, keeps_phase);
}

bool suits_strips(const Strips& strips, const StripGoals& goals) noexcept {
  const Matrices& matrices = strips.matrices;
  const bool can_scatter = matrices.dst_step <= kLineBytes && strips.dst_width <= kLaneBytes &&
                           std::has_single_bit(static_cast<std::uint64_t>(strips.dst_width));
  if (strips.is_stepped() && !can_scatter) return false;
  return strips.width != 3 && strips.width <= kLineBytes && matrices.breadth * strips.width >= kLineBytes &&
         matrices.breadth * strips.src_width >= goals.least_row &&
         matrices.height * strips.dst_width >= goals.least_column;
}

std::int64_t src_pitch(const Strips& strips) noexcept { return std::abs(strips.matrices.down[0].stride[plan::kSrc]); }

/// The most rows that L2 keeps for long enough. The greater the power of two in their pitch, the fewer sets they share.
std::int64_t most_uncrowded_rows(const Strips& strips, const StripGoals& goals) noexcept {
  if (goals.l2_crowding_pitch == 0) return INT32_MAX;
  return goals.most_rows_per_set * (goals.l2_crowding_pitch / std::gcd(src_pitch(strips), goals.l2_crowding_pitch));
}

std::int64_t wanted_rows(const Strips& strips, const StripGoals& goals) noexcept {
  const std::int64_t step = strips.matrices.dst_step;
  if (strips.is_stepped()) return std::min(ceil_div(goals.stepped_dst_run, step), kMostSteppedRows);
  return std::min(ceil_div(strips.is_in_phase ? goals.dst_run : goals.ragged_dst_run, step), kMostStreamedRows);
}

bool is_worth_buffering(const Strips& strips, const StripGoals& goals, bool has_squares) noexcept {
  if (!has_squares && strips.dst_width < strips.src_width && strips.dst_width <= kWidestConvertedFirst) return true;
  const std::int64_t least_rows = strips.is_stepped() ? wanted_rows(strips, goals) : kLineBytes / strips.dst_width;
  return least_rows > most_uncrowded_rows(strips, goals);
}

void choose_height(Strips& strips, const StripGoals& goals) noexcept {
  const std::int64_t whole_lines = steps_per_whole_lines(strips.matrices.dst_step);
  std::int64_t rows = wanted_rows(strips, goals);
  if (!strips.converts_first) rows = std::min(rows, most_uncrowded_rows(strips, goals));
  strips.height = strips.padded(round_up(rows, whole_lines));
  // The last strip takes in a sliver, and what the first has lost to its lead.
  const std::int64_t sliver = strips.height / kSliversPerStrip;
  strips.down = ceil_div(std::max<std::int64_t>(strips.matrices.height - sliver, 1), strips.height);
  strips.most_height = strips.padded(strips.height + sliver + whole_lines);
}

void choose_breadth(Strips& strips, const StripGoals& goals) noexcept {
  const Matrices& matrices = strips.matrices;
  const std::int64_t pitch = src_pitch(strips);
  strips.crowds_l1 =
      !strips.by_squares && !strips.converts_first && pitch % kCrowdingPitch == 0 && strips.height > kMostUncrowdedRows;
  // If all rows start at the same place in a page, a panel and the one below it compete for a few sets of L2. So a
  // strip is two panels, which use different sets.
  const std::int64_t panels_per_strip = !strips.converts_first && pitch % (2 * kPageBytes) == 0 ? 2 : 1;

  const std::int64_t panel = strips.is_stepped() ? goals.stepped_panel : goals.panel;
  const std::int64_t wanted = std::min(ceil_div(goals.src_run, panels_per_strip * strips.src_width),
                                       ceil_div(panel, strips.height * strips.width));
  const std::int64_t panels = std::max<std::int64_t>((matrices.breadth + wanted / 2) / wanted, 1);
  strips.panel_breadth =
      std::min(round_up(ceil_div(matrices.breadth, panels), steps_per_whole_lines(strips.width)), matrices.breadth);
  strips.breadth = panels_per_strip * strips.panel_breadth;
  strips.across = ceil_div(matrices.breadth, strips.breadth);

  strips.piece_breadth = ceil_div(strips.panel_breadth, ceil_div(strips.panel_breadth * strips.src_width, goals.piece));
  strips.between_pieces = round_up(ceil_div(goals.between_pieces, strips.height * strips.width), strips.block_breadth);
}

}  // namespace

std::int64_t Strips::padded(std::int64_t rows) const noexcept {
  return round_up(rows, (by_squares ? 1 : kMaxLanes) * block_breadth);
}

std::optional<Strips> cut_strips(const Problem& problem, const StripGoals& goals, Isa isa) noexcept {
  if (has_arrays_of_coefficients(problem)) return std::nullopt;
  const std::optional<Matrices> matrices = find_matrices(problem, goals.src_run);
  if (!matrices) return std::nullopt;

  Strips strips{.matrices = *matrices};
  strips.src_width = matrices->cell * problem.src_width();
  strips.dst_width = matrices->cell * problem.dst_width();
  strips.is_in_phase = is_in_phase(*matrices);
  const bool has_line_vectors = move_kernels(isa).has_line_vectors;
  strips.converts_first = is_worth_buffering(strips, goals, has_line_vectors && kLaneBytes % strips.src_width == 0);
  strips.width = strips.converts_first ? strips.dst_width : strips.src_width;
  if (!suits_strips(strips, goals)) return std::nullopt;

  const bool divides_lane = kLaneBytes % strips.width == 0;
  strips.by_squares = divides_lane && has_line_vectors && !strips.converts_first;
  strips.block_breadth = divides_lane ? (strips.by_squares ? kLineBytes : kLaneBytes) / strips.width : 1;
  choose_height(strips, goals);
  choose_breadth(strips, goals);
  strips.count = strips.down * strips.across * count_elements(matrices->batch);
  return strips;
}

}  // namespace restride::cpu
