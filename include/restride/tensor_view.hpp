// A typed, strided window on memory that someone else owns.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <utility>

#include "restride/detail/checked.hpp"
#include "restride/detail/geometry.hpp"
#include "restride/device.hpp"
#include "restride/dtype.hpp"
#include "restride/error.hpp"
#include "restride/layout.hpp"
#include "restride/shape.hpp"

namespace restride {
namespace detail {

/// Any pointer, and whether it was to const.
struct Address {
  Address(void* mutable_pointer) noexcept : pointer(mutable_pointer) {}
  Address(const void* const_pointer) noexcept : pointer(const_cast<void*>(const_pointer)), readonly(true) {}
  Address(std::nullptr_t) noexcept {}

  void* pointer = nullptr;
  bool readonly = false;
};

/// Null stays null. In integers, since a device's or a foreign producer's pointer is to no object of this program.
[[nodiscard]] inline void* advance(void* pointer, std::uint64_t bytes) noexcept {
  if (pointer == nullptr) return nullptr;
  return reinterpret_cast<void*>(reinterpret_cast<std::uintptr_t>(pointer) + bytes);
}

}  // namespace detail

class Tensor;

/// Owns nothing. Its size and span in bytes fit in 64 bits. A pointer to const gives a read-only view, and a null one
/// a view that only describes, as for a `Plan`.
class TensorView {
 public:
  /// The layout counts from `base`.
  TensorView(detail::Address base, DType dtype, const Layout& layout, Device device = {})
      : TensorView(base, dtype, device, Shape(layout.shape()),
                   detail::to_byte_strides(layout.strides(), dtype.size())) {
    const std::int64_t offset = size() == 0 ? 0 : layout.offset();
    detail::Flaw flaw = detail::find_flaw_in_bytes(offset, shape_, layout.strides(), dtype.size());
    if (dtype.is_packed() && offset != 0) flaw = {ErrorCode::unsupported_type, "packed elements have no address"};
    if (flaw) detail::fail(flaw.code, "TensorView: ", dtype, " with ", layout, ": ", flaw.cause);
    first_.pointer = detail::advance(base.pointer, static_cast<std::uint64_t>(offset * dtype.size()));
  }

  template <class T>
  TensorView(T* base, const Layout& layout, Device device = {}) : TensorView(base, DType::of<T>(), layout, device) {}

  /// Checks that every element lies in `storage`.
  template <class T, std::size_t Extent>
  TensorView(std::span<T, Extent> storage, const Layout& layout, Device device = {})
      : TensorView(storage, DType::of<T>(), layout, device) {}

  /// The same, for storage whose type is not the elements': bytes, or `uint16_t` that holds bfloat16.
  template <class T, std::size_t Extent>
  TensorView(std::span<T, Extent> storage, DType dtype, const Layout& layout, Device device = {})
      : TensorView(storage.data(), dtype, layout, device) {
    const dlpack::DLDataType type = dtype.to_dlpack().value_or(dlpack::DLDataType{});
    const std::size_t room = dtype.is_packed() ? 8 * storage.size_bytes() / (std::size_t{type.bits} * type.lanes)
                                               : storage.size_bytes() / static_cast<std::size_t>(dtype.size());
    const Bounds bounds = layout.bounds();
    if (size() != 0 && (bounds.begin < 0 || std::cmp_greater(bounds.end, room))) {
      detail::fail(ErrorCode::out_of_range, "TensorView: ", layout, " reaches elements ", bounds.begin, " to ",
                   bounds.end - 1, " of a span of ", room);
    }
  }

  /// A `Tensor` that is about to go may take its memory with it, so keeping only its view gets a warning.
  template <std::same_as<Tensor> Owning>
  [[deprecated("this view may outlive the Tensor's memory; keep the Tensor")]] TensorView(Owning&& tensor) noexcept
      : TensorView(static_cast<TensorView&&>(tensor)) {}

  template <std::same_as<Tensor> Owning>
  [[deprecated("this view may outlive the Tensor's memory; keep the Tensor")]] TensorView& operator=(
      Owning&& tensor) noexcept {
    return *this = static_cast<TensorView&&>(tensor);
  }

