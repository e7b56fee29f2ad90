// Transposes the rows of a band into an exchange's buffer.
#pragma once

#include <type_traits>
#include <utility>

#include "cpu/kernels/exchange_programs.hpp"
#include "cpu/kernels/nest.hpp"
#include "cpu/kernels/prefetch.hpp"
#include "cpu/kernels/zip.hpp"

namespace restride::cpu::RESTRIDE_TARGET {

/// A square is a vector of each row of a band. For `Cells`, see `vector_cells.hpp`.
template <class Cells>
struct BandSquares {
  static constexpr int kRows = kLaneBytes / Cells::kWidth;
  static constexpr int kSide = kLanes * kRows;
  static constexpr int kGap = Cells::column_at(kRows);
  static_assert(kGap >= 2);

  /// Once a square is transposed, which of its vectors comes at each place in the buffer.
  static constexpr int vector_at(int place) noexcept {
    int vector = 0;
    while (Cells::column_at(vector) != column_in_lane(place * kLanes, kGap)) ++vector;
    return vector;
  }

  /// Takes each row's vector from `load(i)`, and returns the line for the next square.
  [[gnu::always_inline]] static std::byte* transpose(const auto& load, std::byte* line, std::int64_t pitch) noexcept {
    using Vector = typename bytes::VectorOf<Word<Cells::kWidth>, kVectorBytes>::type;
    Vector vectors[kRows];  // NOLINT(modernize-avoid-c-arrays): see target.hpp
    load_and_transpose_lanes(vectors,
                             [&](int i) __attribute__((always_inline)) { return bytes::in_register(load(i)); });
    const auto store = [&](int half, Vector vector) __attribute__((always_inline)) {
      bytes::store(line + half * kVectorBytes, vector);
      if (half == 1) line = bytes::settled(line + pitch);
    };
    [&]<int... kPlace>(std::integer_sequence<int, kPlace...>) __attribute__((always_inline)) {
      (store(kPlace % 2, vectors[std::integral_constant<int, vector_at(kPlace)>{}]), ...);
    }(std::make_integer_sequence<int, kRows>{});
    return line;
  }

  [[gnu::always_inline]] static std::byte* fill_one(const std::byte* from, const std::int64_t* rows, std::byte* line,
                                                    std::int64_t pitch) noexcept {
    from = bytes::settled(from);
    const auto load = [&](int i) __attribute__((always_inline)) {
      const std::byte* const cells = from + rows[i];
      if constexpr (Cells::kLead != 0) {
        for (int at = 0; at < kSide * Cells::kSrcStep; at += kLine) prefetch_to_l2(cells + Cells::kLead + at);
      }
      return Cells::load(cells);
    };
    return transpose(load, line, pitch);
  }

  /// Two squares of bytes. Their rows may evict each other from L1, so the upper rows' lines are read whole.
  [[gnu::always_inline]] static void fill_two(const std::byte* from, const std::int64_t* rows, std::byte* line,
                                              std::int64_t pitch) noexcept {
    alignas(kLine) std::byte room[kRows / 2 * kVectorBytes];  // NOLINT(modernize-avoid-c-arrays): see target.hpp
    std::byte* const aside = bytes::settled(&room[0]);
    const auto first = [&](int i) __attribute__((always_inline)) {
      if (i < kRows / 2) bytes::store(aside + i * kVectorBytes, Cells::load(from + rows[i] + kSide));
      return Cells::load(from + rows[i]);
    };
    line = transpose(first, line, pitch);
    asm volatile("" ::: "memory");  // Or the compiler mixes the two, and runs out of registers.
    transpose(
        [&](int i) __attribute__((always_inline)) {
          return Cells::load(i < kRows / 2 ? aside + i * kVectorBytes : from + rows[i] + kSide);
        },
        line, pitch);
  }

  [[gnu::flatten]] static void fill(const std::byte* from, const std::int64_t* __restrict rows, std::int64_t squares,
                                    std::byte* __restrict line, std::int64_t pitch) noexcept {
    if constexpr (Cells::kSrcStep == 1 && Cells::kWidth == 1) {
      if (squares == 2) return fill_two(from, rows, line, pitch);
    }
    // Narrow squares would spend as long on the loop.
    constexpr int kAtOnce = kSide < 16 ? 16 / kSide : 1;
    constexpr int kStep = kSide * Cells::kSrcStep;
#pragma GCC unroll 1
    for (; squares >= kAtOnce; squares -= kAtOnce, from += kAtOnce * kStep) {
#pragma GCC unroll 4
      for (int i = 0; i < kAtOnce; ++i) line = fill_one(from + i * kStep, rows, line, pitch);
    }
    if constexpr (kAtOnce > 1) {
#pragma GCC unroll 1
      for (; squares > 0; --squares, from += kStep) line = fill_one(from, rows, line, pitch);
    }
  }
};

/// `Sparing` must put each column at the same place as `Cells` do.
template <class Cells, class Sparing = Cells>
inline constexpr BandReader kBandReader{.fill = BandSquares<Cells>::fill,
                                        .fill_sparing_gaps = BandSquares<Sparing>::fill,
                                        .step = Cells::kSrcStep,
                                        .rows = BandSquares<Cells>::kRows,
                                        .side_bits = __builtin_ctz(BandSquares<Cells>::kSide),
                                        .lead = Cells::kLead,
                                        .gap = BandSquares<Cells>::kGap};

}  // namespace restride::cpu::RESTRIDE_TARGET
