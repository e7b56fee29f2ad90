// From an index to the offsets of the point that it numbers.
#pragma once

#include <cstdint>

#include "cuda/kernels/arguments.hpp"

namespace restride::cuda {

/// Offsets in bytes. The compiler drops the arithmetic of those that a kernel does not use.
struct Place {
  std::int64_t at[plan::kOperands];
  std::int32_t staged;
};

/// Moves each place by the point of its index. Several at once share the loads of the digits.
template <int kCount>
RESTRIDE_KERNEL void advance(const Geometry& geometry, const Walk& walk, std::int32_t (&indices)[kCount],
                             Place (&places)[kCount]) {
  RESTRIDE_ROLLED
  for (int d = walk.first_digit; d < walk.end_digit; ++d) {
    const Digit& digit = geometry.digits[d];
    RESTRIDE_UNROLL
    for (int i = 0; i < kCount; ++i) {
      const std::int32_t rest = digit.by_count.divide(indices[i]);
      const std::uint32_t value = indices[i] - rest * digit.count;
      const std::uint32_t coordinate = convert::lesser(value * digit.step, digit.last);
      indices[i] = rest;
      places[i].staged += static_cast<std::int32_t>(coordinate) * digit.staged;
      RESTRIDE_UNROLL
      for (std::size_t operand = 0; operand < plan::kOperands; ++operand) {
        places[i].at[operand] += coordinate * digit.stride[operand];
      }
    }
  }
}

RESTRIDE_KERNEL Place locate(const Geometry& geometry, const Walk& walk, std::int32_t index, const Place& from = {}) {
  std::int32_t indices[] = {index};
  Place places[] = {from};
  places[0].staged += walk.staged;
  advance(geometry, walk, indices, places);
  return places[0];
}

RESTRIDE_KERNEL Place origin_of(const Arguments& arguments) {
  return {{arguments.origin[0], arguments.origin[1], arguments.origin[2], arguments.origin[3]}, 0};
}

}  // namespace restride::cuda
