// Interleaves planes that have only a few lanes each, as in the blocks of a packed weight; or takes them apart.
//
// A lane at a time, or half of one, so that no vector is part empty and few accesses straddle two lines.
#pragma once

#include "cpu/kernels/nest.hpp"
#include "cpu/kernels/zip.hpp"

namespace restride::cpu::RESTRIDE_TARGET {

template <int Width, int Channels, bool kSplits>
[[gnu::always_inline]] inline void zip_planes(const std::byte* from, std::byte* to, std::int64_t pitch) noexcept {
  using Lane = typename bytes::VectorOf<Word<Width>, kLaneBytes>::type;
  Lane lanes[Channels];  // NOLINT(modernize-avoid-c-arrays): see target.hpp
#pragma GCC unroll 8
  for (int i = 0; i < Channels; ++i)
    lanes[i] = Lane(bytes::load<kLaneBytes>(from + i * (kSplits ? kLaneBytes : pitch)));
  zip_lanes<kLaneBytes / Width, kSplits>(lanes);
#pragma GCC unroll 8
  for (int i = 0; i < Channels; ++i) bytes::store(to + i * (kSplits ? pitch : kLaneBytes), lanes[i]);
}

/// The same for a merge of half a lane of each plane. Compilers drop the work on the empty halves.
template <int Width, int Channels>
[[gnu::always_inline]] inline void zip_half_lanes(const std::byte* from, std::byte* to, std::int64_t pitch) noexcept {
  using Lane = typename bytes::VectorOf<Word<Width>, kLaneBytes>::type;
  using Halves = bytes::VectorOf<std::uint64_t, kLaneBytes>::type;
  Lane lanes[Channels];  // NOLINT(modernize-avoid-c-arrays): see target.hpp
#pragma GCC unroll 8
  for (int i = 0; i < Channels; ++i)
    lanes[i] = Lane(Halves{std::uint64_t(bytes::load<kLaneBytes / 2>(from + i * pitch))});
  zip_lanes<kLaneBytes / Width>(lanes);
#pragma GCC unroll 4
  for (int i = 0; i < Channels / 2; ++i) bytes::store(to + i * kLaneBytes, lanes[i]);
}

template <int Width, int Channels, bool kSplits, int Piece = kLaneBytes>
void move_short_planes(const FewChannels& program, const std::byte* from, std::byte* to, Pump* pump) noexcept {
  static_assert(Piece == kLaneBytes || !kSplits);
  const Loop step = program.nest.loops[0];
  const std::int64_t pitch = program.plane_pitch;
  const std::int64_t length = program.cells * Width;
  // The last piece overlaps the one before.
  const std::int64_t last = length - Piece;
  Progress progress(pump);
  for_each_stretch(program.nest, Channels * length, from, to, progress,
                   [=](const std::byte* in, std::byte* out, std::int64_t count) {
                     for (; count > 0; --count, in += step.from, out += step.to) {
                       const auto move = [&](std::int64_t at) __attribute__((always_inline)) {
                         constexpr auto kZip = Piece == kLaneBytes ? zip_planes<Width, Channels, kSplits>
                                                                   : zip_half_lanes<Width, Channels>;
                         kZip(in + (kSplits ? Channels : 1) * at, out + (kSplits ? 1 : Channels) * at, pitch);
                       };
                       move(0);
#pragma GCC unroll 1
                       for (std::int64_t at = Piece; at < length; at += Piece) move(bytes::lesser(at, last));
                     }
                   });
}

/// A cell has 2, 4 or 8 channels, and is smaller than a lane.
template <int Width = 1, int Channels = 2>
MoveKernel<FewChannels> kernel_for_short_planes(const FewChannels& program) noexcept {
  if constexpr (Channels == 2 && 4 * Width < kLaneBytes) {
    if (program.width != Width) return kernel_for_short_planes<2 * Width>(program);
  }
  if constexpr (2 * Channels * Width < kLaneBytes) {
    if (program.channels != Channels) return kernel_for_short_planes<Width, 2 * Channels>(program);
  }
  if constexpr (Channels > 2) {
    if (program.cells * Width < kLaneBytes) return move_short_planes<Width, Channels, false, kLaneBytes / 2>;
  }
  return program.change == FewChannels::Change::split ? move_short_planes<Width, Channels, true>
                                                      : move_short_planes<Width, Channels, false>;
}

}  // namespace restride::cpu::RESTRIDE_TARGET
