// Collects the axes along which one operand is a single contiguous run.
#pragma once

#include <cstdint>
#include <cstdlib>

#include "plan/axes.hpp"

namespace restride::plan {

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
