// Where things are in a tile's shared memory, which the kernel and its planner must agree on.
#pragma once

#include <cstddef>
#include <cstdint>

#include "cuda/kernels/arguments.hpp"

namespace restride::cuda {

/// The elements in a vector of the destination: a full one, unless they would take too many registers in their hub.
RESTRIDE_KERNEL constexpr int vector_length(Scalar hub, int width) {
  const int most = hub == kNoHub ? kVectorBytes : hub == Scalar::float32 ? 8 : 4;
  return most * width < kVectorBytes ? most : kVectorBytes / width;
}

/// Whether the kernel heeds `Lanes::turn_mask`.
RESTRIDE_KERNEL constexpr bool can_turn(int length, int width) { return length * width == kVectorBytes && width <= 4; }

RESTRIDE_KERNEL int turn_of(const Lanes& lanes, int thread) { return (thread / (kWarpThreads / 4)) & lanes.turn_mask; }

RESTRIDE_KERNEL int swizzled(const Lanes& lanes, int offset) {
  return offset ^ ((offset >> lanes.swizzle_shift) & lanes.swizzle_mask);
}

RESTRIDE_KERNEL int place_in_sector(const std::byte* base, std::int64_t offset) {
  return static_cast<int>((reinterpret_cast<std::uintptr_t>(base) + offset) % kSectorBytes);
}

/// An entry in the table of runs or rows: where one starts in global and in shared memory.
struct Start {
  RESTRIDE_KERNEL static Start of(std::int64_t offset, int staged) { return {offset * 0x10000 + staged}; }
  RESTRIDE_KERNEL std::int64_t offset() const { return bits >> 16; }
  RESTRIDE_KERNEL int staged() const { return static_cast<int>(bits & 0xFFFF); }

  std::int64_t bits;
};

/// An entry in the table of columns, which repeats its first and last for a vector's length beyond each end.
using ColumnOffset = std::uint16_t;

}  // namespace restride::cuda
