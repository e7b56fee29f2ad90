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

template <class Iterator>
concept IntegerIterator = Integer<std::remove_cvref_t<decltype(*std::declval<Iterator&>())>>;

template <class Range>
concept IntegerRange = requires(Range& range) {
  std::end(range);
  { std::begin(range) } -> IntegerIterator;
};

template <Integer T>
[[nodiscard]] std::int64_t to_int64(T value) {
  if (!std::in_range<std::int64_t>(value)) {
    fail(ErrorCode::overflow, "Shape: ", value, " does not fit in a signed 64-bit integer");
  }
  return static_cast<std::int64_t>(value);
}

/// An item of a braced list that mixes types, such as `{rows.size(), 3}`, which a list of `int64_t` would narrow.
struct AnyInteger {
  template <Integer T>
  AnyInteger(T given) : value(to_int64(given)) {}

  /// An enumerator or a `std::integral_constant`, say.
  template <class T>
    requires(!Integer<T> && !std::is_floating_point_v<T> && std::is_convertible_v<const T&, std::int64_t>)
  AnyInteger(const T& given) : value(given) {}

  std::int64_t value;
};

}  // namespace detail

/// One signed 64-bit number per axis, with the everyday members of `std::vector`. Converts from a braced list or any
/// range of integers, and does not allocate up to rank 8.
class Dims : public detail::SmallVector<std::int64_t, detail::kInlineRank> {
 public:
  Dims() noexcept {}  // Not `= default`, as in SmallVector.
  explicit Dims(size_type count, std::int64_t value = 0) : SmallVector(count, value) {}

  template <detail::Integer T>
  Dims(std::initializer_list<T> values) : Dims(values.begin(), values.end()) {}

  Dims(std::initializer_list<detail::AnyInteger> values) {
    for (const detail::AnyInteger item : values) push_back(item.value);
  }

  template <detail::IntegerRange Range>
    requires(!std::is_same_v<std::remove_cvref_t<Range>, Dims>)
  Dims(Range&& values) {  // NOLINT(bugprone-forwarding-reference-overload): the constraint excludes Dims.
    for (const auto value : values) push_back(detail::to_int64(value));
  }

  template <detail::IntegerIterator Iterator>
  Dims(Iterator first, const std::type_identity_t<Iterator>& last) {
    for (; first != last; ++first) push_back(detail::to_int64(*first));
  }

  /// `[i]`, checked.
  [[nodiscard]] std::int64_t& at(size_type i) { return (*this)[checked(i)]; }
  [[nodiscard]] const std::int64_t& at(size_type i) const { return (*this)[checked(i)]; }

  using SmallVector::insert;

  template <detail::IntegerIterator Iterator>
  iterator insert(const_iterator position, Iterator first, const std::type_identity_t<Iterator>& last) {
    const Dims items(std::move(first), last);  // They may be this list's own.
    const iterator gap = insert(position, items.size(), 0);
    std::copy(items.begin(), items.end(), gap);
    return gap;
  }

  friend bool operator==(const Dims& a, const Dims& b) noexcept {
    return std::equal(a.begin(), a.end(), b.begin(), b.end());
  }

  /// Lexicographic.
  friend std::strong_ordering operator<=>(const Dims& a, const Dims& b) noexcept {
    return std::lexicographical_compare_three_way(a.begin(), a.end(), b.begin(), b.end());
  }

 private:
  [[nodiscard]] size_type checked(size_type i) const {
    if (i >= size()) detail::fail(ErrorCode::out_of_range, "at: index ", i, " is out of range for rank ", size());
    return i;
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
