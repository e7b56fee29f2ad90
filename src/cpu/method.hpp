// Whether a copy is worth cutting into tiles, and how it is done if not.
#pragma once

#include "cpu/tuning.hpp"
#include "plan/problem.hpp"

namespace restride::cpu {

/// Each takes longer to prepare than the one before, and repays that on larger copies.
enum class Method {
  /// Element by element, with no tables.
  gather,
  /// One `Move` of the whole tensor.
  move,
  /// One `TileConversion` of the whole tensor, from the source's rows to the destination's.
  convert,
  tiles,
  /// For transpositions that outgrow the caches.
  strips,
};

/// `Method::tiles` unless the operands are small.
[[nodiscard]] Method choose_method(const plan::Problem& problem, const Tuning& tuning, Uses uses) noexcept;

/// For a copy that gains nothing from tiles: `Method::tiles` only if no single kernel can do it.
[[nodiscard]] Method choose_kernel_or_tiles(const plan::Problem& problem, const Tuning& tuning, Uses uses) noexcept;

}  // namespace restride::cpu
