// Transposes the squares of a strip from L3 into L3, with plain stores. Both sides are prefetched a little ahead.
#pragma once

#include "cpu/kernels/prefetch.hpp"
#include "cpu/kernels/strip_programs.hpp"

#ifdef RESTRIDE_HAS_LINE_VECTORS

namespace restride::cpu::RESTRIDE_TARGET {

/// In lines of the source: enough to cover the delay of L3.
inline constexpr int kLinesAhead = 2;

/// Rows that prefetch a later piece, which ends at `later`, as each is taken.
template <int Piece>
struct LookingAhead {
  const std::byte* base;
  const std::byte* later;
  const std::int64_t* offsets;

  [[gnu::always_inline]] const std::byte* take() noexcept {
    for (int back = 0; back < Piece; back += kLine) prefetch_to_l2(later - back + *offsets);
    return base + *offsets++;
  }
};

/// For whole blocks of columns that are as long as some lines. See strip_squares.hpp for the kinds of `Square`.
template <class Square>
[[gnu::noinline]] void store_squares(const StripProgram& shared_program) noexcept {
  constexpr int kColumns = Square::kColumns;
  constexpr int kPiece = kColumns * Square::kSrcStep;
  constexpr int kBlocksAhead = (kLinesAhead * kLine + kPiece - 1) / kPiece;
  const StripProgram program = shared_program;  // A local copy is out of the stores' reach.
  const StripColumns& columns = program.columns;
  for (std::int64_t left = columns.begin; left < columns.end; left += kColumns) {
    const std::int64_t later = bytes::lesser(left + kBlocksAhead * kColumns, columns.end - kColumns);
    const std::byte* const from = bytes::settled(program.from + left * Square::kSrcStep);
    const std::byte* const later_from = bytes::settled(program.from + later * Square::kSrcStep + kPiece - 1);
    const std::int64_t* const offsets = bytes::settled(columns.offsets + left);
    const std::int64_t* const later_offsets = bytes::settled(columns.offsets + later);
    const std::int64_t* rows = program.from_rows;
#pragma GCC unroll 1
    for (std::byte* to = columns.base; to < columns.base + columns.bytes; to += kLine, rows += Square::kRows) {
      Square::for_each_line(LookingAhead<kPiece>{from, later_from, rows},
                            [&](int column, bytes::Line line) __attribute__((always_inline)) {
                              prefetch_to_l2(to + later_offsets[column] + kLine - 1);
                              bytes::store(to + offsets[column], line);
                            });
    }
  }
}

}  // namespace restride::cpu::RESTRIDE_TARGET

#endif
