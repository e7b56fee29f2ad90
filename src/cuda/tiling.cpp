#include "cuda/tiling.hpp"

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <limits>
#include <list>
#include <numeric>
#include <tuple>

#include "cuda/lanes.hpp"
#include "cuda/tile_cost.hpp"
#include "cuda/work.hpp"
#include "per_thread.hpp"

namespace restride::cuda {

using plan::kDst;
using plan::kSrc;

namespace {

/// The lengths of the source's runs that are tried. Whatever room each leaves goes to the destination's.
constexpr std::int64_t kRunGoals[] = {64, 96, 128, 192, 256, 384, 512, 1024, 4096};
/// Tiles shrink by thirds, down to about this size.
constexpr std::int64_t kLeastTriedBytes = 7 << 10;
/// Beyond a tile's own bytes, for its tables and the gaps between its runs.
constexpr std::int64_t kSpareSharedBytes = 8 << 10;
/// A run that serves fewer elements is not worth its entry in a table.
constexpr std::int64_t kLeastElementsPerRun = 4;
/// A program's loop seldom has more different copies; each takes 6 KiB.
constexpr std::size_t kRemembered = 32;

std::int64_t volume(const Extents& extents) {
  return std::accumulate(extents.begin(), extents.end(), std::int64_t{1}, std::multiplies<>());
}

/// Extends the tile along one side's axes, fastest first, to at most `room` elements.
void grow(Extents& extents, const TileProblem& problem, plan::Operand side, std::int64_t room) {
  const plan::Axes& axes = problem.axes;
  const plan::PerAxis<std::size_t> order = order_by_stride(axes, side);
  const auto* next = order.begin();
  const auto most_of = [&](std::size_t a) { return room / (volume(extents) / extents[a]); };
  for (; next != order.end() && axes[*next].extent <= most_of(*next); ++next) extents[*next] = axes[*next].extent;
  if (next == order.end() || most_of(*next) <= extents[*next]) return;

  const std::size_t cut = *next;
  std::int64_t starts = problem.place_in_line[side] + reach_of(axes, side, problem.width[side]).begin;
  while (++next != order.end()) starts |= axes[*next].stride[side];
  extents[cut] = choose_cut(axes[cut], side, starts, extents[cut], most_of(cut));
}

std::optional<TileLayout> fit_tile(const TileProblem& problem, std::int64_t tile_bytes, std::int64_t run_goal) {
  const std::int64_t limit = std::min<std::int64_t>(tile_bytes + kSpareSharedBytes, kSharedBytes);
  for (std::int64_t room = tile_bytes / std::max(problem.width[kSrc], problem.width[kDst]); room > 1;) {
    Extents extents(problem.axes.size(), 1);
    grow(extents, problem, kSrc, std::min(room, run_goal / problem.width[kSrc]));
    grow(extents, problem, kDst, room);
    grow(extents, problem, kSrc, room);
    std::optional<TileLayout> layout = lay_out(problem, extents);
    if (!layout || layout->shared_bytes <= limit) return layout;
    room = volume(extents) * tile_bytes / layout->shared_bytes;
  }
  return std::nullopt;
}

std::optional<TileLayout> search(const TileProblem& problem) {
  std::optional<TileLayout> best;
  double best_cost = std::numeric_limits<double>::infinity();
  const auto improves = [&](std::int64_t tile_bytes, std::size_t goal) {
    std::optional<TileLayout> layout = fit_tile(problem, tile_bytes, kRunGoals[goal]);
    if (!layout || layout->geometry.tile.runs.count * kLeastElementsPerRun > volume(layout->extents)) return false;
    const double cost = cost_of(problem, *layout);
    if (cost >= best_cost) return false;
    best_cost = cost;
    best = std::move(layout);
    return true;
  };
  std::size_t best_goal = 0;
  for (std::size_t goal = 0; goal < std::size(kRunGoals); ++goal) {
    if (improves(problem.most_tile_bytes, goal)) best_goal = goal;
  }
  // A smaller tile has runs as long as the best so far, or the next shorter.
  for (std::int64_t bytes = problem.most_tile_bytes * 2 / 3; bytes >= kLeastTriedBytes; bytes = bytes * 2 / 3) {
    improves(bytes, best_goal);
    if (best_goal > 0 && improves(bytes, best_goal - 1)) --best_goal;
  }
  if (best) best->geometry.tile.lanes = choose_lanes(problem, best->geometry);
  return best;
}

bool same(const TileProblem& a, const TileProblem& b) {
  const auto numbers = [](const TileProblem& p) {
    return std::tie(p.width[0], p.width[1], p.place_in_line[0], p.place_in_line[1], p.vector_length, p.converts,
                    p.coefficient_bytes[0], p.coefficient_bytes[1], p.most_tile_bytes, p.most_row_bytes);
  };
  const auto same_axis = [](const plan::Axis& x, const plan::Axis& y) {
    return x.extent == y.extent && x.stride == y.stride;
  };
  return numbers(a) == numbers(b) && std::equal(a.axes.begin(), a.axes.end(), b.axes.begin(), b.axes.end(), same_axis);
}

struct Choice {
  TileProblem problem;
  std::optional<TileLayout> layout;
};

}  // namespace

const std::optional<TileLayout>& choose_tile(const TileProblem& problem) {
  auto& recent = per_thread<std::list<Choice>>();
  const auto known = std::ranges::find_if(recent, [&](const Choice& choice) { return same(choice.problem, problem); });
  if (known != recent.end()) {
    recent.splice(recent.begin(), recent, known);
  } else {
    recent.push_front({problem, search(problem)});
    if (recent.size() > kRemembered) recent.pop_back();
  }
  return recent.front().layout;
}

}  // namespace restride::cuda
