// Single numbers in global memory, of any width, alignment and byte order.
#pragma once

#include <cstddef>
#include <cstdint>

#include "cuda/kernels/arguments.hpp"
#include "cuda/kernels/hubs.hpp"

namespace restride::cuda {

/// How far the bits of a number are shifted for its byte at offset `i`.
RESTRIDE_KERNEL int shift_of_byte(const Encoding& encoding, int i) {
  return 8 * (encoding.swapped ? encoding.width - 1 - i : i);
}

template <class Thread>
RESTRIDE_KERNEL std::uint64_t read_bits(Thread& thread, const Encoding& encoding, const std::byte* address) {
  if (!encoding.bytewise) {
    if (encoding.width == 2) return thread.template load<std::uint16_t>(address);
    if (encoding.width == 4) return thread.template load<std::uint32_t>(address);
    if (encoding.width == 8) return thread.template load<std::uint64_t>(address);
    return thread.template load<std::uint8_t>(address);
  }
  std::uint64_t bits = 0;
  RESTRIDE_ROLLED
  for (int i = 0; i < encoding.width; ++i) {
    bits |= std::uint64_t{thread.template load<std::uint8_t>(address + i)} << shift_of_byte(encoding, i);
  }
  return bits;
}

template <class Thread>
RESTRIDE_KERNEL void write_bits(Thread& thread, const Encoding& encoding, std::byte* address, std::uint64_t bits) {
  if (!encoding.bytewise) {
    if (encoding.width == 2) return thread.store(address, static_cast<std::uint16_t>(bits));
    if (encoding.width == 4) return thread.store(address, static_cast<std::uint32_t>(bits));
    if (encoding.width == 8) return thread.store(address, bits);
    return thread.store(address, static_cast<std::uint8_t>(bits));
  }
  RESTRIDE_ROLLED
  for (int i = 0; i < encoding.width; ++i) {
    thread.store(address + i, static_cast<std::uint8_t>(bits >> shift_of_byte(encoding, i)));
  }
}

template <Scalar kHub, class Thread, int kCount>
RESTRIDE_KERNEL void read_coefficients(Thread& thread, const CoefficientSource& source,
                                       const std::int64_t (&offsets)[kCount], Number<kHub> (&values)[kCount]) {
  std::uint64_t bits[kCount];
  RESTRIDE_UNROLL
  for (int i = 0; i < kCount; ++i) {
    bits[i] = source.data == nullptr ? source.values[offsets[i] >> 3]
                                     : read_bits(thread, source.encoding, source.data + offsets[i]);
  }
  enter<kHub, true>(source.encoding.type, false, bits, values);
}

}  // namespace restride::cuda
