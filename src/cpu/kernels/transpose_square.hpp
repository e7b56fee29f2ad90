// Transposes a square whose rows are a cache line each, where a vector holds one. Each line is read once and written
// once, so no pitch can make the rows evict each other.
#pragma once

#include "cpu/kernels/zip.hpp"

// Unrolled, a square stays in registers. But Clang then takes twenty minutes to instrument it for its sanitizers.
#ifdef __has_feature
#if __has_feature(address_sanitizer) || __has_feature(undefined_behavior_sanitizer)
#define RESTRIDE_UNROLL_SQUARE _Pragma("GCC unroll 1")
#endif
#endif
#ifndef RESTRIDE_UNROLL_SQUARE
#define RESTRIDE_UNROLL_SQUARE _Pragma("GCC unroll 16")
#endif

namespace restride::cpu::RESTRIDE_TARGET {

// NOLINTBEGIN(modernize-avoid-c-arrays): kernels may not call std::array's members (see target.hpp)

inline constexpr int kLanesInLine = kLine / kLaneBytes;

/// Transposes the 4 x 4 lanes.
template <class Line>
[[gnu::always_inline]] inline void transpose_across_lanes(Line (&rows)[kLanesInLine]) noexcept {
  using Words = bytes::VectorOf<std::uint64_t, kLine>::type;
#pragma GCC unroll 2
  for (int round = 0; round < 2; ++round) {
    const Words before[] = {Words(rows[0]), Words(rows[1]), Words(rows[2]), Words(rows[3])};
#pragma GCC unroll 2
    for (int i = 0; i < 2; ++i) {
      rows[i] = Line(__builtin_shufflevector(before[2 * i], before[2 * i + 1], 0, 1, 4, 5, 8, 9, 12, 13));
      rows[i + 2] = Line(__builtin_shufflevector(before[2 * i], before[2 * i + 1], 2, 3, 6, 7, 10, 11, 14, 15));
    }
  }
}

/// The counterpart of `PaddedCells`, for those that fill their slots.
template <int Slot>
struct WholeCells {
  static constexpr int kCount = kLine / Slot;

  WholeCells(std::int64_t /*width*/, std::int64_t /*step*/) noexcept {}
  [[gnu::always_inline]] static auto load(const std::byte* cells) noexcept { return bytes::load<kLine>(cells); }
  [[gnu::always_inline]] static void store(std::byte* cells, auto slots) noexcept { bytes::store(cells, slots); }
};

/// Takes `Side` rows from `next_row()`, and calls `put(number, column)` with a column from each quarter in turn.
template <int Side>
[[gnu::always_inline]] inline void for_each_column(const auto& next_row, const auto& put) noexcept {
  constexpr int kN = Side / kLanesInLine;
  using Vector = typename bytes::VectorOf<Word<kLaneBytes / kN>, kLine>::type;
  Vector bands[kLanesInLine][kN];
  RESTRIDE_UNROLL_SQUARE
  for (int band = 0; band < kLanesInLine; ++band) {
    RESTRIDE_UNROLL_SQUARE
    for (int i = 0; i < kN; ++i) bands[band][i] = Vector(next_row());
    transpose_lanes(bands[band]);
  }
  RESTRIDE_UNROLL_SQUARE
  for (int i = 0; i < kN; ++i) {
    bytes::Line columns[] = {bytes::Line(bands[0][i]), bytes::Line(bands[1][i]), bytes::Line(bands[2][i]),
                             bytes::Line(bands[3][i])};
    transpose_across_lanes(columns);
    RESTRIDE_UNROLL_SQUARE
    for (int lane = 0; lane < kLanesInLine; ++lane) put(lane * kN + i, columns[lane]);
  }
}

template <class Cells, class From, class To>
[[gnu::always_inline]] inline void transpose_square(const Cells& cells, From from, To to) noexcept {
  constexpr int kN = Cells::kCount / kLanesInLine;
  To quarters[] = {to, to.at(kN, 0), to.at(2 * kN, 0), to.at(3 * kN, 0)};
  for_each_column<Cells::kCount>([&]() __attribute__((always_inline)) { return cells.load(from.take()); },
                                 [&](int column, bytes::Line line) __attribute__((always_inline)) {
                                   cells.store(quarters[column / kN].take(), line);
                                 });
}

// NOLINTEND(modernize-avoid-c-arrays)

}  // namespace restride::cpu::RESTRIDE_TARGET
