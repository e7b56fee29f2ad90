// The order in which panels are visited.
#pragma once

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
  PanelWalk(const Problem& problem, const Tiling& tiling, Leads leads, std::int64_t first) noexcept
      : panel_{problem.origin, problem.axes, PerAxis<std::int64_t>(problem.axes.size())} {
    for (std::size_t axis = 0; axis < problem.axes.size(); ++axis) {
      const std::int64_t extent = problem.axes[axis].extent;
      const std::int64_t step = tiling.cuts[axis].panel;
      if (step == extent) continue;
      Loop loop{.axis = axis, .extent = extent, .step = step, .count = ceil_div(extent, step)};
      for (std::size_t edge = 0; edge < tiling.edges.size(); ++edge) {
        if (tiling.edges[edge].axis == axis) loop.lead = leads[edge];
      }
      move(loop, first % loop.count);
      first /= loop.count;
      loops_.push_back(loop);
    }
  }

  [[nodiscard]] const Panel& panel() const noexcept { return panel_; }

  /// After the last panel comes the first.
  void next() noexcept {
    for (Loop& loop : loops_) {
      move(loop, loop.index + 1 < loop.count ? loop.index + 1 : 0);
      if (loop.index != 0) return;
    }
  }

 private:
  struct Loop {
    std::size_t axis = 0;
    std::int64_t extent = 0;
    std::int64_t step = 0;
    std::int64_t count = 0;
    std::int64_t lead = 0;
    std::int64_t index = 0;
  };

  void move(Loop& loop, std::int64_t index) noexcept {
    const std::int64_t begin = index == 0 ? 0 : index * loop.step - loop.lead;
    const std::int64_t end = index + 1 == loop.count ? loop.extent : (index + 1) * loop.step - loop.lead;
    advance(panel_.origin, panel_.axes[loop.axis], begin - panel_.corner[loop.axis]);
    panel_.corner[loop.axis] = begin;
    panel_.axes[loop.axis].extent = end - begin;
    loop.index = index;
  }

  Panel panel_;
  /// The axes that take more than one step, fastest first.
  PerAxis<Loop> loops_;
};

}  // namespace restride::plan
