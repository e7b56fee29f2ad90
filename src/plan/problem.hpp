// A copy that has been checked and reduced to axes. Every back end starts from one.
#pragma once

#include <cstddef>
#include <cstdint>

#include "convert/conversion.hpp"
#include "plan/axes.hpp"
#include "restride/options.hpp"
#include "restride/tensor_view.hpp"

namespace restride::plan {

/// The address of each operand's first element; null for a coefficient that is absent.
struct Pointers {
  const std::byte* src = nullptr;
  std::byte* dst = nullptr;
  const std::byte* scale = nullptr;
  const std::byte* shift = nullptr;

  [[nodiscard]] Pointers advanced(const Offsets& bytes) const noexcept {
    return {src + bytes[kSrc], dst + bytes[kDst], scale + bytes[kScale], shift + bytes[kShift]};
  }
};

/// Holds no address.
struct Problem {
  /// Throws `Error` unless `src` can be copied into `dst`. Looks neither at devices nor at overlap between operands.
  Problem(const TensorView& src, const TensorView& dst, const CopyOptions& options);

  /// Simplified; none if there are no elements, or one.
  Axes axes;
  /// From each operand's first element to the one where the axes start.
  Offsets origin{};
  std::int64_t elements = 0;
  convert::Conversion conversion;
  DType scale_type = DType::float64;
  DType shift_type = DType::float64;
  /// As `TensorView::byte_bounds`.
  Bounds src_bounds;
  Bounds dst_bounds;

  [[nodiscard]] std::int64_t src_width() const noexcept { return conversion.from.size(); }
  [[nodiscard]] std::int64_t dst_width() const noexcept { return conversion.to.size(); }

  /// Whether the source's span and the destination's have a byte in common, if only in a gap.
  [[nodiscard]] bool spans_meet(const Pointers& pointers) const noexcept;
};

/// A scalar coefficient is read from `options`, which must outlive the result.
[[nodiscard]] Pointers make_pointers(const void* src, void* dst, const CopyOptions& options) noexcept;

}  // namespace restride::plan
