// A fixed-rank indexer to pass by value to GPU kernels. Its spellings are those of Marian NMT's type of this name.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>
#include <type_traits>

#include "restride/array.hpp"
#include "restride/detail/divider.hpp"
#include "restride/error.hpp"
#include "restride/layout.hpp"
#include "restride/shape.hpp"

// <complex.h> defines I.
#pragma push_macro("I")
#undef I

namespace restride {

/// `(2, 3)`.
template <detail::Integer T, std::size_t N>
[[nodiscard]] std::string to_string(const Array<T, N>& array) {
  return to_string(Dims(array));
}

template <detail::Integer T, std::size_t N>
inline constexpr bool detail::kPrintable<Array<T, N>> = true;

namespace detail {

/// Refuses a tensor whose extents, size, offsets or span `Index` cannot hold. Device code cannot, and does nothing.
template <class Index, class T, std::size_t N>
RESTRIDE_HOST_DEVICE constexpr void check_indexable([[maybe_unused]] const Array<T, N>& shape,
                                                    [[maybe_unused]] const Array<T, N>& stride,
                                                    [[maybe_unused]] std::int64_t offset) {
#if !defined(__CUDA_ARCH__) && !defined(__HIP_DEVICE_COMPILE__)
  constexpr Int128 kMax = std::numeric_limits<Index>::max();
  const char* excess = nullptr;
  Int128 size = 1;
  for (const T extent : shape) {
    if (extent < 0) fail(ErrorCode::invalid_argument, "ConstantShape: ", shape, " has a negative extent");
    if (extent > kMax) excess = "an extent";
    if (extent == 0) size = 0;
  }
  Int128 low = offset;
  Int128 high = offset;
  for (std::size_t i = 0; i < N && size != 0 && excess == nullptr; ++i) {
    size *= shape[i];
    (stride[i] < 0 ? low : high) += Int128{shape[i] - 1} * stride[i];
    if (high > kMax || low < -kMax - 1 || high - low > kMax) excess = "the span";
    if (size > kMax) excess = "the size";
  }
  if (excess != nullptr) {
    fail(ErrorCode::overflow, "ConstantShape: ", excess, " of ", shape, " at offset ", offset, " does not fit in a ",
         8 * sizeof(Index), "-bit index");
  }
#endif
}

}  // namespace detail

/// Trivially copyable. Lower ranks are padded on the left with extents of 1. Negative axes count from the end. Axes,
/// coordinates and flat indices are not checked.
template <int N, class Index = int>
class ConstantShape {
  static_assert(N >= 1 && N <= kMaxRank);
  static_assert(std::is_integral_v<Index> && std::is_signed_v<Index> && sizeof(Index) <= 8, "strides may be negative");

 public:
  Array<Index, N> shape_{};
  Array<Index, N> stride_{};
  /// 0 where the extent is 1, else the stride.
  Array<Index, N> bstride_{};
  std::int64_t elements_ = 1;
  std::int64_t offset_ = 0;

  /// All extents 1.
  RESTRIDE_HOST_DEVICE constexpr ConstantShape() {
    shape_.fill(1);
    stride_.fill(1);
  }

  /// Dense and row-major.
  template <std::size_t M>
    requires(M <= N)
  RESTRIDE_HOST_DEVICE constexpr ConstantShape(const Array<Index, M>& shape) : ConstantShape() {
    for (std::size_t i = 0; i < M; ++i) shape_[N - M + i] = shape[i];
    updateStrides();
    updateElements();
  }

  /// From a braced list, such as `{2, 3}`. One whose type is wider than `Index` is taken as a `Shape`, on the host.
  template <detail::Integer T, std::size_t M>
    requires(M <= N && std::is_signed_v<T> && sizeof(T) <= sizeof(Index))
  RESTRIDE_HOST_DEVICE constexpr ConstantShape(const T (&shape)[M]) : ConstantShape(to_array(shape)) {}

