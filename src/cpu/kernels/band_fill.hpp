// Takes the rows of a strip from the source into bands, and keeps the drain of the last strip in step.
#pragma once

#include "cpu/kernels/band_drain.hpp"
#include "cpu/kernels/prefetch.hpp"
#include "cpu/kernels/transpose_triples.hpp"
#include "cpu/kernels/zip.hpp"

namespace restride::cpu::RESTRIDE_TARGET {

// NOLINTBEGIN(modernize-avoid-c-arrays): kernels may not call std::array's members (see target.hpp)

/// Transposes a block of one band, whose rows are at `row(i)`. All of a line is read at once, as its neighbours in the
/// band may evict it.
template <int Width>
[[gnu::always_inline]] inline void fill_block(const auto& row, std::byte* to) noexcept {
  constexpr int kRows = band_shape(Width).rows;
  constexpr int kParts = kLine / kWidestBytes;
  using Vector = typename bytes::VectorOf<Word<Width>, kWidestBytes>::type;
  Vector parts[kParts][kRows];
#pragma GCC unroll 16
  for (int i = 0; i < kRows; ++i) {
    for (int part = 0; part < kParts; ++part)
      parts[part][i] = Vector(bytes::load<kWidestBytes>(row(i) + part * kWidestBytes));
  }
#pragma GCC unroll 4
  for (int part = 0; part < kParts; ++part) {
    transpose_lanes(parts[part]);
#pragma GCC unroll 16
    for (int i = 0; i < kRows; ++i) bytes::store(to + (part * kRows + i) * kWidestBytes, parts[part][i]);
  }
}

#ifdef RESTRIDE_HAS_LOOK_UP
/// Every second lane starts four bytes early, so that none ends past the block.
template <int Width>
  requires(Width == 3)
[[gnu::always_inline]] inline void fill_block(const auto& row, std::byte* to) noexcept {
  static constexpr std::uint8_t kEarly[2][kLaneBytes] = {{}, {4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4}};
#pragma GCC unroll 4
  for (int first = 0; first < 4; first += kLanes) {
    const auto lane_of = [&](int i, int lane) { return row(i) + (first + lane) * 12 - (first + lane) % 2 * 4; };
    bytes::Bytes<kVectorBytes> columns[4];
    transpose_triple_lanes<kLanes>(
        lane_of, bytes::load_lanes<kLanes>([&](int lane) { return kEarly[(first + lane) % 2]; }), columns);
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i) bytes::store(to + first * kLine + i * kVectorBytes, columns[i]);
  }
}
#endif

/// Transposes a block of each band in a group, and returns where the next block goes.
template <int Width>
[[gnu::always_inline]] inline std::byte* fill_blocks(const auto& row, std::byte* to, std::int64_t pitch) noexcept {
  constexpr BandShape kShape = band_shape(Width);
  for (int band = 0; band < kShape.group / kShape.rows; ++band) {
    fill_block<Width>([&](int i) { return row(band * kShape.rows + i); }, to + band * pitch);
  }
  return to + kShape.block * kLaneBytes;
}

/// Spreads a drain evenly over the steps of a fill.
class DrainPace {
 public:
  DrainPace(BandDrain& drain, std::int64_t steps) noexcept
      : drain_(drain),
        kernel_(choose_drain(drain)),
        rate_(((drain.columns.end - drain.written) << kRateBits) / (steps + 1)),
        turn_(drain.turn),
        due_(drain.written << kRateBits),
        next_turn_(drain.written + turn_) {}

  [[gnu::always_inline]] void step() noexcept {
    due_ += rate_;
    if (due_ >> kRateBits < next_turn_) return;
    next_turn_ = (due_ >> kRateBits) + turn_;
    kernel_(drain_, due_ >> kRateBits);
  }

  void finish() noexcept { kernel_(drain_, drain_.columns.end); }

 private:
  BandDrain& drain_;
  DrainKernel kernel_;
  std::int64_t rate_;
  std::int64_t turn_;
  std::int64_t due_;
  std::int64_t next_turn_;
};

