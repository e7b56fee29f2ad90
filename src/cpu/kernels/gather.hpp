// The kernel that touches nothing but elements, mostly one at a time: whole rows, strided destinations, and whatever
// the others cannot do.
#pragma once

#include "cpu/kernels/fill.hpp"
#include "cpu/kernels/nest.hpp"
#include "cpu/kernels/spaced_cells.hpp"
#include "cpu/kernels/zip.hpp"

namespace restride::cpu::RESTRIDE_TARGET {

/// Narrow vectors take longer to move than integers do.
template <int Width>
using Element = std::conditional_t<Width <= 8, Word<Width>, bytes::Bytes<Width>>;

/// Four at a time share their address arithmetic, and no load waits behind a store.
template <int Width>
[[gnu::always_inline]] inline void gather_row(Loop row, const std::byte* from, std::byte* to) noexcept {
  using bytes::settled;
  const Loop two{1, settled(2 * row.from), settled(2 * row.to)};
  // Each pair has a base of its own, from which an instruction can address both.
  const auto load_pair = [&](Element<Width>* pair) __attribute__((always_inline)) {
    for (int i = 0; i < 2; ++i) __builtin_memcpy(pair + i, from + i * row.from, Width);
    from = settled(from + two.from);
  };
  const auto store_pair = [&](const Element<Width>* pair) __attribute__((always_inline)) {
    for (int i = 0; i < 2; ++i) bytes::store(to + i * row.to, pair[i]);
    to = settled(to + two.to);
  };
  Element<Width> elements[4];  // NOLINT(modernize-avoid-c-arrays)
  for (std::int64_t left = row.count >> 2; left != 0; --left) {
    for (int i = 0; i < 4; i += 2) load_pair(elements + i);
    for (int i = 0; i < 4; i += 2) store_pair(elements + i);
  }
  if ((row.count & 2) != 0) {
    load_pair(elements);
    store_pair(elements);
  }
  if ((row.count & 1) != 0) __builtin_memcpy(to, from, Width);
}

/// Copies an element of `width` bytes at each position of two loops.
using MatrixKernel = void (*)(std::int64_t width, const Loop& row, const Loop& rows, const std::byte* from,
                              std::byte* to) noexcept;

/// For elements of exactly `Width` bytes.
template <int Width>
[[gnu::always_inline]] inline void gather_whole(std::int64_t /*width*/, const Loop& shared_row, const Loop& shared_rows,
                                                const std::byte* from, std::byte* to) noexcept {
  const Loop row = shared_row;  // Local copies are out of the stores' reach.
  const Loop rows = shared_rows;
  for (std::int64_t i = 0; i < rows.count; ++i) gather_row<Width>(row, from + i * rows.from, to + i * rows.to);
}

/// Stands for any number over four.
inline constexpr int kManyPieces = 0;

/// For elements of a few pieces, the last of which overlaps the one before. Aligning their stores would cost more moves
/// than it saves.
template <int Piece, int Pieces>
[[gnu::always_inline]] inline void gather_pieces(std::int64_t width, const Loop& shared_row, const Loop& shared_rows,
                                                 const std::byte* from, std::byte* to) noexcept {
  constexpr int kMove = Piece < kVectorBytes ? Piece : kVectorBytes;
  const Loop row = shared_row;
  const Loop rows = shared_rows;
  const std::int64_t last = width - Piece;
  for (std::int64_t rows_left = rows.count; rows_left > 0; --rows_left, from += rows.from, to += rows.to) {
    const std::byte* in = from;
    std::byte* out = to;
#pragma GCC unroll 1
    for (std::int64_t left = row.count; left > 0; --left, in += row.from, out += row.to) {
      const auto move = [&](std::int64_t at) __attribute__((always_inline)) {
        for (int i = 0; i < Piece; i += kMove) {
          Element<kMove> part;
          __builtin_memcpy(&part, in + at + i, kMove);
          bytes::store(out + at + i, part);
        }
      };
      if constexpr (Pieces == kManyPieces) {
#pragma GCC unroll 1
        for (std::int64_t at = 0; at < last - Piece; at += 2 * Piece) {
          move(at);
          move(at + Piece);
        }
        move(last - Piece);
      } else {
        for (int i = 0; i < Pieces - 1; ++i) move(i * Piece);
      }
      move(last);
    }
  }
}

/// On its own, a kernel has registers for both loops.
template <MatrixKernel kernel>
[[gnu::noinline]] void call_apart(std::int64_t width, const Loop& row, const Loop& rows, const std::byte* from,
                                  std::byte* to) noexcept {
  kernel(width, row, rows, from, to);
}

/// Gives the kernel as many whole rows as the pump allows, or else part of one. The latter is inlined, as the
/// stores of a call would queue behind any that stream.
template <MatrixKernel kernel>
void gather_matrices(const Gather& program, const std::byte* from, std::byte* to, Pump* pump) noexcept {
  const Loops nest = program.nest;
  const Loop row = nest.loops[0];
  const std::int64_t width = program.width;
  Progress progress(pump);
  if (nest.depth > 1 && row.count <= progress.batch(width)) {
    const Loop rows = nest.loops[1];
    return for_each_stretch({nest.loops + 1, nest.depth - 1}, row.count * width, from, to, progress,
                            [&](const std::byte* in, std::byte* out, std::int64_t count) {
                              call_apart<kernel>(width, row, {count, rows.from, rows.to}, in, out);
                            });
  }
  for_each_stretch(nest, width, from, to, progress, [&](const std::byte* in, std::byte* out, std::int64_t count) {
    kernel(width, {count, row.from, row.to}, kOnce, in, out);
  });
}

/// Does the two innermost loops at once, if the second is over the three channels of a cell in the destination. Its
/// lines are then written in one pass, and memory is not left idle during two more.
template <int Width>
void gather_triples(Loops nest, const std::byte* from, std::byte* to, Pump* pump) noexcept {
  const Loop cells = nest.loops[0];
  const Loop channels = nest.loops[1];
  Progress progress(pump);
  const std::int64_t batch = progress.batch(3 * Width);
  for_each_position(nest, 2, from, to, [&](const std::byte* in, std::byte* out) {
    for (std::int64_t left = cells.count, count = 0; left > 0; left -= count) {
      count = bytes::lesser(batch, left);
#pragma GCC unroll 2
      for (std::int64_t i = 0; i < count; ++i, in += cells.from, out += cells.to) {
        Element<Width> cell[3];  // NOLINT(modernize-avoid-c-arrays)
        for (int c = 0; c < 3; ++c) __builtin_memcpy(&cell[c], in + c * channels.from, Width);
        for (int c = 0; c < 3; ++c) bytes::store(out + c * channels.to, cell[c]);
      }
      progress.add(count * 3 * Width);
    }
  });
}

/// For elements of exactly `Width` bytes.
template <int Width>
void gather_exact(const Gather& program, const std::byte* from, std::byte* to, Pump* pump) noexcept {
  const Loop step = program.nest.loops[0];
  if (step.from == 0 && step.to == Width) {
    if (step.count * Width >= kWidestBytes) return fill_rows<Width, kWidestBytes>(program.nest, from, to, pump);
    if (step.count * Width >= kLaneBytes) return fill_rows<Width, kLaneBytes>(program.nest, from, to, pump);
  }
  if (program.nest.depth > 1 && program.nest.loops[1].count == 3 && program.nest.loops[1].to < step.to) {
    return gather_triples<Width>(program.nest, from, to, pump);
  }
  gather_matrices<gather_whole<Width>>(program, from, to, pump);
}

/// Null if elements are better copied by lines.
inline MoveKernel<Gather> find_pieces_kernel(std::int64_t width) noexcept {
  if (width < 4) return gather_matrices<gather_pieces<2, 2>>;
  if (width < 8) return gather_matrices<gather_pieces<4, 2>>;
  if (width < 16) return gather_matrices<gather_pieces<8, 2>>;
  if (width <= 32) return gather_matrices<gather_pieces<16, 2>>;
  if (width <= 64) return gather_matrices<gather_pieces<32, 2>>;
  if constexpr (kWidestBytes < kLine) {
    if (width <= 96) return gather_matrices<gather_pieces<32, 3>>;
    if (width <= 128) return gather_matrices<gather_pieces<32, 4>>;
    if (width <= 4 * kLine) return gather_matrices<gather_pieces<32, kManyPieces>>;
  }
  return nullptr;
}

/// For long elements. libc's copy is slow to start, and some cores stall in it at some distances between rows.
inline void gather_rows(const Gather& program, const std::byte* from, std::byte* to, Pump* pump) noexcept {
  using bytes::copy_line;
  const std::int64_t last = program.width - kLine;
  Progress progress(pump);
  const std::int64_t batch = progress.batch(1);
  for_each_position(program.nest, 0, from, to, [&](const std::byte* in, std::byte* out) {
    // The first and last lines overlap their neighbours, so that the stores between them are aligned.
    copy_line(in, out);
    std::int64_t done = kLine - static_cast<std::int64_t>(reinterpret_cast<std::uintptr_t>(out) % kLine);
    while (done < last) {
      const std::int64_t start = done;
      for (const std::int64_t stop = done + bytes::lesser(batch, last - done); done < stop; done += kLine) {
        copy_line(in + done, out + done);
      }
      progress.add(done - start);
    }
    copy_line(in + last, out + last);
    progress.add(program.width - done + kLine);
  });
}

#ifdef RESTRIDE_HAS_LINE_VECTORS
/// For narrow elements that are close together on both sides.
inline void gather_lines(const Gather& program, const std::byte* from, std::byte* to, Pump* pump) noexcept {
  const Respacer respace(program.width, program.nest.loops[0]);
  Progress progress(pump);
  for_each_stretch(program.nest, program.width, from, to, progress,
                   [&](const std::byte* in, std::byte* out, std::int64_t count) {
                     // On Zen 5, masked stores alone do not set the hardware prefetcher going.
                     respace(in, out, count, [out](std::int64_t at) { __builtin_prefetch(out + at, 1); });
                   });
}
#endif

inline void gather(const Gather& program, const std::byte* from, std::byte* to, Pump* pump) noexcept {
  const std::int64_t width = program.width;
  if (program.calls_libc && pump == nullptr) {
    return for_each_position(program.nest, 0, from, to, [width](const std::byte* in, std::byte* out) {
      __builtin_memcpy(out, in, static_cast<std::size_t>(width));
    });
  }
#ifdef RESTRIDE_HAS_LINE_VECTORS
  if (Respacer::suits(width, program.nest.loops[0])) return gather_lines(program, from, to, pump);
#endif
  if (width == 1) return gather_exact<1>(program, from, to, pump);
  if (width == 2) return gather_exact<2>(program, from, to, pump);
  if (width == 4) return gather_exact<4>(program, from, to, pump);
  if (width == 8) return gather_exact<8>(program, from, to, pump);
  if (width == 16) return gather_exact<16>(program, from, to, pump);
  if (const auto kernel = find_pieces_kernel(width)) return kernel(program, from, to, pump);
  gather_rows(program, from, to, pump);
}

}  // namespace restride::cpu::RESTRIDE_TARGET
