// Transposes the elements within the lanes of some vectors.
//
// With n elements to a lane, zipping vector i with vector i + n/2 into vectors 2i and 2i + 1 rotates the bits of each
// element's (vector, place) number by one. So log2(n) such rounds swap vector and place: a transposition.
#pragma once

#include <cstdint>
#include <type_traits>
#include <utility>

#include "cpu/kernels/bytes.hpp"
#include "cpu/kernels/move.hpp"

namespace restride::cpu::RESTRIDE_TARGET {

#if defined(__x86_64__) && !defined(RESTRIDE_HAS_LINE_VECTORS)
inline constexpr int kVectorRegisters = 16;
#else
inline constexpr int kVectorRegisters = 32;
#endif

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

/// Interleaves the `N` elements in each lane of the rows, whose number is a power of two. If `kUndoes`, it instead
/// takes such rows apart, which is the same rounds for as many times as `N` has bits.
template <int N, bool kUndoes = false, int Rows, class Vector>
[[gnu::always_inline]] inline void zip_lanes(Vector (&rows)[Rows]) noexcept {
  if constexpr (Rows > 1) {
    constexpr std::make_integer_sequence<int, N * sizeof(Vector) / kLaneBytes> kPlaces;
#pragma GCC unroll 4
    for (int round = 0; round < __builtin_ctz(kUndoes ? N : Rows); ++round) {
      Vector zipped[Rows];
#pragma GCC unroll 8
      for (int i = 0; i < Rows / 2; ++i) {
        zipped[2 * i] = zip<N, 0>(rows[i], rows[i + Rows / 2], kPlaces);
        zipped[2 * i + 1] = zip<N, 1>(rows[i], rows[i + Rows / 2], kPlaces);
      }
#pragma GCC unroll 16
      for (int i = 0; i < Rows; ++i) rows[i] = zipped[i];
    }
  }
}

/// Transposes the N x N elements in each lane.
template <int N, class Vector>
[[gnu::always_inline]] inline void transpose_lanes(Vector (&rows)[N]) noexcept {
  zip_lanes<N>(rows);
}

/// The same for the rows that `load(i)` gives in turn. If they would leave no register free, half are zipped before
/// the others are loaded.
template <int N, class Vector>
[[gnu::always_inline]] inline void load_and_transpose_lanes(Vector (&columns)[N], const auto& load) noexcept {
  if constexpr (N < kVectorRegisters) {
#pragma GCC unroll 16
    for (int i = 0; i < N; ++i) columns[i] = Vector(load(i));
    transpose_lanes(columns);
  } else {
    Vector halves[2][N / 2];
#pragma GCC unroll 2
    for (int half = 0; half < 2; ++half) {
#pragma GCC unroll 8
      for (int i = 0; i < N / 2; ++i) halves[half][i] = Vector(load(half * N / 2 + i));
      zip_lanes<N>(halves[half]);
#pragma GCC unroll 8
      for (int i = 0; i < N / 2 && half == 0; ++i) bytes::finish_before_loads(halves[0][i]);
    }
#pragma GCC unroll 8
    for (int i = 0; i < N / 2; ++i) {
      using Words = typename bytes::VectorOf<std::uint64_t, sizeof(Vector)>::type;
      Words pair[] = {Words(halves[0][i]), Words(halves[1][i])};
      transpose_lanes(pair);
      columns[2 * i] = Vector(pair[0]);
      columns[2 * i + 1] = Vector(pair[1]);
    }
  }
}

// NOLINTEND(modernize-avoid-c-arrays)

}  // namespace restride::cpu::RESTRIDE_TARGET
