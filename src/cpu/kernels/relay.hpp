// The kernel that transposes a block of a strip into one buffer while it streams the last block from another.
//
// The two take turns after every column. Zen 3 waits between streaming stores to lines that are a multiple of 512
// bytes apart, so it needs a column's lines together, and other work to do before the next.
#pragma once

#include <cassert>

#include "cpu/kernels/nest.hpp"
#include "cpu/kernels/prefetch.hpp"
#include "cpu/kernels/strip_columns.hpp"
#include "cpu/kernels/zip.hpp"

namespace restride::cpu::RESTRIDE_TARGET {

/// See `vector_cells.hpp`.
template <class Cells>
struct RelayBlock {
  /// A lane of each column comes from this many rows.
  static constexpr int kRows = kLaneBytes / Cells::kWidth;
  static constexpr int kVectorCells = kVectorBytes / Cells::kWidth;
  /// Two vectors, if one would leave part of a line for the other rows to evict. But those of bytes would outgrow L1.
  static constexpr int kColumns = (kVectorCells * Cells::kSrcStep < kLine && Cells::kWidth > 1 ? 2 : 1) * kVectorCells;
  /// Of staged columns, with room for the tallest. An odd number of lines spreads them over L1; but packed lanes must
  /// not straddle two pages, where a store is very slow.
  static constexpr int kPitch = (Cells::kDstWidth == Cells::kWidth ? 7 : 8) * kLine;
  /// Where the first starts. At the pitch of packed lanes, some would else start a page. A ragged column is loaded from
  /// just before its start, and on Zen 3 such a load across two pages slowed the strip by a tenth.
  static constexpr int kFirst = Cells::kDstWidth == Cells::kWidth ? 0 : kLine;
  static_assert(kFirst + 2 * kColumns * kPitch <= kRelayBytes);

  /// Stages a lane of as many columns as a vector has.
  [[gnu::always_inline]] static void stage(const std::byte* from, const std::int64_t* rows, std::byte* to) noexcept {
    using Vector = typename bytes::VectorOf<Word<Cells::kWidth>, kVectorBytes>::type;
    Vector vectors[kRows];  // NOLINT(modernize-avoid-c-arrays): see target.hpp
#pragma GCC unroll 16
    for (int i = 0; i < kRows; ++i) vectors[i] = bytes::in_register(Vector(Cells::load(from + rows[i])));
    transpose_lanes(vectors);
#pragma GCC unroll 16
    for (int i = 0; i < kRows; ++i) {
      const auto packed = Cells::pack(bytes::Bytes<kVectorBytes>(vectors[i]));
      for (int lane = 0; lane < kLanes; ++lane) {
        bytes::store(to + Cells::column_at(lane * kRows + i) * kPitch, bytes::lane_of(packed, lane));
      }
    }
  }

  /// Fetches the next block's piece of those rows from L2.
  [[gnu::always_inline]] static void fetch_next(const std::byte* from, const std::int64_t* rows) noexcept {
#pragma GCC unroll 16
    for (int i = 0; i < kRows; ++i) __builtin_prefetch(from + rows[i] + kColumns * Cells::kSrcStep + kLine - 1);
  }

  /// Stages all the rows, and calls `write(count)` at the rate that would write all the columns of a usual strip.
  [[gnu::always_inline]] static void stage_all(const StripProgram& program, std::int64_t left, std::byte* to,
                                               Prefetch& ahead, const auto& write) noexcept {
    to = bytes::settled(to);
    constexpr int kLanesPerTurn = kColumns < kRelayLanes ? kRelayLanes / kColumns : 1;
    const std::byte* const from = bytes::settled(program.from + left * Cells::kSrcStep);
    const std::int64_t owed_per_turn = kLanesPerTurn * kRows * kColumns * Cells::kSrcWidth * ahead.rate;
    for (const std::int64_t* rows = program.from_rows; rows != program.from_rows + program.height;) {
#pragma GCC unroll 4
      for (int lane = 0; lane < kLanesPerTurn; ++lane) {
#pragma GCC unroll 2
        for (int first = 0; first < kColumns; first += kVectorCells) {
          stage(from + first * Cells::kSrcStep, rows, to + first * kPitch);
          if (first + kVectorCells == kColumns) fetch_next(from, rows);
          const int staged = lane * kColumns + first;
          write((staged + kVectorCells) / kRelayLanes - staged / kRelayLanes);
        }
        rows += kRows;
        to += kRows * Cells::kDstWidth;
      }
      prefetch(ahead, owed_per_turn);
    }
  }
};

/// `Fit::ragged` suits any strip that is streamed.
template <class Cells, StripColumns::Fit kFit>
[[gnu::noinline]] void relay_blocks(const StripProgram& shared_program, Prefetch& shared_ahead) noexcept {
  using enum StripColumns::Fit;
  using Block = RelayBlock<Cells>;
  constexpr std::int64_t kColumns = Block::kColumns;
  constexpr std::int64_t kUsualBytes = relayed_height(Cells::kDstWidth) * Cells::kDstWidth;
  assert(shared_program.height * Cells::kDstWidth + kLaneBytes <= Block::kPitch - Block::kFirst);
  assert(kFit != continuations || shared_program.columns.bytes == kUsualBytes);
  // Local copies are out of the stores' reach.
  StripProgram program = shared_program;
  Prefetch ahead = shared_ahead;
  program.finished += Block::kFirst;
  if constexpr (kFit == continuations) program.columns.bytes = kUsualBytes;  // As a constant, it unrolls the loops.

  // The columns from `column` to `staged_end` wait at `staged`.
  std::int64_t column = program.columns.begin;
  std::int64_t staged_end = column;
  const std::byte* staged = nullptr;
  const auto write = [&](std::int64_t most) __attribute__((always_inline)) {
#pragma GCC unroll 1
    for (std::int64_t left = bytes::lesser(most, staged_end - column); left > 0;
         --left, ++column, staged += Block::kPitch) {
      // The local copy stays in registers only if no call is given its address.
      write_column<kFit>(kFit == ragged ? shared_program.columns : program.columns, column, staged);
    }
  };

  const std::int64_t end = program.columns.end;
  std::int64_t next = column - columns_past_line(program, column, end) % kColumns;
  for (std::int64_t buffer = 0;; buffer ^= kColumns * Block::kPitch) {
    next += kColumns;
    const std::int64_t right = bytes::lesser(next, end);
    const std::int64_t left = right < kColumns ? 0 : right - kColumns;
    if (staged_end != end) Block::stage_all(program, left, program.finished + buffer, ahead, write);
    write(kColumns);
    if (column == end) break;
    staged = program.finished + buffer + (column - left) * Block::kPitch;
    staged_end = right;
  }
  shared_ahead = ahead;
}

template <class Cells>
void relay(const StripProgram& program, Prefetch& ahead) noexcept {
  using enum StripColumns::Fit;
  if (program.columns.fit == whole_lines) return relay_blocks<Cells, whole_lines>(program, ahead);
  if (program.columns.fit == continuations) return relay_blocks<Cells, continuations>(program, ahead);
  if (program.columns.fit == cached) return relay_blocks<Cells, cached>(program, ahead);
  relay_blocks<Cells, ragged>(program, ahead);
}

}  // namespace restride::cpu::RESTRIDE_TARGET
