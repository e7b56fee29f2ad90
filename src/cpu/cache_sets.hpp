// How lines at a steady distance share the sets of a cache.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <span>

#include "cpu/tuning.hpp"
#include "plan/footprint.hpp"
#include "plan/odometer.hpp"

namespace restride::cpu {

/// Whether `count` lines that are `step` bytes apart have over `most` in a set, although most sets have none.
[[nodiscard]] inline bool overfills_set(std::int64_t count, std::int64_t step, std::int64_t most) noexcept {
  const std::int64_t period = std::min(std::abs(step) & -std::abs(step), kPageBytes);
  return period >= kAliasingPitch && count > most * kPageBytes / period;
}

/// How many of the first `rows` start within a line of the first one's place in a cache that repeats every `way` bytes,
/// but not in its line. `down` leads from one to the next.
[[nodiscard]] inline int count_rivals(std::span<const plan::Axis> down, plan::Operand operand, std::int64_t rows,
                                      std::int64_t way) noexcept {
  int rivals = 0;
  plan::Odometer row(down, operand, 0);
  for (rows = std::min(count_elements(down), rows); rows > 0; --rows, row.next()) {
    const std::int64_t distance = std::abs(row.offset()) + plan::kLineBytes - 1;
    if (distance >= way && distance % way < 2 * plan::kLineBytes - 1) ++rivals;
  }
  return rivals;
}

}  // namespace restride::cpu
