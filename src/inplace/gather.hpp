// The one description that every pass of an in-place permutation works from.
#pragma once

#include <cstdint>

#include "restride/detail/small_vector.hpp"

namespace restride::inplace {

struct Axis {
  std::int64_t extent;
  std::int64_t byte_stride;
};

/// Slowest first.
using Axes = detail::SmallVector<Axis, 8>;

/// Says where each piece of a dense result lies beforehand. Always in its simplest form: no axis of extent 1, no two
/// that could be one, and pieces as long as they can be.
struct Gather {
  /// Moves nothing.
  Gather() = default;
  Gather(std::int64_t first_offset, const Axes& given_axes, std::int64_t element_bytes);

  [[nodiscard]] bool moves() const noexcept { return !axes.empty() || first != 0; }
  [[nodiscard]] std::int64_t bytes() const noexcept { return pieces * piece_bytes; }
  /// Where the result's piece number `piece` comes from, in bytes.
  [[nodiscard]] std::int64_t offset_of(std::int64_t piece) const noexcept;

  std::int64_t first = 0;
  Axes axes;
  std::int64_t pieces = 1;
  std::int64_t piece_bytes = 0;
};

}  // namespace restride::inplace
