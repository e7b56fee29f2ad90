// How a worker divides its scratch memory.
#pragma once

#include <cstdint>

#include "plan/problem.hpp"

namespace restride::cpu {

struct Schedule;

struct ScratchSizes {
  ScratchSizes() = default;
  /// Of a tiled schedule.
  ScratchSizes(const plan::Problem& problem, const Schedule& schedule) noexcept;

  /// The bytes in each of `TileBuffers`.
  std::int64_t packed = 0;
  std::int64_t unconverted = 0;
  std::int64_t finished = 0;
  /// Numbers of `CarrySlots`.
  std::int64_t slots_per_track = 0;
  std::int64_t slots = 0;
  /// The bytes in all, tables included.
  std::int64_t total = 0;
};

}  // namespace restride::cpu
