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

/// Interleaves the `N` elements in each lane of the rows, whose number is a power of two.
template <int N, int Rows, class Vector>
[[gnu::always_inline]] inline void zip_lanes(Vector (&rows)[Rows]) noexcept {
  if constexpr (Rows > 1) {
    constexpr std::make_integer_sequence<int, N * sizeof(Vector) / kLaneBytes> kPlaces;
#pragma GCC unroll 4
    for (int round = 0; round < __builtin_ctz(Rows); ++round) {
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

// NOLINTEND(modernize-avoid-c-arrays)

}  // namespace restride::cpu::RESTRIDE_TARGET
