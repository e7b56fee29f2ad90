// Lines take the slices of AMD's L3 in turn, and each slice is slow to take streaming stores. Zen 3 has eight, and
// streams at half its speed if a series of runs all fall in the same four.
#pragma once

#include <cstdint>
#include <cstdlib>

#include "cpu/kernels/move.hpp"

namespace restride::cpu {

/// Whether several runs on end, `pitch` apart, start at nearly one place in each `period`, and so in one slice.
[[nodiscard]] inline bool repeats_slice(std::int64_t pitch, std::int64_t period = kSlicePeriod) noexcept {
  constexpr std::int64_t kMostDrift = kLaneBytes;
  return (std::abs(pitch) + kMostDrift) % period <= 2 * kMostDrift;
}

/// The few planes of a split hold each other up only at multiples of this.
inline constexpr std::int64_t kRivalPlanePitch = 2048;

}  // namespace restride::cpu
