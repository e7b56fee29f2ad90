// Keeps strips on whole lines of a destination that starts within one.
//
// If each column ends where a later one starts, all strips move down onto a line. The last runs past the bottom of the
// matrix, and on into the top rows of that later column.
#pragma once

#include <algorithm>
#include <cstdint>

#include "cpu/strips.hpp"
#include "plan/footprint.hpp"

namespace restride::cpu {

struct StripWrap {
  /// How far the strips move down; 0 if they do not wrap.
  std::int64_t rows = 0;
  /// From a column to the one that follows it in the destination. The carry slots need this even without a wrap.
  std::int64_t columns = 1;
  /// In each group of this many, the last `columns` are followed by none, and the first follow none. They have the only
  /// partial lines.
  std::int64_t period = 1;

  /// Places in a period.
  [[nodiscard]] Bounds followed() const noexcept { return {0, period - columns}; }
  [[nodiscard]] Bounds followed_by_none() const noexcept { return {period - columns, period}; }
  [[nodiscard]] Bounds following_none() const noexcept { return {0, columns}; }

  /// Calls `use(bounds)` for the columns `among` some that have certain `places`. Both are counted from column `first`.
  void for_each_period(std::int64_t first, Bounds among, Bounds places, const auto& use) const noexcept {
    for (std::int64_t start = -(first % period); start < among.end; start += period) {
      const Bounds bounds{std::max(among.begin, start + places.begin), std::min(among.end, start + places.end)};
      if (bounds.begin < bounds.end) use(bounds);
    }
  }
};

/// Which columns follow each other. The strips do not move.
[[nodiscard]] inline StripWrap find_period(const Strips& strips) noexcept {
  StripWrap wrap;
  for (const plan::Axis& axis : strips.matrices.across) {
    wrap.period *= axis.extent;
    if (axis.stride[plan::kDst] == strips.matrices.height * strips.dst_width) break;
    wrap.columns = wrap.period;
  }
  return wrap;
}

[[nodiscard]] inline bool is_worth_wrapping(const Strips& strips, const StripGoals& goals) noexcept {
  // Bands read all their columns, which would take the wrapped rows past their ends.
  if (!strips.is_in_phase() || strips.is_banded || strips.is_stepped()) return false;
  const StripWrap wrap = find_period(strips);
  // So would a strip that has less than a line before those that none follows, as a reader loads at least its first.
  const bool fits = (strips.breadth - wrap.columns) * strips.width >= plan::kLineBytes;
  return fits && wrap.period >= kLeastWrappedExtent * wrap.columns &&
         wrap.period * strips.width >= goals.least_wrapped_row;
}

/// `lead` rows before the destination's first would start a line. Columns that are in phase and follow each other are
/// whole lines, and so is each strip, which is thus taller than the wrap.
[[nodiscard]] inline StripWrap find_wrap(const Strips& strips, std::int64_t lead) noexcept {
  StripWrap wrap = find_period(strips);
  if (lead != 0 && strips.may_wrap) wrap.rows = plan::steps_per_whole_lines(strips.dst_width) - lead;
  return wrap;
}

}  // namespace restride::cpu
