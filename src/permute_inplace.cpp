#include "restride/permute_inplace.hpp"

#include <variant>

#include "cause.hpp"
#include "inplace/permute.hpp"
#include "restride/error.hpp"

namespace restride {
namespace {

[[noreturn]] void refuse(ErrorCode code, const auto&... cause) { detail::fail(code, "permute_inplace: ", cause...); }

void check(const TensorView& view, const CopyOptions& options) {
  if (!view.device().is_cpu()) {
    refuse(ErrorCode::unsupported_device, "the array is on ", view.device(),
           ", and only the CPU's memory is supported; copy it into a second array instead");
  }
  if (view.dtype().is_packed()) {
    refuse(ErrorCode::unsupported_type, "the elements of ", view.dtype(), " are packed into parts of bytes");
  }
  if (view.readonly()) refuse(ErrorCode::read_only, "the array is read-only");
  if (!view.is_dense()) {
    refuse(ErrorCode::invalid_argument, view, " is not dense: its elements have gaps or repeat; copy it instead");
  }
  if (view.data() == nullptr && view.size() != 0) {
    refuse(ErrorCode::invalid_argument, "the array has elements, but its address is null");
  }
  if (options.threads < 0) {
    refuse(ErrorCode::invalid_argument, "threads is ", options.threads, "; it must be positive, or 0 for the default");
  }
  if (!std::holds_alternative<std::monostate>(options.scale) ||
      !std::holds_alternative<std::monostate>(options.shift)) {
    refuse(ErrorCode::invalid_argument, "it only moves elements, and takes no scale or shift");
  }
}

}  // namespace

TensorView permute_inplace(const TensorView& view, const Dims& axes, const CopyOptions& options) {
  Shape shape;
  inplace::Axes source;
  for (const std::int64_t axis : detail::normalize_permutation("permute_inplace", axes, view.rank())) {
    shape.push_back(view.shape()[axis]);
    source.push_back({view.shape()[axis], view.byte_strides()[axis]});
  }
  check(view, options);
  try {
    const std::int64_t below_first = -view.byte_bounds().begin;
    std::byte* const lowest = static_cast<std::byte*>(view.data()) - below_first;
    TensorView result(lowest, view.dtype(), Layout::contiguous(shape), view.device());
    if (view.size() != 0) inplace::permute(lowest, {below_first, source, view.dtype().size()}, options);
    return result;
  } catch (const Error& error) {
    refuse(error.code(), cause_of(error));
  }
}

}  // namespace restride
