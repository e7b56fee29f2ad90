// Cuts a problem into boxes that are long runs of memory on both sides.
//
// A tile grows along the destination's fastest axes and along the source's, as many of each as it takes, so twenty
// axes of extent 2 tile as well as two long ones. A panel is a row of tiles that extends the source's runs further.
// Tiles are the unit of L1; panels are the unit of L2, of prefetching and of threads.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>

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
  /// Runs shorter than this are worth aligning to cache lines, though it takes more shapes of tile.
  std::int64_t aligned_run = 0;
};

/// How far a tile and a panel reach along an axis.
struct Cut {
  std::int64_t tile = 1;
  /// The longest, but for a lead: a multiple of `tile`, or the whole extent.
  std::int64_t panel = 1;
  /// They share the tiles as evenly as they can.
  std::int64_t panels = 1;
};

/// An axis along which the tensor's ends may cut a tile short. There are at most two: where a tile's source runs end,
/// and where its destination runs do.
struct Edge {
  std::size_t axis;
  /// The operand whose runs would all start on cache lines, if the first tile along this axis had the right length.
  std::optional<Operand> aligns;
};

/// Per edge: by how many elements the first tile is short. That depends on addresses, so it is no part of a tiling.
/// Panels keep their number, as the last takes up what the first has lost.
using Leads = std::array<std::int64_t, 2>;

/// Along an edge. A tile's shape has one of these per edge, as its digits; so shape 0 is the full one.
enum TileKind : int { kFull, kLast, kFirst, kTileKinds };
inline constexpr int kTileShapes = kTileKinds * kTileKinds;

struct Tiling {
  Tiling() noexcept {}  // NOLINT(modernize-use-equals-default): `= default` would have `{}` zero the storage
  Tiling(const Problem& problem, const TileGoals& goals) noexcept;

  /// One per axis of the problem.
  PerAxis<Cut> cuts;
  detail::SmallVector<Edge, 2> edges;
  std::int64_t panels = 1;

  /// The most shapes that one copy meets.
  [[nodiscard]] int count_shapes() const noexcept;
  [[nodiscard]] Leads find_leads(const Problem& problem, const Pointers& pointers) const noexcept;
  [[nodiscard]] std::int64_t lead_along(std::size_t axis, Leads leads) const noexcept;

  /// How many of the first axes lead along one contiguous row of the destination, from tile to tile.
  [[nodiscard]] std::size_t count_row_axes(const Problem& problem) const noexcept;
  /// The most tiles that a panel has along an axis.
  [[nodiscard]] std::int64_t count_tiles_along(std::size_t axis) const noexcept;
  /// The number of values that `Tile::track` takes.
  [[nodiscard]] std::int64_t count_tracks(const Problem& problem) const noexcept;

  /// The axes of a tile of that shape, but for those along which even a full tile has one element.
  [[nodiscard]] Axes tile_axes(const Axes& axes, int shape = 0, Leads leads = {}) const noexcept;
  [[nodiscard]] Axes panel_axes(const Axes& axes) const noexcept;
};

}  // namespace restride::plan
