// Lets a square take cells of any width up to a lane, with or without gaps between them. In registers, each is padded
// to a slot whose width is a power of two.
#pragma once

#include "cpu/kernels/transpose_square.hpp"

#ifdef RESTRIDE_HAS_LINE_VECTORS

namespace restride::cpu::RESTRIDE_TARGET {

/// Each place in a line, divided by each width up to a lane.
struct Quotients {
  std::uint8_t by[kLaneBytes + 1][kLine]{};  // NOLINT(modernize-avoid-c-arrays): see target.hpp

  consteval Quotients() {
    for (int width = 1; width <= kLaneBytes; ++width) {
      for (int place = 0; place < kLine; ++place) by[width][place] = static_cast<std::uint8_t>(place / width);
    }
  }
};
inline constexpr Quotients kQuotients;

/// Touches no byte but a cell's own.
template <int Slot>
class PaddedCells {
 public:
  static constexpr int kCount = kLine / Slot;

  /// They are `step` bytes apart in the source, which is no more than a slot, and have no gaps in the result.
  PaddedCells(std::int64_t width, std::int64_t step) noexcept {
    const auto cell_at = [](std::int64_t pitch) { return bytes::load<kLine>(kQuotients.by[pitch]); };
    const auto times = [](bytes::Line cells, std::int64_t pitch) { return cells * static_cast<std::uint8_t>(pitch); };
    const auto below = [](bytes::Line numbers, std::int64_t limit) {
      return _mm512_cmplt_epu8_mask(__m512i(numbers), _mm512_set1_epi8(static_cast<char>(limit)));
    };
    spread_ = bytes::kPlacesInLine - times(cell_at(Slot), Slot - step);
    joined_ = bytes::kPlacesInLine + times(cell_at(width), Slot - width);
    loaded_ = below(cell_at(step), kCount) & below(bytes::kPlacesInLine - times(cell_at(step), step), width);
    stored_ = below(cell_at(width), kCount);
  }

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
