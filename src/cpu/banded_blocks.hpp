// Chooses the transpositions that pass through bands, and the size of their blocks.
#pragma once

#include <cstdint>

#include "cpu/arena.hpp"
#include "cpu/kernels/move.hpp"
#include "cpu/tuning.hpp"

namespace restride::cpu {

[[nodiscard]] std::int64_t room_for_bands(const MoveGoals& goals) noexcept;

/// They have no room unless the program gains by them. It may not be for kernels with line vectors.
[[nodiscard]] BandedBlocks cut_banded_blocks(const Transposition& program, const MoveGoals& goals,
                                             Arena& arena) noexcept;

}  // namespace restride::cpu
