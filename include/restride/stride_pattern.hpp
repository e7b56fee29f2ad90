// A summary of a layout that leaves out its shape, for compilers and graph optimisers.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>

#include "restride/detail/checked.hpp"
#include "restride/error.hpp"
#include "restride/layout.hpp"
#include "restride/shape.hpp"

namespace restride {

struct StridePattern {
  /// In elements.
  Strides strides;
  /// Whether the elements fill their span, in whatever order.
  bool is_contiguous = false;
  /// Of the first element, in bytes; 0 promises nothing.
  std::int64_t alignment = 0;

  [[nodiscard]] static StridePattern row_major(const Shape& dims) { return of(Layout::contiguous(dims)); }
  [[nodiscard]] static StridePattern column_major(const Shape& dims) { return of(Layout::column_major(dims)); }
  [[nodiscard]] static StridePattern of(const Layout& layout) { return {layout.strides(), layout.is_dense(), 0}; }

  /// Contiguous only where the strides alone prove it: `{}` and `{1}`.
  [[nodiscard]] static StridePattern custom(Strides strides) {
    if (strides.size() > kMaxRank) {
      detail::fail(ErrorCode::invalid_argument, "StridePattern: rank ", strides.size(), " is above ", kMaxRank);
    }
    const bool proven = strides.empty() || strides == Strides{1};
    return {std::move(strides), proven, 0};
  }

  [[nodiscard]] StridePattern with_alignment(std::int64_t bytes) const {
    if (bytes < 0 || std::popcount(detail::magnitude(bytes)) > 1) {
      detail::fail(ErrorCode::invalid_argument, "with_alignment: ", bytes, " is neither 0 nor a power of two");
    }
    return {strides, is_contiguous, bytes};
  }

  /// Whether the last stride is 1.
  [[nodiscard]] bool is_vectorizable() const noexcept { return !strides.empty() && strides.back() == 1; }

  /// Bytes fetched per byte used, by a loop whose innermost axis has the smallest non-zero stride: 1.0 when contiguous.
  /// Otherwise each element drags in the gap that follows it, up to the rest of a 64-byte line, and 0.25 is added.
  [[nodiscard]] double access_cost(std::int64_t itemsize = 4) const {
    if (itemsize < 1) detail::fail(ErrorCode::invalid_argument, "access_cost: the item size is ", itemsize, " bytes");
    if (is_contiguous) return 1.0;
    std::uint64_t smallest = 0;
    for (const std::int64_t stride : strides) {
      if (stride != 0 && (smallest == 0 || detail::magnitude(stride) < smallest)) smallest = detail::magnitude(stride);
    }
    const double most = std::max(1.0, kLineBytes / static_cast<double>(itemsize));
    return std::clamp(static_cast<double>(smallest), 1.0, most) + kGapCost;
  }

  friend bool operator==(const StridePattern&, const StridePattern&) = default;

 private:
  /// The size of a cache line in `access_cost`'s model.
  static constexpr double kLineBytes = 64;
  /// What `access_cost` charges for the part-used lines at the ends of runs: one line for every four that are needed.
  /// The true share depends on the shape, which a pattern lacks.
  static constexpr double kGapCost = 0.25;
};

/// `StridePattern(strides=(3, 1), is_contiguous=true, alignment=0)`.
[[nodiscard]] inline std::string to_string(const StridePattern& pattern) {
  return detail::concat("StridePattern(strides=", pattern.strides,
                        ", is_contiguous=", pattern.is_contiguous ? "true" : "false", ", alignment=", pattern.alignment,
                        ")");
}

template <>
inline constexpr bool detail::kPrintable<StridePattern> = true;

}  // namespace restride

template <>
struct std::hash<restride::StridePattern> {
  std::size_t operator()(const restride::StridePattern& pattern) const noexcept {
    const hash<restride::Dims> of;
    return of({static_cast<int64_t>(of(pattern.strides)), pattern.is_contiguous ? 1 : 0, pattern.alignment});
  }
};
