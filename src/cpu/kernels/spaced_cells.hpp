// Changes the spacing of the cells in a line. Masks keep loads and stores off the gaps. Steps are up to a lane.
#pragma once

#include "cpu/kernels/bytes.hpp"
#include "cpu/kernels/move.hpp"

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

[[gnu::always_inline]] inline bytes::Line picks_between(std::int64_t from_step, std::int64_t to_step) noexcept {
  return bytes::kPlacesInLine +
         bytes::load<kLine>(kQuotients.by[to_step]) * static_cast<std::uint8_t>(from_step - to_step);
}

/// The bytes of the first `count`.
[[gnu::always_inline]] inline __mmask64 mask_of_cells(std::int64_t count, std::int64_t width,
                                                      std::int64_t step) noexcept {
  const auto below = [](bytes::Line numbers, std::int64_t limit) {
    return _mm512_cmplt_epu8_mask(__m512i(numbers), _mm512_set1_epi8(static_cast<char>(limit)));
  };
  return below(bytes::kPlacesInLine, count * step) & below(picks_between(0, step), width);
}

/// Copies runs of cells, as many at a time as a line holds on both sides.
class Respacer {
 public:
  [[gnu::always_inline]] static bool suits(std::int64_t width, Loop cells) noexcept {
    return width <= cells.from && cells.from <= kLaneBytes && width < cells.to && cells.to <= kLaneBytes &&
           cells.count >= kLeastRespaced;
  }

  Respacer(std::int64_t width, Loop cells) noexcept
      : picks_(picks_between(cells.from, cells.to)),
        vector_{kLine / static_cast<int>(cells.from > cells.to ? cells.from : cells.to), cells.from, cells.to},
        loaded_(mask_of_cells(vector_.count, width, cells.from)),
        stored_(mask_of_cells(vector_.count, width, cells.to)) {}

  /// Calls `visit` with the offset of each store.
  [[gnu::always_inline]] void operator()(const std::byte* from, std::byte* to, std::int64_t count,
                                         const auto& visit) const noexcept {
    std::int64_t at = 0;
    const auto move = [&](__mmask64 loaded, __mmask64 stored) {
      visit(at);
      _mm512_mask_storeu_epi8(
          to + at, stored,
          _mm512_maskz_permutexvar_epi8(~0ULL, __m512i(picks_), _mm512_maskz_loadu_epi8(loaded, from)));
    };
    for (; count > vector_.count;
         count -= vector_.count, from += vector_.count * vector_.from, at += vector_.count * vector_.to) {
      move(loaded_, stored_);
    }
    move(loaded_ & ~0ULL >> (kLine - count * vector_.from), stored_ & ~0ULL >> (kLine - count * vector_.to));
  }

 private:
  bytes::Line picks_;
  Loop vector_;
  __mmask64 loaded_;
  __mmask64 stored_;
};

}  // namespace restride::cpu::RESTRIDE_TARGET

#endif
