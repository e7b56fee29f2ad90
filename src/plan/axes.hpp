// The form in which the engine sees every copy: a list of axes, each with one stride per operand.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "restride/detail/small_vector.hpp"
#include "restride/shape.hpp"

namespace restride::plan {

enum Operand : std::size_t { kSrc, kDst, kScale, kShift, kOperands };

/// One number of bytes per operand.
using Offsets = std::array<std::int64_t, kOperands>;

struct Axis {
  std::int64_t extent;
  Offsets stride;
};

/// Room for every axis, and for one more that spells out a huge element, so that planning never allocates.
template <class T>
using PerAxis = detail::SmallVector<T, kMaxRank + 1>;

/// Innermost first.
using Axes = PerAxis<Axis>;

/// For `a` >= 0 and `b` > 0.
[[nodiscard]] constexpr std::int64_t ceil_div(std::int64_t a, std::int64_t b) noexcept {
  // A small copy makes dozens of these, and many processors divide 32 bits three times as fast as 64.
  if ((a | b) >> 31 == 0) return static_cast<std::uint32_t>(a + b - 1) / static_cast<std::uint32_t>(b);
  return a / b + (a % b != 0 ? 1 : 0);
}

[[nodiscard]] constexpr std::int64_t round_up(std::int64_t a, std::int64_t multiple) noexcept {
  return ceil_div(a, multiple) * multiple;
}

inline void advance(Offsets& offsets, const Axis& axis, std::int64_t steps) noexcept {
  for (std::size_t operand = 0; operand < kOperands; ++operand) offsets[operand] += steps * axis.stride[operand];
}

/// Walks the axis from its other end; `origin` moves there.
inline void flip(Axis& axis, Offsets& origin) noexcept {
  advance(origin, axis, axis.extent - 1);
  for (std::int64_t& stride : axis.stride) stride = -stride;
}

/// Whether, in every operand, a step along `outer` leads to where one more step along `inner` would have.
[[nodiscard]] bool continues(const Axis& inner, const Axis& outer) noexcept;

/// Rewrites non-empty axes as the fewest that pair up the same elements: no extent is 1, the destination's strides are
/// positive and rising, and no axis continues the one before.
void simplify(Axes& axes, Offsets& origin) noexcept;

[[nodiscard]] std::int64_t count_elements(std::span<const Axis> axes) noexcept;

/// How many of the first axes step through an operand's elements of `width` bytes in order and without a gap.
[[nodiscard]] std::size_t count_contiguous(std::span<const Axis> axes, Operand operand, std::int64_t width) noexcept;

/// The number of elements in those axes.
[[nodiscard]] inline std::int64_t row_length(std::span<const Axis> axes, Operand operand, std::int64_t width) noexcept {
  return count_elements(axes.first(count_contiguous(axes, operand, width)));
}

/// The axes' numbers, from the operand's smallest stride to its largest; broadcast axes come last.
[[nodiscard]] PerAxis<std::size_t> order_by_stride(std::span<const Axis> axes, Operand operand) noexcept;

[[nodiscard]] Axes in_source_order(std::span<const Axis> axes) noexcept;

/// Calls `visit(offsets)` at every coordinate, the first axis varying fastest.
template <class Visit>
void for_each_offset(std::span<const Axis> axes, Offsets offsets, const Visit& visit) {
  if (axes.empty()) return visit(offsets);
  for (std::int64_t left = axes.back().extent;; advance(offsets, axes.back(), 1)) {
    if (axes.size() == 1) {
      visit(offsets);
    } else {
      for_each_offset(axes.first(axes.size() - 1), offsets, visit);
    }
    if (--left == 0) return;
  }
}

/// Writes an operand's offset at every coordinate to `table`, in that order; returns the end of what it wrote.
std::int64_t* list_offsets(std::span<const Axis> axes, Operand operand, std::int64_t* table) noexcept;

}  // namespace restride::plan