  /// `first` is the address of element `(0, 0, ...)`. The strides need not be whole elements.
  [[nodiscard]] static TensorView from_byte_strides(detail::Address first, DType dtype, Shape shape,
                                                    Strides byte_strides, Device device = {}) {
    if (const detail::Flaw flaw = detail::find_flaw(0, shape, byte_strides, dtype.size())) {
      detail::fail(flaw.code, "TensorView: ", dtype, " ", shape, " with byte strides ", byte_strides, ": ", flaw.cause);
    }
    return {first, dtype, device, std::move(shape), std::move(byte_strides)};
  }

  /// Nothing where `from_byte_strides` would throw.
  [[nodiscard]] static std::optional<TensorView> try_from_byte_strides(detail::Address first, DType dtype, Shape shape,
                                                                       Strides byte_strides, Device device = {}) {
    if (detail::find_flaw(0, shape, byte_strides, dtype.size())) return std::nullopt;
    return TensorView(first, dtype, device, std::move(shape), std::move(byte_strides));
  }

  /// The address of element `(0, 0, ...)`. Not to be written through if `readonly()`.
  [[nodiscard]] void* data() const noexcept { return first_.pointer; }
  [[nodiscard]] bool readonly() const noexcept { return first_.readonly; }
  [[nodiscard]] DType dtype() const noexcept { return dtype_; }
  [[nodiscard]] Device device() const noexcept { return device_; }
  [[nodiscard]] const Shape& shape() const noexcept { return shape_; }
  /// For a packed dtype these are nominal: the strides in elements, times `dtype().size()`.
  [[nodiscard]] const Strides& byte_strides() const noexcept { return byte_strides_; }
  [[nodiscard]] int rank() const noexcept { return static_cast<int>(shape_.size()); }
  /// The number of elements.
  [[nodiscard]] std::int64_t size() const noexcept { return detail::count_elements(shape_); }
  /// The bytes that the elements lie in, counted from `data()`; `{0, 0}` when there are none.
  [[nodiscard]] Bounds byte_bounds() const noexcept {
    return detail::bounds_of(0, shape_, byte_strides_, dtype_.size());
  }

  /// As in `Layout`.
  [[nodiscard]] bool is_contiguous() const noexcept {
    return detail::is_dense_in(detail::Major::row, shape_, byte_strides_, dtype_.size());
  }
  [[nodiscard]] bool is_column_major() const noexcept {
    return detail::is_dense_in(detail::Major::column, shape_, byte_strides_, dtype_.size());
  }
  [[nodiscard]] bool is_dense() const noexcept { return detail::is_dense(shape_, byte_strides_, dtype_.size()); }

  /// The layout in elements, counted from `data()`, so with offset 0. An error where strides are not whole elements.
  [[nodiscard]] Layout layout() const {
    if (std::optional<Layout> layout = try_layout()) return std::move(*layout);
    detail::fail(ErrorCode::invalid_argument, "layout: byte strides ", byte_strides_, " are not whole ", dtype_,
                 " elements of ", dtype_.size(), " bytes");
  }

  [[nodiscard]] std::optional<Layout> try_layout() const {
    Strides strides;
    for (std::size_t axis = 0; axis < shape_.size(); ++axis) {
      if (byte_strides_[axis] % dtype_.size() != 0 && shape_[axis] > 1 && size() != 0) return std::nullopt;
      strides.push_back(byte_strides_[axis] / dtype_.size());
    }
    return Layout(0, shape_, std::move(strides));
  }

  /// The same elements, read-only.
  [[nodiscard]] TensorView as_readonly() const {
    TensorView result = *this;
    result.first_.readonly = true;
    return result;
  }

 private:
  TensorView(detail::Address first, DType dtype, Device device, Shape&& shape, Strides&& byte_strides) noexcept
      : first_(first),
        dtype_(dtype),
        device_(device),
        shape_(std::move(shape)),
        byte_strides_(std::move(byte_strides)) {}

  detail::Address first_;
  DType dtype_;
  Device device_;
  Shape shape_;
  Strides byte_strides_;
};

/// `float32 (2, 3) with byte strides (12, 4) on cpu`.
[[nodiscard]] inline std::string to_string(const TensorView& view) {
  return detail::concat(view.readonly() ? "read-only " : "", view.dtype(), " ", view.shape(), " with byte strides ",
                        view.byte_strides(), " on ", view.device());
}

template <>
inline constexpr bool detail::kPrintable<TensorView> = true;

}  // namespace restride
