// Whether a weave beats the other ways to move a box.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "cpu/move.hpp"
#include "cpu/weave.hpp"

namespace restride::cpu {

/// Nothing if the kernel that would otherwise take the box is as quick.
[[nodiscard]] std::optional<WeaveBlock> choose_weave(const Box& box, Uses uses, Isa isa,
                                                     const MoveGoals& goals) noexcept;

/// Whether a weave takes these axes, and is also quicker than two passes would be.
[[nodiscard]] bool is_woven_in_one_pass(std::span<const plan::Axis> axes, std::int64_t width, Isa isa,
                                        const MoveGoals& goals) noexcept;

}  // namespace restride::cpu
