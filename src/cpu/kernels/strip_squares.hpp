// Streams the squares of a strip straight from registers. On some cores each store to a staging buffer takes a place in
// the queue that streaming stores wait in, and costs nearly as much as one of them.
#pragma once

#include "cpu/kernels/strip_readers.hpp"

#ifdef RESTRIDE_HAS_LINE_VECTORS

namespace restride::cpu::RESTRIDE_TARGET {

// NOLINTBEGIN(modernize-avoid-c-arrays): kernels may not call std::array's members (see target.hpp)

/// Streams `Squares` squares, one above the other. A column's lines go out together, or at some pitches all those in
/// flight would wait for one part of L3.
template <int Width, int Squares, StripColumns::Fit kFit>
[[gnu::always_inline]] inline void stream_squares(const StripProgram& program, std::int64_t top, std::int64_t left,
                                                  Prefetch& ahead) noexcept {
  using Cells = WholeCells<Width>;
  // Reading and writing each do half of the prefetches.
  constexpr int kLinesPerTurn = Cells::kCount < 2 * kPrefetchStreams ? Cells::kCount : 2 * kPrefetchStreams;
  const std::int64_t owed_per_turn = kLinesPerTurn * kLine / 2 * ahead.rate;
  const StripColumns& columns = program.columns;
  const std::byte* const from = bytes::settled(program.from + left * Width);
  // The next block's line; but one past the panel's end would be fetched from memory, perhaps in vain.
  const std::byte* const later = bytes::settled(from + (left + Cells::kCount < columns.end ? 2 * kLine - 1 : 0));
  std::byte* const base = bytes::settled(columns.base + top * Width);
  const std::int64_t* const offsets = bytes::settled(columns.offsets + left);
  std::byte* const tails = bytes::settled(columns.slots.tails.bytes + left * kLine);
  bytes::Line lines[Cells::kCount][Squares];
  int written = 0;
  const auto write = [&](int column) __attribute__((always_inline)) {
    if (written++ * Squares % kLinesPerTurn == 0) prefetch(ahead, owed_per_turn);
    std::byte* const to = base + offsets[column];
    if constexpr (kFit == StripColumns::Fit::whole_lines) {
      for (int i = 0; i < Squares; ++i) bytes::stream(to + i * kLine, lines[column][i]);
    } else {
      stream_rotated(tails + column * kLine, reinterpret_cast<const std::byte*>(lines[column]), to, Squares * kLine);
    }
  };
#pragma GCC unroll 2
  for (int square = 0; square < Squares; ++square) {
    const ListedRows<const std::byte> rows{from, program.from_rows + top + square * Cells::kCount};
    for_each_column(Cells(Width, Width), PrefetchingRows<kLinesPerTurn>{rows, ahead, owed_per_turn, later},
                    [&](int column, bytes::Line line) __attribute__((always_inline)) {
                      lines[column][square] = line;
                      if (square == Squares - 1) write(column);
                    });
  }
}

// NOLINTEND(modernize-avoid-c-arrays)

/// For whole blocks, whose cells have no gaps and need no conversion.
template <int Width, StripColumns::Fit kFit>
void stream_strip_from_registers(const StripProgram& shared_program, Prefetch& shared_ahead) noexcept {
  constexpr int kSide = kLine / Width;
  // Local copies are out of the stores' reach.
  const StripProgram program = shared_program;
  Prefetch ahead = shared_ahead;
  const std::int64_t height = program.columns.bytes / Width;
  for (std::int64_t left = program.columns.begin; left < program.columns.end; left += kSide) {
    std::int64_t top = 0;
#pragma GCC unroll 1
    for (; top + 2 * kSide <= height; top += 2 * kSide) stream_squares<Width, 2, kFit>(program, top, left, ahead);
    if (top < height) stream_squares<Width, 1, kFit>(program, top, left, ahead);
  }
  if constexpr (kFit == StripColumns::Fit::continuations) {
    const StripColumns& columns = program.columns;
    for (std::int64_t column = columns.begin; column < columns.end; ++column) {
      leave_tail(columns.slots.tails, column, columns.base + columns.offsets[column] + columns.bytes);
    }
  }
  shared_ahead = ahead;
}

}  // namespace restride::cpu::RESTRIDE_TARGET

#endif
