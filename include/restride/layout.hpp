// Where each element of a tensor lies in its storage, and the views that need no copy.
#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "restride/detail/geometry.hpp"
#include "restride/error.hpp"
#include "restride/shape.hpp"

namespace restride {

/// Element `(i, j, ...)` lies at `offset() + i * strides()[0] + j * strides()[1] + ...`, counted in elements.
///
/// A value type that does not allocate up to rank 8. Its size and every element's offset fit in 64 bits. Negative axes
/// and indices count from the end. Below, `r` is an operation's result and `a` the layout it was called on.
class Layout {
 public:
  /// Rank 0: one element, at offset 0.
  Layout() = default;
  /// Checks that the ranks are equal and at most 64, that no extent is negative, and that size and span fit.
  Layout(std::int64_t offset, Shape shape, Strides strides);
  /// Nothing where the constructor would throw.
  [[nodiscard]] static std::optional<Layout> try_make(std::int64_t offset, Shape shape, Strides strides);
  /// Dense at offset 0, with the last axis fastest.
  [[nodiscard]] static Layout contiguous(const Shape& shape);
  /// Dense at offset 0, with the first axis fastest.
  [[nodiscard]] static Layout column_major(const Shape& shape);

  [[nodiscard]] std::int64_t offset() const noexcept { return offset_; }
  [[nodiscard]] const Shape& shape() const noexcept { return shape_; }
  [[nodiscard]] const Strides& strides() const noexcept { return strides_; }
  [[nodiscard]] int rank() const noexcept { return static_cast<int>(shape_.size()); }
  /// The number of elements; 1 at rank 0.
  [[nodiscard]] std::int64_t size() const noexcept { return detail::count_elements(shape_); }
  /// The storage that the elements lie in; `{offset(), offset()}` when there are none.
  [[nodiscard]] Bounds bounds() const noexcept { return detail::bounds_of(offset_, shape_, strides_, 1); }
  /// Elements from the lowest address to the first logical element; 0 when empty.
  [[nodiscard]] std::int64_t offset_from_low_addr_ptr_to_logical_ptr() const noexcept {
    return offset_ - bounds().begin;
  }
  /// The storage offset of a coordinate, which is checked.
  [[nodiscard]] std::int64_t offset_of(const Dims& index) const;

  /// Dense with the last axis fastest. As in NumPy, axes of extent 1 are ignored and an empty layout always is.
  [[nodiscard]] bool is_contiguous() const noexcept {
    return detail::is_dense_in(detail::Major::row, shape_, strides_, 1);
  }
  /// Dense with the first axis fastest.
  [[nodiscard]] bool is_column_major() const noexcept {
    return detail::is_dense_in(detail::Major::column, shape_, strides_, 1);
  }
  /// No gap and no repeat, in some order and direction of the axes.
  [[nodiscard]] bool is_dense() const noexcept { return detail::is_dense(shape_, strides_, 1); }
  /// All extents are equal.
  [[nodiscard]] bool is_square() const noexcept;

  /// Axis `i` of the result is axis `axes[i]`.
  [[nodiscard]] Layout permute(const Dims& axes) const;
  /// `r[.., i, .., j, ..] = a[.., j, .., i, ..]`.
  [[nodiscard]] Layout swap_axes(std::int64_t first, std::int64_t second) const;
  /// `r[i, j, k] = a[k, j, i]`.
  [[nodiscard]] Layout reverse_axes() const;
  /// The same as `reverse_axes()`.
  [[nodiscard]] Layout transpose() const { return reverse_axes(); }
  /// `reverse_axes()` in place.
  void reverse() noexcept;

  /// `r[i] = a[n - 1 - i]` along the axis.
  [[nodiscard]] Layout flip(std::int64_t axis) const;
  /// Python's `a[start:stop:step]` along the axis; `{}` is an omitted bound.
  [[nodiscard]] Layout slice(std::int64_t axis, std::optional<std::int64_t> start, std::optional<std::int64_t> stop,
                             std::int64_t step = 1) const;
  /// Fixes the axis at `index` and drops it.
  [[nodiscard]] Layout select(std::int64_t axis, std::int64_t index) const;
  /// `select(axis, 0)`.
  [[nodiscard]] Layout remove_axis(std::int64_t axis) const;
  /// Drops every axis of extent 1.
  [[nodiscard]] Layout squeeze() const;
  /// Drops an axis, whose extent must be 1.
  [[nodiscard]] Layout squeeze(std::int64_t axis) const;
  /// Inserts an axis of extent 1, which becomes axis `axis` of the result.
  [[nodiscard]] Layout unsqueeze(std::int64_t axis) const;
  /// As in NumPy, drops both axes and appends one: `r[.., i] = a[i, i + offset, ..]`, or `a[i - offset, i, ..]` below
  /// the main diagonal.
  [[nodiscard]] Layout diagonal(std::int64_t offset = 0, std::int64_t axis1 = 0, std::int64_t axis2 = 1) const;
  /// Appends an axis of extent `window`: `r[.., i, .., j] = a[.., i * step + j, ..]`.
  [[nodiscard]] Layout sliding_window(std::int64_t axis, std::int64_t window, std::int64_t step = 1) const;

