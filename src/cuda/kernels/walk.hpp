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

RESTRIDE_KERNEL Place moved(Place place, const Digit& digit, std::uint32_t value) {
  const std::uint32_t coordinate = convert::lesser(value * digit.step, digit.last);
  place.staged += static_cast<std::int32_t>(coordinate) * digit.staged;
  RESTRIDE_UNROLL
  for (std::size_t operand = 0; operand < plan::kOperands; ++operand) {
    place.at[operand] += coordinate * digit.stride[operand];
  }
  return place;
}

RESTRIDE_KERNEL Place locate(const Geometry& geometry, const Walk& walk, std::int32_t index, Place place = {}) {
  place.staged += walk.staged;
  RESTRIDE_ROLLED
  for (int d = walk.first_digit; d < walk.end_digit; ++d) {
    const Digit& digit = geometry.digits[d];
    const std::int32_t rest = digit.by_count.divide(index);
    place = moved(place, digit, index - rest * digit.count);
    index = rest;
  }
  return place;
}

RESTRIDE_KERNEL Place origin_of(const Arguments& arguments) {
  return {{arguments.origin[0], arguments.origin[1], arguments.origin[2], arguments.origin[3]}, 0};
}

}  // namespace restride::cuda
