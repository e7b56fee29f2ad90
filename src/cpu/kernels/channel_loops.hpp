// The loops that take a `ChannelBlock` along rows of cells. They are compiled for every number and width of
// channels, so they do nothing else.
#pragma once

#include "cpu/kernels/channel_block.hpp"
#include "cpu/kernels/nest.hpp"
#include "cpu/kernels/rows.hpp"

namespace restride::cpu::RESTRIDE_TARGET {

// NOLINTBEGIN(modernize-avoid-c-arrays): kernels may not call std::array's members (see target.hpp)

template <class Block>
[[gnu::always_inline]] inline void split_block(const std::byte* cells, SpacedRows<std::byte> planes) noexcept {
  typename Block::Vector vectors[Block::kChannels];
#pragma GCC unroll 16
  for (int i = 0; i < Block::kChannels; ++i) {
    const auto address = [&](int lane) { return cells + (Block::kChannels * lane + i) * kLaneBytes; };
    vectors[i] = typename Block::Vector(bytes::load_lanes<kLanes>(address));
  }
  Block::split(vectors);
#pragma GCC unroll 16
  for (int i = 0; i < Block::kChannels; ++i) bytes::store(planes.take(), vectors[i]);
}

/// If cells are whole vectors long, and the first starts a second lane, then so do all. Their stores shift by that
/// lane.
[[gnu::always_inline]] constexpr bool shifts_by_lane(std::int64_t cell_bytes) noexcept {
  return kLanes == 2 && cell_bytes % kVectorBytes == 0;
}

template <class Block, bool kStreams>
[[gnu::always_inline]] inline void merge_block(SpacedRows<const std::byte> planes, std::byte* cells) noexcept {
  constexpr int kChannels = Block::kChannels;
  using Vector = bytes::Bytes<kVectorBytes>;
  typename Block::Vector vectors[kChannels];
#pragma GCC unroll 16
  for (int i = 0; i < kChannels; ++i) {
    const std::byte* const plane = planes.take();
    if constexpr (kStreams) __builtin_prefetch(plane + kCellsAhead);
    vectors[i] = bytes::in_register(typename Block::Vector(bytes::load<kVectorBytes>(plane)));
  }
  Block::merge(vectors);

  const auto put = [cells](int lane, auto part) __attribute__((always_inline)) {
    kStreams ? bytes::stream(cells + lane * kLaneBytes, part) : bytes::store(cells + lane * kLaneBytes, part);
  };
  if constexpr (shifts_by_lane(kChannels * Block::kWidth)) {
    if (reinterpret_cast<std::uintptr_t>(cells) % kVectorBytes != 0) {
      constexpr int kLast = 2 * kChannels - 1;
      put(0, bytes::lane_of(Vector(vectors[0]), 0));
#pragma GCC unroll 16
      for (int lane = 1; lane < kLast; lane += 2) put(lane, Vector(lanes_from(vectors, lane)));
      return put(kLast, bytes::lane_of(Vector(vectors[kChannels - 1]), 1));
    }
  }
#pragma GCC unroll 16
  for (int i = 0; i < kChannels; ++i) put(kLanes * i, Vector(lanes_from(vectors, kLanes * i)));
}

// NOLINTEND(modernize-avoid-c-arrays)

template <class Block, bool kSplits>
void store_channels(const std::byte* from, std::byte* to, std::int64_t pitch, std::int64_t length,
                    const Loop& shared_rows) noexcept {
  const Loop rows = shared_rows;  // A local copy is out of the stores' reach.
  const std::int64_t last = length - kVectorBytes;
  for (std::int64_t row = 0; row < rows.count; ++row) {
    const std::byte* const in = bytes::settled(from + row * rows.from);
    std::byte* const out = bytes::settled(to + row * rows.to);
    // The last block overlaps the one before.
    for (std::int64_t at = 0; at != length;) {
#pragma GCC unroll 1
      for (at = bytes::lesser(at, last); at <= last; at += kVectorBytes) {
        if constexpr (kSplits) {
          split_block<Block>(bytes::settled(in + Block::kChannels * at), {out + at, pitch});
        } else {
          merge_block<Block, false>({in + at, pitch}, bytes::settled(out + Block::kChannels * at));
        }
      }
    }
  }
}

template <class Block>
void stream_merged(const std::byte* from, std::byte* to, std::int64_t pitch, std::int64_t length) noexcept {
#pragma GCC unroll 1
  for (std::int64_t at = 0; at < length; at += kVectorBytes) {
    merge_block<Block, true>({from + at, pitch}, bytes::settled(to + Block::kChannels * at));
  }
}

/// Each does `length` bytes of planes that are `pitch` apart.
struct ChannelLoops {
  /// In each of the rows. The length is a vector or more.
  using Store = void (*)(const std::byte* from, std::byte* to, std::int64_t pitch, std::int64_t length,
                         const Loop& rows) noexcept;
  Store split;
  Store merge;
  /// A merge. The length is whole vectors, and the cells start on one, or on a lane if they shift by that.
  void (*stream)(const std::byte* from, std::byte* to, std::int64_t pitch, std::int64_t length) noexcept;
};

template <int Width, int Channels = kMostBlockChannels>
ChannelLoops find_channel_loops(int channels) noexcept {
  if constexpr (Channels > 2) {
    if (channels != Channels) return find_channel_loops<Width, Channels - 1>(channels);
  }
  using Block = ChannelBlock<Channels, Width>;
  return {store_channels<Block, true>, store_channels<Block, false>, stream_merged<Block>};
}

}  // namespace restride::cpu::RESTRIDE_TARGET
