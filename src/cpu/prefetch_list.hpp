// The cache lines of a tile, in the order in which to prefetch them.
#pragma once

#include <cstdint>
#include <span>

#include "cpu/arena.hpp"
#include "plan/axes.hpp"

namespace restride::cpu {

/// An offset within each line that `tile` touches in one operand, at any alignment. The list is only a hint, so it is
/// cut short if it would be longer than that of `full_tile`.
[[nodiscard]] std::span<const std::int64_t> list_lines(const plan::Axes& tile, const plan::Axes& full_tile,
                                                       plan::Operand operand, std::int64_t width,
                                                       Arena& arena) noexcept;

/// The most of an arena that `list_lines` takes.
[[nodiscard]] std::int64_t room_for_lines(const plan::Axes& full_tile, plan::Operand operand,
                                          std::int64_t width) noexcept;

}  // namespace restride::cpu
