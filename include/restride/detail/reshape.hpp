// The strides that view a layout under another shape: by reshaping, or by broadcasting.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "restride/detail/checked.hpp"
#include "restride/detail/geometry.hpp"
#include "restride/error.hpp"
#include "restride/shape.hpp"

namespace restride::detail {

/// Replaces a -1 in `target`, and checks that it has as many elements as `shape`.
[[nodiscard]] inline Shape resolve_reshape(const Shape& shape, const Shape& target) {
  const auto refuse = [&](ErrorCode code, const auto&... cause) {
    fail(code, "reshape: ", shape, " cannot become ", target, ": ", cause...);
  };
  Shape result = target;
  std::int64_t* unknown = nullptr;
  std::int64_t known = is_empty(target) ? 0 : 1;
  for (std::int64_t& extent : result) {
    if (extent == -1) {
      if (unknown != nullptr) refuse(ErrorCode::invalid_argument, "only one extent may be -1");
      unknown = &extent;
    } else if (extent < 0) {
      refuse(ErrorCode::invalid_argument, "an extent is negative");
    } else if (!try_mul(known, extent, known)) {
      refuse(ErrorCode::overflow, "the size does not fit in 64 bits");
    }
  }
  const std::int64_t size = count_elements(shape);
  if (unknown == nullptr) {
    if (known != size) refuse(ErrorCode::invalid_argument, "it has ", size, " elements, not ", known);
  } else if (known == 0) {
    refuse(ErrorCode::invalid_argument, "-1 is ambiguous beside an extent of 0");
  } else {
    if (size % known != 0) refuse(ErrorCode::invalid_argument, "its size ", size, " is not a multiple of ", known);
    *unknown = size / known;
  }
  return result;
}

/// Whether one step of `outer_stride` is `extent` steps of `stride`, so that the two axes can be one.
[[nodiscard]] inline bool adjacent(std::int64_t outer_stride, std::int64_t extent, std::int64_t stride) noexcept {
  std::int64_t whole = 0;
  return try_mul(extent, stride, whole) && whole == outer_stride;
}

/// Two axes that a reshape would have to merge, and cannot.
struct Seam {
  std::size_t outer = 0;
  std::size_t inner = 0;
};

/// For a tensor that is not empty, and a `target` of the same size. Works outwards from the last axis, cutting each new
/// axis from a run of evenly spaced elements, and lengthening the run by an old axis when it does not divide.
[[nodiscard]] inline std::optional<Strides> reshape_strides(const Shape& shape, const Strides& strides,
                                                            const Shape& target, Seam& seam) {
  Strides result(target.size());
  std::int64_t run_extent = 1;
  std::int64_t run_stride = 1;
  std::size_t old_axis = shape.size();
  for (std::size_t axis = target.size(); axis-- > 0;) {
    while (run_extent % target[axis] != 0) {
      const std::size_t inner = old_axis--;
      while (shape[old_axis] == 1) --old_axis;
      if (run_extent == 1) {
        run_stride = strides[old_axis];
      } else if (!adjacent(strides[old_axis], run_extent, run_stride)) {
        seam = {old_axis, inner};
        return std::nullopt;
      }
      run_extent *= shape[old_axis];
    }
    result[axis] = run_stride;
    run_extent /= target[axis];
    run_stride = scale_stride(run_stride, target[axis]);
  }
  return result;
}

/// Nothing unless each extent of `shape`, counted from the end, is 1 or the target's.
[[nodiscard]] inline std::optional<Strides> broadcast_strides(const Shape& shape, const Strides& strides,
                                                              const Shape& target) {
  if (target.size() < shape.size()) return std::nullopt;
  Strides result(target.size(), 0);
  const std::size_t added = target.size() - shape.size();
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == target[added + axis]) {
      result[added + axis] = strides[axis];
    } else if (shape[axis] != 1) {
      return std::nullopt;
    }
  }
  return result;
}

}  // namespace restride::detail