template <int Width>
void fill_directly(const BandFill& shared_fill, BandDrain& drain) noexcept {
  constexpr BandShape kShape = band_shape(Width);
  constexpr int kBlockBytes = kShape.block * Width;
  const BandFill fill = shared_fill;  // Local copies are out of the stores' reach.
  const std::int64_t span = fill.pieces * kBlockBytes;
  const std::int64_t lead = fill.pieces_ahead * kBlockBytes;
  const std::int64_t last = fill.breadth * Width - kBlockBytes;
  DrainPace pace(drain, fill.height / kShape.group * fill.pieces);
  for (std::int64_t top = 0; top < fill.height; top += kShape.group) {
    std::byte* to = fill.bands + top / kShape.rows * fill.band_pitch;
    const std::byte* rows[kShape.group];
    for (int i = 0; i < kShape.group; ++i) rows[i] = fill.from + fill.from_rows[top + i];
    std::int64_t at = 0;
#pragma GCC unroll 1
    for (int wraps = 0; wraps < 2; ++wraps) {
      const std::byte* later[kShape.group];
      for (int i = 0; i < kShape.group; ++i) {
        const std::byte* const row = fill.from + fill.later_rows[top + wraps * kShape.group + i];
        // The others are asked for by each block's last byte.
        if (wraps == 1) prefetch_to_l2(row);
        later[i] = row + lead - wraps * span + kBlockBytes - 1;
      }
      for (const std::int64_t stop = wraps == 0 ? span - lead : span; at < stop; at += kBlockBytes) {
        if (fill.fills_l1) {
          for (int i = 0; i < kShape.group; ++i) __builtin_prefetch(later[i] + at);
        } else {
          for (int i = 0; i < kShape.group; ++i) prefetch_to_l2(later[i] + at);
        }
        const std::int64_t here = bytes::lesser(at, last);
        to = fill_blocks<Width>([&](int i) { return rows[i] + here; }, to, fill.band_pitch);
        pace.step();
      }
    }
  }
  pace.finish();
}

/// Asks for the lines of a later piece, on behalf of the step that is `skipped` columns into one in a row.
[[gnu::always_inline]] inline void prefetch_step(const BandFill& fill, std::int64_t row, std::int64_t piece,
                                                 std::int64_t skipped, int group) noexcept {
  const bool wraps = piece + fill.pieces_ahead >= fill.pieces;
  const std::int64_t left = (piece + fill.pieces_ahead - (wraps ? fill.pieces : 0)) * fill.piece + skipped;
  const std::byte* const from = fill.from + fill.later_rows[wraps ? row + group : row] + left * fill.src_width;
  const std::int64_t last = bytes::lesser(fill.step, fill.breadth - left) * fill.src_width - 1;
  for (std::int64_t at = 0; at < last; at += kLine) prefetch_to_l2(from + at);
  prefetch_to_l2(from + last);
}

template <int Width>
void fill_converting(const BandFill& shared_fill, BandDrain& drain) noexcept {
  constexpr BandShape kShape = band_shape(Width);
  const BandFill fill = shared_fill;
  DrainPace pace(drain, fill.height * ((fill.breadth + fill.step - 1) / fill.step));
  for (std::int64_t top = 0; top < fill.height; top += kShape.group) {
    std::byte* to = fill.bands + top / kShape.rows * fill.band_pitch;
    for (std::int64_t piece = 0; piece < fill.pieces; ++piece) {
      const std::int64_t left = piece * fill.piece;
      const std::int64_t right = bytes::lesser(left + fill.piece, fill.breadth);
      const std::int64_t first = bytes::lesser(left, right - kShape.block);
      for (int i = 0; i < kShape.group; ++i) {
        const std::byte* const from = fill.from + fill.from_rows[top + i] + first * fill.src_width;
        std::byte* const converted = fill.converted + i * fill.converted_pitch;
        for (std::int64_t done = 0; done < right - first; done += fill.step) {
          prefetch_step(fill, top + i, piece, done, kShape.group);
          fill.converter.convert(fill.converter.context, from + done * fill.src_width, converted + done * Width,
                                 bytes::lesser(fill.step, right - first - done));
          pace.step();
        }
      }
      for (std::int64_t column = left; column < right; column += kShape.block) {
        const std::byte* const from = fill.converted + (bytes::lesser(column, right - kShape.block) - first) * Width;
        to = fill_blocks<Width>([&](int i) { return from + i * fill.converted_pitch; }, to, fill.band_pitch);
      }
    }
  }
  pace.finish();
}

// NOLINTEND(modernize-avoid-c-arrays)

template <int Width>
void fill_and_drain_width(const BandFill& fill, BandDrain& drain) noexcept {
  (fill.converter.convert == nullptr ? fill_directly<Width> : fill_converting<Width>)(fill, drain);
}

inline void fill_and_drain(const BandFill& fill, BandDrain& drain) noexcept {
#ifdef RESTRIDE_HAS_LOOK_UP
  if (fill.width == 3) return fill_and_drain_width<3>(fill, drain);
#endif
  if (fill.width == 1) return fill_and_drain_width<1>(fill, drain);
  if (fill.width == 2) return fill_and_drain_width<2>(fill, drain);
  if (fill.width == 4) return fill_and_drain_width<4>(fill, drain);
  if (fill.width == 8) return fill_and_drain_width<8>(fill, drain);
  fill_and_drain_width<16>(fill, drain);
}

}  // namespace restride::cpu::RESTRIDE_TARGET
