// Lists of extents, strides, coordinates or axes.
#pragma once

#include <algorithm>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <type_traits>
#include <utility>

#include "restride/detail/small_vector.hpp"
#include "restride/error.hpp"

namespace restride {

/// The most axes that a layout or view may have.
inline constexpr int kMaxRank = 64;

namespace detail {

/// Lists up to this long need no allocation. More would make every layout and view slower to pass around.
inline constexpr std::size_t kInlineRank = 8;

template <class T>
concept Integer = std::is_integral_v<T> && !std::is_same_v<T, bool> && !std::is_same_v<T, char>;

template <class Range>
concept IntegerRange = requires(Range& range) {
  std::end(range);
  requires Integer<std::remove_cvref_t<decltype(*std::begin(range))>>;
};

}  // namespace detail

/// One signed 64-bit number per axis, with the members of `std::vector`. Converts from a braced list or any range of
/// integers, and does not allocate up to rank 8.
class Dims : public detail::SmallVector<std::int64_t, detail::kInlineRank> {
 public:
  using SmallVector::SmallVector;

  Dims() noexcept {}  // Not `= default`, as in SmallVector.
  Dims(std::initializer_list<std::int64_t> values) : SmallVector(values) {}

  template <detail::Integer T>
  Dims(std::initializer_list<T> values) {
    append_checked(values);
  }

  template <detail::IntegerRange Range>
    requires(!std::is_same_v<std::remove_cvref_t<Range>, Dims>)
  Dims(Range&& values) {  // NOLINT(bugprone-forwarding-reference-overload): the constraint excludes Dims.
    append_checked(values);
  }

  friend bool operator==(const Dims& a, const Dims& b) noexcept {
    return std::equal(a.begin(), a.end(), b.begin(), b.end());
  }

  /// Lexicographic.
  friend std::strong_ordering operator<=>(const Dims& a, const Dims& b) noexcept {
    return std::lexicographical_compare_three_way(a.begin(), a.end(), b.begin(), b.end());
  }

 private:
  template <class Range>
  void append_checked(Range& values) {
    for (const auto value : values) {
      if (!std::in_range<std::int64_t>(value)) {
        detail::fail(ErrorCode::overflow, "Shape: ", value, " does not fit in a signed 64-bit integer");
      }
      push_back(static_cast<std::int64_t>(value));
    }
  }
};

using Shape = Dims;
using Strides = Dims;

/// `(2, 3)`.
[[nodiscard]] inline std::string to_string(const Dims& dims) {
  std::string text = "(";
  for (std::size_t i = 0; i < dims.size(); ++i) text += detail::concat(i == 0 ? "" : ", ", dims[i]);
  return text + ")";
}

template <>
inline constexpr bool detail::kPrintable<Dims> = true;

}  // namespace restride

template <>
struct std::hash<restride::Dims> {
  std::size_t operator()(const restride::Dims& dims) const noexcept {
    return hash<string_view>{}({reinterpret_cast<const char*>(dims.data()), dims.size() * sizeof(int64_t)});
  }
};
