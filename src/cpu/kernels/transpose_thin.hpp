// Transposes between planes and cells that are shorter than a lane.
//
// A lane takes as many cells as fit, and a look-up sorts them into a chunk for each channel. A square of chunks is then
// transposed. The surplus of a lane falls on the cells that follow: it is read and dropped, or written and then written
// over. The last few cells have too little after them, and go element by element.
#pragma once

#include "cpu/kernels/nest.hpp"
#include "cpu/kernels/zip.hpp"

namespace restride::cpu::RESTRIDE_TARGET {

// NOLINTBEGIN(modernize-avoid-c-arrays): kernels may not call std::array's members (see target.hpp)

/// A vector of each plane, and its cells.
template <int Side>
struct ThinBlock {
  using Vector = typename bytes::VectorOf<Word<kLaneBytes / Side>, kVectorBytes>::type;

  bytes::Bytes<kVectorBytes> picks;
  /// From one lane of cells to the next.
  std::int64_t lane_step;
  Loop channel;

  [[gnu::always_inline]] bytes::Bytes<kVectorBytes> sorted(bytes::Bytes<kVectorBytes> lanes) const noexcept {
#ifdef RESTRIDE_HAS_LOOK_UP
    if constexpr (Side < kLaneBytes) return bytes::look_up(lanes, picks);
#endif
    return lanes;
  }

  [[gnu::always_inline]] void split(const std::byte* cells, std::byte* planes) const noexcept {
    Vector rows[Side];
#pragma GCC unroll 16
    for (int i = 0; i < Side; ++i, cells = bytes::settled(cells + lane_step)) {
      rows[i] = Vector(sorted(bytes::load_lanes<kLanes>([&](int lane) { return cells + lane * Side * lane_step; })));
    }
    transpose_lanes(rows);
#pragma GCC unroll 16
    for (int i = 0; i < Side; ++i, planes = bytes::settled(planes + channel.to)) {
      if (i == channel.count) break;
      bytes::store(planes, rows[i]);
    }
  }

  [[gnu::always_inline]] void merge(const std::byte* planes, std::byte* cells) const noexcept {
    Vector rows[Side];
#pragma GCC unroll 16
    for (int i = 0; i < Side; ++i) {
      rows[i] = i < channel.count ? Vector(bytes::load<kVectorBytes>(planes + i * channel.from)) : Vector{};
    }
    transpose_lanes(rows);
#pragma GCC unroll 16
    for (int i = 0; i < Side; ++i) rows[i] = Vector(sorted(bytes::Bytes<kVectorBytes>(rows[i])));
#pragma GCC unroll 32
    for (int i = 0; i < kLanes * Side; ++i, cells = bytes::settled(cells + lane_step)) {
      bytes::store(cells, bytes::lane_of(bytes::Bytes<kVectorBytes>(rows[i % Side]), i / Side));
    }
  }
};

// NOLINTEND(modernize-avoid-c-arrays)

template <int Width>
[[gnu::always_inline]] inline void move_elements(const std::byte* from, std::byte* to, Loop loop) noexcept {
#pragma GCC unroll 1
  for (std::int64_t i = 0; i < loop.count; ++i) __builtin_memcpy(to + i * loop.to, from + i * loop.from, Width);
}

template <int Side, bool kSplits>
void transpose_thin_matrices(const ThinTransposition& program, const std::byte* from, std::byte* to,
                             Pump* pump) noexcept {
  const std::int64_t width = program.width;
  const std::int64_t per_block = kVectorBytes / width;
  const Loop cell = program.cells;
  const std::int64_t whole = cell.count - program.last_cells;
  const std::int64_t lane_offset = program.lane_offset;
  const ThinBlock<Side> block{bytes::load_lanes<kLanes>([&](int) { return program.picks; }),
                              kLaneBytes / Side / width * (kSplits ? cell.from : cell.to), program.channels};
  Progress progress(pump);
  const std::int64_t batch = bytes::lesser(progress.batch(block.channel.count * kVectorBytes), whole) * per_block;
  for_each_position(program.nest, 0, from, to, [&](const std::byte* in, std::byte* out) {
    for (std::int64_t done = 0; done < whole;) {
      const std::int64_t count = bytes::lesser(batch, whole - done);
      for (const std::int64_t stop = done + count; done < stop; done += per_block) {
        const std::int64_t first = bytes::lesser(done, whole - per_block);
        if constexpr (kSplits) {
          block.split(in + first * cell.from + lane_offset, out + first * width);
        } else {
          block.merge(in + first * width, out + first * cell.to + lane_offset);
        }
      }
      progress.add(count * block.channel.count * width);
    }
    for (std::int64_t i = whole; i < cell.count; ++i) {
      if (width == 1) move_elements<1>(in + i * cell.from, out + i * cell.to, block.channel);
      if (width == 2) move_elements<2>(in + i * cell.from, out + i * cell.to, block.channel);
      if (width == 4) move_elements<4>(in + i * cell.from, out + i * cell.to, block.channel);
    }
  });
}

template <int Side = kLeastThinSide>
void transpose_thin(const ThinTransposition& program, const std::byte* from, std::byte* to, Pump* pump) noexcept {
  if constexpr (Side < kLaneBytes) {
    if (program.side != Side) return transpose_thin<2 * Side>(program, from, to, pump);
  }
  (program.splits ? transpose_thin_matrices<Side, true> : transpose_thin_matrices<Side, false>)(program, from, to,
                                                                                                pump);
}

}  // namespace restride::cpu::RESTRIDE_TARGET
