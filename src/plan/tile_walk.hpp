// The order in which the tiles of a panel are visited.
#pragma once

#include <cstddef>
#include <cstdint>

#include "plan/axes.hpp"
#include "plan/panel_walk.hpp"
#include "plan/problem.hpp"
#include "plan/tiling.hpp"

namespace restride::plan {

struct Tile {
  /// From each operand's first element.
  Offsets origin{};
  /// See `kTileShapes`.
  int shape = 0;
  /// Tiles of a panel that extend the same rows of the destination have the same number here, and so do those at that
  /// place in the other panels.
  std::int64_t track = 0;
};

/// Goes in the source's order, so that each tile goes on reading where the last one stopped.
class TileWalk {
 public:
  TileWalk(const Problem& problem, const Tiling& tiling) noexcept {
    const std::size_t row_axes = tiling.count_row_axes(problem);
    std::int64_t tracks = 1;
    for (const std::size_t axis : order_by_stride(problem.axes, kSrc)) {
      Loop loop{.index = axis,
                .axis = problem.axes[axis],
                .step = tiling.cuts[axis].tile,
                .shape_bit = tiling.shape_bit(axis)};
      if (loop.shape_bit == 0 && loop.step == tiling.cuts[axis].panel) continue;
      if (axis >= row_axes) {
        loop.tracks_per_tile = tracks;
        tracks *= tiling.count_tiles_along(axis);
      }
      if (axis == row_axes && loop.step == 1) tracks_to_next_row_ = loop.tracks_per_tile;
      loops_.push_back(loop);
    }
  }

  /// If the row of the destination that follows each of a tile's is in another tile of the panel, how many tracks on
  /// that is; otherwise 0.
  [[nodiscard]] std::int64_t tracks_to_next_row() const noexcept { return tracks_to_next_row_; }

  /// Starts at the panel's first tile.
  void enter(const Panel& panel) noexcept {
    tile_ = {.origin = panel.origin};
    for (Loop& loop : loops_) {
      loop.at = loop.begin = panel.corner[loop.index];
      loop.end = loop.begin + panel.axes[loop.index].extent;
      loop.track = 0;
      tile_.shape += shape_at(loop);
    }
  }

  [[nodiscard]] const Tile& tile() const noexcept { return tile_; }

  /// Returns false after the panel's last tile.
  bool next() noexcept {
    for (Loop& loop : loops_) {
      const bool fits = loop.step < loop.end - loop.at;
      move(loop, fits ? loop.step : loop.begin - loop.at, fits ? loop.tracks_per_tile : -loop.track);
      if (fits) return true;
    }
    return false;
  }

 private:
  struct Loop {
    std::size_t index = 0;
    Axis axis{};
    std::int64_t step = 0;
    /// What this axis adds to `Tile::shape` and to `Tile::track`.
    int shape_bit = 0;
    std::int64_t tracks_per_tile = 0;
    /// Coordinates: the panel's range, and the tile's first.
    std::int64_t begin = 0;
    std::int64_t end = 0;
    std::int64_t at = 0;
    std::int64_t track = 0;
  };

  static int shape_at(const Loop& loop) noexcept { return loop.axis.extent - loop.at < loop.step ? loop.shape_bit : 0; }

  void move(Loop& loop, std::int64_t elements, std::int64_t tracks) noexcept {
    tile_.shape -= shape_at(loop);
    loop.at += elements;
    tile_.shape += shape_at(loop);
    advance(tile_.origin, loop.axis, elements);
    loop.track += tracks;
    tile_.track += tracks;
  }

  /// The axes along which a panel's tiles can differ, fastest first.
  PerAxis<Loop> loops_;
  std::int64_t tracks_to_next_row_ = 0;
  Tile tile_;
};

}  // namespace restride::plan
