// Making a tile simpler before it is rearranged: by packing its source into a buffer, or by narrowing it.
#pragma once

#include <cstdint>
#include <optional>

#include "cpu/tuning.hpp"
#include "plan/axes.hpp"
#include "plan/footprint.hpp"
#include "plan/problem.hpp"

namespace restride::cpu {

/// Whether two quick moves beat one that would take a look-up for nearly every element, or load each line many times.
[[nodiscard]] bool is_worth_packing(const plan::Axes& tile, std::int64_t width, const Tuning& tuning,
                                    bool is_streamed) noexcept;

/// Whether a tile that must be rearranged is better converted first, into the buffer, as that leaves fewer bytes.
[[nodiscard]] bool is_worth_narrowing_first(const plan::Axes& tile, const plan::Problem& problem,
                                            const Tuning& tuning) noexcept;

/// Returns the tile's axes, with a buffer in place of one operand. Its axes are in the source's order until they
/// have made a run, and then in the destination's, so that they merge. Any `pivot` is its fastest axis.
[[nodiscard]] plan::Axes replace_with_packed(plan::Axes tile, plan::Operand operand, std::int64_t width,
                                             std::optional<std::size_t> pivot = {}) noexcept;

/// Enough for the tile, and for any shorter one.
[[nodiscard]] inline std::int64_t room_for_packed(const plan::Axes& tile, std::int64_t width) noexcept {
  const std::int64_t bytes = count_elements(tile) * width;
  return bytes + bytes / kAliasingPitch * plan::kLineBytes;
}

}  // namespace restride::cpu
