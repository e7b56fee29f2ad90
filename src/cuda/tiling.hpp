// Chooses the tile of a problem.
#pragma once

#include <optional>

#include "cuda/tile_layout.hpp"

namespace restride::cuda {

/// The cheapest of a few tiles, ready to launch; nothing if gathering would do as well. A search takes longer than
/// many a kernel, so each thread remembers its last few. The result is valid until the thread's next call.
[[nodiscard]] const std::optional<TileLayout>& choose_tile(const TileProblem& problem);

}  // namespace restride::cuda
