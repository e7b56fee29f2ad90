// The memory traffic that goes on behind a tile's work: the next tile is prefetched and the last one streamed out.
//
// A core can wait for only a dozen lines at a time, so traffic issued in bursts leaves the bus idle while the core
// computes. Kernels instead report their progress every few hundred bytes, and the pump keeps pace with them.
#pragma once

#include <cstddef>
#include <cstdint>

namespace restride::cpu {

/// A share of a job per byte of the kernels' work is held in fixed point, with this many bits after the point.
inline constexpr int kRateBits = 16;

/// Lines to ask the cache for.
struct Prefetch {
  const std::byte* base = nullptr;
  const std::int64_t* offsets = nullptr;
  std::int64_t count = 0;
  std::int64_t done = 0;
  std::int64_t rate = 0;
};

/// Streaming stores are fast only for whole lines. So the end of a run that stops within a line is held here, until the
/// run that follows it in memory completes that line. If another run needs the slot first, it is stored the plain way.
struct CarrySlots {
  /// A line per slot, aligned.
  std::byte* lines = nullptr;
  /// Per slot: the address at which the held bytes end, or null.
  std::byte** ends = nullptr;
};

/// Staged runs to stream to the destination. A line on either side of the staged ones must be readable.
struct Drain {
  /// The next run's bytes, its offset from `dst`, and its slot.
  const std::byte* staged = nullptr;
  const std::int64_t* offsets = nullptr;
  CarrySlots slots;
  std::int64_t runs_left = 0;

  std::byte* dst = nullptr;
  std::int64_t run_bytes = 0;
  std::int64_t pitch = 0;

  /// The whole lines left of the run under way.
  const std::byte* from = nullptr;
  std::byte* to = nullptr;
  std::int64_t lines_left = 0;

  /// In bytes.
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
  void (*flush)(CarrySlots slots, std::int64_t count) noexcept;
};

namespace baseline {
extern const PumpKernels kPumpKernels;
}
namespace avx2 {
extern const PumpKernels kPumpKernels;
}
namespace avx512 {
extern const PumpKernels kPumpKernels;
}

}  // namespace restride::cpu
