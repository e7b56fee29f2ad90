// Transposes elements of odd widths, or with gaps between them, in squares.
#pragma once

#include "cpu/kernels/nest.hpp"
#include "cpu/kernels/padded_cells.hpp"
#include "cpu/kernels/rows.hpp"

#ifdef RESTRIDE_HAS_LINE_VECTORS

namespace restride::cpu::RESTRIDE_TARGET {

/// Squares at the edges overlap the rest.
template <int Slot>
void transpose_padded_matrices(const Transposition& shared_program, const std::byte* from, std::byte* to,
                               Pump* pump) noexcept {
  constexpr std::int64_t kSide = PaddedCells<Slot>::kCount;
  const Transposition program = shared_program;  // A local copy is out of the stores' reach.
  const PaddedCells<Slot> cells(program.width, program.padded_step);
  Progress progress(pump);
  for_each_position(program.nest, 0, from, to, [&](const std::byte* in, std::byte* out) {
    for (std::int64_t x = 0; x < program.to_row_count; x += kSide) {
      const std::int64_t left = bytes::lesser(x, program.to_row_count - kSide);
      for (std::int64_t y = 0; y < program.from_row_count; y += kSide) {
        const std::int64_t top = bytes::lesser(y, program.from_row_count - kSide);
        transpose_square(cells, ListedRows<const std::byte>{in + left * program.padded_step, program.from_rows + top},
                         ListedRows<std::byte>{out + top * program.width, program.to_rows + left});
        progress.add(kSide * kSide * program.width);
      }
    }
  });
}

inline void transpose_padded(const Transposition& program, const std::byte* from, std::byte* to, Pump* pump) noexcept {
  if (program.padded_step == 2) return transpose_padded_matrices<2>(program, from, to, pump);
  if (program.padded_step <= 4) return transpose_padded_matrices<4>(program, from, to, pump);
  if (program.padded_step <= 8) return transpose_padded_matrices<8>(program, from, to, pump);
  transpose_padded_matrices<16>(program, from, to, pump);
}

}  // namespace restride::cpu::RESTRIDE_TARGET

#endif
