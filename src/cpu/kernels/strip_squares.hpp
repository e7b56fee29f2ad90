// Streams the squares of a strip straight from registers. On some cores each store to a staging buffer takes a place in
// the queue that streaming stores wait in, and costs nearly as much as one of them.
#pragma once

#include "cpu/kernels/strip_cached.hpp"
#include "cpu/kernels/strip_readers.hpp"

#ifdef RESTRIDE_HAS_LINE_VECTORS

namespace restride::cpu::RESTRIDE_TARGET {

// A kind of `Square` makes a line of the destination for each of its `kColumns`, from a piece of each of its `kRows`.
// Its cells have `kSrcWidth` bytes in the source, and are `kSrcStep` apart. Up to `kMostAtOnce` are written together.

// NOLINTBEGIN(modernize-avoid-c-arrays): kernels may not call std::array's members (see target.hpp)

/// Streams `Count` squares, one above the other.
template <class Square, int Count, StripColumns::Fit kFit>
[[gnu::always_inline]] inline void stream_squares(const StripProgram& program, std::int64_t top, std::int64_t left,
                                                  Prefetch& ahead) noexcept {
  constexpr int kPiece = Square::kColumns * Square::kSrcStep;
  constexpr int kTurn = Square::kColumns < 2 * kPrefetchStreams ? Square::kColumns : 2 * kPrefetchStreams;
  // Reading does half of the prefetches and writing the rest, unless it takes more lines than it writes.
  constexpr bool kReadsMore = Square::kRows * Square::kSrcStep > kLine;
  constexpr int kRowsPerTurn = kReadsMore ? kPrefetchStreams * kLine / kPiece : kTurn;
  const std::int64_t owed_per_turn =
      kRowsPerTurn * Square::kColumns * Square::kSrcWidth / (kReadsMore ? 1 : 2) * ahead.rate;

  const StripColumns& columns = program.columns;
  const std::byte* const from = bytes::settled(program.from + left * Square::kSrcStep);
  // The next block's piece; but one past the panel's end would be fetched from memory, perhaps in vain.
  const std::byte* const later = bytes::settled(
      from + (left + Square::kColumns < columns.end ? kPiece + (kPiece > kLine ? kPiece : kLine) - 1 : kPiece - 1));
  std::byte* const base = bytes::settled(columns.base + top * (kLine / Square::kRows));
  const std::int64_t* const offsets = bytes::settled(columns.offsets + left);
  std::byte* const tails = bytes::settled(columns.slots.tails.bytes + left * kLine);
  bytes::Line lines[Square::kColumns][Count];
  int written = 0;
  const auto write = [&](int column) __attribute__((always_inline)) {
    if (!kReadsMore && written++ * Count % kTurn == 0) prefetch(ahead, owed_per_turn);
    std::byte* const to = base + offsets[column];
    if constexpr (kFit == StripColumns::Fit::whole_lines) {
      for (int i = 0; i < Count; ++i) bytes::stream(to + i * kLine, lines[column][i]);
    } else {
      stream_rotated(tails + column * kLine, reinterpret_cast<const std::byte*>(lines[column]), to, Count * kLine);
    }
  };
#pragma GCC unroll 2
  for (int square = 0; square < Count; ++square) {
    const ListedRows<const std::byte> rows{from, program.from_rows + top + square * Square::kRows};
    Square::for_each_line(PrefetchingRows<kRowsPerTurn, kPiece>{rows, ahead, owed_per_turn, later},
                          [&](int column, bytes::Line line) __attribute__((always_inline)) {
                            lines[column][square] = line;
                            if (square == Count - 1) write(column);
                          });
  }
}

// NOLINTEND(modernize-avoid-c-arrays)

template <class Square, StripColumns::Fit kFit>
[[gnu::noinline]] void stream_blocks(const StripProgram& shared_program, Prefetch& shared_ahead) noexcept {
  // Local copies are out of the stores' reach.
  const StripProgram program = shared_program;
  Prefetch ahead = shared_ahead;
  const StripColumns& columns = program.columns;
  const std::int64_t height = columns.bytes / kLine * Square::kRows;
  for (std::int64_t left = columns.begin; left < columns.end; left += Square::kColumns) {
    constexpr int kDown = Square::kMostAtOnce * Square::kRows;
    std::int64_t top = 0;
#pragma GCC unroll 1
    for (; top + kDown <= height; top += kDown)
      stream_squares<Square, Square::kMostAtOnce, kFit>(program, top, left, ahead);
    if constexpr (Square::kMostAtOnce > 1) {
      if (top < height) stream_squares<Square, 1, kFit>(program, top, left, ahead);
    }
  }
  if constexpr (kFit == StripColumns::Fit::continuations) {
    for (std::int64_t column = columns.begin; column < columns.end; ++column) {
      leave_tail(columns.slots.tails, column, columns.base + columns.offsets[column] + columns.bytes);
    }
  }
  shared_ahead = ahead;
}

/// For whole blocks of columns that are whole lines, continuations or cached.
template <class Square>
void stream_strip_from_registers(const StripProgram& program, Prefetch& ahead) noexcept {
  using enum StripColumns::Fit;
  if (program.columns.fit == cached) return store_squares<Square>(program);
  (program.columns.fit == whole_lines ? stream_blocks<Square, whole_lines>
                                      : stream_blocks<Square, continuations>)(program, ahead);
}

template <class Square>
inline constexpr SquareKernel kStreamedSquares{stream_strip_from_registers<Square>, Square::kColumns};

}  // namespace restride::cpu::RESTRIDE_TARGET

#endif
