// Finds tiles whose kernels can stream from registers. See `Tuning::unstaged`.
#pragma once

#include <optional>

#include "cpu/tuning.hpp"
#include "plan/problem.hpp"
#include "plan/tiling.hpp"

namespace restride::cpu {

struct UnstagedTiles {
  plan::TileGoals goals;
  /// Whether the kernel writes through an `Outlet`. If not, it prefetches for itself.
  bool has_outlet = false;
  /// How far ahead one with an outlet does so, in bytes of either sign; or 0 if the pump prefetches the next panel.
  std::int64_t lead = 0;
};

/// For `FewChannels` and `PixelRow`, which gain on more processors than the others do.
[[nodiscard]] std::optional<UnstagedTiles> find_plane_tiles(const plan::Problem& problem,
                                                            const Tuning& tuning) noexcept;

/// Those, or any others.
[[nodiscard]] std::optional<UnstagedTiles> find_unstaged_tiles(const plan::Problem& problem, const Tuning& tuning,
                                                               int workers) noexcept;

/// Whether it converts long rows that both sides share, each with one scale and one shift at most.
[[nodiscard]] bool suits_streamed_pieces(const plan::Problem& problem, const UnstagedGoals& goals) noexcept;

}  // namespace restride::cpu
