// Cuts a problem into boxes that are long runs of memory on both sides.
//
// A tile grows along the destination's fastest axes and along the source's, as many of each as it takes, so twenty
// axes of extent 2 tile as well as two long ones. A panel is a row of tiles that extends the source's runs further.
// Tiles are the unit of L1; panels are the unit of L2, of prefetching and of threads.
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
  /// A panel grows until its runs on both sides are this long, or it is this large.
  std::int64_t panel_run = 0;
  std::int64_t panel = 0;
};

/// How far a tile and a panel reach along an axis.
struct Cut {
  std::int64_t tile = 1;
  /// The longest: a multiple of `tile`, or the whole extent.
  std::int64_t panel = 1;
  /// They share the tiles as evenly as they can.
  std::int64_t panels = 1;
};

/// The tensor's ends cut a tile short along at most two axes: where its source runs end, and where its destination runs
/// do. A tile's shape has a bit for each of these edges, which is set if it is short there.
inline constexpr int kMostEdges = 2;
inline constexpr int kTileShapes = 1 << kMostEdges;

struct Tiling {
  Tiling() noexcept {}  // NOLINT(modernize-use-equals-default): `= default` would have `{}` zero the storage
  Tiling(const Problem& problem, const TileGoals& goals) noexcept;

  /// One per axis of the problem.
  PerAxis<Cut> cuts;
  /// Numbers of axes.
  detail::SmallVector<std::size_t, kMostEdges> edges;
  std::int64_t panels = 1;

  /// Shortens tiles if so many workers then finish much sooner. Each must be a panel, and partial on at most one axis.
  void even_out(const Axes& axes, int workers) noexcept;

  [[nodiscard]] int count_shapes() const noexcept { return 1 << edges.size(); }
  /// The bit of a shape that stands for this axis; 0 if it is no edge.
  [[nodiscard]] int shape_bit(std::size_t axis) const noexcept;

  /// How many of the first axes lead along one contiguous row of the destination, from tile to tile.
  [[nodiscard]] std::size_t count_row_axes(const Problem& problem) const noexcept;
  /// The most tiles that a panel has along an axis.
  [[nodiscard]] std::int64_t count_tiles_along(std::size_t axis) const noexcept;
  /// The number of values that `Tile::track` takes.
  [[nodiscard]] std::int64_t count_tracks(const Problem& problem) const noexcept;

  /// The axes of a tile of that shape, but for those along which even a full tile has one element.
  [[nodiscard]] Axes tile_axes(const Axes& axes, int shape = 0) const noexcept;
  [[nodiscard]] Axes panel_axes(const Axes& axes) const noexcept;
};

}  // namespace restride::plan
