// Finds the work that a processor with AVX-512 does sooner with the kernels for AVX2, which go lane by lane.
#pragma once

#include <optional>

#include "cpu/move_programs.hpp"
#include "cpu/strips.hpp"
#include "cpu/tuning.hpp"
#include "plan/problem.hpp"

namespace restride::cpu {

/// Those for `isa`, unless `goals` let it borrow better ones. The second is for streaming from registers.
[[nodiscard]] const MoveKernels& kernels_for_move(const Box& box, Isa isa, const MoveGoals& goals) noexcept;
[[nodiscard]] const MoveKernels& kernels_for_streaming(const Box& box, Isa isa, const MoveGoals& goals) noexcept;

/// Nothing unless they beat the usual strips. They are cut to `Tuning::lane_strips`, for `Isa::avx2`.
[[nodiscard]] std::optional<Strips> cut_lane_strips(const plan::Problem& problem, const Tuning& tuning) noexcept;

}  // namespace restride::cpu
