// Transposes between planes and cells of 5 to 15 bytes, by treating each cell as a whole lane.
//
// The surplus of a lane falls on the cells that follow: it is read and dropped, or written and then written over. The
// last few cells have too little after them, and go element by element.
#pragma once

#include "cpu/kernels/transpose.hpp"

namespace restride::cpu::RESTRIDE_TARGET {

// NOLINTBEGIN(modernize-avoid-c-arrays): kernels may not call std::array's members (see target.hpp)

/// Fills a vector of each plane.
template <int Width>
[[gnu::always_inline]] inline void split_cells(const std::byte* cells, std::byte* planes, Loop cell,
                                               Loop channel) noexcept {
  constexpr int kN = kLaneBytes / Width;
  using Vector = typename bytes::VectorOf<Word<Width>, kVectorBytes>::type;
  Vector rows[kN];
#pragma GCC unroll 16
  for (int i = 0; i < kN; ++i) {
    rows[i] = Vector(bytes::load_lanes<kLanes>([&](int lane) { return cells + (lane * kN + i) * cell.from; }));
  }
  transpose_lanes(rows);
#pragma GCC unroll 16
  for (int i = 0; i < kN - 1; ++i) {
    if (i < channel.count) bytes::store(planes + i * channel.to, rows[i]);
  }
}

/// Takes a vector from each plane.
template <int Width>
[[gnu::always_inline]] inline void merge_cells(const std::byte* planes, std::byte* cells, Loop cell,
                                               Loop channel) noexcept {
  constexpr int kN = kLaneBytes / Width;
  using Vector = typename bytes::VectorOf<Word<Width>, kVectorBytes>::type;
  Vector rows[kN];
#pragma GCC unroll 16
  for (int i = 0; i < kN; ++i) {
    rows[i] = i < channel.count ? Vector(bytes::load<kVectorBytes>(planes + i * channel.from)) : Vector{};
  }
  transpose_lanes(rows);
#pragma GCC unroll 32
  for (int i = 0; i < kLanes * kN; ++i, cells += cell.to) {
    bytes::store(cells, bytes::lane_of(bytes::Bytes<kVectorBytes>(rows[i % kN]), i / kN));
  }
}

// NOLINTEND(modernize-avoid-c-arrays)

template <int Width, bool kSplits>
void transpose_thin_matrices(const ThinTransposition& program, const std::byte* from, std::byte* to,
                             Pump* pump) noexcept {
  constexpr std::int64_t kBlock = kVectorBytes / Width;
  const Loop cell = program.cells;
  const Loop channel = program.channels;
  const std::int64_t whole = cell.count - program.last_cells;
  Progress progress(pump);
  for_each_position(program.nest, 0, from, to, [&](const std::byte* in, std::byte* out) {
    for (std::int64_t done = 0; done < whole; done += kBlock) {
      const std::int64_t first = bytes::lesser(done, whole - kBlock);
      if constexpr (kSplits) {
        split_cells<Width>(in + first * cell.from, out + first * Width, cell, channel);
      } else {
        merge_cells<Width>(in + first * Width, out + first * cell.to, cell, channel);
      }
      progress.add(channel.count * kVectorBytes);
    }
    for (std::int64_t i = whole; i < cell.count; ++i) {
      for (std::int64_t j = 0; j < channel.count; ++j) {
        __builtin_memcpy(out + i * cell.to + j * channel.to, in + i * cell.from + j * channel.from, Width);
      }
    }
  });
}

template <int Width>
void transpose_thin_width(const ThinTransposition& program, const std::byte* from, std::byte* to, Pump* pump) noexcept {
  (program.splits ? transpose_thin_matrices<Width, true> : transpose_thin_matrices<Width, false>)(program, from, to,
                                                                                                  pump);
}

}  // namespace restride::cpu::RESTRIDE_TARGET
