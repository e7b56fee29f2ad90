// Finds the transpositions that take strips even while their operands stay in a near L3.
#pragma once

#include <cstdint>
#include <optional>

#include "cpu/strips.hpp"
#include "cpu/tuning.hpp"
#include "plan/problem.hpp"

namespace restride::cpu {

/// Within L3, tiles are as quick as most strips unless cells must be padded or packed, or would narrow after their
/// shuffles.
[[nodiscard]] bool is_slow_by_tiles(const plan::Problem& problem) noexcept;

/// Nothing if tiles are quicker.
[[nodiscard]] std::optional<Strips> cut_cached_strips(const plan::Problem& problem, const Tuning& tuning,
                                                      std::int64_t traffic, int workers) noexcept;

}  // namespace restride::cpu
