#include "plan/problem.hpp"

#include <string_view>
#include <variant>

#include "restride/overlap.hpp"

namespace restride::plan {
namespace {

/// Wider elements are planned as an axis of bytes, so that tiles and threads can divide them.
constexpr std::int64_t kWidestElement = 1024;

void check_addressable(const TensorView& view, std::string_view role) {
  if (!view.dtype().is_packed()) return;
  detail::fail(ErrorCode::unsupported_type, "copy: ", role, " is ", view.dtype(),
               ", whose elements are packed into parts of bytes; view it as whole bytes");
}

void check_writable(const TensorView& dst) {
  if (dst.readonly()) detail::fail(ErrorCode::read_only, "copy: the destination is read-only");
  const Overlap overlap = self_overlaps(dst);
  if (overlap == Overlap::no) return;
  detail::fail(
      ErrorCode::overlap, "copy: the destination, ", dst,
      overlap == Overlap::yes ? ", overlaps itself" : ", may overlap itself (the test reached its work limit)");
}

convert::Conversion checked_conversion(DType from, DType to, bool saturate, bool scaled, bool shifted,
                                       const char* context) {
  try {
    return convert::make_conversion(from, to, saturate, scaled, shifted);
  } catch (const Error& error) {
    detail::fail(error.code(), context, error.what());
  }
}

/// Gives `axes`, which are the destination's from last to first, the strides that broadcast `input` over them.
void broadcast(const TensorView& input, std::string_view role, const Shape& shape, Operand operand, Axes& axes) {
  const std::size_t rank = input.shape().size();
  for (std::size_t i = 0; i < rank; ++i) {
    const std::int64_t extent = input.shape()[rank - 1 - i];
    if (i >= axes.size() || (extent != 1 && extent != axes[i].extent)) {
      detail::fail(ErrorCode::invalid_argument, "copy: ", role, " has shape ", input.shape(),
                   ", which does not broadcast to the destination's ", shape);
    }
    if (extent != 1) axes[i].stride[operand] = input.byte_strides()[rank - 1 - i];
  }
}

/// Broadcasts a coefficient that is a tensor, and returns its type.
DType add_coefficient(const Coefficient& coefficient, Operand operand, DType compute, const Shape& shape, Axes& axes) {
  const auto* const view = std::get_if<TensorView>(&coefficient);
  if (view == nullptr) return DType::float64;
  (void)checked_conversion(view->dtype(), compute, false, false, false,
                           operand == kScale ? "copy: scale: " : "copy: shift: ");
  broadcast(*view, operand == kScale ? "scale" : "shift", shape, operand, axes);
  return view->dtype();
}

bool is_present(const Coefficient& coefficient) noexcept {
  return !std::holds_alternative<std::monostate>(coefficient);
}

const std::byte* address_of(const Coefficient& coefficient) noexcept {
  if (const auto* view = std::get_if<TensorView>(&coefficient)) return static_cast<const std::byte*>(view->data());
  return reinterpret_cast<const std::byte*>(std::get_if<double>(&coefficient));
}

}  // namespace

Problem::Problem(const TensorView& src, const TensorView& dst, const CopyOptions& options)
    : elements(dst.size()), src_bounds(src.byte_bounds()), dst_bounds(dst.byte_bounds()) {
  if (options.threads < 0) {
    detail::fail(ErrorCode::invalid_argument, "copy: threads is ", options.threads,
                 "; it must be positive, or 0 for the default");
  }
  check_addressable(src, "the source");
  check_addressable(dst, "the destination");
  conversion = checked_conversion(src.dtype(), dst.dtype(), options.saturate, is_present(options.scale),
                                  is_present(options.shift), "copy: ");
  check_writable(dst);

  const Shape& shape = dst.shape();
  axes.resize(shape.size());
  for (std::size_t i = 0; i < shape.size(); ++i) {
    axes[shape.size() - 1 - i].extent = shape[i];
    axes[shape.size() - 1 - i].stride[kDst] = dst.byte_strides()[i];
  }
  broadcast(src, "the source", shape, kSrc, axes);
  if (conversion.is_affine()) {
    scale_type = add_coefficient(options.scale, kScale, conversion.compute, shape, axes);
    shift_type = add_coefficient(options.shift, kShift, conversion.compute, shape, axes);
  }

  if (elements == 0) {
    axes.clear();
    return;
  }
  if (dst_width() > kWidestElement) {
    axes.push_back({dst_width(), {1, 1}});
    elements *= dst_width();
    conversion.from = conversion.to = DType::opaque(1);
  }
  simplify(axes, origin);
}

bool Problem::spans_meet(const Pointers& pointers) const noexcept {
  const auto at = [](const std::byte* first, std::int64_t offset) {
    return reinterpret_cast<std::uintptr_t>(first) + static_cast<std::uintptr_t>(offset);
  };
  return at(pointers.src, src_bounds.begin) < at(pointers.dst, dst_bounds.end) &&
         at(pointers.dst, dst_bounds.begin) < at(pointers.src, src_bounds.end);
}

Pointers make_pointers(const void* src, void* dst, const CopyOptions& options) noexcept {
  return {static_cast<const std::byte*>(src), static_cast<std::byte*>(dst), address_of(options.scale),
          address_of(options.shift)};
}

}  // namespace restride::plan
