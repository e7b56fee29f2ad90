#include "plan/tiling.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "plan/footprint.hpp"

namespace restride::plan {
namespace {

/// The way in which one operand would have a box grow.
struct Side {
  Side(const Axes& axes, Operand operand, std::int64_t width) noexcept
      : order(order_by_stride(axes, operand)), element_bytes(width) {
    // A stepped operand costs the gaps between its elements too, up to a line each.
    if (!axes.empty()) {
      element_bytes = std::max(width, std::min(std::abs(axes[order[0]].stride[operand]), kLineBytes));
    }
  }

  PerAxis<std::size_t> order;
  std::int64_t element_bytes;
};

/// Whether reaching along `axis` would have a panel write several pieces of what could be one row of the destination,
/// each piece under `goal` bytes. Each would end in partial lines.
bool would_split_short_rows(const PerAxis<Cut>& cuts, const Axes& axes, std::size_t axis, std::int64_t goal) noexcept {
  return axis > 0 && cuts[axis].tile == 1 && cuts[axis - 1].panel < axes[axis - 1].extent &&
         axes[axis].stride[kDst] < goal;
}

/// Grows a box, whose reach along each axis is the member `reach`, until its runs on one side are about `goal` bytes.
void grow(PerAxis<Cut>& cuts, std::int64_t Cut::* reach, const Axes& axes, const Side& side,
          std::int64_t goal) noexcept {
  std::int64_t run = side.element_bytes;
  for (const std::size_t axis : side.order) {
    if (4 * run >= 3 * goal) return;
    if (reach == &Cut::panel && would_split_short_rows(cuts, axes, axis, goal)) return;
    std::int64_t steps = std::max(ceil_div(goal, run), cuts[axis].*reach);
    // Whole lines, where they are not much longer, make whole vectors and spare the stores a partial line.
    const std::int64_t whole_lines = kLineBytes / std::gcd(run, kLineBytes);
    if (whole_lines <= 2 * steps) steps = round_up(steps, whole_lines);
    if (reach == &Cut::panel) steps = round_up(steps, cuts[axis].tile);
    // Rather than leave a sliver, take it all.
    if (steps + steps / 2 < axes[axis].extent && cuts[axis].*reach < axes[axis].extent) {
      cuts[axis].*reach = steps;
      return;
    }
    cuts[axis].*reach = axes[axis].extent;
    run *= axes[axis].extent;
  }
}

std::int64_t count_tile_elements(const PerAxis<Cut>& cuts) noexcept {
  std::int64_t count = 1;
  for (const Cut& cut : cuts) count *= cut.tile;
  return count;
}

}  // namespace

Tiling::Tiling(const Problem& problem, const TileGoals& goals) noexcept : cuts(problem.axes.size()) {
  const Axes& axes = problem.axes;
  const Side src(axes, kSrc, problem.src_width());
  const Side dst(axes, kDst, problem.dst_width());
  const std::int64_t element_bytes = std::max(src.element_bytes, dst.element_bytes);
  const std::int64_t enough = std::min(problem.elements, ceil_div(2 * goals.tile, 3 * element_bytes));

  std::int64_t src_run = goals.src_run;
  std::int64_t dst_run = goals.dst_run;
  grow(cuts, &Cut::tile, axes, src, src_run);
  grow(cuts, &Cut::tile, axes, dst, dst_run);
  for (bool src_turn = true; count_tile_elements(cuts) < enough; src_turn = !src_turn) {
    grow(cuts, &Cut::tile, axes, src_turn ? src : dst, (src_turn ? src_run : dst_run) *= 2);
  }

  for (Cut& cut : cuts) cut.panel = cut.tile;
  if (goals.panel_src_run > src_run) grow(cuts, &Cut::panel, axes, src, goals.panel_src_run);

  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    if (axes[axis].extent % cuts[axis].tile != 0) ragged.push_back(axis);
    panels *= ceil_div(axes[axis].extent, cuts[axis].panel);
  }
}

std::size_t Tiling::count_row_axes(const Problem& problem) const noexcept {
  const std::size_t contiguous = count_contiguous(problem.axes, kDst, problem.dst_width());
  std::size_t axis = 0;
  while (axis < contiguous && cuts[axis].tile == problem.axes[axis].extent) ++axis;
  // Past the axis on which a tile's rows end, a step continues them only if the panel has been all along the axes
  // before.
  if (axis < contiguous) ++axis;
  while (axis < contiguous && cuts[axis].tile == 1 && cuts[axis - 1].panel == problem.axes[axis - 1].extent) ++axis;
  return axis;
}

std::int64_t Tiling::count_tracks(const Problem& problem) const noexcept {
  std::int64_t tracks = 1;
  for (std::size_t axis = count_row_axes(problem); axis < cuts.size(); ++axis) {
    tracks *= ceil_div(cuts[axis].panel, cuts[axis].tile);
  }
  return tracks;
}

Axes Tiling::tile_axes(const Axes& axes, int shape) const noexcept {
  Axes tile;
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    if (cuts[axis].tile == 1) continue;
    tile.push_back({cuts[axis].tile, axes[axis].stride});
    for (std::size_t bit = 0; bit < ragged.size(); ++bit) {
      if (ragged[bit] == axis && (shape >> bit & 1) != 0) tile.back().extent = axes[axis].extent % cuts[axis].tile;
    }
  }
  return tile;
}

Axes Tiling::panel_axes(const Axes& axes) const noexcept {
  Axes panel;
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    if (cuts[axis].panel > 1) panel.push_back({cuts[axis].panel, axes[axis].stride});
  }
  return panel;
}

}  // namespace restride::plan
