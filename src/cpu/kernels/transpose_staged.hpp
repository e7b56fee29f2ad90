// Transposes into rows that compete for a few sets of L1, where the stores of a square would wait for each other.
// Several squares of a column are staged, and then each row gets its lines together.
#pragma once

#include "cpu/kernels/nest.hpp"
#include "cpu/kernels/rows.hpp"
#include "cpu/kernels/stream.hpp"

#ifdef RESTRIDE_HAS_LINE_VECTORS

namespace restride::cpu::RESTRIDE_TARGET {

/// It has a line or more. The last overlaps the one before.
[[gnu::always_inline]] inline void copy_staged_row(const std::byte* staged, std::byte* row,
                                                   std::int64_t length) noexcept {
  const std::int64_t last = length - kLine;
#pragma GCC unroll 1
  for (std::int64_t at = 0; at < last; at = bytes::settled(at + kLine)) bytes::copy_line(staged + at, row + at);
  bytes::copy_line(staged + last, row + last);
}

/// `transpose(from, to, height, breadth)` fills the buffer. Blocks lie on the lines of both sides if they can, and
/// those at the edges overlap the rest.
template <int Width, class From, class To>
[[gnu::always_inline]] inline void transpose_staged(From from, To to, std::int64_t height, std::int64_t breadth,
                                                    std::byte* staging, const auto& transpose) noexcept {
  constexpr std::int64_t kSide = kLine / Width;
  constexpr std::int64_t kDown = kStagedSquareRun / Width;
  const std::int64_t first_right = from.bytes_to_line(breadth * Width) / Width;
  const std::int64_t lead = place_in_line(To(to).take()) / Width;
  for (std::int64_t x = first_right > 0 ? first_right - kSide : 0; x < breadth; x += kSide) {
    const std::int64_t left = x < 0 ? 0 : bytes::lesser(x, breadth - kLaneBytes / Width);
    const std::int64_t right = bytes::lesser(x < 0 ? kSide : x + kSide, breadth);
    for (std::int64_t y = -lead; y < height; y += kDown) {
      const std::int64_t top = y < 0 ? 0 : bytes::lesser(y, height - kSide);
      const std::int64_t bottom = bytes::lesser(y + kDown, height);
      transpose(from.at(top, left * Width), SpacedRows<std::byte>{staging, kStagedSquarePitch}, bottom - top,
                right - left);

      To rows = to.at(left, top * Width);
      const std::byte* const end = staging + (right - left) * kStagedSquarePitch;
      for (const std::byte* staged = staging; staged != end; staged += kStagedSquarePitch) {
        copy_staged_row(staged, rows.take(), (bottom - top) * Width);
      }
    }
  }
}

}  // namespace restride::cpu::RESTRIDE_TARGET

#endif
