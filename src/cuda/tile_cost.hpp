// What a tile costs, in bytes that take as long to move. The weights were fitted to the times of many tiles on an H100.
#pragma once

#include <bit>
#include <cstdint>

#include "cuda/tile_layout.hpp"
#include "plan/axes.hpp"

namespace restride::cuda {

/// The largest power of two, up to `most`, that divides all the numbers whose union is `offsets`.
[[nodiscard]] inline std::int64_t alignment_of(std::int64_t offsets, std::int64_t most) noexcept {
  return std::int64_t{1} << std::countr_zero(static_cast<std::uint64_t>(offsets | most));
}

/// Of the whole copy.
[[nodiscard]] double cost_of(const TileProblem& problem, const TileLayout& layout) noexcept;

/// The length, from `least` to `most`, of the equal pieces that cover an axis with the least overlap and overhead on
/// one side, where `starts` is the union of the offsets at which the axis starts. `most` is less than its extent.
[[nodiscard]] std::int64_t choose_cut(const plan::Axis& axis, plan::Operand side, std::int64_t starts,
                                      std::int64_t least, std::int64_t most) noexcept;

/// About how long to make the rows of a tile that writes `tile_bytes`, in runs whose offsets have the union `starts`.
[[nodiscard]] std::int64_t choose_row_bytes(std::int64_t tile_bytes, std::int64_t starts) noexcept;

}  // namespace restride::cuda
