// What the move kernels share: running nested loops, and reporting progress to the pump.
#pragma once

#include <cstddef>
#include <cstdint>

#include "cpu/kernels/bytes.hpp"
#include "cpu/kernels/move.hpp"
#include "cpu/kernels/pump.hpp"

namespace restride::cpu::RESTRIDE_TARGET {

inline constexpr int kLanes = kVectorBytes / kLaneBytes;

class Progress {
 public:
  explicit Progress(Pump* pump) noexcept : pump_(pump), step_(pump != nullptr ? pump->step : 0) {}

  /// How many items of `bytes` each to do between reports.
  [[nodiscard]] std::int64_t batch(std::int64_t bytes) const noexcept {
    if (pump_ == nullptr) return INT64_MAX;
    return bytes >= step_ ? 1 : static_cast<std::uint32_t>(step_ + bytes - 1) / static_cast<std::uint32_t>(bytes);
  }

  [[gnu::always_inline]] void add(std::int64_t bytes) noexcept {
    if (pump_ == nullptr || (unreported_ += bytes) < step_) return;
    kPumpKernels.advance(*pump_, unreported_);
    unreported_ = 0;
  }

 private:
  Pump* pump_;
  std::int64_t step_;
  std::int64_t unreported_ = 0;
};

/// Calls `visit(from, to)` at each position of the loops from number `first` outwards.
template <class Visit>
[[gnu::always_inline]] inline void for_each_position(Loops nest, int first, const std::byte* from, std::byte* to,
                                                     const Visit& visit) noexcept {
  const Loop inner = first < nest.depth ? nest.loops[first] : kOnce;
  std::int64_t index[64];  // NOLINT(modernize-avoid-c-arrays): no extent is under 2, so no nest is deeper
  for (int level = first + 1; level < nest.depth; ++level) index[level] = nest.loops[level].count;
  for (;;) {
    for (std::int64_t i = 0; i < inner.count; ++i) visit(from + i * inner.from, to + i * inner.to);
    for (int level = first + 1;; ++level) {
      if (level >= nest.depth) return;
      const Loop& loop = nest.loops[level];
      if (--index[level] > 0) {
        from += loop.from;
        to += loop.to;
        break;
      }
      index[level] = loop.count;
      from -= (loop.count - 1) * loop.from;
      to -= (loop.count - 1) * loop.to;
    }
  }
}

/// Calls `visit(from, to, count)` on stretches of the innermost loop, each of whose steps does `bytes` of work.
template <class Visit>
[[gnu::always_inline]] inline void for_each_stretch(Loops nest, std::int64_t bytes, const std::byte* from,
                                                    std::byte* to, Progress& progress, const Visit& visit) noexcept {
  const Loop inner = nest.loops[0];
  const std::int64_t batch = progress.batch(bytes);
  for_each_position(nest, 1, from, to, [&](const std::byte* row_from, std::byte* row_to) {
    for (std::int64_t done = 0, count = 0; done < inner.count; done += count) {
      count = bytes::lesser(batch, inner.count - done);
      visit(row_from + done * inner.from, row_to + done * inner.to, count);
      progress.add(count * bytes);
    }
  });
}

}  // namespace restride::cpu::RESTRIDE_TARGET
