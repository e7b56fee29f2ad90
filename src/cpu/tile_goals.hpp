// The sizes of tile and panel that suit each way of writing the destination.
#pragma once

#include <cstdint>
#include <optional>

#include "cpu/tuning.hpp"
#include "plan/problem.hpp"
#include "plan/tiling.hpp"

namespace restride::cpu {

[[nodiscard]] plan::Axes tile_of(const plan::Problem& problem, const plan::TileGoals& goals) noexcept;

[[nodiscard]] plan::TileGoals goals_for_plain_stores(const plan::Problem& problem, const Tuning& tuning) noexcept;
[[nodiscard]] plan::TileGoals goals_for_streaming(const plan::Problem& problem, const Tuning& tuning) noexcept;

/// Trades the length of a tile's runs in the destination for those in the source, if that leaves far fewer of them.
[[nodiscard]] plan::TileGoals with_fewer_reads(const plan::Problem& problem, const plan::TileGoals& usual) noexcept;

/// For a destination whose lines must be read from memory, as it has gaps: goals that give it longer runs than the
/// `usual` tiles or any `strips` would. Nothing if those are as good.
[[nodiscard]] std::optional<plan::TileGoals> goals_for_gaps(const plan::Problem& problem, const plan::TileGoals& usual,
                                                            bool has_strips, const Tuning& tuning) noexcept;

/// For a tile that is packed as its rows queue in L2. The longer they are, the more of their misses overlap.
[[nodiscard]] plan::TileGoals with_long_reads(const plan::Problem& problem, const plan::TileGoals& usual,
                                              const Tuning& tuning) noexcept;

/// See `kResidentRowBytes`.
[[nodiscard]] std::int64_t resident_row_bytes(std::int64_t width) noexcept;

/// For a cached copy: few tiles, but a number that its workers can share evenly. If it `fits_l2`, they also avoid
/// sharing rows of the destination.
[[nodiscard]] plan::TileGoals fitted_to_workers(const plan::Problem& problem, const plan::TileGoals& usual, int threads,
                                                bool fits_l2) noexcept;

/// Goals that take less scratch memory. Repeated, this leads to tiles of one element.
[[nodiscard]] plan::TileGoals more_modest(const plan::TileGoals& goals) noexcept;

}  // namespace restride::cpu
