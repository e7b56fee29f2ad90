// The kernel that takes a strip from the cache to memory, a block of columns at a time.
//
// A block is so small that its reads and writes are in flight together with no need of the pump.
#pragma once

#include <type_traits>

#include "cpu/kernels/prefetch.hpp"
#include "cpu/kernels/strip_columns.hpp"
#include "cpu/kernels/strip_readers.hpp"

namespace restride::cpu::RESTRIDE_TARGET {

/// In cells. Shorter parts of a block spend more on their calls.
inline constexpr std::int64_t kConvertedPart = 1000;

template <class Reader>
void stream_strip_by(const StripProgram& shared_program, Prefetch& shared_ahead) noexcept {
  constexpr std::int64_t kColumns = Reader::kColumns;
  constexpr bool kReaderPrefetches = requires { Reader::kPrefetches; };
  // A block of more columns is too much traffic for one burst.
  constexpr bool kPrefetchesByBlock = !kReaderPrefetches && kColumns <= 4;
  // Memory would stand idle while all of a square of narrow cells was converted.
  constexpr bool kMayHaveParts = kColumns >= kLine / 2;
  // Local copies are out of the stores' reach.
  const StripProgram program = shared_program;
  Prefetch ahead = shared_ahead;
  const std::int64_t owed_per_column = program.height * program.width / (kReaderPrefetches ? 2 : 1) * ahead.rate;
  const bool converts_in_parts = kMayHaveParts && program.converter.convert != nullptr;
  const std::int64_t part = converts_in_parts ? kConvertedPart / program.height + 1 : kColumns;
  const std::int64_t begin = program.columns.begin;
  const std::int64_t end = program.columns.end;
  Reader reader = [&] {
    if constexpr (std::is_default_constructible_v<Reader>) {
      return Reader();
    } else {
      return Reader(program);
    }
  }();
  const std::int64_t lead = program.by_squares ? columns_past_line(program, begin, end) : 0;
  for (std::int64_t column = begin, next = begin - lead + kColumns; column < end; next += kColumns) {
    const std::int64_t right = bytes::lesser(next, end);
    const std::int64_t right_read = right < kColumns ? kColumns : right;
    reader.read(program, right_read, end, ahead);
    if constexpr (kPrefetchesByBlock) prefetch(ahead, kColumns * owed_per_column);
    do {
      const std::int64_t first = column + kColumns - right_read;
      const std::int64_t stop = kMayHaveParts ? bytes::lesser(column + part, right) : right;
      const std::byte* staged = program.finished;
      if (const CellConverter converter = program.converter; converter.convert != nullptr) {
        converter.convert(converter.context, program.transposed + first * program.height * program.width,
                          program.finished, (stop - column) * program.height);
      } else {
        staged += first * program.column_pitch;
      }

      const auto write_part = [&](const auto& write) __attribute__((always_inline)) {
#pragma GCC unroll 1
        for (; column < stop; ++column, staged += program.column_pitch) {
          write();
          if constexpr (!kPrefetchesByBlock) prefetch(ahead, owed_per_column);
        }
      };
      // The local copy stays in registers only if no call is given its address.
      using enum StripColumns::Fit;
      if (program.columns.fit == whole_lines) {
        write_part([&] { write_column<whole_lines>(program.columns, column, staged); });
      } else if (program.columns.fit == continuations) {
        write_part([&] { write_column<continuations>(program.columns, column, staged); });
      } else if (program.columns.fit == cached) {
        write_part([&] { write_column<cached>(program.columns, column, staged); });
      } else if (program.columns.fit == stepped) {
        write_part([&] { write_column<stepped>(shared_program.columns, column, staged); });
      } else {
        write_part([&] { write_column<ragged>(shared_program.columns, column, staged); });
      }
    } while (kMayHaveParts && column < right);
  }
  shared_ahead = ahead;
}

inline StripKernel choose_strip_kernel(const StripProgram& program) noexcept {
  const std::int64_t width = program.width;
#ifdef RESTRIDE_HAS_LINE_VECTORS
  if (program.by_squares && (program.step != width || kLaneBytes % width != 0)) {
    if (program.step == 2) return stream_strip_by<SquareReader<PaddedCells<2>>>;
    if (program.step <= 4) return stream_strip_by<SquareReader<PaddedCells<4>>>;
    return program.step <= 8 ? stream_strip_by<SquareReader<PaddedCells<8>>>
                             : stream_strip_by<SquareReader<PaddedCells<16>>>;
  }
  if (program.by_squares) {
    if (width == 1) return stream_strip_by<SquareReader<WholeCells<1>>>;
    if (width == 2) return stream_strip_by<SquareReader<WholeCells<2>>>;
    if (width == 4) return stream_strip_by<SquareReader<WholeCells<4>>>;
    return width == 8 ? stream_strip_by<SquareReader<WholeCells<8>>> : stream_strip_by<SquareReader<WholeCells<16>>>;
  }
#endif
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

#ifdef RESTRIDE_HAS_LINE_VECTORS
/// Stages only the partial blocks at either end.
inline void stream_strip_unstaged(StripProgram program, Prefetch& ahead) noexcept {
  const std::int64_t begin = program.columns.begin;
  const std::int64_t end = program.columns.end;
  const std::int64_t per_line = kLine / program.step;
  const std::int64_t first = bytes::lesser(begin + (-columns_past_line(program, begin, end) & (per_line - 1)), end);
  const auto stream_until = [&](std::int64_t column, StripKernel kernel) {
    program.columns.end = column;
    if (program.columns.begin < column) kernel(program, ahead);
    program.columns.begin = column;
  };
  stream_until(first, choose_strip_kernel(program));
  stream_until(end - ((end - first) & (program.squares.columns - 1)), program.squares.run);
  stream_until(end, choose_strip_kernel(program));
}
#endif

inline void stream_strip(const StripProgram& program, Prefetch& ahead) noexcept {
#ifdef RESTRIDE_HAS_LINE_VECTORS
  const bool has_whole_lines = program.columns.fit != StripColumns::Fit::ragged && program.columns.bytes % kLine == 0;
  if (program.squares.run != nullptr && has_whole_lines) return stream_strip_unstaged(program, ahead);
#endif
  choose_strip_kernel(program)(program, ahead);
}

}  // namespace restride::cpu::RESTRIDE_TARGET
