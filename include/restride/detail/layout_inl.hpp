// The definitions of Layout's operations. Include restride/layout.hpp.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>

#include "restride/detail/checked.hpp"
#include "restride/detail/geometry.hpp"
#include "restride/detail/reshape.hpp"
#include "restride/layout.hpp"

namespace restride {

inline Layout::Layout(std::int64_t offset, Shape shape, Strides strides)
    : offset_(offset), shape_(std::move(shape)), strides_(std::move(strides)) {
  check("Layout");
}

inline void Layout::check(const char* operation) const {
  if (const detail::Flaw flaw = detail::find_flaw(offset_, shape_, strides_, 1)) {
    detail::fail(flaw.code, operation, ": shape ", shape_, " with strides ", strides_, " at offset ", offset_, ": ",
                 flaw.cause);
  }
}

inline Layout Layout::make(const char* operation, std::int64_t offset, Shape shape, Strides strides) {
  Layout result({}, offset, std::move(shape), std::move(strides));
  result.check(operation);
  return result;
}

inline std::optional<Layout> Layout::try_make(std::int64_t offset, Shape shape, Strides strides) {
  if (detail::find_flaw(offset, shape, strides, 1)) return std::nullopt;
  return Layout({}, offset, std::move(shape), std::move(strides));
}

inline Layout Layout::make_dense(const char* operation, std::int64_t offset, const Shape& shape, detail::Major order) {
  std::optional<Strides> strides = detail::dense_strides(shape, order);
  if (!strides) detail::fail(ErrorCode::overflow, operation, ": the strides of ", shape, " do not fit in 64 bits");
  return make(operation, offset, shape, std::move(*strides));
}

inline Layout Layout::contiguous(const Shape& shape) { return make_dense("contiguous", 0, shape, detail::Major::row); }

inline Layout Layout::column_major(const Shape& shape) {
  return make_dense("column_major", 0, shape, detail::Major::column);
}

inline Layout Layout::with_shape_c(const Shape& shape) const {
  return make_dense("with_shape_c", offset_, shape, detail::Major::row);
}

inline bool Layout::is_square() const noexcept {
  return std::all_of(shape_.begin(), shape_.end(), [&](std::int64_t extent) { return extent == shape_[0]; });
}

inline std::int64_t Layout::normalize_index(const char* operation, std::size_t axis, std::int64_t index) const {
  if (index < -shape_[axis] || index >= shape_[axis]) {
    detail::fail(ErrorCode::out_of_range, operation, ": index ", index, " is out of range for axis ", axis, " of ",
                 shape_);
  }
  return index < 0 ? index + shape_[axis] : index;
}

inline std::int64_t Layout::offset_of(const Dims& index) const {
  if (index.size() != shape_.size()) {
    detail::fail(ErrorCode::invalid_argument, "offset_of: index ", index, " and shape ", shape_, " differ in rank");
  }
  // Unsigned, as an empty layout's strides may overflow before its empty axis is reached and refused.
  auto offset = static_cast<std::uint64_t>(offset_);
  for (std::size_t axis = 0; axis < index.size(); ++axis) {
    offset += static_cast<std::uint64_t>(normalize_index("offset_of", axis, index[axis])) *
              static_cast<std::uint64_t>(strides_[axis]);
  }
  return static_cast<std::int64_t>(offset);
}

inline Layout Layout::permute(const Dims& axes) const {
  Layout result({}, offset_, {}, {});
  for (const std::int64_t axis : detail::normalize_permutation("permute", axes, rank())) {
    result.shape_.push_back(shape_[static_cast<std::size_t>(axis)]);
    result.strides_.push_back(strides_[static_cast<std::size_t>(axis)]);
  }
  return result;
}

inline Layout Layout::swap_axes(std::int64_t first, std::int64_t second) const {
  const std::size_t a = detail::normalize_axis("swap_axes", first, rank());
  const std::size_t b = detail::normalize_axis("swap_axes", second, rank());
  Layout result = *this;
  std::swap(result.shape_[a], result.shape_[b]);
  std::swap(result.strides_[a], result.strides_[b]);
  return result;
}

inline void Layout::reverse() noexcept {
  std::reverse(shape_.begin(), shape_.end());
  std::reverse(strides_.begin(), strides_.end());
}

inline Layout Layout::reverse_axes() const {
  Layout result = *this;
  result.reverse();
  return result;
}

// Keeps `count` indices of the axis: start, start + step, ... All are in range, so the result needs no check.
inline Layout Layout::every(std::size_t axis, std::int64_t start, std::int64_t count, std::int64_t step) const {
  Layout result = *this;
  result.shape_[axis] = count;
  result.strides_[axis] = detail::scale_stride(strides_[axis], step);
  if (result.size() != 0) result.offset_ += start * strides_[axis];
  return result;
}

inline Layout Layout::flip(std::int64_t axis) const {
  const std::size_t at = detail::normalize_axis("flip", axis, rank());
  return every(at, shape_[at] - 1, shape_[at], -1);
}

inline Layout Layout::slice(std::int64_t axis, std::optional<std::int64_t> start, std::optional<std::int64_t> stop,
                            std::int64_t step) const {
  const std::size_t at = detail::normalize_axis("slice", axis, rank());
  if (step == 0) detail::fail(ErrorCode::invalid_argument, "slice: the step along axis ", axis, " is 0");
  const std::int64_t extent = shape_[at];
  const std::int64_t lowest = step > 0 ? 0 : -1;
  const std::int64_t highest = extent + lowest;
  const auto clamp = [&](std::int64_t index) {
    return std::clamp(index < 0 ? index + extent : index, lowest, highest);
  };
  const std::int64_t from = clamp(start.value_or(step > 0 ? INT64_MIN : INT64_MAX));
  const std::int64_t to = clamp(stop.value_or(step > 0 ? INT64_MAX : INT64_MIN));
  const std::int64_t distance = step > 0 ? to - from : from - to;
  const std::uint64_t count = distance > 0 ? (detail::magnitude(distance - 1) / detail::magnitude(step)) + 1 : 0;
  return every(at, from, static_cast<std::int64_t>(count), step);
}

inline void Layout::erase_axis(std::size_t axis) noexcept {
  shape_.erase(shape_.begin() + axis);
  strides_.erase(strides_.begin() + axis);
}

inline Layout Layout::take(const char* operation, std::int64_t axis, std::int64_t index) const {
  const std::size_t at = detail::normalize_axis(operation, axis, rank());
  Layout result = every(at, normalize_index(operation, at, index), 1, 1);
  result.erase_axis(at);
  return result;
}

inline Layout Layout::select(std::int64_t axis, std::int64_t index) const { return take("select", axis, index); }

inline Layout Layout::remove_axis(std::int64_t axis) const { return take("remove_axis", axis, 0); }

inline Layout Layout::squeeze() const {
  Layout result = *this;
  for (std::size_t axis = shape_.size(); axis-- > 0;) {
    if (shape_[axis] == 1) result.erase_axis(axis);
  }
  return result;
}

inline Layout Layout::squeeze(std::int64_t axis) const {
  if (shape_[detail::normalize_axis("squeeze", axis, rank())] != 1) {
    detail::fail(ErrorCode::invalid_argument, "squeeze: axis ", axis, " of ", shape_, " does not have extent 1");
  }
  return take("squeeze", axis, 0);
}

inline Layout Layout::unsqueeze(std::int64_t axis) const {
  const std::size_t at = detail::normalize_axis("unsqueeze", axis, rank() + 1);
  Layout result = *this;
  result.shape_.insert(result.shape_.begin() + at, 1);
  // The stride that a dense layout would have there.
  result.strides_.insert(result.strides_.begin() + at,
                         at < shape_.size() ? detail::scale_stride(strides_[at], shape_[at]) : 1);
  result.check("unsqueeze");
  return result;
}

inline Layout Layout::diagonal(std::int64_t offset, std::int64_t axis1, std::int64_t axis2) const {
  const std::size_t rows = detail::normalize_axis("diagonal", axis1, rank());
  const std::size_t columns = detail::normalize_axis("diagonal", axis2, rank());
  if (rows == columns) {
    detail::fail(ErrorCode::invalid_argument, "diagonal: axes ", axis1, " and ", axis2, " are the same axis");
  }
  // Crop to the rectangle whose main diagonal it is.
  Layout result = offset >= 0 ? slice(axis2, offset, {}) : slice(axis1, -std::max(offset, -INT64_MAX), {});
  const std::int64_t extent = std::min(result.shape_[rows], result.shape_[columns]);
  std::int64_t stride = 0;
  if (!detail::try_add(strides_[rows], strides_[columns], stride)) stride = 0;  // Only where it is never stepped.
  result.erase_axis(std::max(rows, columns));
  result.erase_axis(std::min(rows, columns));
  result.shape_.push_back(extent);
  result.strides_.push_back(stride);
  return result;
}

inline Layout Layout::sliding_window(std::int64_t axis, std::int64_t window, std::int64_t step) const {
  const std::size_t at = detail::normalize_axis("sliding_window", axis, rank());
  if (window < 0 || window > shape_[at]) {
    detail::fail(ErrorCode::invalid_argument, "sliding_window: a window of ", window, " does not fit axis ", axis,
                 " of ", shape_);
  }
  if (step < 1) detail::fail(ErrorCode::invalid_argument, "sliding_window: the step is ", step, ", not at least 1");
  Layout result = every(at, 0, detail::checked_add((shape_[at] - window) / step, 1, "sliding_window"), step);
  result.shape_.push_back(window);
  result.strides_.push_back(strides_[at]);
  result.check("sliding_window");
  return result;
}

inline Layout Layout::broadcast_as(const Shape& shape) const {
  std::optional<Strides> strides = detail::broadcast_strides(shape_, strides_, shape);
  if (!strides) {
    detail::fail(ErrorCode::invalid_argument, "broadcast_as: ", shape_, " does not broadcast to ", shape, ": ",
                 shape.size() < shape_.size() ? "it has more axes" : "from the end, each extent must match or be 1");
  }
  return make("broadcast_as", offset_, shape, std::move(*strides));
}

inline std::optional<Layout> Layout::try_broadcast_as(const Shape& shape) const {
  std::optional<Strides> strides = detail::broadcast_strides(shape_, strides_, shape);
  if (!strides) return std::nullopt;
  return try_make(offset_, shape, std::move(*strides));
}

inline std::optional<Layout> Layout::try_reshape(const Shape& shape) const {
  Shape target = detail::resolve_reshape(shape_, shape);
  if (target == shape_) return *this;
  if (size() == 0) return make_dense("reshape", offset_, target, detail::Major::row);
  detail::Seam seam;
  std::optional<Strides> strides = detail::reshape_strides(shape_, strides_, target, seam);
  if (!strides) return std::nullopt;
  return make("reshape", offset_, std::move(target), std::move(*strides));
}

inline Layout Layout::reshaped(const Shape& shape) const {
  if (std::optional<Layout> result = try_reshape(shape)) return std::move(*result);
  detail::Seam seam;
  static_cast<void>(detail::reshape_strides(shape_, strides_, detail::resolve_reshape(shape_, shape), seam));
  detail::fail(ErrorCode::needs_copy, "reshape: ", shape_, " with strides ", strides_, " cannot be viewed as ", shape,
               ": axes ", seam.outer, " and ", seam.inner, " are not adjacent in memory; copy it first");
}

inline Layout Layout::coalesce() const {
  if (size() == 0) return {{}, offset_, {0}, {1}};
  Layout result({}, offset_, {}, {});
  for (std::size_t axis = 0; axis < shape_.size(); ++axis) {
    if (shape_[axis] == 1) continue;
    if (result.rank() > 0 && detail::adjacent(result.strides_.back(), shape_[axis], strides_[axis])) {
      result.shape_.back() *= shape_[axis];
      result.strides_.back() = strides_[axis];
    } else {
      result.shape_.push_back(shape_[axis]);
      result.strides_.push_back(strides_[axis]);
    }
  }
  return result;
}

}  // namespace restride
