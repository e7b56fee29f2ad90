#include "cuda/tile_cost.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>

namespace restride::cuda {

using plan::Axis;
using plan::ceil_div;
using plan::kDst;
using plan::kSrc;
using plan::Operand;

namespace {

/// A block's own start. It shows most where the kernel has few instructions to spare.
constexpr std::int64_t kTileOverhead = 384;
constexpr std::int64_t kBusyTileOverhead = 3072;
constexpr std::int64_t kConvertingTileOverhead = 8192;
/// Listing a run or a row; listing a column, and its look-ups.
constexpr std::int64_t kRunOverhead = 12;
constexpr std::int64_t kColumnOverhead = 16;
/// Where rows split sectors: each byte of those that is another row's, and each pair of stores within a vector.
constexpr std::int64_t kSplitByteOverhead = 6;
constexpr std::int64_t kStoreOverhead = 64;
/// A tile of this size would double each byte's cost: fewer blocks take turns, and the last ones end further apart.
constexpr double kSlowTileBytes = 112 << 10;

/// For a run of the source or a row of the destination, if the lowest bit of `offsets` is its alignment.
std::int64_t run_overhead(Operand side, std::int64_t offsets) noexcept {
  const std::int64_t in_lines = kRunOverhead + (kLineBytes - alignment_of(offsets, kLineBytes)) / 4;
  const std::int64_t split_bytes = kSectorBytes - alignment_of(offsets, kSectorBytes);
  if (side == kSrc) return in_lines + split_bytes;
  const int stores = std::countr_zero(static_cast<std::uint64_t>(kVectorBytes / alignment_of(offsets, kVectorBytes)));
  return in_lines + kSplitByteOverhead * split_bytes + kStoreOverhead * stores;
}

std::int64_t tile_overhead(const TileProblem& problem, const TileLayout& layout) noexcept {
  if (problem.converts) return kConvertingTileOverhead;
  return problem.width[kDst] < 4 || layout.row_starts % kSectorBytes != 0 ? kBusyTileOverhead : kTileOverhead;
}

}  // namespace

double cost_of(const TileProblem& problem, const TileLayout& layout) noexcept {
  const Tile& tile = layout.geometry.tile;
  const std::int64_t read = tile.runs.count * (tile.run_bytes + run_overhead(kSrc, layout.run_starts));
  const std::int64_t written =
      tile.rows.count * (tile.columns.count * problem.width[kDst] + run_overhead(kDst, layout.row_starts));
  const std::int64_t start = tile_overhead(problem, layout) + tile.columns.count * kColumnOverhead;
  const std::int64_t moved = (problem.width[kSrc] + problem.width[kDst]) * tile.rows.count * tile.columns.count;
  const double crowding = static_cast<double>(moved * layout.shared_bytes) / kSlowTileBytes;
  return (static_cast<double>(read + written + start) + crowding) * layout.geometry.grid.count;
}

std::int64_t choose_cut(const Axis& axis, Operand side, std::int64_t starts, std::int64_t least,
                        std::int64_t most) noexcept {
  constexpr std::int64_t kMostTried = 16;
  const std::int64_t stride = std::max<std::int64_t>(std::abs(axis.stride[side]), 1);
  const auto step = static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(most) / (2 * kMostTried) + 1));
  const auto cost_at = [&](std::int64_t length) {
    const std::int64_t bytes = length * stride;
    return static_cast<double>(ceil_div(axis.extent, length)) *
           static_cast<double>(bytes + run_overhead(side, starts | bytes));
  };
  // A round length keeps the alignment that there is; where there is little, the tightest may do better.
  const bool aligned = alignment_of(starts, kVectorBytes) == kVectorBytes || step > kSectorBytes;
  std::int64_t best = least;
  for (std::int64_t round = most / step * step; round > least && 2 * round > most; round -= step) {
    const std::int64_t tight = std::max(ceil_div(axis.extent, ceil_div(axis.extent, round)), least);
    for (const std::int64_t length : {round, aligned ? round : tight}) {
      if (cost_at(length) < cost_at(best)) best = length;
    }
  }
  return best;
}

std::int64_t choose_row_bytes(std::int64_t tile_bytes, std::int64_t starts) noexcept {
  // Short rows are many, and long ones have many columns; the sum of those overheads is least at a square root.
  const auto aligned = static_cast<std::int64_t>(std::sqrt(8 * tile_bytes));
  return std::max<std::int64_t>(starts % kSectorBytes == 0 ? aligned : 3 * aligned, 2 * kLineBytes);
}

}  // namespace restride::cuda
