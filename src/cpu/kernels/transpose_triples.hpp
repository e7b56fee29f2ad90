// Transposes three-byte elements, such as the pixels of a rotated image, by padding them to four bytes in registers.
#pragma once

#include "cpu/kernels/transpose.hpp"

#ifdef RESTRIDE_HAS_LOOK_UP

namespace restride::cpu::RESTRIDE_TARGET {

// NOLINTBEGIN(modernize-avoid-c-arrays): kernels may not call std::array's members (see target.hpp)

/// Look-ups that spread four triples over a lane, and that close them up again.
inline constexpr std::uint8_t kPadTriples[] = {0, 1, 2, 2, 3, 4, 5, 5, 6, 7, 8, 8, 9, 10, 11, 11};
inline constexpr std::uint8_t kPackTriples[] = {0, 1, 2, 4, 5, 6, 8, 9, 10, 12, 13, 14, 0, 0, 0, 0};

/// Transposes 4 x 4 triples in each lane. Those of a row start `skipped` bytes past `address(row, lane)`, and those of
/// a column are left at the start of its lane.
template <int Lanes>
[[gnu::always_inline]] inline void transpose_triple_lanes(const auto& address, auto skipped,
                                                          bytes::Bytes<Lanes * kLaneBytes> (&columns)[4]) noexcept {
  using Bytes = bytes::Bytes<Lanes * kLaneBytes>;
  using Words = typename bytes::VectorOf<std::uint32_t, Lanes * kLaneBytes>::type;
  const Bytes pad = bytes::load_lanes<Lanes>([](int) { return kPadTriples; }) + skipped;
  const Bytes pack = bytes::load_lanes<Lanes>([](int) { return kPackTriples; });

  Words rows[4];
#pragma GCC unroll 4
  for (int i = 0; i < 4; ++i) {
    rows[i] = Words(bytes::look_up(bytes::load_lanes<Lanes>([&](int lane) { return address(i, lane); }), pad));
  }
  transpose_lanes(rows);
#pragma GCC unroll 4
  for (int i = 0; i < 4; ++i) columns[i] = bytes::look_up(Bytes(rows[i]), pack);
}

/// Moves four triples from each of 4 * `Lanes` rows. They start `skipped` bytes into the lane at `from`.
/// With `kSpills`, whole lanes are stored, and the four bytes after the block's own are left for the next to correct.
template <int Lanes, bool kSpills = false>
[[gnu::always_inline]] inline void transpose_triple_block(const std::byte* from, const std::int64_t* from_rows,
                                                          std::uint8_t skipped, std::byte* to,
                                                          const std::int64_t* to_rows) noexcept {
  using Bytes = bytes::Bytes<Lanes * kLaneBytes>;
  using Words = typename bytes::VectorOf<std::uint32_t, Lanes * kLaneBytes>::type;
  Bytes columns[4];
  transpose_triple_lanes<Lanes>([&](int row, int lane) { return from + from_rows[lane * 4 + row]; }, skipped, columns);
#pragma GCC unroll 4
  for (int i = 0; i < 4; ++i) {
    const auto packed = Words(columns[i]);
    std::byte* const row = to + to_rows[i];
    if constexpr (kSpills) {
      for (int lane = 0; lane < Lanes; ++lane) bytes::store(row + 12 * lane, bytes::lane_of(Bytes(packed), lane));
    } else if constexpr (Lanes == 2) {
      const Words joined = __builtin_shufflevector(packed, packed, 0, 1, 2, 4, 5, 6, 5, 6);
      bytes::store(row, __builtin_shufflevector(joined, joined, 0, 1, 2, 3));
      bytes::store(row + kLaneBytes, __builtin_shufflevector(joined, joined, 4, 5));
    } else {
      __builtin_memcpy(row, &packed, 12);
    }
  }
}

// NOLINTEND(modernize-avoid-c-arrays)

template <int Lanes>
void transpose_triple_matrices(const Transposition& program, const std::byte* from, std::byte* to,
                               Pump* pump) noexcept {
  constexpr std::int64_t kDown = 4 * Lanes;
  /// Columns whose rows in the result stay in L1 while the whole height is done.
  constexpr std::int64_t kBand = 64;
  const std::int64_t height = program.from_row_count;
  const std::int64_t breadth = program.to_row_count;
  const std::int64_t* const to_rows = program.to_rows;
  Progress progress(pump);
  for_each_position(program.nest, 0, from, to, [&](const std::byte* in, std::byte* out) {
    for (std::int64_t left = 0; left < breadth; left += kBand) {
      const std::int64_t right = bytes::lesser(left + kBand, breadth);
      for (std::int64_t y = 0; y < height; y += kDown) {
        const std::int64_t first = bytes::lesser(y, height - kDown);
        const std::int64_t* const from_rows = program.from_rows + first;
        std::int64_t x = left;
        const std::int64_t whole_lanes_end = bytes::lesser(right, breadth - 5);
        if constexpr (Lanes == kLanes) {
          if (3 * (height - first - kDown) >= 4) {
            // A local copy is out of the stores' reach.
            std::int64_t rows[kDown];  // NOLINT(modernize-avoid-c-arrays)
            for (int i = 0; i < kDown; ++i) rows[i] = from_rows[i];
            for (; x < whole_lanes_end; x += 4) {
              transpose_triple_block<Lanes, true>(in + 3 * x, rows, 0, out + 3 * first, to_rows + x);
              progress.add(4 * 3 * kDown);
            }
          }
        }
        for (; x < whole_lanes_end; x += 4) {
          transpose_triple_block<Lanes>(in + 3 * x, from_rows, 0, out + 3 * first, to_rows + x);
          progress.add(4 * 3 * kDown);
        }
        // A lane that started at these columns would end past the row.
        for (const std::int64_t last_lane = 3 * breadth - kLaneBytes; x < right; x += 4) {
          const std::int64_t column = bytes::lesser(x, breadth - 4);
          transpose_triple_block<Lanes>(in + last_lane, from_rows, static_cast<std::uint8_t>(3 * column - last_lane),
                                        out + 3 * first, to_rows + column);
        }
      }
    }
  });
}

inline void transpose_triples(const Transposition& program, const std::byte* from, std::byte* to, Pump* pump) noexcept {
  if (program.from_row_count >= 4 * kLanes) {
    transpose_triple_matrices<kLanes>(program, from, to, pump);
  } else {
    transpose_triple_matrices<1>(program, from, to, pump);
  }
}

}  // namespace restride::cpu::RESTRIDE_TARGET

#endif
