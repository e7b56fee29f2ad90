// A copy, or a piece of one, as the GPU's side sees it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "plan/problem.hpp"

namespace restride::cuda {

struct Work {
  Work(const plan::Problem& problem, const plan::Pointers& given) noexcept
      : axes(problem.axes),
        origin(problem.origin),
        pointers(given),
        conversion(problem.conversion),
        coefficient_types{problem.scale_type, problem.shift_type} {}

  plan::Axes axes;
  /// From each pointer to the element where the axes start.
  plan::Offsets origin;
  plan::Pointers pointers;
  convert::Conversion conversion;
  /// Scale, then shift.
  DType coefficient_types[2];
  /// Whether a coefficient is on the host. It then has at most `kInlineValues` values, in consecutive 8-byte slots.
  bool inlined[2] = {};
  /// False where the destination may lie in the source's gaps.
  bool reads_gaps = true;
};

/// The bytes that an operand's elements lie in, counted from where the axes start.
[[nodiscard]] inline Bounds reach_of(std::span<const plan::Axis> axes, plan::Operand operand, std::int64_t width) {
  Bounds bounds{0, width};
  for (const plan::Axis& axis : axes) {
    (axis.stride[operand] < 0 ? bounds.begin : bounds.end) += axis.stride[operand] * (axis.extent - 1);
  }
  return bounds;
}

/// Halves `work` along the axis that `choose(axes)` names for as long as it names one, and visits each piece.
template <class Choose, class Visit>
void for_each_piece(Work& work, const Choose& choose, const Visit& visit) {
  const std::optional<std::size_t> chosen = choose(work.axes);
  if (!chosen) return visit(work);
  // A long axis is cut where both halves keep their alignment.
  constexpr std::int64_t kRound = 128;
  plan::Axis& axis = work.axes[*chosen];
  const std::int64_t extent = axis.extent;
  const std::int64_t half = extent < 8 * kRound ? extent / 2 : extent / 2 / kRound * kRound;
  axis.extent = half;
  for_each_piece(work, choose, visit);
  axis.extent = extent - half;
  advance(work.origin, axis, half);
  for_each_piece(work, choose, visit);
  advance(work.origin, axis, -half);
  axis.extent = extent;
}

}  // namespace restride::cuda
