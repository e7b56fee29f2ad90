// Turns a tile's extents into the walks and the shared memory that the tile kernel needs.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "cuda/kernels/arguments.hpp"
#include "plan/axes.hpp"

namespace restride::cuda {

/// All that the choice of a tile depends on. Of the addresses, that is only their alignment.
struct TileProblem {
  /// Simplified; the first is contiguous in the destination.
  plan::Axes axes;
  /// The elements' size, and where in a line the axes start, for the source and the destination.
  std::int64_t width[2];
  std::int64_t place_in_line[2];
  int vector_length;
  bool converts;
  /// The size of a coefficient in its table; 0 for one that is absent.
  int coefficient_bytes[2];
  std::int64_t most_tile_bytes;
  std::int64_t most_row_bytes;
};

/// One per axis.
using Extents = plan::PerAxis<std::int64_t>;

struct TileLayout {
  Extents extents;
  /// Complete but for the lanes, provided that `shared_bytes` is no more than a block has.
  Geometry geometry;
  std::int64_t shared_bytes;
  /// The length of the destination's runs, which rows may be cut from.
  std::int64_t dst_run_bytes;
  /// The union of the bits of all offsets at which a run, or a row, starts.
  std::int64_t run_starts;
  std::int64_t row_starts;
};

/// A digit that steps along an axis by `step`.
[[nodiscard]] Digit make_digit(const plan::Axis& axis, std::int64_t step = 1, std::int64_t staged = 0) noexcept;

/// Nothing if the tile has too many axes or too few columns, or a coefficient varies along both its rows and its
/// columns.
[[nodiscard]] std::optional<TileLayout> lay_out(const TileProblem& problem, const Extents& extents);

}  // namespace restride::cuda
