// Keeps squares on the lines of a matrix whose rows are whole lines long, but start within one.
//
// The last square along a side runs past the end of the rows, and goes on at their start. So no access straddles two
// lines, and there are no more squares than if the rows were aligned.
#pragma once

#include "cpu/kernels/nest.hpp"
#include "cpu/kernels/rows.hpp"
#include "cpu/kernels/stream.hpp"
#include "cpu/kernels/transpose_square.hpp"

#ifdef RESTRIDE_HAS_LINE_VECTORS

namespace restride::cpu::RESTRIDE_TARGET {

/// A row's last vector has its `tail`, and then bytes from its start.
struct Seam {
  std::int64_t row_bytes;
  __mmask64 tail;
};

template <int Slot, bool kLoadsWrap, bool kStoresWrap>
struct WrappedCells {
  static constexpr int kCount = kLine / Slot;
  Seam from;
  Seam to;

  [[gnu::always_inline, nodiscard]] bytes::Line load(const std::byte* cells) const noexcept {
    if constexpr (!kLoadsWrap) return bytes::load<kLine>(cells);
    return bytes::Line(
        _mm512_mask_loadu_epi8(_mm512_maskz_loadu_epi8(from.tail, cells), ~from.tail, cells - from.row_bytes));
  }

  [[gnu::always_inline]] void store(std::byte* cells, bytes::Line slots) const noexcept {
    if constexpr (!kStoresWrap) return bytes::store(cells, slots);
    _mm512_mask_storeu_epi8(cells, to.tail, __m512i(slots));
    _mm512_mask_storeu_epi8(cells - to.row_bytes, ~to.tail, __m512i(slots));
  }
};

/// In a smaller matrix most squares would wrap, which costs them as much as it saves.
inline constexpr std::int64_t kLeastWrappedSquares = 9;

template <int Width>
[[gnu::always_inline]] inline bool is_worth_wrapping(SpacedRows<const std::byte> from, SpacedRows<std::byte> to,
                                                     std::int64_t height, std::int64_t breadth) noexcept {
  const std::int64_t places = place_in_line(from.base) | place_in_line(to.base);
  return places != 0 && places % Width == 0 &&
         (from.pitch | to.pitch | height * Width | breadth * Width) % kLine == 0 &&
         height * breadth * Width * Width >= kLeastWrappedSquares * kLine * kLine;
}

/// One side of a matrix, cut where lines start.
template <int Width>
struct WrappedSide {
  static constexpr int kSide = kLine / Width;

  /// `row` runs along it. On the other side, each of its places is a row, `pitch` from the next.
  WrappedSide(const std::byte* row, std::int64_t length, std::int64_t pitch) noexcept
      : first((-place_in_line(row) & (kLine - 1)) / Width), seam{length * Width, ~0ULL >> first * Width} {
    for (int i = 0; i < kSide; ++i) last_rows[i] = (first + i - kSide + (first + i < kSide ? length : 0)) * pitch;
  }

  /// Where the first square starts.
  std::int64_t first;
  Seam seam;
  /// The offsets of the last square's rows, on the other side.
  std::int64_t last_rows[kSide];  // NOLINT(modernize-avoid-c-arrays): see target.hpp
};

template <int Width>
[[gnu::noinline]] void transpose_wrapped(SpacedRows<const std::byte> from, SpacedRows<std::byte> to,
                                         std::int64_t height, std::int64_t breadth, int abreast,
                                         Progress& shared_progress) noexcept {
  constexpr int kSide = kLine / Width;
  Progress progress = shared_progress;  // A local copy is out of the stores' reach.
  const WrappedSide<Width> across(from.base, breadth, to.pitch);
  const WrappedSide<Width> down(to.base, height, from.pitch);
  const auto go_down = [&]<bool kLoadsWrap>(std::int64_t left, std::int64_t right,
                                            auto columns) __attribute__((always_inline)) {
    const auto go_across = [&]<bool kStoresWrap>(std::int64_t top, auto rows) __attribute__((always_inline)) {
      for (std::int64_t x = left; x < right; x += kSide) {
        transpose_square(WrappedCells<Width, kLoadsWrap, kStoresWrap>{across.seam, down.seam}, rows.at(0, x * Width),
                         columns.at(x - left, top * Width));
        progress.add(kSide * kLine);
      }
    };
    std::int64_t top = down.first;
    for (; top + kSide <= height; top += kSide) go_across.template operator()<false>(top, from.at(top, 0));
    if (top != height) go_across.template operator()<true>(top, ListedRows<const std::byte>{from.base, down.last_rows});
  };
  std::int64_t left = across.first;
  for (std::int64_t right = 0; left + kSide <= breadth; left = right) {
    right = left + bytes::lesser(abreast, (breadth - left) / kSide) * kSide;
    go_down.template operator()<false>(left, right, to.at(left, 0));
  }
  if (left != breadth)
    go_down.template operator()<true>(left, breadth, ListedRows<std::byte>{to.base, across.last_rows});
  shared_progress = progress;
}

}  // namespace restride::cpu::RESTRIDE_TARGET

#endif
