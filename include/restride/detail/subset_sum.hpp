// Decides whether bounded multiples of some strides can add up to a target: the problem behind overlap.
//
// It is NP-complete, but the strides of real tensors nearly nest, and then a search from the largest stride down has
// only one or two choices at each step. Sums are unsigned: two spans that each fit in 63 bits fit together in 64.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <optional>

#include "restride/detail/small_vector.hpp"
#include "restride/shape.hpp"

namespace restride::detail {

/// Stands for any of 0, stride, ..., steps * stride.
struct Term {
  std::uint64_t stride;
  std::uint64_t steps;

  [[nodiscard]] std::uint64_t reach() const noexcept { return stride * steps; }
};

/// By rising stride. Has room for two tensors' axes and the bytes within their elements.
using Terms = SmallVector<Term, (2 * kInlineRank) + 1>;

inline void insert_sorted(Terms& terms, Term term) {
  terms.push_back(term);
  for (Term* slot = &terms.back(); slot != terms.begin() && slot[-1].stride > term.stride; --slot) {
    std::swap(slot[-1], slot[0]);
  }
}

/// The same sums from fewer terms: a stride that a smaller one reaches without a gap only lengthens that one.
[[nodiscard]] inline Terms merge_terms(const Terms& terms) {
  Terms merged;
  for (const Term& term : terms) {
    if (term.reach() == 0) continue;
    Term* const host = std::find_if(merged.begin(), merged.end(), [&](const Term& smaller) {
      return term.stride - smaller.stride <= smaller.reach() && term.stride % smaller.stride == 0;
    });
    if (host == merged.end()) {
      merged.push_back(term);
    } else {
      host->steps += term.reach() / host->stride;
    }
  }
  return merged;
}

/// Searches the first `count` terms, whose reaches add up to `reach`, which is at least `target`.
inline std::optional<bool> search_sums(const Terms& terms, std::size_t count, std::uint64_t reach, std::uint64_t target,
                                       std::int64_t& work) {
  if (target == 0) return true;
  // Split the terms anywhere: the larger ones sum to a multiple of their gcd, and the smaller must supply the rest.
  std::uint64_t divisor = 0;
  std::uint64_t smaller_reach = reach;
  for (std::size_t i = count; i-- > 0 && divisor != 1;) {
    divisor = std::gcd(divisor, terms[i].stride);
    smaller_reach -= terms[i].reach();
    if (target % divisor > smaller_reach) return false;
  }
  if (count == 1) return true;

  const Term& largest = terms[count - 1];
  const std::uint64_t rest = reach - largest.reach();
  const std::uint64_t fewest = target > rest ? ((target - rest - 1) / largest.stride) + 1 : 0;
  const std::uint64_t most = std::min(largest.steps, target / largest.stride);
  for (std::uint64_t steps = fewest; steps <= most; ++steps) {
    if (work <= 0) return std::nullopt;
    --work;
    const std::optional<bool> found = search_sums(terms, count - 1, rest, target - (steps * largest.stride), work);
    if (found != false) return found;
  }
  return false;
}

/// Whether the terms can sum to `target`; nothing once `work`, which each guess takes one from, is spent.
[[nodiscard]] inline std::optional<bool> can_sum_to(const Terms& terms, std::uint64_t target, std::int64_t& work) {
  const Terms merged = merge_terms(terms);
  std::uint64_t reach = 0;
  for (const Term& term : merged) reach += term.reach();
  if (target > reach) return false;
  return search_sums(merged, merged.size(), reach, target, work);
}

}  // namespace restride::detail
