// The squares that take a strip's cells from registers to the destination unchanged.
#include "cpu/kernels/target.hpp"

#ifdef RESTRIDE_HAS_LINE_VECTORS

#include "cpu/kernels/strip_squares.hpp"

namespace restride::cpu::RESTRIDE_TARGET {
namespace {

template <int Width>
struct PlainSquare {
  static constexpr int kRows = kLine / Width;
  static constexpr int kColumns = kRows;
  static constexpr int kSrcWidth = Width;
  static constexpr int kSrcStep = Width;
  /// A column's lines go out in pairs, or at some pitches all those in flight would wait for one part of L3.
  static constexpr int kMostAtOnce = 2;

  [[gnu::always_inline]] static void for_each_line(auto rows, const auto& put) noexcept {
    for_each_column<kColumns>([&]() __attribute__((always_inline)) { return bytes::load<kLine>(rows.take()); }, put);
  }
};

/// For every second cell. Those of a row's second line are loaded into the gaps of its first, and as each place
/// becomes a column, they need never be put in order.
template <int Width>
struct SteppedSquare : PlainSquare<Width> {
  static constexpr int kColumns = kLine / Width;
  static constexpr int kSrcStep = 2 * Width;

  [[gnu::always_inline]] static void for_each_line(auto rows, const auto& put) noexcept {
    constexpr __mmask64 kEvenCells = ~std::uint64_t{0} / ((std::uint64_t{1} << Width) + 1);
    for_each_column<kColumns>(
        [&]() __attribute__((always_inline)) {
          const std::byte* const row = rows.take();
          return _mm512_mask_loadu_epi8(_mm512_maskz_loadu_epi8(kEvenCells, row), ~kEvenCells, row + kLine - Width);
        },
        [&](int place, bytes::Line line)
            __attribute__((always_inline)) { put(place / 2 + place % 2 * kColumns / 2, line); });
  }
};

template <int Width>
SquareKernel find_of_width(std::int64_t step) noexcept {
  if (step == Width) return kStreamedSquares<PlainSquare<Width>>;
  // Squares of bytes would outgrow L1.
  if constexpr (Width > 1 && Width < kLaneBytes) {
    if (step == 2 * Width) return kStreamedSquares<SteppedSquare<Width>>;
  }
  return {};
}

}  // namespace

SquareKernel find_moving_squares(std::int64_t width, std::int64_t step) noexcept {
  if (width == 1) return find_of_width<1>(step);
  if (width == 2) return find_of_width<2>(step);
  if (width == 4) return find_of_width<4>(step);
  if (width == 8) return find_of_width<8>(step);
  return width == 16 ? find_of_width<16>(step) : SquareKernel{};
}

}  // namespace restride::cpu::RESTRIDE_TARGET

#endif
