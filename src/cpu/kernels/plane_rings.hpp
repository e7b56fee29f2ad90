// Streams the planes of a split, wherever each starts in its line.
//
// Each plane passes through a ring. It is streamed at least two turns after it was stored, as a load across two recent
// stores would wait for them. A turn is two or four lines of each plane; during longer ones, memory runs out of work.
//
// Staggered planes lag by different amounts, and so are streamed to different slices of L3.
#pragma once

#include "cpu/kernels/channel_loops.hpp"

namespace restride::cpu::RESTRIDE_TARGET {

/// Starts from each plane's first whole line, and returns how many bytes of all are done. That leaves under two turns.
template <std::int64_t kTurn, int kMostChannels>
[[gnu::noinline]] std::int64_t stream_planes(ChannelLoops::Store split, const FewChannels& program,
                                             const std::byte* cells, std::byte* planes, std::int64_t length) noexcept {
  constexpr std::int64_t kLongestRing = 2 * kSlicePeriod;
  static_assert(4 * kTurn <= kLongestRing);
  constexpr std::int64_t kLead = 96 * kLine;
  alignas(kLine)
      std::byte rings[kMostChannels * (kLongestRing + kLine)];  // NOLINT(modernize-avoid-c-arrays): see target.hpp

  const std::int64_t channels = program.channels;
  const std::int64_t most_lag = program.staggers_planes ? kSlicePeriod - kTurn : 0;
  const std::int64_t ring_bytes = program.staggers_planes ? kLongestRing : 4 * kTurn;
  // The first line is repeated after the last.
  const std::int64_t ring_pitch = ring_bytes + kLine;
  const std::int64_t end = length / kTurn * kTurn;
  for (std::int64_t at = 0; at <= end + most_lag; at += kTurn) {
    if (at < end) split(cells + channels * at, rings + (at & (ring_bytes - 1)), ring_pitch, kTurn, kOnce);
    const std::byte* later = cells + channels * at + kLead;
    std::byte* ring = rings;
    SpacedRows<std::byte> rows{planes, program.plane_pitch};
    for (std::int64_t i = 0; i < channels; ++i, ring += ring_pitch, later += kTurn) {
      const std::int64_t ready = at - 2 * kTurn - (-i * kTurn & most_lag);
      std::byte* const first = rows.take();
      if (ready < 0 || ready > end - 2 * kTurn) continue;
      const bool wraps = ((ready + kTurn) & (ring_bytes - 1)) == 0;
      std::byte* const staged = ring + (ready & (ring_bytes - 1));
      std::byte* const plane = first + ready;
      const std::uintptr_t skipped = -reinterpret_cast<std::uintptr_t>(plane) % kLine;
      const std::byte* const from = bytes::settled(staged + skipped);
      std::byte* const to = bytes::settled(plane + skipped);
      if (wraps) bytes::copy_line(ring, ring + ring_bytes);
#pragma GCC unroll 16
      for (int part = 0; part < kTurn; part += kVectorBytes) {
        if (part % kLine == 0) __builtin_prefetch(later + part);
        bytes::stream(to + part, bytes::load<kVectorBytes>(from + part));
      }
    }
  }
  return end - kTurn;
}

}  // namespace restride::cpu::RESTRIDE_TARGET
