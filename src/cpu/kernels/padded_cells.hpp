// Lets a square take cells of any width up to a lane, with or without gaps between them. In registers, each is padded
// to a slot whose width is a power of two.
#pragma once

#include "cpu/kernels/spaced_cells.hpp"
#include "cpu/kernels/transpose_square.hpp"

#ifdef RESTRIDE_HAS_LINE_VECTORS

namespace restride::cpu::RESTRIDE_TARGET {

/// Touches no byte but a cell's own.
template <int Slot>
class PaddedCells {
 public:
  static constexpr int kCount = kLine / Slot;

  /// They are `step` bytes apart in the source, which is no more than a slot, and have no gaps in the result.
  PaddedCells(std::int64_t width, std::int64_t step) noexcept
      : spread_(picks_between(step, Slot)),
        joined_(picks_between(Slot, width)),
        loaded_(mask_of_cells(kCount, width, step)),
        stored_(mask_of_cells(kCount, width, width)) {}

  [[gnu::always_inline, nodiscard]] bytes::Line load(const std::byte* cells) const noexcept {
    return bytes::Line(_mm512_maskz_permutexvar_epi8(~0ULL, __m512i(spread_), _mm512_maskz_loadu_epi8(loaded_, cells)));
  }

  [[gnu::always_inline]] void store(std::byte* cells, bytes::Line slots) const noexcept {
    _mm512_mask_storeu_epi8(cells, stored_, _mm512_maskz_permutexvar_epi8(~0ULL, __m512i(joined_), __m512i(slots)));
  }

 private:
  bytes::Line spread_;
  bytes::Line joined_;
  __mmask64 loaded_;
  __mmask64 stored_;
};

}  // namespace restride::cpu::RESTRIDE_TARGET

#endif
