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

}  // namespace restride::cpu
