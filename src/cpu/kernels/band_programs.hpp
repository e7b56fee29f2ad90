// What the kernels of a banded strip run. Offsets and steps are in bytes.
//
// A band has a few rows of a strip, transposed so that each column is a granule of up to a lane. The fill of one
// strip's bands and the drain of the last one's take turns every few lines, which keeps reads and writes in flight
// together.
#pragma once

#include <cstddef>
#include <cstdint>

#include "cpu/kernels/strip_programs.hpp"

namespace restride::cpu {

/// How cells of one width lie in bands.
struct BandShape {
  /// In a band.
  int rows;
  /// The rows that are read side by side: whole bands. At some pitches, more would crowd a set of L1.
  int group;
  /// The columns that are transposed at once.
  int block;
};

/// For cells of 1, 2, 3, 4, 8 or 16 bytes. Those of 3 are padded to 4 in registers.
[[gnu::always_inline]] constexpr BandShape band_shape(std::int64_t width) noexcept {
  const int rows = kLaneBytes / static_cast<int>(width == 3 ? 4 : width);
  return {rows, rows > 4 ? rows : 4, rows * (kWideLaneBytes / kLaneBytes)};
}

/// A drain reads this many at a time.
inline constexpr int kBandsPerLine = kWideLaneBytes / kLaneBytes;

/// This many columns are gathered before the first is written. A load that spans two recent stores would wait for them,
/// and they for the streaming stores before them.
inline constexpr int kStagedColumns = 4;

/// Gathers columns from the bands, and writes each to its place in the destination.
struct BandDrain {
  std::int64_t width = 0;
  const std::byte* bands = nullptr;
  std::int64_t band_pitch = 0;
  /// Where each column is in a band.
  const std::int32_t* granules = nullptr;

  /// Room for `kStagedColumns`, each with a line to spare on either side.
  std::byte* staged = nullptr;
  std::int64_t staged_pitch = 0;

  StripColumns columns;
  /// The least columns to write in a turn.
  std::int64_t turn = 1;
  /// Numbers of columns: the next to gather, and the next to write.
  std::int64_t gathered = 0;
  std::int64_t written = 0;
};

/// Reads rows of the source, converts them if need be, and transposes them into bands.
///
/// Blocks follow each other in a band, and the last overlaps its neighbour's columns. A block is some vectors for each
/// part of its rows, as `transpose_lanes` leaves them.
struct BandFill {
  /// Of a cell in the bands; 3 only where there is a `shuffle` kernel.
  std::int64_t width = 0;
  std::int64_t src_width = 0;
  const std::byte* from = nullptr;
  const std::int64_t* from_rows = nullptr;
  /// Whole groups, perhaps none; and at least a block.
  std::int64_t height = 0;
  std::int64_t breadth = 0;
  /// A row is read in pieces of this many columns: one block, or some whole ones if there is a `converter`.
  std::int64_t piece = 0;
  std::int64_t pieces = 0;
  /// The columns of a piece that it takes in one call.
  std::int64_t step = 0;
  /// Meanwhile a piece of the row that this table has in its place is prefetched, fewer than `pieces` further along.
  /// After that row's end comes the next group's, so the table has a group more.
  const std::int64_t* later_rows = nullptr;
  std::int64_t pieces_ahead = 0;
  /// See `Prefetch`.
  bool fills_l1 = false;

  std::byte* bands = nullptr;
  std::int64_t band_pitch = 0;

  /// It may just copy.
  CellConverter converter;
  /// Room for a piece of each row in a group.
  std::byte* converted = nullptr;
  std::int64_t converted_pitch = 0;
};

}  // namespace restride::cpu
