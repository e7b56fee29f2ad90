// Transposes matrices whose rows in the result are shorter than a vector. Its lanes then lie side by side in the
// source, and go to different rows of the result.
#pragma once

#include "cpu/kernels/nest.hpp"
#include "cpu/kernels/rows.hpp"
#include "cpu/kernels/zip.hpp"

namespace restride::cpu::RESTRIDE_TARGET {

/// Its lanes start `apart` columns from each other.
template <int Width>
[[gnu::always_inline]] inline void transpose_flat_block(ListedRows<const std::byte> from, ListedRows<std::byte> to,
                                                        std::int64_t apart) noexcept {
  constexpr int kN = kLaneBytes / Width;
  using Vector = typename bytes::VectorOf<Word<Width>, kVectorBytes>::type;
  Vector rows[kN];  // NOLINT(modernize-avoid-c-arrays): see target.hpp
  load_and_transpose_lanes(rows, [&](int /*i*/) __attribute__((always_inline)) {
    const std::byte* const row = from.take();
    return bytes::load_lanes<kLanes>([&](int lane) { return row + lane * apart * Width; });
  });
#pragma GCC unroll 2
  for (int lane = 0; lane < kLanes; ++lane) {
    ListedRows<std::byte> columns = to.at(lane * apart, 0);
#pragma GCC unroll 16
    for (int i = 0; i < kN; ++i)
      bytes::store(columns.take(), bytes::lane_of(bytes::Bytes<kVectorBytes>(rows[i]), lane));
  }
}

/// Blocks at the edges overlap the rest, and so do the lanes of a narrow matrix.
template <int Width>
[[gnu::noinline]] void transpose_flat(ListedRows<const std::byte> from, ListedRows<std::byte> to, std::int64_t height,
                                      std::int64_t breadth, Progress& shared_progress) noexcept {
  constexpr std::int64_t kN = kLaneBytes / Width;
  Progress progress = shared_progress;  // A local copy is out of the stores' reach.
  const std::int64_t apart = bytes::lesser(kN, breadth - kN);
  const std::int64_t across = (kLanes - 1) * apart + kN;
  for (std::int64_t x = 0; x < breadth; x += across) {
    const std::int64_t left = bytes::lesser(x, breadth - across);
    for (std::int64_t y = 0; y < height; y += kN) {
      const std::int64_t top = bytes::lesser(y, height - kN);
      transpose_flat_block<Width>(from.at(top, left * Width), to.at(left, top * Width), apart);
    }
    progress.add(across * height * Width);
  }
  shared_progress = progress;
}

}  // namespace restride::cpu::RESTRIDE_TARGET
