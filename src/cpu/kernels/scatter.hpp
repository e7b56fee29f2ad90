// Writes the staged columns of a strip to a stepped destination, and touches no gap.
#pragma once

#include "cpu/kernels/bytes.hpp"
#include "cpu/kernels/spaced_cells.hpp"
#include "cpu/kernels/stream_part.hpp"
#include "cpu/kernels/strip_programs.hpp"

namespace restride::cpu::RESTRIDE_TARGET {

/// Prefetches as much from `later` on as it writes from `to` on.
template <int Width>
void scatter_cells(Loop cells, const std::byte* from, std::byte* to, const std::byte* later) noexcept {
  constexpr int kGroup = Width == 1 ? 16 : 8;
  const std::int64_t last = (cells.count - 1) * cells.to;
  std::int64_t at = 0;
  std::int64_t prefetched = 0;
  for (; at + (kGroup - 1) * cells.to <= last; from += kGroup * Width) {
    for (; prefetched < at; prefetched += kLine) __builtin_prefetch(later + prefetched, 1);
#pragma GCC unroll 16
    for (int i = 0; i < kGroup; ++i, at += cells.to) {
      __builtin_memcpy(to + at, from + i * Width, Width);
      asm("" : "+r"(at));  // Or the compiler keeps every multiple of the step, on the stack.
    }
  }
  for (; at <= last; at += cells.to, from += Width) __builtin_memcpy(to + at, from, Width);
  for (; prefetched < last; prefetched += kLine) __builtin_prefetch(later + prefetched, 1);
  __builtin_prefetch(later + last, 1);
}

/// Streams each cell as a part of its line.
template <int Width>
void stream_cells_apart(Loop cells, const std::byte* from, std::byte* to) noexcept {
#pragma GCC unroll 8
  for (std::int64_t i = 0; i < cells.count; ++i, to += cells.to) stream_part(from + i * Width, to, Width);
}

[[gnu::noinline]] inline void scatter_column(const StripColumns& columns, std::int64_t column, const std::byte* from,
                                             std::byte* to) noexcept {
  const Loop cells = columns.cells;
  if (columns.streams_cells) {
    if (cells.from == 4) return stream_cells_apart<4>(cells, from, to);
    return cells.from == 8 ? stream_cells_apart<8>(cells, from, to) : stream_cells_apart<16>(cells, from, to);
  }
  const std::byte* const later =
      columns.base + columns.offsets[bytes::lesser(column + columns.prefetch_ahead, columns.end - 1)];
#ifdef RESTRIDE_HAS_LINE_VECTORS
  if (Respacer::suits(cells.from, cells)) {
    Respacer(cells.from, cells)(from, to, cells.count, [later](std::int64_t at) { __builtin_prefetch(later + at, 1); });
    __builtin_prefetch(later + (cells.count - 1) * cells.to, 1);
    return;
  }
#endif
  if (cells.from == 1) return scatter_cells<1>(cells, from, to, later);
  if (cells.from == 2) return scatter_cells<2>(cells, from, to, later);
  if (cells.from == 4) return scatter_cells<4>(cells, from, to, later);
  if (cells.from == 8) return scatter_cells<8>(cells, from, to, later);
  scatter_cells<16>(cells, from, to, later);
}

}  // namespace restride::cpu::RESTRIDE_TARGET
