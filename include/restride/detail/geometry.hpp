// Arithmetic on a shape and its strides, shared by Layout (which counts elements) and TensorView (bytes).
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "restride/detail/checked.hpp"
#include "restride/error.hpp"
#include "restride/shape.hpp"

namespace restride {

/// The half-open range of offsets from a tensor's lowest element to the end of its highest.
struct Bounds {
  std::int64_t begin = 0;
  std::int64_t end = 0;

  friend bool operator==(const Bounds&, const Bounds&) = default;
};

namespace detail {

[[nodiscard]] inline bool is_empty(const Shape& shape) noexcept {
  return std::find(shape.begin(), shape.end(), 0) != shape.end();
}

/// Checks the invariants of a tensor whose elements are each `width` wide, in the unit of its strides:
///  1. There are as many strides as extents, and at most kMaxRank.
///  2. No extent is negative.
///  3. The count of elements, times `width`, fits in 64 bits.
///  4. So do both bounds, and the distance between them.
/// An empty tensor has no elements to count or bound, so its strides and offset may be anything.
[[nodiscard]] inline Flaw find_flaw(std::int64_t offset, const Shape& shape, const Strides& strides,
                                    std::int64_t width) noexcept {
  if (shape.size() != strides.size()) return {ErrorCode::invalid_argument, "their ranks differ"};
  if (shape.size() > kMaxRank) return {ErrorCode::invalid_argument, "the rank is above 64"};
  std::int64_t size = width;
  std::int64_t span = width;
  std::int64_t begin = offset;
  bool size_fits = true;
  bool span_fits = true;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] < 0) return {ErrorCode::invalid_argument, "an extent is negative"};
    std::int64_t reach = 0;
    size_fits &= try_mul(size, shape[axis], size);
    span_fits &= try_mul(shape[axis] - 1, strides[axis], reach);
    if (reach < 0) span_fits &= try_add(begin, reach, begin) && try_mul(reach, -1, reach);
    span_fits &= try_add(span, reach, span);
  }
  std::int64_t end = 0;
  if ((size_fits && span_fits && try_add(begin, span, end)) || is_empty(shape)) return {};
  return {ErrorCode::overflow, size_fits ? "the span does not fit in 64 bits" : "the size does not fit in 64 bits"};
}

/// Unsigned, since the extents of an empty tensor may overflow before they reach their zero.
[[nodiscard]] inline std::int64_t count_elements(const Shape& shape) noexcept {
  std::uint64_t count = 1;
  for (const std::int64_t extent : shape) count *= static_cast<std::uint64_t>(extent);
  return static_cast<std::int64_t>(count);
}

[[nodiscard]] inline Bounds bounds_of(std::int64_t offset, const Shape& shape, const Strides& strides,
                                      std::int64_t width) noexcept {
  if (count_elements(shape) == 0) return {offset, offset};
  Bounds bounds{offset, offset + width};
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const std::int64_t reach = (shape[axis] - 1) * strides[axis];
    (reach < 0 ? bounds.begin : bounds.end) += reach;
  }
  return bounds;
}

/// As `find_flaw`, for an offset and strides in elements that are to become bytes.
[[nodiscard]] inline Flaw find_flaw_in_bytes(std::int64_t offset, const Shape& shape, const Strides& strides,
                                             std::int64_t itemsize) noexcept {
  if (const Flaw flaw = find_flaw(offset, shape, strides, 1)) return flaw;
  const std::int64_t size = count_elements(shape);
  const Bounds bounds = bounds_of(offset, shape, strides, 1);
  for (const std::int64_t elements : {size, bounds.begin, bounds.end, bounds.end - bounds.begin}) {
    std::int64_t bytes = 0;
    if (size != 0 && !try_mul(elements, itemsize, bytes)) {
      return {ErrorCode::overflow, "the size or span in bytes does not fit in 64 bits"};
    }
  }
  return {};
}

/// For strides in which `find_flaw_in_bytes` found none.
[[nodiscard]] inline Strides to_byte_strides(Strides strides, std::int64_t itemsize) noexcept {
  for (std::int64_t& stride : strides) stride = scale_stride(stride, itemsize);
  return strides;
}

enum class Major : std::uint8_t { row, column };

/// The axis that is `i`th fastest in that order.
[[nodiscard]] inline std::size_t nth_fastest(std::size_t i, const Shape& shape, Major order) noexcept {
  return order == Major::row ? shape.size() - 1 - i : i;
}

/// Nothing if one overflows. An extent of 0 counts as 1, as in NumPy and PyTorch.
[[nodiscard]] inline std::optional<Strides> dense_strides(const Shape& shape, Major order) {
  Strides strides(shape.size(), 1);
  for (std::size_t i = 1; i < shape.size(); ++i) {
    const std::size_t inner = nth_fastest(i - 1, shape, order);
    const std::int64_t extent = std::max<std::int64_t>(shape[inner], 1);
    if (!try_mul(strides[inner], extent, strides[nth_fastest(i, shape, order)])) return std::nullopt;
  }
  return strides;
}

[[nodiscard]] inline bool is_dense_in(Major order, const Shape& shape, const Strides& strides,
                                      std::int64_t width) noexcept {
  if (is_empty(shape)) return true;
  for (std::size_t i = 0; i < shape.size(); ++i) {
    const std::size_t axis = nth_fastest(i, shape, order);
    if (shape[axis] != 1 && strides[axis] != width) return false;
    width *= shape[axis];
  }
  return true;
}

/// Whether the elements tile their span in some order and direction of the axes.
[[nodiscard]] inline bool is_dense(const Shape& shape, const Strides& strides, std::int64_t width) noexcept {
  // Each round finds the axis that steps over exactly the block tiled so far.
  const std::int64_t total = count_elements(shape) * width;
  while (width < total) {
    std::size_t axis = 0;
    while (axis < shape.size() && (shape[axis] == 1 || (strides[axis] != width && strides[axis] != -width))) ++axis;
    if (axis == shape.size()) return false;
    width *= shape[axis];
  }
  return true;
}

/// Turns an axis number that may count from the end into one in [0, rank).
[[nodiscard]] inline std::size_t normalize_axis(const char* operation, std::int64_t axis, std::int64_t rank) {
  if (axis < -rank || axis >= rank) {
    fail(ErrorCode::out_of_range, operation, ": axis ", axis, " is out of range for rank ", rank);
  }
  return static_cast<std::size_t>(axis < 0 ? axis + rank : axis);
}

/// Checks that `axes` names each of `rank` axes once, and returns them counted from the start.
[[nodiscard]] inline Dims normalize_permutation(const char* operation, const Dims& axes, int rank) {
  if (axes.size() != static_cast<std::size_t>(rank)) {
    fail(ErrorCode::invalid_argument, operation, ": axes ", axes, " are not a permutation of ", rank, " axes");
  }
  Dims result;
  for (const std::int64_t given : axes) {
    const auto axis = static_cast<std::int64_t>(normalize_axis(operation, given, rank));
    if (std::find(result.begin(), result.end(), axis) != result.end()) {
      fail(ErrorCode::invalid_argument, operation, ": axes ", axes, " repeat axis ", axis);
    }
    result.push_back(axis);
  }
  return result;
}

}  // namespace detail
}  // namespace restride