  RESTRIDE_HOST_DEVICE constexpr ConstantShape(const Array<Index, N>& shape, const Array<Index, N>& stride,
                                               std::int64_t offset)
      : shape_(shape), stride_(stride), offset_(offset) {
    detail::check_indexable<Index>(shape_, stride_, offset_);
    updateElements();
  }

  /// Dense and row-major. Host only.
  ConstantShape(const Shape& shape) : ConstantShape(Layout::contiguous(shape)) {}

  /// Host only.
  ConstantShape(const Layout& layout) : offset_(layout.offset()) {
    if (layout.rank() > N) {
      detail::fail(ErrorCode::invalid_argument, "ConstantShape: ", layout.shape(), " has more than ", N, " axes");
    }
    Layout padded = layout;
    while (padded.rank() < N) padded = padded.unsqueeze(0);
    Array<std::int64_t, N> shape{};
    Array<std::int64_t, N> stride{};
    for (std::size_t i = 0; i < N; ++i) {
      shape[i] = padded.shape()[i];
      stride[i] = padded.strides()[i];
      shape_[i] = static_cast<Index>(shape[i]);
      stride_[i] = narrow_stride(stride[i]);
    }
    detail::check_indexable<Index>(shape, stride, offset_);
    updateElements();
  }

  /// Makes the strides dense and row-major.
  RESTRIDE_HOST_DEVICE constexpr void updateStrides() {
    Array<Index, N> dense{};
    dense.back() = 1;
    for (std::size_t i = N - 1; i > 0; --i) {
      dense[i - 1] = narrow_stride(detail::Int128{dense[i]} * (shape_[i] > 0 ? shape_[i] : 1));
    }
    detail::check_indexable<Index>(shape_, dense, offset_);
    stride_ = dense;
    update_bstrides();
  }

  /// Recomputes the count, the divisors and `bstride_`. Call it after writing `shape_`.
  RESTRIDE_HOST_DEVICE constexpr void updateElements() {
    // The span is not checked, as the strides may be about to change too.
    detail::check_indexable<Index>(shape_, Array<Index, N>{}, 0);
    std::uint64_t count = 1;  // Unsigned, since the extents of an empty tensor may overflow before their zero.
    for (std::size_t i = 0; i < N; ++i) {
      count *= static_cast<std::uint64_t>(shape_[i]);
      dividers_[i] = detail::Divider<Index>(shape_[i]);
    }
    elements_ = static_cast<std::int64_t>(count);
    update_bstrides();
  }

  /// Sets one extent, and makes the strides dense. An error leaves everything unchanged.
  RESTRIDE_HOST_DEVICE constexpr void set(int axis, Index dim) {
    ConstantShape changed = *this;
    changed.shape_[from_start(axis)] = dim;
    changed.updateStrides();
    changed.updateElements();
    *this = changed;
  }

  RESTRIDE_HOST_DEVICE static constexpr std::size_t size() { return N; }
  RESTRIDE_HOST_DEVICE constexpr const Index& dim(int axis) const { return shape_[from_start(axis)]; }
  RESTRIDE_HOST_DEVICE constexpr const Index& operator[](int axis) const { return dim(axis); }
  RESTRIDE_HOST_DEVICE constexpr const Index& back() const { return shape_.back(); }
  RESTRIDE_HOST_DEVICE constexpr const Index& stride(int axis) const { return stride_[from_start(axis)]; }
  RESTRIDE_HOST_DEVICE constexpr const Index& bstride(int axis) const { return bstride_[from_start(axis)]; }
  RESTRIDE_HOST_DEVICE constexpr const std::int64_t& elements() const { return elements_; }

  /// The storage offset of a coordinate.
  [[nodiscard]] RESTRIDE_HOST_DEVICE constexpr Index index(const Array<Index, N>& coords) const {
    return static_cast<Index>(static_cast<Index>(offset_) + I<N - 1, N>::index(coords, stride_));
  }

  /// The storage offset of the `flat`th element in row-major order, for `flat` in [0, elements()).
  [[nodiscard]] RESTRIDE_HOST_DEVICE constexpr Index index(Index flat) const {
    Array<Index, N> coords{};
    dims(flat, coords);
    return index(coords);
  }

