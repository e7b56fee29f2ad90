// Writes a staged column of a strip to the destination.
#pragma once

#include "cpu/kernels/rows.hpp"
#include "cpu/kernels/scatter.hpp"
#include "cpu/kernels/stream.hpp"
#include "cpu/kernels/strip_programs.hpp"

namespace restride::cpu::RESTRIDE_TARGET {

/// By how much the first block is short, so that the others read whole lines of the source.
inline std::int64_t columns_past_line(const StripProgram& program, std::int64_t begin, std::int64_t end) noexcept {
  const bool is_in_phase = (program.from_rows[1] - program.from_rows[0]) % kLine == 0;
  if (!is_in_phase || kLine % program.step != 0 || (end - begin) * program.step < kLeastAlignedRow) return 0;
  return place_in_line(program.from + program.from_rows[0] + begin * program.step) / program.step;
}

/// Stores the plain way, and prefetches the lines of a later column.
[[gnu::always_inline]] inline void store_column(const StripColumns& columns, std::int64_t column,
                                                const std::byte* staged, std::byte* to) noexcept {
  const std::int64_t last = columns.bytes - kLine;
  if (last < 0) {
    __builtin_memcpy(to, staged, columns.bytes);
    return;
  }
  const std::byte* const later = columns.base + columns.offsets[bytes::lesser(column + kRowsAhead, columns.end - 1)];
#pragma GCC unroll 1
  for (std::int64_t at = 0; at < last; at += kLine) {
    __builtin_prefetch(later + at + kLine - 1);
    bytes::copy_line(staged + at, to + at);
  }
  __builtin_prefetch(later + last + kLine - 1);
  bytes::copy_line(staged + last, to + last);
}

/// A line on either side of `staged` must be readable.
template <StripColumns::Fit kFit>
[[gnu::always_inline]] inline void write_column(const StripColumns& columns, std::int64_t column,
                                                const std::byte* staged) noexcept {
  using enum StripColumns::Fit;
  std::byte* const to = columns.base + columns.offsets[column];
  const std::int64_t length = columns.bytes;
  if constexpr (kFit == whole_lines) stream_row(staged, to, length);
  if constexpr (kFit == continuations) stream_continuation(columns.slots.tails, column, staged, to, length);
  if constexpr (kFit == ragged) {
    const std::int64_t slot = columns.shares_slot ? 0 : column;
    stream_lines(staged, to, mend_ends(columns.slots, slot, staged, to, length), length);
  }
  if constexpr (kFit == cached) store_column(columns, column, staged, to);
  if constexpr (kFit == stepped) scatter_column(columns, column, staged, to);
}

}  // namespace restride::cpu::RESTRIDE_TARGET
