// Keeps the rows of a transposition from evicting each other from L1, where a line takes several vectors.
#pragma once

#include <cstdint>

#include "cpu/arena.hpp"
#include "cpu/kernels/move.hpp"
#include "cpu/tuning.hpp"

namespace restride::cpu {

[[nodiscard]] std::int64_t room_for_bands(const MoveGoals& goals) noexcept;

/// Sets `program.is_uncrowded`, and gives it blocks if it gains by bands.
void avoid_crowding(Transposition& program, const MoveGoals& goals, Arena& arena) noexcept;

/// Whether a processor with line vectors should leave the program to the kernels for AVX2, which will take bands.
[[nodiscard]] bool bands_beat_squares(const Transposition& program, const MoveGoals& goals) noexcept;

}  // namespace restride::cpu
