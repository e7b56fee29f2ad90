// Keeps a warp's threads in different banks of shared memory as they gather a tile's elements.
#pragma once

#include "cuda/tile_layout.hpp"

namespace restride::cuda {

/// No one padding suits transpositions, channels and flips alike. So this tries each arrangement on the reads of one
/// warp, and keeps the best.
[[nodiscard]] Lanes choose_lanes(const TileProblem& problem, const Geometry& geometry);

}  // namespace restride::cuda
