// The memory traffic that goes on behind a tile's work: the next tile is prefetched and the last one streamed out.
//
// A core can wait for only a dozen lines at a time, so traffic issued in bursts leaves the bus idle while the core
// computes. Kernels instead report their progress every few hundred bytes, and the pump keeps pace with them.
#pragma once

#include <cstddef>
#include <cstdint>

namespace restride::cpu {

/// A share of a job per byte of the kernels' work is held in fixed point, with this many bits after the point.
inline constexpr int kRateBits = 24;

/// Lines to ask the cache for.
struct Prefetch {
  const std::byte* base = nullptr;
  const std::int64_t* offsets = nullptr;
  std::int64_t count = 0;
  std::int64_t done = 0;
  std::int64_t rate = 0;
};

/// Parts of cache lines that wait for the rest, one per slot.
struct PartialLines {
  /// A line per slot, aligned.
  std::byte* bytes = nullptr;
  /// Per slot: the address within the line at which the part stops or starts, or null.
  std::byte** seams = nullptr;
};

/// Streaming stores are fast only for whole lines. So the tail of a row waits for the row that continues it in a later
/// tile; and a head that continues nothing waits for the last tail of the slot before, which often ends where it
/// starts. A part whose slot is needed first is stored the plain way.
struct CarrySlots {
  PartialLines tails;
  /// Has a spare, empty slot at the end.
  PartialLines heads;
};

/// Staged rows to stream to the destination. A line on either side of the staged ones must be readable.
struct Drain {
  const std::byte* staged = nullptr;
  std::int64_t pitch = 0;
  std::byte* dst = nullptr;
  /// From `dst`, per row.
  const std::int64_t* offsets = nullptr;
  std::int64_t row_bytes = 0;
  /// The rows have one each, from `first_slot` on.
  CarrySlots slots;
  std::int64_t first_slot = 0;

  /// A row goes out in 2^`piece_bits` pieces of `piece_bytes`, a multiple of a line; the last ones may be short.
  int piece_bits = 0;
  std::int64_t piece_bytes = 0;
  /// In pieces.
  std::int64_t count = 0;
  std::int64_t done = 0;
  std::int64_t rate = 0;
};

struct Pump {
  /// The kernels' work on this tile so far, in bytes.
  std::int64_t progress = 0;
  Prefetch src;
  Prefetch dst;
  Drain drain;
};

struct PumpKernels {
  /// Does the traffic that is due after `bytes` more of work.
  void (*advance)(Pump& pump, std::int64_t bytes) noexcept;
  /// Does all that is left.
  void (*finish)(Pump& pump) noexcept;
  /// Empties the slots, and orders the streaming stores before any later store.
  void (*flush)(const CarrySlots& slots, std::int64_t count) noexcept;
};

namespace baseline {
extern const PumpKernels kPumpKernels;
}
namespace avx2 {
extern const PumpKernels kPumpKernels;
}

}  // namespace restride::cpu
