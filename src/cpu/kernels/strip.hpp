// The kernel that takes a strip from the cache to memory, a block of columns at a time.
//
// A block is so small that its reads and writes are in flight together with no need of the pump.
#pragma once

#include "cpu/kernels/prefetch.hpp"
#include "cpu/kernels/scatter.hpp"
#include "cpu/kernels/stream.hpp"
#include "cpu/kernels/transpose.hpp"

namespace restride::cpu::RESTRIDE_TARGET {

// Each reader's `read(program, right, end)` transposes the `kColumns` before `right`, on the way to `end`.

template <int Width>
struct LaneReader {
  static constexpr std::int64_t kColumns = kLaneBytes / Width;

  /// `row(i)` is where the lane of row number `i` lies.
  [[gnu::always_inline]] static void transpose(const StripProgram& program, const auto& row) noexcept {
#pragma GCC unroll 1
    for (std::int64_t top = 0; top < program.height; top += kColumns * kLanes) {
      SpacedRows<std::byte> staged{program.transposed + top * Width, program.height * Width};
      transpose_block<Width, kLanes>([&](int i) { return row(top + i); }, staged);
    }
  }

  [[gnu::always_inline]] void read(const StripProgram& program, std::int64_t right, std::int64_t /*end*/) noexcept {
    const std::byte* const from = program.from + right * Width - kLaneBytes;
    transpose(program, [&](std::int64_t row) { return from + program.from_rows[row]; });
  }
};

/// Sets aside a line of each row, so that it is read only once.
template <int Width>
struct LineReader {
  static constexpr std::int64_t kColumns = kLaneBytes / Width;
  std::int64_t lines_end = 0;

  [[gnu::always_inline]] void read(const StripProgram& program, std::int64_t right, std::int64_t end) noexcept {
    if (right > lines_end) {
      // To the end of the source's own line, as near as whole blocks come, but not from before the row.
      const std::int64_t to_line =
          -place_in_line(program.from + program.from_rows[0] + right * Width) & (kLine - kLaneBytes);
      lines_end = bytes::lesser(right + to_line / Width, end);
      if (lines_end < kLine / Width) lines_end = kLine / Width;
      const std::byte* const from = program.from + lines_end * Width - kLine;
#pragma GCC unroll 2
      for (std::int64_t row = 0; row < program.height; ++row) {
        bytes::copy_line(from + program.from_rows[row], program.lines + row * kLine);
      }
    }
    const std::byte* const from = program.lines + kLine - kLaneBytes - (lines_end - right) * Width;
    LaneReader<Width>::transpose(program, [&](std::int64_t row) { return from + row * kLine; });
  }
};

/// For cells of `Piece` to 2 * `Piece` bytes: two moves that overlap.
template <int Piece>
struct CellReader {
  static constexpr std::int64_t kColumns = 1;

  [[gnu::always_inline]] void read(const StripProgram& program, std::int64_t right, std::int64_t /*end*/) noexcept {
    const std::int64_t last = program.width - Piece;
    const std::byte* const from = program.from + (right - 1) * program.width;
    std::byte* to = program.transposed;
#pragma GCC unroll 4
    for (std::int64_t row = 0; row < program.height; ++row, to += program.width) {
      const std::byte* const cell = from + program.from_rows[row];
      __builtin_memcpy(to, cell, Piece);
      __builtin_memcpy(to + last, cell + last, Piece);
    }
  }
};

template <class Reader>
void stream_strip_by(const StripProgram& shared_program, std::int64_t begin, std::int64_t end,
                     Prefetch& shared_ahead) noexcept {
  constexpr std::int64_t kColumns = Reader::kColumns;
  // A block of more columns is too much traffic for one burst.
  constexpr bool kPrefetchesByBlock = kColumns <= 4;
  // Local copies are out of the stores' reach.
  const StripProgram program = shared_program;
  Prefetch ahead = shared_ahead;
  const std::int64_t owed_per_column = program.height * program.width * ahead.rate;
  const std::int64_t length = program.column_bytes;
  Reader reader;
  for (std::int64_t column = begin; column < end;) {
    const std::int64_t right = bytes::lesser(column + kColumns, end);
    reader.read(program, right, end);
    if constexpr (kPrefetchesByBlock) prefetch(ahead, kColumns * owed_per_column);
    if (program.convert != nullptr) program.convert(program.context);

    const auto write_block = [&](const auto& write) __attribute__((always_inline)) {
      const std::byte* staged = program.finished + (column + kColumns - right) * program.column_pitch;
#pragma GCC unroll 1
      for (; column < right; ++column, staged += program.column_pitch) {
        write(staged, program.to + program.to_columns[column]);
        if constexpr (!kPrefetchesByBlock) prefetch(ahead, owed_per_column);
      }
    };
    if (program.fit == StripProgram::Fit::whole_lines) {
      write_block([&](const std::byte* from, std::byte* to) { stream_row(from, to, length); });
    } else if (program.fit == StripProgram::Fit::continuations) {
      write_block([&](const std::byte* from, std::byte* to) {
        stream_continuation(program.slots.tails, program.first_slot + column, from, to, length);
      });
    } else if (program.fit == StripProgram::Fit::stepped) {
      write_block([&](const std::byte* from, std::byte* to) { scatter_column(shared_program, column, from, to); });
    } else {
      write_block([&](const std::byte* from, std::byte* to) {
        stream_lines(from, to, mend_ends(shared_program.slots, program.first_slot + column, from, to, length), length);
      });
    }
  }
  shared_ahead = ahead;
}

inline StripKernel choose_strip_kernel(const StripProgram& program) noexcept {
  const std::int64_t width = program.width;
  const bool by_lines = program.lines != nullptr;
  if (width == 1) return by_lines ? stream_strip_by<LineReader<1>> : stream_strip_by<LaneReader<1>>;
  if (width == 2) return by_lines ? stream_strip_by<LineReader<2>> : stream_strip_by<LaneReader<2>>;
  if (width == 4) return by_lines ? stream_strip_by<LineReader<4>> : stream_strip_by<LaneReader<4>>;
  if (width < 8) return stream_strip_by<CellReader<4>>;
  if (width == 8) return by_lines ? stream_strip_by<LineReader<8>> : stream_strip_by<LaneReader<8>>;
  if (width < 16) return stream_strip_by<CellReader<8>>;
  if (width == 16) return by_lines ? stream_strip_by<LineReader<16>> : stream_strip_by<LaneReader<16>>;
  return width <= 32 ? stream_strip_by<CellReader<16>> : stream_strip_by<CellReader<32>>;
}

inline void stream_strip(const StripProgram& program, std::int64_t begin, std::int64_t end, Prefetch& ahead) noexcept {
  choose_strip_kernel(program)(program, begin, end, ahead);
}

}  // namespace restride::cpu::RESTRIDE_TARGET
