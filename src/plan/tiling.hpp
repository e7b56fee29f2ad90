// Cuts a problem into boxes that are long runs of memory on both sides.
//
// A tile grows along the destination's fastest axes and along the source's, as many of each as it takes, so twenty
// axes of extent 2 tile as well as two long ones. A panel is a row of tiles that extends the source's runs further.
// Tiles are the unit of the cache; panels are the unit of the TLB, of the hardware prefetcher and of threads.
#pragma once

#include <cstddef>
#include <cstdint>

#include "plan/axes.hpp"
#include "plan/problem.hpp"

namespace restride::plan {

/// Sizes in bytes. Each is met roughly, as extents allow.
struct TileGoals {
  std::int64_t src_run = 1;
  std::int64_t dst_run = 1;
  /// The runs are doubled in turn until a tile is this large.
  std::int64_t tile = 0;
  /// The source run of a panel; no more than a tile's makes each tile a panel.
  std::int64_t panel_src_run = 0;
};

/// How far a tile and a panel reach along an axis. `panel` is a multiple of `tile`, or the whole extent.
struct Cut {
  std::int64_t tile = 1;
  std::int64_t panel = 1;
};

/// A tile covers part of at most two axes: where its source runs end, and where its destination runs do. On either it
/// may be cut short by the tensor's edge, so tiles come in at most four shapes. Shape 0 is the full one.
inline constexpr int kTileShapes = 4;

struct Tiling {
  Tiling() noexcept {}  // NOLINT(modernize-use-equals-default): `= default` would have `{}` zero the storage
  Tiling(const Problem& problem, const TileGoals& goals) noexcept;

  /// One per axis of the problem.
  PerAxis<Cut> cuts;
  /// The axes that do not divide into whole tiles. A shape's bit i says that it is short on `ragged[i]`.
  detail::SmallVector<std::size_t, 2> ragged;
  std::int64_t panels = 1;

  [[nodiscard]] int shapes() const noexcept { return 1 << ragged.size(); }

  /// How many of the first axes lead along one contiguous row of the destination, from tile to tile.
  [[nodiscard]] std::size_t count_row_axes(const Problem& problem) const noexcept;
  /// The number of values that `Tile::track` takes.
  [[nodiscard]] std::int64_t count_tracks(const Problem& problem) const noexcept;

  /// The axes of a tile of that shape, but for those along which even a full tile has one element.
  [[nodiscard]] Axes tile_axes(const Axes& axes, int shape = 0) const noexcept;
  [[nodiscard]] Axes panel_axes(const Axes& axes) const noexcept;
};

}  // namespace restride::plan
