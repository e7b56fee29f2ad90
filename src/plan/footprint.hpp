// The memory that some axes touch in one operand, seen as the cache sees it.
#pragma once

#include <bit>
#include <cstdint>
#include <span>

#include "plan/axes.hpp"

namespace restride::plan {

inline constexpr std::int64_t kLineBytes = 64;

/// The fewest steps of `stride` bytes that make whole lines.
[[nodiscard]] inline std::int64_t steps_per_whole_lines(std::int64_t stride) noexcept {
  return kLineBytes >> std::countr_zero(static_cast<std::uint64_t>(stride | kLineBytes));
}

/// Equal runs of bytes. Gaps shorter than a cache line count as part of a run, as they are loaded with it.
struct Footprint {
  Footprint(std::span<const Axis> axes, Operand operand, std::int64_t width) noexcept;

  /// The offset of the first run's lowest byte.
  std::int64_t begin = 0;
  std::int64_t run_bytes = 0;
  /// The axes that lead from run to run, in their given order.
  Axes between_runs;

  [[nodiscard]] std::int64_t runs() const noexcept { return count_elements(between_runs); }
  /// Supposing that each run starts on a line.
  [[nodiscard]] std::int64_t lines() const noexcept { return runs() * ceil_div(run_bytes, kLineBytes); }
};

}  // namespace restride::plan
