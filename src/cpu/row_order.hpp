// Rows that both sides share, but that change places within the caches. They move quickest if one side is taken
// strictly in order, provided that the other is then a few runs, which the hardware prefetcher can follow.
#pragma once

#include "cpu/tuning.hpp"
#include "plan/problem.hpp"

namespace restride::cpu {

/// `RowOrder::any` if the problem has no such rows, or neither order suits them.
[[nodiscard]] RowOrder choose_row_order(const plan::Problem& problem, const Tuning& tuning, int workers) noexcept;

}  // namespace restride::cpu
