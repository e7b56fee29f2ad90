// The ways of transposing a block of a strip into its staging buffer.
//
// Each reader's `read` transposes the `kColumns` before `right`, on the way to `end`. One that has `kPrefetches` also
// does half of the block's share of `ahead`.
#pragma once

#include "cpu/kernels/padded_cells.hpp"
#include "cpu/kernels/prefetch.hpp"
#include "cpu/kernels/stream.hpp"
#include "cpu/kernels/strip_programs.hpp"
#include "cpu/kernels/transpose.hpp"

namespace restride::cpu::RESTRIDE_TARGET {

template <int Width>
struct LaneReader {
  static constexpr std::int64_t kColumns = kLaneBytes / Width;

  /// `row(i)` is where the lane of row number `i` lies.
  [[gnu::always_inline]] static void transpose(const StripProgram& program, const auto& row) noexcept {
#pragma GCC unroll 1
    for (std::int64_t top = 0; top < program.height; top += kColumns * kLanes) {
      SpacedRows<std::byte> staged{program.transposed + top * Width, program.height * Width};
      transpose_block<Width, kLanes>([&](int i) { return row(top + i); }, staged);
    }
  }

  [[gnu::always_inline]] void read(const StripProgram& program, std::int64_t right, std::int64_t /*end*/,
                                   Prefetch& /*ahead*/) noexcept {
    const std::byte* const from = program.from + right * Width - kLaneBytes;
    transpose(program, [&](std::int64_t row) { return from + program.from_rows[row]; });
  }
};

/// Sets aside a line of each row, so that it is read only once.
template <int Width>
struct LineReader {
  static constexpr std::int64_t kColumns = kLaneBytes / Width;
  std::int64_t lines_end = 0;

  [[gnu::always_inline]] void read(const StripProgram& program, std::int64_t right, std::int64_t end,
                                   Prefetch& /*ahead*/) noexcept {
    if (right > lines_end) {
      // To the end of the source's own line, as near as whole blocks come, but not from before the row.
      const std::int64_t to_line =
          -place_in_line(program.from + program.from_rows[0] + right * Width) & (kLine - kLaneBytes);
      lines_end = bytes::lesser(right + to_line / Width, end);
      if (lines_end < kLine / Width) lines_end = kLine / Width;
      const std::byte* const from = program.from + lines_end * Width - kLine;
#pragma GCC unroll 2
      for (std::int64_t row = 0; row < program.height; ++row) {
        bytes::copy_line(from + program.from_rows[row], program.lines + row * kLine);
      }
    }
    const std::byte* const from = program.lines + kLine - kLaneBytes - (lines_end - right) * Width;
    LaneReader<Width>::transpose(program, [&](std::int64_t row) { return from + row * kLine; });
  }
};

/// For cells of `Piece` to 2 * `Piece` bytes.
template <int Piece>
struct CellReader {
  static constexpr std::int64_t kColumns = kLine / (2 * Piece);

  [[gnu::always_inline]] void read(const StripProgram& program, std::int64_t right, std::int64_t /*end*/,
                                   Prefetch& /*ahead*/) noexcept {
    const std::int64_t width = program.width;
    const std::byte* const from = program.from + (right - kColumns) * width;
    // The first `spilling` cells take one move, whose surplus the next row corrects. The others take two that overlap.
    const auto move_row = [&](std::int64_t row, int spilling) __attribute__((always_inline)) {
      const std::byte* cell = from + program.from_rows[row];
      std::byte* to = program.transposed + row * width;
#pragma GCC unroll 8
      for (int i = 0; i < kColumns; ++i, cell += width, to += program.height * width) {
        if (i < spilling) {
          __builtin_memcpy(to, cell, 2 * Piece);
        } else {
          __builtin_memcpy(to, cell, Piece);
          __builtin_memcpy(to + width - Piece, cell + width - Piece, Piece);
        }
      }
    };
#pragma GCC unroll 2
    for (std::int64_t row = 0; row < program.height - 1; ++row) move_row(row, kColumns - 1);
    move_row(program.height - 1, 0);
  }
};

#ifdef RESTRIDE_HAS_LINE_VECTORS
/// The rows of a square, which take turns with the prefetches.
template <int RowsPerTurn, int Piece = kLine>
struct PrefetchingRows {
  ListedRows<const std::byte> rows;
  Prefetch& ahead;
  std::int64_t owed_per_turn;
  /// A piece of each row is fetched from L2. It ends at the same offset from here.
  const std::byte* later;
  int taken = 0;

  [[gnu::always_inline]] const std::byte* take() noexcept {
    for (int i = 0; i < Piece; i += kLine) __builtin_prefetch(later + *rows.offsets - i);
    const std::byte* const line = rows.take();
    if (taken++ % RowsPerTurn == 0) prefetch(ahead, owed_per_turn);
    return line;
  }
};

template <class Cells>
struct SquareReader {
  static constexpr std::int64_t kColumns = Cells::kCount;
  /// Some processors drop the prefetches of a long burst, and reading takes half of a block's time.
  static constexpr bool kPrefetches = true;
  Cells cells;

  explicit SquareReader(const StripProgram& program) noexcept : cells(program.width, program.step) {}

  [[gnu::always_inline]] void read(const StripProgram& program, std::int64_t right, std::int64_t /*end*/,
                                   Prefetch& ahead) noexcept {
    const ListedRows<const std::byte> rows{program.from + (right - kColumns) * program.step, program.from_rows};
    const SpacedRows<std::byte> staged{program.transposed, program.height * program.width};
    const std::int64_t owed_per_turn = kRowsPerTurn * kColumns * program.width / 2 * ahead.rate;
#pragma GCC unroll 1
    for (std::int64_t top = 0; top < program.height; top += kColumns) {
      transpose_square(cells,
                       PrefetchingRows<kRowsPerTurn>{rows.at(top, 0), ahead, owed_per_turn, rows.base + 2 * kLine - 1},
                       staged.at(0, top * program.width));
    }
  }

 private:
  static constexpr int kRowsPerTurn = kColumns < kPrefetchStreams ? kColumns : kPrefetchStreams;
};
#endif

}  // namespace restride::cpu::RESTRIDE_TARGET
