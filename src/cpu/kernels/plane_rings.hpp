// Streams the planes of a split, wherever each starts in its line.
//
// Each plane passes through a ring of four turns. It is streamed two turns after it was stored, as a load across two
// recent stores would wait for them. A turn is two or four lines of each plane; during longer ones, memory runs out of
// work.
#pragma once

#include "cpu/kernels/channel_loops.hpp"

namespace restride::cpu::RESTRIDE_TARGET {

/// Starts from each plane's first whole line, and returns how many bytes of all are done. That leaves under two turns.
template <std::int64_t kTurn, int kMostChannels>
[[gnu::noinline]] std::int64_t stream_planes(ChannelLoops::Store split, std::int64_t channels, const std::byte* cells,
                                             std::byte* planes, std::int64_t pitch, std::int64_t length) noexcept {
  constexpr std::int64_t kRing = 4 * kTurn;
  // The first line is repeated after the last.
  constexpr std::int64_t kPitch = kRing + kLine;
  constexpr std::int64_t kLead = 96 * kLine;
  alignas(kLine) std::byte rings[kMostChannels * kPitch];  // NOLINT(modernize-avoid-c-arrays): see target.hpp

  const std::int64_t end = length / kTurn * kTurn;
  for (std::int64_t at = 0; at <= end; at += kTurn) {
    if (at != end) split(cells + channels * at, rings + (at & (kRing - 1)), kPitch, kTurn, kOneRow);
    const std::int64_t ready = at - 2 * kTurn;
    if (ready < 0) continue;
    const bool wraps = ((ready + kTurn) & (kRing - 1)) == 0;
    const std::byte* later = cells + channels * at + kLead;
    std::byte* staged = rings + (ready & (kRing - 1));
    SpacedRows<std::byte> rows{planes + ready, pitch};
    for (std::int64_t i = 0; i < channels; ++i, staged += kPitch, later += kTurn) {
      std::byte* const plane = rows.take();
      const std::uintptr_t skipped = -reinterpret_cast<std::uintptr_t>(plane) % kLine;
      const std::byte* const from = bytes::settled(staged + skipped);
      std::byte* const to = bytes::settled(plane + skipped);
      if (wraps) bytes::copy_line(staged + kTurn - kRing, staged + kTurn);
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
