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

/// An element that is repeated along a row of the result shares its gap among the repeats. If these fill several lines,
/// the order of reading hardly matters either.
Side side_of_source(const Problem& problem) noexcept {
  const Axes& axes = problem.axes;
  Side side(axes, kSrc, problem.src_width());
  if (axes.empty() || axes[0].stride[kSrc] != 0) return side;
  side.element_bytes = std::max(side.element_bytes / axes[0].extent, problem.src_width());
  if (axes[0].extent * problem.dst_width() >= 4 * kLineBytes) side.order = order_by_stride(axes, kDst);
  return side;
}

/// Lengthens a tile by up to half if the last along an axis would have under a line, and be one of only a few. Such a
/// tile takes a slow kernel, and cannot complete the partial lines that wait for it.
std::int64_t without_sliver(std::int64_t steps, std::int64_t grain, std::int64_t extent, std::int64_t run) noexcept {
  constexpr std::int64_t kFewTiles = 32;
  if (extent / steps > kFewTiles) return steps;
  for (std::int64_t longer = steps; longer <= steps + steps / 2; longer += grain) {
    const std::int64_t last = extent % longer;
    if (last == 0 || last >= ceil_div(kLineBytes, run)) return longer;
  }
  return steps;
}

/// Grows a tile until its runs on one side are about `goal` bytes.
void grow_tile(PerAxis<Cut>& cuts, const Axes& axes, const Side& side, std::int64_t goal) noexcept {
  std::int64_t run = side.element_bytes;
  for (const std::size_t axis : side.order) {
    if (4 * run >= 3 * goal) return;
    const std::int64_t extent = axes[axis].extent;
    std::int64_t steps = std::max(ceil_div(goal, run), cuts[axis].tile);
    // Whole lines, where they are not much longer, make whole vectors and spare the stores a partial line.
    const std::int64_t whole_lines = steps_per_whole_lines(run);
    const std::int64_t grain = whole_lines <= 2 * steps ? whole_lines : 1;
    // Tiles of one size share out evenly.
    if (cuts[axis].tile == 1 && steps + steps / 2 < extent) steps = ceil_div(extent, ceil_div(extent, steps));
    steps = without_sliver(round_up(steps, grain), grain, extent, run);
    // Rather than leave a sliver, take it all.
    if (steps + steps / 2 < extent && cuts[axis].tile < extent) {
      cuts[axis].tile = steps;
      return;
    }
    cuts[axis].tile = extent;
    run *= extent;
  }
}

/// Shortens a tile so that the last along its axis is much like the others, and keeps any whole lines. A short one may
/// be a whole panel, and have too little work to cover the prefetches of the next.
std::int64_t equalised(std::int64_t steps, std::int64_t extent) noexcept {
  return round_up(ceil_div(extent, ceil_div(extent, steps)), std::gcd(steps, kLineBytes));
}

