// The memory traffic that goes on behind a tile's work: the next panel is prefetched, the last tile streamed out.
//
// A core can wait for only a dozen lines at a time, so traffic issued in bursts leaves the bus idle while the core
// computes. Kernels instead report their progress every few hundred bytes, and the pump keeps pace with them.
#pragma once

#include <cstddef>
#include <cstdint>

namespace restride::cpu {

/// A share of a job per byte of the kernels' work is held in fixed point, with this many bits after the point.
inline constexpr int kRateBits = 24;

/// How many lines are prefetched at a time, from as many runs if there are that many. The processor's own prefetcher
/// then does most of the fetching, without holding up the core; but it can follow only a few more runs than this.
inline constexpr int kPrefetchStreams = 8;

/// How prefetches suit the processor.
struct PrefetchGoals {
  /// See `Prefetch::fills_l1`.
  bool fills_l1 = false;
  /// The most places at which one long run is read side by side; a power of two.
  std::int64_t streams_per_run = kPrefetchStreams;
};

/// Lines to ask the cache for: each group of `kPrefetchStreams` offsets, from `base` and then from each step on.
struct Prefetch {
  const std::byte* base = nullptr;
  const std::int64_t* group = nullptr;
  const std::int64_t* end = nullptr;
  std::int64_t step = 0;
  /// The last step stops here.
  std::int64_t reach = 0;
  /// Whether they are asked into L1, and not only L2. That suits a core that can wait for a hundred at once.
  bool fills_l1 = false;

  /// How far the group has got.
  std::int64_t along = 0;
  /// In steps, and in fixed point.
  std::int64_t rate = 0;
  std::int64_t owed = 0;
};

/// Parts of cache lines that wait for the rest, one per slot.
struct PartialLines {
  /// A line per slot, aligned.
  std::byte* bytes = nullptr;
  /// Per slot: the address within the line at which the part stops or starts, or null.
  std::byte** seams = nullptr;
};

/// Streaming stores are fast only for whole lines. So the tail of a row waits for the row that continues it in a later
/// tile; and a head that continues nothing waits for the tail that ends where it starts, at the far end of the row
/// before. A part whose slot is needed first is stored the plain way.
struct CarrySlots {
  PartialLines tails;
  PartialLines heads;
  std::int64_t count = 0;
  /// From the slot of a row to that of the row after it.
  std::int64_t to_next_row = 1;
  /// Whether such a part is streamed instead: see `stream_part.hpp`.
  bool streams_parts = false;
};

/// In bytes. A long row is streamed in such pieces, which overlap with the kernels' work.
inline constexpr std::int64_t kDrainPiece = 256;

/// The long row that a drain has got to.
struct OpenRow {
  const std::byte* from = nullptr;
  std::byte* to = nullptr;
  /// The byte from which it goes on.
  std::int64_t at = 0;
  /// The drain's pieces up to its end, and its rows.
  std::int64_t end = 0;
  std::int64_t next = 0;
};

/// Staged rows to stream to the destination. A line on either side of the staged ones must be readable.
struct Drain {
  const std::byte* staged = nullptr;
  std::int64_t pitch = 0;
  std::byte* dst = nullptr;
  /// From `dst`, per row.
  const std::int64_t* offsets = nullptr;
  std::int64_t row_bytes = 0;
  /// Whether each row is whole lines and one piece, staged with no gap: the commonest case, and the quickest.
  bool is_whole_lines = false;
  /// Whether rows of one piece stream their partial lines at once, as nothing would complete those.
  bool has_lone_rows = false;
  /// The rows have one each, from `first_slot` on.
  CarrySlots slots;
  std::int64_t first_slot = 0;

  /// In each row. All but the last are a `kDrainPiece`.
  std::int64_t pieces = 1;
  OpenRow row{};
  /// In pieces.
  std::int64_t count = 0;
  std::int64_t done = 0;
  std::int64_t rate = 0;
};

struct Outlet;

struct Pump {
  /// The bytes of work between its turns.
  std::int64_t step = 1;
  /// The kernels' work on this tile so far, in bytes.
  std::int64_t progress = 0;
  Prefetch src;
  Prefetch dst;
  Drain drain;
  /// In place of the drain, for kernels that stream from registers; or null.
  Outlet* outlet = nullptr;
};

struct PumpKernels {
  /// Does the traffic that is due after `bytes` more of work.
  void (*advance)(Pump& pump, std::int64_t bytes) noexcept;
  /// Does what is left of the traffic for a tile of `work` bytes.
  void (*finish_tile)(Pump& pump, std::int64_t work) noexcept;
  /// Does all the prefetches that are left.
  void (*finish_panel)(Pump& pump) noexcept;
  /// Does what is left to drain, empties the slots and the outlet, and orders the streaming stores before any later
  /// store.
  void (*flush)(Pump& pump) noexcept;
  /// Streams whole lines at once. A `flush` must follow.
  void (*stream)(const std::byte* from, std::byte* to, std::int64_t bytes) noexcept;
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
