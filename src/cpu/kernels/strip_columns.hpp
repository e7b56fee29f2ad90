// Writes a staged column of a strip to the destination.
#pragma once

#include "cpu/kernels/scatter.hpp"
#include "cpu/kernels/stream.hpp"
#include "cpu/kernels/strip_programs.hpp"

namespace restride::cpu::RESTRIDE_TARGET {

/// A line on either side of `staged` must be readable.
template <StripColumns::Fit kFit>
[[gnu::always_inline]] inline void write_column(const StripColumns& columns, std::int64_t column,
                                                const std::byte* staged) noexcept {
  using enum StripColumns::Fit;
  std::byte* const to = columns.base + columns.offsets[column];
  const std::int64_t length = columns.bytes;
  if constexpr (kFit == whole_lines) stream_row(staged, to, length);
  if constexpr (kFit == continuations) stream_continuation(columns.slots.tails, column, staged, to, length);
  if constexpr (kFit == ragged) stream_lines(staged, to, mend_ends(columns.slots, column, staged, to, length), length);
  if constexpr (kFit == cached) __builtin_memcpy(to, staged, length);
  if constexpr (kFit == stepped) scatter_column(columns, column, staged, to);
}

}  // namespace restride::cpu::RESTRIDE_TARGET
