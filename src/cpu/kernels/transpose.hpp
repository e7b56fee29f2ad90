// The kernel that transposes blocks in registers.
//
// With n elements to a lane, zipping vector i with vector i + n/2 into vectors 2i and 2i + 1 rotates the bits of each
// element's (vector, place) number by one. So log2(n) such rounds swap vector and place: a transposition. Lanes never
// mix; the upper ones are loaded from later rows, so each vector ends as a piece of one row of the result.
#pragma once

#include <type_traits>
#include <utility>

#include "cpu/kernels/nest.hpp"

namespace restride::cpu::RESTRIDE_TARGET {

/// The fewest lines that a set of an L1 cache holds.
inline constexpr int kCacheWays = 8;

template <int Width>
using Word = std::conditional_t<
    Width == 1, std::uint8_t,
    std::conditional_t<Width == 2, std::uint16_t, std::conditional_t<Width == 4, std::uint32_t, std::uint64_t>>>;

/// Interleaves the lower (`Half` 0) or upper halves of each lane of `N` elements.
template <int N, int Half, class Vector, int... Place>
[[gnu::always_inline]] inline Vector zip(Vector a, Vector b, std::integer_sequence<int, Place...>) noexcept {
  return __builtin_shufflevector(
      a, b, (Place / N * N + Half * N / 2 + Place % N / 2 + Place % 2 * static_cast<int>(sizeof...(Place)))...);
}

// NOLINTBEGIN(modernize-avoid-c-arrays): kernels may not call std::array's members (see target.hpp)

/// Transposes the N x N elements in each lane.
template <int N, class Vector>
[[gnu::always_inline]] inline void transpose_lanes(Vector (&rows)[N]) noexcept {
  if constexpr (N > 1) {
    constexpr std::make_integer_sequence<int, N * sizeof(Vector) / kLaneBytes> kPlaces;
#pragma GCC unroll 4
    for (int round = 0; round < __builtin_ctz(N); ++round) {
      Vector zipped[N];
#pragma GCC unroll 8
      for (int i = 0; i < N / 2; ++i) {
        zipped[2 * i] = zip<N, 0>(rows[i], rows[i + N / 2], kPlaces);
        zipped[2 * i + 1] = zip<N, 1>(rows[i], rows[i + N / 2], kPlaces);
      }
#pragma GCC unroll 16
      for (int i = 0; i < N; ++i) rows[i] = zipped[i];
    }
  }
}

/// Moves a lane from each of N * `Lanes` rows, at `from(row)`, into a vector in each of N rows.
template <int Width, int Lanes, class Address>
[[gnu::always_inline]] inline void transpose_block(const Address& from, std::byte* to,
                                                   const std::int64_t* to_rows) noexcept {
  constexpr int kN = kLaneBytes / Width;
  using Vector = typename bytes::VectorOf<Word<Width>, kLaneBytes * Lanes>::type;
  Vector rows[kN];
#pragma GCC unroll 16
  for (int i = 0; i < kN; ++i)
    rows[i] = Vector(bytes::load_lanes<Lanes>([&](int lane) { return from(lane * kN + i); }));
  transpose_lanes(rows);
#pragma GCC unroll 16
  for (int i = 0; i < kN; ++i) bytes::store(to + to_rows[i], rows[i]);
}

/// Moves a line from each row of a block.
template <int Width, int Lanes>
[[gnu::always_inline]] inline void transpose_lines(const std::byte* from, const std::int64_t* from_rows, std::byte* to,
                                                   const std::int64_t* to_rows, Progress& progress) noexcept {
  constexpr int kN = kLaneBytes / Width;
  constexpr int kRows = kN * Lanes;
  if constexpr (kRows <= kCacheWays) {
    const std::byte* rows[kRows];
#pragma GCC unroll 8
    for (int row = 0; row < kRows; ++row) rows[row] = from + from_rows[row];
#pragma GCC unroll 4
    for (int block = 0; block < kLine / kLaneBytes; ++block) {
      transpose_block<Width, Lanes>([&](int row) { return rows[row] + block * kLaneBytes; }, to, to_rows + block * kN);
    }
    progress.add(kRows * kLine);
  } else {
    // At a pitch that is a power of two, these rows would evict each other between blocks; so each is read only once.
    alignas(kLine) std::byte lines[kRows][kLine];
#pragma GCC unroll 8
    for (int row = 0; row < kRows; ++row) bytes::copy_line(from + from_rows[row], lines[row]);
#pragma GCC unroll 1
    for (int block = 0; block < kLine / kLaneBytes; ++block) {
      transpose_block<Width, Lanes>([&](int row) { return lines[row] + block * kLaneBytes; }, to, to_rows + block * kN);
      progress.add(kRows * kLaneBytes);
    }
  }
}

// NOLINTEND(modernize-avoid-c-arrays)

/// Goes by squares of one cache line a side, so that each line is finished while it is in L1, even where all the rows
/// of a tile compete for one set. The last block of a row or column overlaps its neighbour.
template <int Width, int Lanes>
void transpose_matrices(const Transposition& program, const std::byte* from, std::byte* to, Pump* pump) noexcept {
  constexpr std::int64_t kSquare = kLine / Width;
  constexpr std::int64_t kAcross = kLaneBytes / Width;
  constexpr std::int64_t kDown = kAcross * Lanes;
  const std::int64_t height = program.from_row_count;
  const std::int64_t breadth = program.to_row_count;
  Progress progress(pump);
  for_each_position(program.nest, 0, from, to, [&](const std::byte* in, std::byte* out) {
    for (std::int64_t top = 0; top < height; top += kSquare) {
      const std::int64_t bottom = bytes::lesser(top + kSquare, height);
      for (std::int64_t left = 0; left < breadth; left += kSquare) {
        for (std::int64_t y = top; y < bottom; y += kDown) {
          const std::int64_t first = bytes::lesser(y, height - kDown);
          const std::int64_t* const from_rows = program.from_rows + first;
          if (left + kSquare <= breadth) {
            transpose_lines<Width, Lanes>(in + left * Width, from_rows, out + first * Width, program.to_rows + left,
                                          progress);
            continue;
          }
          for (std::int64_t x = left; x < breadth; x += kAcross) {
            const std::int64_t column = bytes::lesser(x, breadth - kAcross);
            transpose_block<Width, Lanes>([&](int row) { return in + column * Width + from_rows[row]; },
                                          out + first * Width, program.to_rows + column);
          }
          progress.add((breadth - left) * kDown * Width);
        }
      }
    }
  });
}

template <int Width>
void transpose_width(const Transposition& program, const std::byte* from, std::byte* to, Pump* pump) noexcept {
  if (program.from_row_count * Width >= kLanes * kLaneBytes) {
    transpose_matrices<Width, kLanes>(program, from, to, pump);
  } else {
    transpose_matrices<Width, 1>(program, from, to, pump);
  }
}

}  // namespace restride::cpu::RESTRIDE_TARGET
