// How far the source lies in the same order as the destination.
#pragma once

#include <algorithm>
#include <cstdlib>

#include "cpu/tuning.hpp"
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

}  // namespace restride::cpu
