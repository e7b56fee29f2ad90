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

/// Moves a lane from each of N * `Lanes` rows into a vector in each of N rows.
template <int Width, int Lanes>
[[gnu::always_inline]] inline void transpose_block(const std::byte* from, const std::int64_t* from_rows, std::byte* to,
                                                   const std::int64_t* to_rows) noexcept {
  constexpr int kN = kLaneBytes / Width;
  using Vector = typename bytes::VectorOf<Word<Width>, kLaneBytes * Lanes>::type;
  Vector rows[kN];
#pragma GCC unroll 16
  for (int i = 0; i < kN; ++i) {
    rows[i] = Vector(bytes::load_lanes<Lanes>([&](int lane) { return from + from_rows[lane * kN + i]; }));
  }
  if constexpr (kN > 1) {
    constexpr std::make_integer_sequence<int, kN * Lanes> kPlaces;
#pragma GCC unroll 4
    for (int round = 0; round < __builtin_ctz(kN); ++round) {
      Vector zipped[kN];
#pragma GCC unroll 8
      for (int i = 0; i < kN / 2; ++i) {
        zipped[2 * i] = zip<kN, 0>(rows[i], rows[i + kN / 2], kPlaces);
        zipped[2 * i + 1] = zip<kN, 1>(rows[i], rows[i + kN / 2], kPlaces);
      }
#pragma GCC unroll 16
      for (int i = 0; i < kN; ++i) rows[i] = zipped[i];
    }
  }
#pragma GCC unroll 16
  for (int i = 0; i < kN; ++i) bytes::store(to + to_rows[i], rows[i]);
}

// NOLINTEND(modernize-avoid-c-arrays)

/// Goes by squares of one cache line a side, so that each line is finished while it is in L1, even where all the rows
/// of a tile compete for one set. The last block of a row or column overlaps its neighbour.
template <int Width, int Lanes>
void transpose_matrices(const Transposition& program, const std::byte* from, std::byte* to, Pump* pump) noexcept {
  constexpr std::int64_t kSquare = 64 / Width;
  constexpr std::int64_t kAcross = kLaneBytes / Width;
  constexpr std::int64_t kDown = kAcross * Lanes;
  const std::int64_t* const from_rows = program.from_rows;
  const std::int64_t* const to_rows = program.to_rows;
  const std::int64_t height = program.from_row_count;
  const std::int64_t breadth = program.to_row_count;
  Progress progress(pump);
  for_each_position(program.nest, 0, from, to, [&](const std::byte* in, std::byte* out) {
    for (std::int64_t top = 0; top < height; top += kSquare) {
      const std::int64_t bottom = bytes::lesser(top + kSquare, height);
      for (std::int64_t left = 0; left < breadth; left += kSquare) {
        const std::int64_t right = bytes::lesser(left + kSquare, breadth);
        for (std::int64_t y = top; y < bottom; y += kDown) {
          const std::int64_t row = bytes::lesser(y, height - kDown);
          for (std::int64_t x = left; x < right; x += kAcross) {
            const std::int64_t column = bytes::lesser(x, breadth - kAcross);
            transpose_block<Width, Lanes>(in + column * Width, from_rows + row, out + row * Width, to_rows + column);
            if constexpr (Width <= 2) progress.add(kAcross * kDown * Width);
          }
          if constexpr (Width > 2) progress.add((right - left) * kDown * Width);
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

inline void transpose(const Transposition& program, const std::byte* from, std::byte* to, Pump* pump) noexcept {
  if (program.width == 1) return transpose_width<1>(program, from, to, pump);
  if (program.width == 2) return transpose_width<2>(program, from, to, pump);
  if (program.width == 4) return transpose_width<4>(program, from, to, pump);
  if (program.width == 8) return transpose_width<8>(program, from, to, pump);
  transpose_width<16>(program, from, to, pump);
}

}  // namespace restride::cpu::RESTRIDE_TARGET
