// Lines take the slices of AMD's L3 in turn, and each slice is slow to take streaming stores. Zen 3 has eight, and
// streams at half its speed if a series of runs all fall in the same four.
#pragma once

#include <cstdint>
#include <cstdlib>

#include "cpu/kernels/move.hpp"

namespace restride::cpu {

/// Whether several runs on end, `pitch` apart, start in the same slice. See `StripGoals::slice_period`.
[[nodiscard]] inline bool repeats_slice(std::int64_t pitch, std::int64_t slice_period) noexcept {
  return slice_period != 0 && (std::abs(pitch) + kLaneBytes) % slice_period <= 2 * kLaneBytes;
}

}  // namespace restride::cpu
