// Keeps the rows of a transposition or a merge from evicting each other from L1, where a line takes several visits.
#pragma once

#include <cstdint>
#include <span>

#include "cpu/arena.hpp"
#include "cpu/kernels/move.hpp"
#include "cpu/tuning.hpp"
#include "plan/axes.hpp"

namespace restride::cpu {

[[nodiscard]] std::int64_t room_for_bands(const MoveGoals& goals) noexcept;

/// Sets `program.is_uncrowded`, and gives it blocks if it gains by bands.
void avoid_crowding(Transposition& program, const MoveGoals& goals, Arena& arena) noexcept;

/// Whether a processor with line vectors should leave the program to the kernels for AVX2, which will take bands.
[[nodiscard]] bool bands_beat_squares(const Transposition& program, const MoveGoals& goals) noexcept;

/// Whether a merge of short planes should go through the `rest` of its axes in the source's order. Each order leaves
/// lines of the other side unfinished, and they must stay in L1 until it comes back.
[[nodiscard]] bool merges_along_source(const FewChannels& few, std::span<const plan::Axis> rest) noexcept;

}  // namespace restride::cpu
