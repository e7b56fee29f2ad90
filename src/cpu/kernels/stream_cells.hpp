// Streams a matrix whose cells have at least a line, straight from the source and in its order.
//
// The line in which two cells meet is written with the later one, from the ends of both. So nothing waits in memory.
#pragma once

#include "cpu/kernels/nest.hpp"
#include "cpu/kernels/stream.hpp"

namespace restride::cpu::RESTRIDE_TARGET {

// NOLINTBEGIN(modernize-avoid-c-arrays): kernels may not call std::array's members (see target.hpp)

/// How far the prefetches are ahead, over all the rows that are read side by side.
inline constexpr std::int64_t kCellLead = 4096;

/// See `WideCells::groups_rows`.
inline constexpr int kGroupedRows = 4;

/// Streams the line around `seam` from the end of one cell and the start of another. If `is_inner`, a line on the far
/// side of each is readable.
[[gnu::always_inline]] inline void stream_seam(std::byte* seam, const std::byte* end, const std::byte* start,
                                               bool is_inner) noexcept {
  const std::int64_t place = place_in_line(seam);
  // On Zen 5, masked loads from memory would take up to three times as long.
  if (is_inner) return stream_joined(seam, end - place, start - place);
#ifdef RESTRIDE_HAS_LINE_VECTORS
  const __mmask64 later = ~std::uint64_t{0} << place;
  const __m512i line = _mm512_mask_loadu_epi8(_mm512_maskz_loadu_epi8(~later, end - place), later, start - place);
  bytes::stream(seam - place, bytes::Line(line));
#else
  std::byte both[2 * kLine];
  bytes::copy_line(end - kLine, both);
  bytes::copy_line(start, both + kLine);
  stream_lines(both + kLine - place, seam - place, 0, kLine);
#endif
}

/// Stores the partial lines at the tops or bottoms of the columns, the plain way.
template <bool kTops>
void store_column_ends(const WideCells& program, const std::byte* from, std::byte* to) noexcept {
  const std::byte* cell = from + (kTops ? program.rows[0] : program.rows[program.height - 1] + program.width);
  if (!kTops) to += program.height * program.width;
  for (std::int64_t column = 0; column < program.breadth; ++column, cell += program.width) {
    std::byte* const end = to + program.columns[column];
    const std::int64_t place = place_in_line(end);
    if (place == 0) continue;
    __builtin_prefetch(to + program.columns[bytes::lesser(column + kRowsAhead, program.breadth - 1)], 1);
    const std::int64_t before = kTops ? 0 : place;
    __builtin_memcpy(end - before, cell - before, kTops ? kLine - place : place);
  }
}

/// Streams all the lines that end within `Rows` rows, but for the first of a column if that is partial.
template <int Rows>
[[gnu::always_inline]] inline void stream_cell_rows(const WideCells& program, std::int64_t top, const std::byte* from,
                                                    std::byte* to) noexcept {
  const std::int64_t width = program.width;
  const std::int64_t row_bytes = program.breadth * width;
  // The prefetches are some groups of rows ahead, and some bytes. From the turn on, that is in the group after.
  const std::int64_t rows_ahead = kCellLead / Rows / row_bytes * Rows;
  const std::int64_t bytes_ahead = kCellLead / Rows % row_bytes;
  const std::int64_t turn = row_bytes - bytes_ahead;
  const auto row = [&](std::int64_t i) { return from + program.rows[bytes::lesser(top + i, program.height - 1)]; };
  const std::byte* above_and_rows[1 + Rows] = {top == 0 ? nullptr : row(-1)};
  const std::byte* later[2][Rows];
  for (int i = 0; i < Rows; ++i) {
    above_and_rows[1 + i] = row(i);
    later[0][i] = row(i + rows_ahead) + bytes_ahead;
    later[1][i] = row(i + rows_ahead + Rows) - turn;
  }

  const std::int64_t* column = program.columns;
  for (std::int64_t start = 0, end = width; start < row_bytes; start = end, end += width) {
    std::byte* out = to + top * width + *column++;
#pragma GCC unroll 4
    for (int i = 0; i < Rows; ++i, out += width) {
      const auto fetch = [&](std::int64_t at) { __builtin_prefetch((at < turn ? later[0][i] : later[1][i]) + at); };
      const std::byte* const in = above_and_rows[1 + i];
      std::int64_t at = start + (-place_in_line(out) & (kLine - 1));
      if (at != start) {
        fetch(start);
        if (i != 0 || top != 0) stream_seam(out, above_and_rows[i] + end, in + start, start != 0 && end != row_bytes);
      }
#pragma GCC unroll 1
      for (; at + kLine <= end; at += kLine) {
        fetch(at);
        stream_lines(in + at, out + (at - start), 0, kLine);
      }
    }
  }
}

// NOLINTEND(modernize-avoid-c-arrays)

inline void stream_cells(const WideCells& shared_program, const std::byte* from, std::byte* to,
                         Pump* /*pump*/) noexcept {
  const WideCells program = shared_program;  // A local copy is out of the stores' reach.
  const std::int64_t grouped = program.groups_rows ? program.height / kGroupedRows * kGroupedRows : 0;
  for_each_position(program.nest, 0, from, to, [&](const std::byte* in, std::byte* out) {
    store_column_ends<true>(shared_program, in, out);
    for (std::int64_t top = 0; top < grouped; top += kGroupedRows)
      stream_cell_rows<kGroupedRows>(program, top, in, out);
    for (std::int64_t top = grouped; top < program.height; ++top) stream_cell_rows<1>(program, top, in, out);
    store_column_ends<false>(shared_program, in, out);
  });
}

}  // namespace restride::cpu::RESTRIDE_TARGET
