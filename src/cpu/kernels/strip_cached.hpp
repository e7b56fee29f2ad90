// Transposes the squares of a strip from L3 into L3, with plain stores. Both sides are prefetched a little ahead.
#pragma once

#include "cpu/kernels/prefetch.hpp"
#include "cpu/kernels/strip_programs.hpp"
#include "cpu/kernels/transpose_square.hpp"

#ifdef RESTRIDE_HAS_LINE_VECTORS

namespace restride::cpu::RESTRIDE_TARGET {

/// Enough to cover the delay of L3.
inline constexpr int kBlocksAhead = 2;

/// For whole blocks of columns that are as long as some lines.
template <int Width>
void store_squares(const StripProgram& shared_program, Prefetch& /*ahead*/) noexcept {
  constexpr int kSide = kLine / Width;
  const StripProgram program = shared_program;  // A local copy is out of the stores' reach.
  const StripColumns& columns = program.columns;
  for (std::int64_t left = columns.begin; left < columns.end; left += kSide) {
    const std::int64_t later = bytes::lesser(left + kBlocksAhead * kSide, columns.end - kSide);
    const std::byte* const from = bytes::settled(program.from + left * Width);
    const std::byte* const later_from = bytes::settled(program.from + later * Width + kLine - 1);
    const std::int64_t* const offsets = bytes::settled(columns.offsets + left);
    const std::int64_t* const later_offsets = bytes::settled(columns.offsets + later);
    const std::int64_t* row = program.from_rows;
#pragma GCC unroll 1
    for (std::byte* to = columns.base; to < columns.base + columns.bytes; to += kLine) {
      const auto load = [&]() __attribute__((always_inline)) {
        prefetch_to_l2(later_from + *row);
        return bytes::load<kLine>(from + *row++);
      };
      for_each_column<kSide>(load, [&](int column, bytes::Line line) __attribute__((always_inline)) {
        prefetch_to_l2(to + later_offsets[column] + kLine - 1);
        bytes::store(to + offsets[column], line);
      });
    }
  }
}

}  // namespace restride::cpu::RESTRIDE_TARGET

#endif