/// Grows a panel along the source, from one tile to about `tiles`.
void grow_panel(PerAxis<Cut>& cuts, const Axes& axes, const Side& src, std::int64_t tiles) noexcept {
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    cuts[axis].panel = cuts[axis].tile;
    cuts[axis].panels = ceil_div(axes[axis].extent, cuts[axis].tile);
  }
  for (const std::size_t axis : src.order) {
    if (tiles <= 1) break;
    Cut& cut = cuts[axis];
    const std::int64_t along = cut.panels;
    cut.panels = ceil_div(along, tiles + tiles / 4);
    if (cut.panels > 1) {
      cut.panel = ceil_div(along, cut.panels) * cut.tile;
      return;
    }
    cut.panel = axes[axis].extent;
    tiles = (tiles + along / 2) / along;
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
  const Side src = side_of_source(problem);
  const Side dst(axes, kDst, problem.dst_width());
  const std::int64_t element_bytes = std::max(src.element_bytes, dst.element_bytes);
  const std::int64_t enough = std::min(problem.elements, ceil_div(2 * goals.tile, 3 * element_bytes));

  std::int64_t src_run = goals.src_run;
  std::int64_t dst_run = goals.dst_run;
  grow_tile(cuts, axes, src, src_run);
  grow_tile(cuts, axes, dst, dst_run);
  const PerAxis<Cut> least = cuts;
  for (bool src_turn = true; count_tile_elements(cuts) < enough; src_turn = !src_turn) {
    grow_tile(cuts, axes, src_turn ? src : dst, (src_turn ? src_run : dst_run) *= 2);
  }
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    if (cuts[axis].tile != least[axis].tile) cuts[axis].tile = equalised(cuts[axis].tile, axes[axis].extent);
  }
  const std::int64_t most_tiles = goals.panel / (count_tile_elements(cuts) * element_bytes);
  const auto tiles_for_long_runs = [&] {
    const Axes tile = tile_axes(axes);
    return ceil_div(goals.panel_run, std::min(Footprint(tile, kSrc, problem.src_width()).run_bytes,
                                              Footprint(tile, kDst, problem.dst_width()).run_bytes));
  };
  grow_panel(cuts, axes, src, most_tiles <= 1 ? 1 : std::min(tiles_for_long_runs(), most_tiles));

  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    panels *= cuts[axis].panels;
    if (axes[axis].extent % cuts[axis].tile != 0) edges.push_back(axis);
  }
}

void Tiling::even_out(const Axes& axes, int workers) noexcept {
  const auto is_partial = [](const Cut& cut) { return cut.tile > 1 && cut.panels > 1; };
  const auto joins_tiles = [](const Cut& cut) { return cut.panel != cut.tile; };
  if (cuts.empty() || std::ranges::count_if(cuts, is_partial) > 1 || std::ranges::any_of(cuts, joins_tiles)) return;

  Cut& cut =
      *std::ranges::max_element(cuts, {}, [&](const Cut& each) { return is_partial(each) ? INT64_MAX : each.tile; });
  const auto axis = static_cast<std::size_t>(&cut - cuts.begin());
  const std::int64_t extent = axes[axis].extent;
  const std::int64_t others = panels / cut.panels;
  const std::int64_t grain = std::gcd(cut.tile, steps_per_whole_lines(axes[axis].stride[kDst]));
  const std::int64_t parts = round_up(cut.panels, workers / std::gcd<std::int64_t>(others, workers));
  const std::int64_t tile = round_up(ceil_div(extent, parts), grain);
  const auto longest_share = [&](std::int64_t steps) {
    return ceil_div(others * ceil_div(extent, steps), workers) * steps;
  };
  // Further tiles, and perhaps a further shape, would cost more than a small gain.
  if (longest_share(tile) > longest_share(cut.tile) / 8 * 7) return;
  cut = {tile, tile, ceil_div(extent, tile)};
  panels = others * cut.panels;
  edges.clear();
  if (extent % tile != 0) edges.push_back(axis);
}

int Tiling::shape_bit(std::size_t axis) const noexcept {
  const auto edge = std::ranges::find(edges, axis);
  return edge == edges.end() ? 0 : 1 << (edge - edges.begin());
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

std::int64_t Tiling::count_tiles_along(std::size_t axis) const noexcept {
  return ceil_div(cuts[axis].panel, cuts[axis].tile);
}

std::int64_t Tiling::count_tracks(const Problem& problem) const noexcept {
  std::int64_t tracks = 1;
  for (std::size_t axis = count_row_axes(problem); axis < cuts.size(); ++axis) tracks *= count_tiles_along(axis);
  return tracks;
}

Axes Tiling::tile_axes(const Axes& axes, int shape) const noexcept {
  Axes tile;
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    const std::int64_t full = cuts[axis].tile;
    if (full > 1) tile.push_back({(shape & shape_bit(axis)) != 0 ? axes[axis].extent % full : full, axes[axis].stride});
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
