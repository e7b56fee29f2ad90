// Collects the axes along which one operand is a single run of evenly spaced cells.
#pragma once

#include <cstdint>
#include <cstdlib>

#include "plan/axes.hpp"
#include "plan/footprint.hpp"

namespace restride::plan {

/// The least stride that keeps cells of `width` bytes apart; or `width`, if there is none of up to a line.
[[nodiscard]] inline std::int64_t find_step(const Axes& axes, Operand operand, std::int64_t width) noexcept {
  std::int64_t least = 0;
  for (const Axis& axis : axes) {
    const std::int64_t stride = std::abs(axis.stride[operand]);
    if (stride >= width && stride <= kLineBytes && (least == 0 || stride < least)) least = stride;
  }
  return least != 0 ? least : width;
}

struct Run {
  // As an aggregate, it would have its room for axes zeroed.
  Run(Operand side, std::int64_t width) noexcept : operand(side), bytes(width) {}

  /// Moves the axis that continues the run, if there is one, out of `rest`. Flipping it may move `origin`.
  bool extend(Axes& rest, Offsets& origin) noexcept {
    for (Axis& axis : rest) {
      if (std::abs(axis.stride[operand]) != bytes) continue;
      if (axis.stride[operand] < 0) flip(axis, origin);
      bytes *= axis.extent;
      axes.push_back(axis);
      rest.erase(&axis);
      return true;
    }
    return false;
  }

  Operand operand;
  std::int64_t bytes;
  Axes axes;
};

}  // namespace restride::plan
