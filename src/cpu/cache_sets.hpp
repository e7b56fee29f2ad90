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

/// More would slow the planning of small copies.
inline constexpr std::int64_t kMostRowsCounted = 128;

/// The axes that lead from run to run of an operand, until one comes back to go on along the first run. There must be
/// an axis.
[[nodiscard]] inline std::span<const plan::Axis> axes_before_return(std::span<const plan::Axis> axes,
                                                                    plan::Operand operand) noexcept {
  return axes.first(order_by_stride(axes, operand)[0]);
}

/// How many of the first `rows` are at an offset that passes `test`. `down` leads from each to the next.
[[nodiscard]] std::int64_t count_rows_if(std::span<const plan::Axis> down, plan::Operand operand, std::int64_t rows,
                                         const auto& test) noexcept {
  std::int64_t count = 0;
  plan::Odometer row(down, operand, 0);
  for (rows = std::min(count_elements(down), rows); rows > 0; --rows, row.next()) count += test(row.offset()) ? 1 : 0;
  return count;
}

/// Rows compete if they are within `reach` bytes of a multiple of `way` apart. None do if that is 0.
struct Rivalry {
  std::int64_t way;
  std::int64_t reach = plan::kLineBytes;

  [[nodiscard]] bool holds_at(std::int64_t distance) const noexcept {
    if (way == 0) return false;
    const std::int64_t past_near_side = std::abs(distance) - (way - reach);
    return past_near_side >= 0 && past_near_side % way <= 2 * reach;
  }

  /// How many of the first `rows` compete with the very first.
  [[nodiscard]] std::int64_t count_rivals(std::span<const plan::Axis> down, plan::Operand operand,
                                          std::int64_t rows) const noexcept {
    return count_rows_if(down, operand, rows, [this](std::int64_t distance) { return holds_at(distance); });
  }

  /// Whether the first of some `rows` has as many rivals among the others as a set holds, and `spare` more.
  [[nodiscard]] bool crowds(std::span<const plan::Axis> down, plan::Operand operand, std::int64_t rows,
                            int spare = 0) const noexcept {
    return way != 0 && count_rivals(down, operand, rows) >= kCrowdingRows + spare;
  }
};

}  // namespace restride::cpu