  /// NumPy's `broadcast_to`: new and stretched axes get stride 0.
  [[nodiscard]] Layout broadcast_as(const Shape& shape) const;
  /// Nothing where `broadcast_as` would throw.
  [[nodiscard]] std::optional<Layout> try_broadcast_as(const Shape& shape) const;

  /// The same offsets in the same row-major order, under another shape; one extent may be -1. Throws
  /// `ErrorCode::needs_copy` where no strides can do that.
  [[nodiscard]] Layout reshaped(const Shape& shape) const;
  /// `reshaped` in place; an error leaves the layout unchanged.
  void reshape(const Shape& shape) { *this = reshaped(shape); }
  /// Nothing where a copy would be needed. A shape of another size is still an error, as no copy would help.
  [[nodiscard]] std::optional<Layout> try_reshape(const Shape& shape) const;
  /// The same offsets in the same row-major order, with the fewest axes.
  [[nodiscard]] Layout coalesce() const;

  [[nodiscard]] Layout with_offset(std::int64_t offset) const { return make("with_offset", offset, shape_, strides_); }
  /// The same offset, with fresh row-major strides.
  [[nodiscard]] Layout with_shape_c(const Shape& shape) const;
  /// Checks nothing: until the result meets the constructor's conditions again, only read, compare or replace fields.
  [[nodiscard]] Layout with_shape_unchecked(Shape shape) const { return {{}, offset_, std::move(shape), strides_}; }
  /// Checks nothing, like `with_shape_unchecked`.
  [[nodiscard]] Layout with_strides_unchecked(Strides strides) const {
    return {{}, offset_, shape_, std::move(strides)};
  }

  /// Structural: by offset, then shape, then strides.
  friend bool operator==(const Layout&, const Layout&) = default;
  friend std::strong_ordering operator<=>(const Layout&, const Layout&) = default;

 private:
  struct Unchecked {};
  Layout(Unchecked /*tag*/, std::int64_t offset, Shape shape, Strides strides)
      : offset_(offset), shape_(std::move(shape)), strides_(std::move(strides)) {}

  static Layout make(const char* operation, std::int64_t offset, Shape shape, Strides strides);
  static Layout make_dense(const char* operation, std::int64_t offset, const Shape& shape, detail::Major order);
  void check(const char* operation) const;
  void erase_axis(std::size_t axis) noexcept;
  [[nodiscard]] std::int64_t normalize_index(const char* operation, std::size_t axis, std::int64_t index) const;
  [[nodiscard]] Layout take(const char* operation, std::int64_t axis, std::int64_t index) const;
  [[nodiscard]] Layout every(std::size_t axis, std::int64_t start, std::int64_t count, std::int64_t step) const;

  std::int64_t offset_ = 0;
  Shape shape_;
  Strides strides_;
};

/// `Layout(offset=0, shape=(2, 3), strides=(3, 1))`.
[[nodiscard]] inline std::string to_string(const Layout& layout) {
  return detail::concat("Layout(offset=", layout.offset(), ", shape=", layout.shape(), ", strides=", layout.strides(),
                        ")");
}

template <>
inline constexpr bool detail::kPrintable<Layout> = true;

}  // namespace restride

template <>
struct std::hash<restride::Layout> {
  std::size_t operator()(const restride::Layout& layout) const noexcept {
    const hash<restride::Dims> of;
    return of({layout.offset(), static_cast<int64_t>(of(layout.shape())), static_cast<int64_t>(of(layout.strides()))});
  }
};

#include "restride/detail/index_iter.hpp"  // IWYU pragma: export
#include "restride/detail/layout_inl.hpp"  // IWYU pragma: export
