// Elements as plain bits, alone and packed into vectors.
#pragma once

#include <cstdint>
#include <tuple>

#include "cuda/kernels/arguments.hpp"

namespace restride::cuda {

/// Moves in one access, if it is no wider than `kVectorBytes`.
template <int kBytes>
struct alignas(kBytes) Vector {
  std::uint32_t words[kBytes / 4];
};

template <int kBytes>
using Bits = std::tuple_element_t<(kBytes > 1) + (kBytes > 2) + (kBytes > 4) + (kBytes > 8),
                                  std::tuple<std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t, Vector<16>>>;

RESTRIDE_KERNEL Vector<4> as_vector(std::uint32_t bits) { return {bits}; }
RESTRIDE_KERNEL Vector<8> as_vector(std::uint64_t bits) {
  return {static_cast<std::uint32_t>(bits), static_cast<std::uint32_t>(bits >> 32)};
}
RESTRIDE_KERNEL Vector<16> as_vector(const Vector<16>& bits) { return bits; }

/// Sets element `i` of a vector in which it is still zero.
template <int kWidth, int kBytes>
RESTRIDE_KERNEL void insert(Vector<kBytes>& vector, int i, Bits<kWidth> bits) {
  if constexpr (kWidth == 16) {
    vector = bits;
  } else if constexpr (kWidth == 8) {
    vector.words[2 * i] = static_cast<std::uint32_t>(bits);
    vector.words[2 * i + 1] = static_cast<std::uint32_t>(bits >> 32);
  } else {
    // A sum is one multiply-add, where a shift and an or are two instructions.
    vector.words[i * kWidth / 4] += std::uint32_t{bits} << (8 * (i * kWidth % 4));
  }
}

template <int kWidth, int kBytes>
RESTRIDE_KERNEL Bits<kWidth> extract(const Vector<kBytes>& vector, int i) {
  if constexpr (kWidth == 16) {
    return vector;
  } else if constexpr (kWidth == 8) {
    return vector.words[2 * i] | (std::uint64_t{vector.words[2 * i + 1]} << 32);
  } else {
    return static_cast<Bits<kWidth>>(vector.words[i * kWidth / 4] >> (8 * (i * kWidth % 4)));
  }
}

template <int kBytes>
RESTRIDE_KERNEL Bits<kBytes / 2> half_of(const Bits<kBytes>& bits, bool upper) {
  if constexpr (kBytes == 16) {
    return upper ? extract<8>(bits, 1) : extract<8>(bits, 0);
  } else {
    return static_cast<Bits<kBytes / 2>>(upper ? bits >> (4 * kBytes) : bits);
  }
}

RESTRIDE_KERNEL void swap_if(bool wanted, std::uint32_t& a, std::uint32_t& b) {
  const std::uint32_t old_a = a;
  const std::uint32_t old_b = b;
  a = wanted ? old_b : old_a;
  b = wanted ? old_a : old_b;
}

/// Moves word `k` to `k ^ turn`. By selection, as an index would put the vector in local memory.
RESTRIDE_KERNEL void turn_words(Vector<16>& vector, int turn) {
  swap_if((turn & 1) != 0, vector.words[0], vector.words[1]);
  swap_if((turn & 1) != 0, vector.words[2], vector.words[3]);
  swap_if((turn & 2) != 0, vector.words[0], vector.words[2]);
  swap_if((turn & 2) != 0, vector.words[1], vector.words[3]);
}

}  // namespace restride::cuda