  /// The storage offset of a coordinate of any shape that this one broadcasts to.
  [[nodiscard]] RESTRIDE_HOST_DEVICE constexpr Index bindex(const Array<Index, N>& coords) const {
    return static_cast<Index>(static_cast<Index>(offset_) + I<N - 1, N>::index(coords, bstride_));
  }

  /// The coordinates of the `flat`th element in row-major order, with no division.
  RESTRIDE_HOST_DEVICE constexpr void dims(Index flat, Array<Index, N>& coords) const { split<N - 1>(flat, coords); }

  /// The same arithmetic on bare arrays of D items, with plain division, unrolled over axes 0 to K.
  template <int K, int D>
  struct I {
    static_assert(K >= 0 && K < D);

    [[nodiscard]] RESTRIDE_HOST_DEVICE static constexpr Index index(const Array<Index, D>& coords,
                                                                    const Array<Index, D>& stride) {
      auto offset = static_cast<Index>(coords[K] * stride[K]);
      if constexpr (K > 0) offset += I<K - 1, D>::index(coords, stride);
      return offset;
    }

    [[nodiscard]] RESTRIDE_HOST_DEVICE static constexpr Index index(Index flat, const Array<Index, D>& shape,
                                                                    const Array<Index, D>& stride) {
      Array<Index, D> coords{};
      dims(flat, coords, shape);
      return index(coords, stride);
    }

    RESTRIDE_HOST_DEVICE static constexpr void dims(Index flat, Array<Index, D>& coords, const Array<Index, D>& shape) {
      coords[K] = flat % shape[K];
      if constexpr (K > 0) I<K - 1, D>::dims(flat / shape[K], coords, shape);
    }
  };

  /// Compares the extents only.
  RESTRIDE_HOST_DEVICE constexpr bool operator==(const ConstantShape& other) const { return shape_ == other.shape_; }

  /// `shape=1x1x2x3 size=6`. Host only.
  [[nodiscard]] std::string toString() const {
    std::string text = "shape=";
    for (std::size_t i = 0; i < N; ++i) text += detail::concat(i == 0 ? "" : "x", shape_[i]);
    return detail::concat(text, " size=", elements_);
  }

  friend std::string to_string(const ConstantShape& shape) { return shape.toString(); }

 private:
  template <class T, std::size_t M>
  RESTRIDE_HOST_DEVICE static constexpr Array<Index, M> to_array(const T (&items)[M]) {
    Array<Index, M> array{};
    for (std::size_t i = 0; i < M; ++i) array[i] = items[i];
    return array;
  }

  RESTRIDE_HOST_DEVICE static constexpr std::size_t from_start(int axis) {
    return static_cast<std::size_t>(axis < 0 ? axis + N : axis);
  }

  /// Once the span is known to fit, a stride that does not is never stepped along, and 0 will do.
  RESTRIDE_HOST_DEVICE static constexpr Index narrow_stride(detail::Int128 stride) {
    return static_cast<Index>(stride) == stride ? static_cast<Index>(stride) : Index{0};
  }

  RESTRIDE_HOST_DEVICE constexpr void update_bstrides() {
    for (std::size_t i = 0; i < N; ++i) bstride_[i] = shape_[i] == 1 ? Index{0} : stride_[i];
  }

  // A recursion, since compilers do not unroll a loop at -O2.
  template <int Axis>
  RESTRIDE_HOST_DEVICE constexpr void split(Index flat, Array<Index, N>& coords) const {
    if constexpr (Axis == 0) {
      coords[0] = flat;
    } else {
      const Index quotient = dividers_[Axis].divide(flat);
      coords[Axis] = static_cast<Index>(flat - (quotient * shape_[Axis]));
      split<Axis - 1>(quotient, coords);
    }
  }

  Array<detail::Divider<Index>, N> dividers_{};
};

template <int N, class Index>
inline constexpr bool detail::kPrintable<ConstantShape<N, Index>> = true;

}  // namespace restride

#pragma pop_macro("I")
