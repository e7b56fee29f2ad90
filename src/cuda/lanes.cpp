#include "cuda/lanes.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <limits>

#include "cuda/kernels/tile_memory.hpp"
#include "cuda/kernels/walk.hpp"

namespace restride::cuda {

using plan::ceil_div;
using plan::kDst;
using plan::kSrc;

namespace {

/// A swizzle permutes the vectors of a line by three higher bits of its offset; a shift of 0 stands for none.
constexpr int kSwizzleShifts[] = {0, 3, 4, 5, 6, 7, 8, 9, 10};
constexpr int kSwizzleMask = kLineBytes - kVectorBytes;
/// How many of the reads that make up a vector are tried.
constexpr int kSamples = 3;
constexpr double kBlockWarps = double{kBlockThreads} / kWarpThreads;
/// The rest of the work on an element, and swizzling its address, in reads that take as long.
constexpr double kOtherWork = 1;
constexpr double kSwizzleWork = 0.4;

/// Each thread's offset in shared memory; negative if it is idle.
using WarpRead = std::array<int, kWarpThreads>;

/// The passes that shared memory needs for a read. It serves a line of threads' words at a time, one word per bank.
int count_passes(const WarpRead& read, const Lanes& lanes, int width) {
  const int unit_shift = std::countr_zero(static_cast<unsigned>(std::max(width, 4)));
  const int banks = kLineBytes >> unit_shift;
  int passes = 0;
  for (int first = 0; first < kWarpThreads; first += banks) {
    std::array<std::uint8_t, kWarpThreads> depth{};
    std::array<std::array<int, kWarpThreads>, kWarpThreads> words;
    int deepest = 0;
    for (int lane = first; lane < first + banks; ++lane) {
      if (read[lane] < 0) continue;
      const int word = swizzled(lanes, read[lane]) >> unit_shift;
      const int bank = word & (banks - 1);
      int place = 0;
      while (place < depth[bank] && words[bank][place] != word) ++place;
      if (place < depth[bank]) continue;
      words[bank][depth[bank]++] = word;
      deepest = std::max(deepest, place + 1);
    }
    passes += deepest;
  }
  return passes;
}

/// What the first warp of the first tile reads for the `i`th element of its first vectors.
WarpRead sample(const TileProblem& problem, const Geometry& geometry, const Lanes& lanes, int i) {
  const Tile& tile = geometry.tile;
  const auto width = static_cast<int>(problem.width[kDst]);
  const Place start{{0, problem.place_in_line[kDst]},
                    static_cast<int>((problem.place_in_line[kSrc] + tile.lowest) & (kSectorBytes - 1))};
  WarpRead read;
  for (int lane = 0; lane < kWarpThreads; ++lane) {
    const Place row = locate(geometry, tile.rows, std::min(lane / lanes.per_row, tile.rows.count - 1), start);
    const int column = lane % lanes.per_row * problem.vector_length - place_in_sector(nullptr, row.at[kDst]) / width +
                       (i ^ (turn_of(lanes, lane) * std::max(4 / width, 1)));
    const bool inside = column >= 0 && column < tile.columns.count;
    read[lane] = inside ? locate(geometry, tile.columns, column, row).staged : -1;
  }
  return read;
}

/// Whether rows this far apart start at one place in a sector, so that a thread needs the same columns of both.
bool keeps_columns(const Geometry& geometry, int distance) {
  const Walk& rows = geometry.tile.rows;
  return distance >= rows.count || locate(geometry, rows, distance).at[kDst] % kSectorBytes == 0;
}

}  // namespace

Lanes choose_lanes(const TileProblem& problem, const Geometry& geometry) {
  const Tile& tile = geometry.tile;
  const int length = problem.vector_length;
  const auto width = static_cast<int>(problem.width[kDst]);
  // Threads share a row by the line or all at once, but never so that two warps write to one sector.
  const auto whole_row = static_cast<int>(
      std::min<std::int64_t>(plan::round_up(tile.row_vectors, kSectorBytes / (length * width)), kBlockThreads));
  const int one_line = std::min(kLineBytes / (length * width), whole_row);

  Lanes best{};
  double best_cost = std::numeric_limits<double>::infinity();
  for (const int per_row : {whole_row, one_line}) {
    const auto sweeps = static_cast<double>(ceil_div(tile.row_vectors, per_row));
    const auto steps = static_cast<double>(ceil_div(std::int64_t{tile.rows.count} * per_row, kWarpThreads));
    int rows_at_once = kBlockThreads / per_row;
    if (const auto fewer = static_cast<int>(std::bit_floor<unsigned>(rows_at_once));
        !keeps_columns(geometry, rows_at_once) && keeps_columns(geometry, fewer)) {
      rows_at_once = fewer;
    }
    // A warp looks up its columns once in a sweep, or else at every step; and their entries may fill several lines.
    const double look_ups = keeps_columns(geometry, rows_at_once) ? std::min(steps, kBlockWarps) : steps;
    const auto look_up_passes =
        static_cast<double>(ceil_div(std::min(per_row, kWarpThreads) * length * int{sizeof(ColumnOffset)}, kLineBytes));
    const auto cost_of = [&](double passes, int shift) {
      return sweeps * (steps * (passes + kOtherWork + (shift == 0 ? 0 : kSwizzleWork)) + look_ups * look_up_passes);
    };
    for (int turn_mask = 0; turn_mask <= (can_turn(length, width) ? 3 : 0); turn_mask += 3) {
      Lanes lanes{per_row, Divider(per_row), rows_at_once, 0, 0, turn_mask};
      std::array<WarpRead, kSamples> reads;
      for (int i = 0; i < kSamples; ++i) {
        reads[i] = sample(problem, geometry, lanes, i * (length - 1) / (kSamples - 1));
      }
      for (const int shift : kSwizzleShifts) {
        lanes.swizzle_shift = shift;
        lanes.swizzle_mask = shift == 0 ? 0 : kSwizzleMask;
        // Each read is taken to need one pass until it has been tried, so that a loser is dropped early.
        double passes = 1;
        for (int i = 0; i < kSamples && cost_of(passes, shift) < best_cost; ++i) {
          passes +=
              std::max(count_passes(reads[i], lanes, static_cast<int>(problem.width[kSrc])) - 1.0, 0.0) / kSamples;
        }
        if (cost_of(passes, shift) >= best_cost) continue;
        best = lanes;
        best_cost = cost_of(passes, shift);
      }
    }
  }
  return best;
}

}  // namespace restride::cuda
