// What the kernels of an exchange run. Offsets and steps are in bytes.
//
// An exchange's buffer holds a leg of a strip as bands: a few rows each, transposed so that a column has a lane. A line
// thus has a group of four columns, of one band. A step drains a whole group of the last leg, a line of each band, and
// fills the same lines with a block of one band of the next. So one buffer does the work of two, and is written where
// it is still in L1. Bands and groups trade places in it with each leg.
#pragma once

#include <cstddef>
#include <cstdint>

#include "cpu/kernels/strip_programs.hpp"

namespace restride::cpu {

/// In columns.
inline constexpr int kGroupColumns = kWideLaneBytes / kLaneBytes;

struct LegShape {
  /// The most in a leg.
  int bands = 0;
  int column_bytes = bands * kLaneBytes;
  int block_columns = bands * kGroupColumns;
  /// A block of every band is a square of lines in the buffer. An odd pitch spreads either side over a cache's sets.
  int pitch = (bands + 1) * kWideLaneBytes;
  int block_bytes = bands * pitch;
  /// From one staged column to the next, with a line to spare between them.
  int staged_pitch = column_bytes + kWideLaneBytes;
};

/// A column has a line for each slice of L3, on Zen 2 and on Zen 3: see `cpu/l3_slices.hpp`.
inline constexpr LegShape kShortLegs{16};
inline constexpr LegShape kTallLegs{32};

/// The lines of each stream in a step of the prefetches.
inline constexpr int kExchangedLines = 2;

/// The column that a lane of a band holds. Vectors are stored as they are transposed, so a group has a column, the one
/// that is `gap` further on, and the neighbours of those two. The gap is a power of two, and at least 2.
template <class Number>
[[gnu::always_inline]] constexpr Number column_in_lane(Number lane, Number gap) noexcept {
  return (lane & -2 * gap) + (lane >> 1 & (gap - 1)) + (lane & 1) * gap;
}

/// Takes one kind of cell from the source into a band, with any cast.
struct BandReader {
  /// Transposes some squares along the `rows`, into lines that are `pitch` apart.
  using Fill = void (*)(const std::byte* from, const std::int64_t* rows, std::int64_t squares, std::byte* line,
                        std::int64_t pitch) noexcept;
  Fill fill;
  /// Takes its place if the gaps between cells must not be read.
  Fill fill_sparing_gaps;
  /// From cell to cell in the source.
  std::int64_t step;
  /// Of a band.
  std::int64_t rows;
  /// A square's columns, as a power of two.
  std::int64_t side_bits;
  /// If not 0, it prefetches each row this far ahead for itself.
  std::int64_t lead;
  /// See `column_in_lane`.
  std::int64_t gap;
};

/// As much of a strip as the buffer holds.
struct Leg {
  const std::byte* from = nullptr;
  /// Padded to whole bands. Each row has a square's columns at least, even if the leg has fewer.
  const std::int64_t* from_rows = nullptr;
  std::int64_t height = 0;
  StripColumns columns;
};

struct Exchange {
  BandReader reader;
  LegShape legs;
  /// Room for each block of a leg.
  std::byte* buffer = nullptr;
  /// Whether the lines of a group follow each other there. Otherwise those of a band do.
  bool groups_are_runs = false;
  /// Room for a group, with a line to spare on either side.
  std::byte* staged = nullptr;
  /// The columns in the buffer.
  StripColumns waiting;
};

namespace avx2 {
/// Takes a leg, which may be empty, into the buffer. The columns that wait there go to the destination. The rate of
/// the prefetches is for each lane that is filled.
void take_turn(Exchange& exchange, const Leg& leg, const Prefetch& ahead) noexcept;

// These give null if there is none.
[[nodiscard]] const BandReader* find_moving_reader(std::int64_t width, std::int64_t step) noexcept;
/// For a plain cast of cells that are single numbers, with no gaps.
[[nodiscard]] const BandReader* find_casting_reader(Scalar from, Scalar to) noexcept;
}  // namespace avx2

}  // namespace restride::cpu
