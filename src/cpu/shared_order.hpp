// How far the source lies in the same order as the destination.
#pragma once

#include <algorithm>
#include <cstdlib>

#include "cpu/tuning.hpp"
#include "plan/footprint.hpp"
#include "plan/problem.hpp"

namespace restride::cpu {

[[nodiscard]] inline bool shares_rows(const plan::Problem& problem) noexcept {
  return !problem.axes.empty() && problem.axes[0].stride[plan::kSrc] == problem.src_width() &&
         problem.axes[0].stride[plan::kDst] == problem.dst_width();
}

/// Whether the destination has them, and each is a row of the source or else one element over and over.
[[nodiscard]] inline bool has_long_rows(const plan::Problem& problem) noexcept {
  if (problem.axes.empty()) return false;
  const plan::Axis& row = problem.axes[0];
  return (row.stride[plan::kSrc] == problem.src_width() || row.stride[plan::kSrc] == 0) &&
         row.stride[plan::kDst] == problem.dst_width() && row.extent * problem.dst_width() >= kLongRow;
}

[[nodiscard]] inline bool keeps_axis_order(const plan::Problem& problem) noexcept {
  return std::ranges::is_sorted(problem.axes, {},
                                [](const plan::Axis& axis) { return std::abs(axis.stride[plan::kSrc]); });
}

[[nodiscard]] inline bool coefficients_vary_along(const plan::Axis& axis) noexcept {
  return axis.stride[plan::kScale] != 0 || axis.stride[plan::kShift] != 0;
}

[[nodiscard]] inline bool has_arrays_of_coefficients(const plan::Problem& problem) noexcept {
  return std::ranges::any_of(problem.axes, coefficients_vary_along);
}

/// Such a scale or shift is spelt out for a whole tile.
[[nodiscard]] inline bool coefficients_vary_along_rows(const plan::Problem& problem) noexcept {
  return !problem.axes.empty() && coefficients_vary_along(problem.axes[0]);
}

/// 1 or -1 if the source is read in a few sweeps of `bytes` or more, which all go that way and skip little; or 0.
[[nodiscard]] inline int find_sweep_direction(const plan::Problem& problem, std::int64_t bytes) noexcept {
  std::int64_t swept = problem.src_width();
  std::int64_t sweeps = 1;
  int direction = 0;
  for (const plan::Axis& axis : problem.axes) {
    const std::int64_t step = std::abs(axis.stride[plan::kSrc]);
    if (step == 0) continue;
    // Such an axis goes over the same lines again.
    if (swept >= bytes && step < plan::kLineBytes) return 0;
    if (swept >= bytes) continue;
    const int way = axis.stride[plan::kSrc] > 0 ? 1 : -1;
    // Within a vector, the order is of no account.
    const bool goes_on = way == direction || swept < 2 * kLaneBytes;
    if (goes_on && step <= swept + std::max(swept / 4, plan::kLineBytes)) {
      swept += step * (axis.extent - 1);
      direction = way;
    } else if ((sweeps *= axis.extent) > kFewPlanes) {
      return 0;
    }
  }
  return swept >= bytes ? direction : 0;
}

}  // namespace restride::cpu
