// Whether views share a byte.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "restride/detail/checked.hpp"
#include "restride/detail/subset_sum.hpp"
#include "restride/tensor_view.hpp"

namespace restride {

/// `no` and `yes` are exact.
enum class Overlap : std::uint8_t { no, yes, unknown };

/// Guesses before an overlap test answers `unknown`. More settles stranger strides, and is slower to give up.
inline constexpr std::int64_t kDefaultWorkLimit = 100'000;

namespace detail {

inline void add_axes(Terms& terms, const TensorView& view) {
  for (std::size_t axis = 0; axis < view.shape().size(); ++axis) {
    const std::int64_t steps = view.shape()[axis] - 1;
    if (steps > 0) insert_sorted(terms, {magnitude(view.byte_strides()[axis]), magnitude(steps)});
  }
}

[[nodiscard]] inline Overlap to_overlap(std::optional<bool> found) noexcept {
  if (!found) return Overlap::unknown;
  return *found ? Overlap::yes : Overlap::no;
}

}  // namespace detail

/// Whether some byte belongs to an element of both views. Judges by address alone, so two mappings of one file do not
/// overlap. Packed elements have no address: where their spans may meet, the answer is `unknown`.
[[nodiscard]] inline Overlap overlaps(const TensorView& a, const TensorView& b,
                                      std::int64_t work_limit = kDefaultWorkLimit) {
  const Bounds in_a = a.byte_bounds();
  const Bounds in_b = b.byte_bounds();
  if (in_a.begin == in_a.end || in_b.begin == in_b.end) return Overlap::no;

  // Walk up from a's lowest byte and down from b's highest: the walks meet if their lengths add up to the distance.
  const std::uint64_t distance = (reinterpret_cast<std::uintptr_t>(b.data()) + detail::magnitude(in_b.end - 1)) -
                                 (reinterpret_cast<std::uintptr_t>(a.data()) - detail::magnitude(in_a.begin));
  const std::uint64_t longest =
      detail::magnitude(in_a.end - in_a.begin - 1) + detail::magnitude(in_b.end - in_b.begin - 1);
  if (distance > longest) return Overlap::no;
  if (a.dtype().is_packed() || b.dtype().is_packed()) return Overlap::unknown;
  if (a.data() == b.data()) return Overlap::yes;

  detail::Terms terms{{1, detail::magnitude(a.dtype().size() - 1) + detail::magnitude(b.dtype().size() - 1)}};
  detail::add_axes(terms, a);
  detail::add_axes(terms, b);
  return detail::to_overlap(detail::can_sum_to(terms, distance, work_limit));
}

/// Whether some byte belongs to two elements of the view.
[[nodiscard]] inline Overlap self_overlaps(const TensorView& view, std::int64_t work_limit = kDefaultWorkLimit) {
  if (view.size() == 0) return Overlap::no;
  detail::Terms axes;
  detail::add_axes(axes, view);

  // Two elements collide if, for the largest-strided axis on which they differ, going one or more steps up it can be
  // undone by going either way along the smaller axes and within an element. `reach` is how far those go each way.
  const std::uint64_t within_element = detail::magnitude(view.dtype().size() - 1);
  std::uint64_t reach = within_element;
  Overlap answer = Overlap::no;
  for (std::size_t i = 0; i < axes.size(); reach += axes[i++].reach()) {
    if (axes[i].stride > reach) continue;
    if (axes[i].stride <= within_element) return Overlap::yes;
    detail::Terms terms{{1, 2 * within_element}};
    for (std::size_t j = 0; j < i; ++j) terms.push_back({axes[j].stride, 2 * axes[j].steps});
    terms.push_back({axes[i].stride, axes[i].steps - 1});
    const Overlap found = detail::to_overlap(detail::can_sum_to(terms, reach - axes[i].stride, work_limit));
    if (found == Overlap::yes) return found;
    if (found == Overlap::unknown) answer = found;
  }
  return answer;
}

[[nodiscard]] inline std::string to_string(Overlap overlap) {
  if (overlap == Overlap::unknown) return "unknown";
  return overlap == Overlap::yes ? "yes" : "no";
}

template <>
inline constexpr bool detail::kPrintable<Overlap> = true;

}  // namespace restride
