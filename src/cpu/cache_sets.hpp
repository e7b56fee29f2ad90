// How lines at a steady distance share the sets of L1.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "cpu/tuning.hpp"

namespace restride::cpu {

/// Whether `count` lines that are `step` bytes apart have over `most` in a set, although most sets have none.
[[nodiscard]] inline bool overfills_set(std::int64_t count, std::int64_t step, std::int64_t most) noexcept {
  const std::int64_t period = std::min(std::abs(step) & -std::abs(step), kPageBytes);
  return period >= kAliasingPitch && count > most * kPageBytes / period;
}

}  // namespace restride::cpu
