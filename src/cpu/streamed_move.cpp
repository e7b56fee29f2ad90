#include "cpu/streamed_move.hpp"

#include <algorithm>

#include "cpu/kernel_tables.hpp"
#include "cpu/l3_slices.hpp"
#include "cpu/lane_kernels.hpp"
#include "cpu/move_programs.hpp"
#include "restride/error.hpp"

namespace restride::cpu {

std::optional<StreamedMove> StreamedMove::make(std::span<const plan::Axis> axes, std::int64_t width, Gaps gaps,
                                               const Schedule& schedule, Arena& arena) noexcept {
  Box box = make_box(axes, width);
  const MoveGoals& goals = schedule.moves;
  const MoveKernels& kernels =
      schedule.has_outlet ? move_kernels(schedule.isa) : kernels_for_streaming(box, schedule.isa, goals);
  if (schedule.has_outlet) {
    // Squares come before shuffles only for columns that are not whole lines.
    const std::optional<ShortColumns> found = find_short_columns(box);
    const bool may_shuffle = gaps == Gaps::readable && (!found || found->are_whole_lines());
    if (auto shuffles = may_shuffle ? make_streamed_shuffles(box, arena) : std::nullopt) {
      shuffles->lead = schedule.lead;
      return StreamedMove(kernels, box.origin, *shuffles);
    }
    if (const auto columns = make_short_columns(box, arena)) return StreamedMove(kernels, box.origin, *columns);
  } else if (const auto cells = make_wide_cells(box, goals.least_ungrouped_cell, arena)) {
    return StreamedMove(kernels, box.origin, *cells);
  } else if (auto few = find_streamed_few_channels(box, gaps == Gaps::readable, kernels)) {
    few->staggers_planes = goals.minds_slices && repeats_slice(few->plane_pitch, kRivalPlanePitch);
    // Prefetches past the end of a plane are wasted.
    few->ahead = std::clamp(few->cells * few->width / kShortLoop, kCellsAhead, goals.cells_ahead);
    few->nest = keep_loops(box.axes, arena);
    return StreamedMove(kernels, box.origin, *few);
  }
  return std::nullopt;
}

void StreamedMove::operator()(const std::byte* from, std::byte* to, Pump* pump) const noexcept {
  from += origin_[plan::kSrc];
  to += origin_[plan::kDst];
  if (const auto* cells = std::get_if<WideCells>(&program_)) return kernels_->stream_cells(*cells, from, to, pump);
  if (const auto* few = std::get_if<FewChannels>(&program_)) return kernels_->move_few(*few, from, to, pump);
  if (const auto* columns = std::get_if<Transposition>(&program_))
    return kernels_->stream_columns(*columns, from, to, pump);
  kernels_->stream_shuffles(*std::get_if<StreamedShuffles>(&program_), from, to, pump);
}

std::string StreamedMove::describe() const {
  if (const auto* cells = std::get_if<WideCells>(&program_)) {
    return detail::concat("stream ", cells->height, " x ", cells->breadth, " pieces of ", cells->width, " bytes");
  }
  if (const auto* few = std::get_if<FewChannels>(&program_)) return cpu::describe(*few);
  if (const auto* columns = std::get_if<Transposition>(&program_)) {
    return detail::concat("transpose ", columns->from_row_count, " x ", columns->to_row_count, " ", columns->width,
                          "-byte elements in squares, through an outlet");
  }
  return cpu::describe(*std::get<StreamedShuffles>(program_).shuffles) + ", through an outlet";
}

}  // namespace restride::cpu
