// The order in which panels are visited.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "plan/axes.hpp"
#include "plan/problem.hpp"
#include "plan/tiling.hpp"

namespace restride::plan {

struct Panel {
  /// From each operand's first element.
  Offsets origin{};
  /// The problem's, with the panel's extents.
  Axes axes;
  /// Its first coordinate on each.
  PerAxis<std::int64_t> corner;
};

/// Goes in the destination's order, so that each panel goes on writing where the last one stopped.
class PanelWalk {
 public:
  /// Starts at panel number `first`.
  PanelWalk(const Problem& problem, const Tiling& tiling, std::int64_t first) noexcept
      : panel_{problem.origin, problem.axes, PerAxis<std::int64_t>(problem.axes.size())} {
    for (std::size_t axis = 0; axis < problem.axes.size(); ++axis) {
      const Cut& cut = tiling.cuts[axis];
      if (cut.panels == 1) continue;
      const std::int64_t extent = problem.axes[axis].extent;
      const std::int64_t tiles = ceil_div(extent, cut.tile);
      Loop loop{.axis = axis,
                .extent = extent,
                .tile = cut.tile,
                .panels = cut.panels,
                .tiles_each = tiles / cut.panels,
                .longer_panels = tiles % cut.panels};
      move(loop, first % cut.panels);
      first /= cut.panels;
      loops_.push_back(loop);
    }
  }

  [[nodiscard]] const Panel& panel() const noexcept { return panel_; }

  /// After the last panel comes the first.
  void next() noexcept {
    for (Loop& loop : loops_) {
      move(loop, loop.index + 1 < loop.panels ? loop.index + 1 : 0);
      if (loop.index != 0) return;
    }
  }

 private:
  struct Loop {
    std::size_t axis = 0;
    std::int64_t extent = 0;
    std::int64_t tile = 0;
    std::int64_t panels = 0;
    /// The first `longer_panels` have one tile more.
    std::int64_t tiles_each = 0;
    std::int64_t longer_panels = 0;
    std::int64_t index = 0;

    [[nodiscard]] std::int64_t start_of(std::int64_t panel) const noexcept {
      return panel == panels ? extent : (panel * tiles_each + std::min(panel, longer_panels)) * tile;
    }
  };

  void move(Loop& loop, std::int64_t index) noexcept {
    const std::int64_t begin = loop.start_of(index);
    advance(panel_.origin, panel_.axes[loop.axis], begin - panel_.corner[loop.axis]);
    panel_.corner[loop.axis] = begin;
    panel_.axes[loop.axis].extent = loop.start_of(index + 1) - begin;
    loop.index = index;
  }

  Panel panel_;
  /// The axes that have more than one panel, fastest first.
  PerAxis<Loop> loops_;
};

}  // namespace restride::plan
