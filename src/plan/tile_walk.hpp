// The order in which tiles are visited.
#pragma once

#include <algorithm>
#include <cstdint>

#include "plan/axes.hpp"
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

/// Visits a range of panels in the destination's order, so that each goes on writing where the last one stopped; and
/// the tiles of each in the source's order, so that each goes on reading where the last one stopped.
class TileWalk {
 public:
  /// Starts at the first tile of a range that is not empty.
  TileWalk(const Problem& problem, const Tiling& tiling, std::int64_t first_panel, std::int64_t end_panel) noexcept
      : axes_(problem.axes), tiling_(tiling), panels_left_(end_panel - first_panel), places_(axes_.size()) {
    tile_.origin = problem.origin;
    std::int64_t tracks = 1;
    const std::size_t row_axes = tiling.count_row_axes(problem);
    for (const std::size_t axis : order_by_stride(axes_, kSrc)) {
      const Cut& cut = tiling.cuts[axis];
      if (cut.tile == cut.panel) continue;
      within_panel_.push_back(axis);
      if (axis < row_axes) continue;
      places_[axis].tracks_per_tile = tracks;
      tracks *= ceil_div(cut.panel, cut.tile);
    }
    for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
      if (tiling.cuts[axis].panel == axes_[axis].extent) continue;
      const std::int64_t count = ceil_div(axes_[axis].extent, tiling.cuts[axis].panel);
      between_panels_.push_back(axis);
      move_panel(axis, first_panel % count * tiling.cuts[axis].panel);
      first_panel /= count;
    }
    find_shape();
  }

  [[nodiscard]] const Tile& tile() const noexcept { return tile_; }

  /// Returns false after the last tile.
  bool next() noexcept {
    if (!next_in_panel() && !next_panel()) return false;
    find_shape();
    return true;
  }

 private:
  /// Along one axis.
  struct Place {
    /// The coordinates at which the current ones start.
    std::int64_t panel = 0;
    std::int64_t tile = 0;
    /// What this axis adds to `Tile::track` at each step, and has added.
    std::int64_t tracks_per_tile = 0;
    std::int64_t track = 0;
  };

  bool next_in_panel() noexcept {
    for (const std::size_t axis : within_panel_) {
      const Cut& cut = tiling_.cuts[axis];
      Place& place = places_[axis];
      const bool fits = cut.tile < std::min(cut.panel - (place.tile - place.panel), axes_[axis].extent - place.tile);
      move_tile(axis, fits ? place.tile + cut.tile : place.panel);
      const std::int64_t tracks = fits ? place.tracks_per_tile : -place.track;
      place.track += tracks;
      tile_.track += tracks;
      if (fits) return true;
    }
    return false;
  }

  bool next_panel() noexcept {
    if (--panels_left_ == 0) return false;
    for (const std::size_t axis : between_panels_) {
      const std::int64_t step = tiling_.cuts[axis].panel;
      const bool fits = step < axes_[axis].extent - places_[axis].panel;
      move_panel(axis, fits ? places_[axis].panel + step : 0);
      if (fits) break;
    }
    return true;
  }

  void move_tile(std::size_t axis, std::int64_t coordinate) noexcept {
    advance(tile_.origin, axes_[axis], coordinate - places_[axis].tile);
    places_[axis].tile = coordinate;
  }

  void move_panel(std::size_t axis, std::int64_t coordinate) noexcept {
    move_tile(axis, coordinate);
    places_[axis].panel = coordinate;
  }

  void find_shape() noexcept {
    tile_.shape = 0;
    for (std::size_t bit = 0; bit < tiling_.ragged.size(); ++bit) {
      const std::size_t axis = tiling_.ragged[bit];
      if (tiling_.cuts[axis].tile > axes_[axis].extent - places_[axis].tile) tile_.shape |= 1 << bit;
    }
  }

  const Axes& axes_;
  const Tiling& tiling_;
  std::int64_t panels_left_;
  PerAxis<Place> places_;
  /// The axes that take more than one step, fastest first.
  PerAxis<std::size_t> within_panel_;
  PerAxis<std::size_t> between_panels_;
  Tile tile_;
};

}  // namespace restride::plan
