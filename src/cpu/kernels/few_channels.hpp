// Runs along rows of cells that have a few channels: see `FewChannels`.
//
// A kind of `Block` rearranges `kChannels` vectors. Unless it reverses or mirrors, lanes never mix: among cells, the
// first lanes of all the vectors come before any second. Where a vector holds a line, it is a single lane.
#pragma once

#include "cpu/kernels/channel_block.hpp"
#include "cpu/kernels/channel_rows.hpp"
#include "cpu/kernels/nest.hpp"
#include "cpu/kernels/rows.hpp"
#include "cpu/kernels/short_planes.hpp"
#include "cpu/kernels/three_channels.hpp"

#ifdef RESTRIDE_HAS_LOOK_UP

namespace restride::cpu::RESTRIDE_TARGET {

// NOLINTBEGIN(modernize-avoid-c-arrays): kernels may not call std::array's members (see target.hpp)

/// The hardware prefetcher loses its way at the start of each mirrored row. So the next is fetched from its lowest byte
/// up, unless it is far. This is the way to that byte; or 0.
inline std::int64_t mirror_lead(const FewChannels& program) noexcept {
  constexpr std::int64_t kLongestRow = 24 << 10;
  const Loop rows = program.nest.loops[0];
  const bool has_next = rows.count > 1 && program.cells * program.channels * program.width <= kLongestRow;
  return has_next ? rows.from - 3 * (program.cells - 1) * program.width : 0;
}

/// Rearranges the vector's worth of cells that is `at` bytes along a plane. For a mirror, `pitch` is its lead.
template <class Block, FewChannels::Change kChange, bool kStreams>
[[gnu::always_inline]] inline void load_few_block(const std::byte* in, std::int64_t pitch, std::int64_t at,
                                                  std::int64_t ahead,
                                                  typename Block::Vector (&vectors)[Block::kChannels]) noexcept {
  using enum FewChannels::Change;
  using Vector = typename Block::Vector;
  constexpr int kChannels = Block::kChannels;
  constexpr int kSize = sizeof(Vector);
  constexpr bool kClosesUp = kChange == close_up || kChange == close_up_reversed;
  // The vectors that the source advances by.
  constexpr int kPace = kChange == merge ? 1 : kClosesUp ? 4 : kChange == mirror ? -kChannels : kChannels;
  const bool fetches_next_row = kChange == mirror && pitch != 0;
  if (fetches_next_row) {
    for (int i = 0; i < kChannels * kSize; i += kLine) __builtin_prefetch(in + pitch + kChannels * at + i);
  }
  in += kPace * (kChange == mirror ? at + kSize - Block::kWidth : at);
  if (kStreams && !fetches_next_row) {
#pragma GCC unroll 8
    for (int i = 0; i < (kClosesUp ? kPace : kChannels); ++i)
      __builtin_prefetch(in + kPace * ahead + i * (kChange == merge ? pitch : kSize));
  }

#pragma GCC unroll 8
  for (int i = 0; i < kChannels; ++i) {
    if constexpr (kChange == merge) {
      vectors[i] = Vector(bytes::load<kSize>(in + i * pitch));
    } else if constexpr (kChange == split && kSize == kLine) {
      vectors[i] = Vector(bytes::load<kLine>(in + i * kLine));
    } else if constexpr (kChange == split) {
      vectors[i] =
          Vector(bytes::load_lanes<kLanes>([&](int lane) { return in + (kChannels * lane + i) * kLaneBytes; }));
    }
  }
  if constexpr (kChange == split) Block::split(vectors);
  if constexpr (kChange == merge) Block::merge(vectors);
  if constexpr (kChange == reverse) Block::reverse(in, vectors);
  if constexpr (kChange == mirror) Block::mirror(in, vectors);
  if constexpr (kClosesUp) Block::template close_up<kChange == close_up_reversed>(in, vectors);
}

/// Does `kBlocks` of them. Each plane of a split gets its vectors together.
template <class Block, FewChannels::Change kChange, bool kStreams, int kBlocks = 1>
[[gnu::always_inline]] inline void move_few_blocks(const std::byte* in, std::byte* out, std::int64_t pitch,
                                                   std::int64_t at, std::int64_t ahead = 0) noexcept {
  using enum FewChannels::Change;
  constexpr int kChannels = Block::kChannels;
  constexpr int kSize = sizeof(typename Block::Vector);
  constexpr bool kMixesLanes =
      kSize != kLine && (kChange == merge || kChange == close_up || kChange == close_up_reversed);
  typename Block::Vector blocks[kBlocks][kChannels];
#pragma GCC unroll 4
  for (int b = 0; b < kBlocks; ++b)
    load_few_block<Block, kChange, kStreams>(in, pitch, at + b * kSize, ahead, blocks[b]);
#pragma GCC unroll 8
  for (int i = 0; i < kChannels; ++i) {
#pragma GCC unroll 4
    for (int b = 0; b < kBlocks; ++b) {
      const std::int64_t along = at + b * kSize;
      std::byte* const to = kChange == split ? out + along + i * pitch : out + kChannels * along + i * kSize;
      const auto vector = bytes::Bytes<kSize>(kMixesLanes ? lanes_from(blocks[b], kLanes * i) : blocks[b][i]);
      kStreams ? bytes::stream(to, vector) : bytes::store(to, vector);
    }
  }
}

// NOLINTEND(modernize-avoid-c-arrays)

/// The first place along a plane from which stores are aligned, if they advance `Pace` times as fast; or -1.
template <int Pace, int Size>
std::int64_t first_aligned(const std::byte* out, int width) noexcept {
  constexpr std::uintptr_t kThird = 43;  // Times three, it is one more than whole vectors.
  const std::uintptr_t gap = -reinterpret_cast<std::uintptr_t>(out) % Size;
  const auto at = static_cast<std::int64_t>(Pace == 3 ? gap * kThird % Size : gap / Pace);
  return (Pace == 3 || gap % Pace == 0) && at % width == 0 ? at : -1;
}

template <class Block, FewChannels::Change kChange>
void move_few_rows(const FewChannels& program, const std::byte* from, std::byte* to, Pump* pump) noexcept {
  constexpr int kChannels = Block::kChannels;
  constexpr int kSize = sizeof(typename Block::Vector);
  constexpr int kPace = kChange == FewChannels::Change::split ? 1 : kChannels;
  // Planes that are whole pages apart would compete for the buffers that gather the parts of streamed lines.
  constexpr int kStep = kChange == FewChannels::Change::split ? kLine : kSize;
  const std::int64_t last = program.cells * Block::kWidth - kSize;
  const std::int64_t pitch = kChange == FewChannels::Change::mirror ? mirror_lead(program) : program.plane_pitch;
  const bool streams = program.streams;
  const std::int64_t ahead = program.ahead;
  Progress progress(pump);
  const std::int64_t batch = pump != nullptr ? progress.batch(kChannels) : last;
  for_each_position(program.nest, 0, from, to, [&](const std::byte* in, std::byte* out) __attribute__((always_inline)) {
    const auto move_block = [=](std::int64_t at) __attribute__((always_inline)) {
      move_few_blocks<Block, kChange, false>(in, out, pitch, at);
    };
    // The first and last blocks overlap their neighbours, so that the stores between them are aligned.
    const std::int64_t aligned = last >= kLeastAlignedRow ? first_aligned<kPace, kSize>(out, Block::kWidth) : -1;
    std::int64_t at = aligned > 0 ? aligned : 0;
    if (at != 0) move_block(0);
    if (streams && aligned >= 0) {
      for (; reinterpret_cast<std::uintptr_t>(out + kPace * at) % kStep != 0; at += kSize) move_block(at);
      for (; at + kStep - kSize <= last; at += kStep) {
        move_few_blocks<Block, kChange, true, kStep / kSize>(in, out, pitch, at, ahead);
      }
      if (at == last + kSize) return;
    }
    while (at < last) {
      const std::int64_t start = at;
      for (const std::int64_t stop = bytes::lesser(at + batch, last); at < stop; at += kSize) move_block(at);
      progress.add(kChannels * (at - start));
    }
    move_block(last);
    progress.add(kChannels * kSize);
  });
}

template <class Block>
MoveKernel<FewChannels> kernel_for_change(FewChannels::Change change) noexcept {
  using enum FewChannels::Change;
  if constexpr (Block::kChannels == 3) {
    if (change == reverse) return move_few_rows<Block, reverse>;
    if (change == mirror) return move_few_rows<Block, mirror>;
    if constexpr (4 * Block::kWidth <= kLaneBytes) {
      if (change == close_up) return move_few_rows<Block, close_up>;
      if (change == close_up_reversed) return move_few_rows<Block, close_up_reversed>;
    }
  }
  return change == split ? move_few_rows<Block, split> : move_few_rows<Block, merge>;
}

/// Three channels, and powers of two in cells of up to a lane, take so few instructions that they repay a kernel each.
template <int Width, int Channels = 2>
MoveKernel<FewChannels> kernel_for_width(const FewChannels& program) noexcept {
  if constexpr (kWidestBytes != kLine && Channels <= 8 && Channels * Width <= kLaneBytes) {
    if (program.channels != Channels) return kernel_for_width<Width, 2 * Channels>(program);
    return kernel_for_change<ChannelBlock<Channels, Width>>(program.change);
  } else {
#ifndef RESTRIDE_HAS_LINE_VECTORS
    if (program.channels != 3) return move_channel_rows;
#endif
    if (program.cells * Width < kWidestBytes)
      return kernel_for_change<ThreeChannelBlock<Width, kVectorBytes>>(program.change);
    return kernel_for_change<ThreeChannelBlock<Width, kWidestBytes>>(program.change);
  }
}

inline void move_few(const FewChannels& program, const std::byte* from, std::byte* to, Pump* pump) noexcept {
  if (program.has_short_planes) return kernel_for_short_planes(program)(program, from, to, pump);
#ifndef RESTRIDE_HAS_LINE_VECTORS
  const bool needs_rings = program.plane_pitch % kLine != 0 || program.staggers_planes;
  if (program.streams && program.change == FewChannels::Change::split && needs_rings) {
    return move_channel_rows(program, from, to, pump);
  }
#endif
  if (program.width == 1) return kernel_for_width<1>(program)(program, from, to, pump);
  if (program.width == 2) return kernel_for_width<2>(program)(program, from, to, pump);
  (program.width == 4 ? kernel_for_width<4> : kernel_for_width<8>)(program)(program, from, to, pump);
}

}  // namespace restride::cpu::RESTRIDE_TARGET

#endif
