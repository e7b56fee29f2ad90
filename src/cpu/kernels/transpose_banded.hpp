// Transposes in two passes, so that each side is gone through a few rows at a time, and along them. No pitch can then
// make rows evict each other, and the hardware prefetcher follows both sides.
//
// The first pass zips a few rows into a band of a buffer. The second joins a lane from each band into a column.
#pragma once

#include "cpu/kernels/nest.hpp"
#include "cpu/kernels/rows.hpp"
#include "cpu/kernels/zip.hpp"

namespace restride::cpu::RESTRIDE_TARGET {

// NOLINTBEGIN(modernize-avoid-c-arrays): kernels may not call std::array's members (see target.hpp)

template <int Width>
struct BandedBlock {
  static constexpr int kLaneCells = kLaneBytes / Width;
  static constexpr int kVectorCells = kVectorBytes / Width;
  static constexpr int kRows = rows_in_band(Width);
  /// Two for bytes, whose bands are half a lane tall. The second pass then does the last round of zips.
  static constexpr int kColumnsInLane = kLaneCells / kRows;
  using Vector = typename bytes::VectorOf<Word<Width>, kVectorBytes>::type;

  [[gnu::always_inline]] static std::byte* zip_vector(const std::byte* const (&rows)[kRows], std::int64_t at,
                                                      std::byte* band) noexcept {
    Vector vectors[kRows];
#pragma GCC unroll 8
    for (int i = 0; i < kRows; ++i) vectors[i] = bytes::in_register(Vector(bytes::load<kVectorBytes>(rows[i] + at)));
    zip_lanes<kLaneCells>(vectors);
#pragma GCC unroll 8
    for (int i = 0; i < kRows; ++i) bytes::store(band + i * kVectorBytes, vectors[i]);
    return band + kRows * kVectorBytes;
  }

  /// The last vector of a row overlaps the one before.
  template <class From>
  [[gnu::always_inline]] static void fill_band(From& from, std::int64_t row_bytes, std::byte* band) noexcept {
    const std::byte* rows[kRows];
#pragma GCC unroll 8
    for (int i = 0; i < kRows; ++i) rows[i] = from.take();
    const std::int64_t last = row_bytes - kVectorBytes;
    for (std::int64_t at = 0; at < last; at += kVectorBytes) band = zip_vector(rows, at, band);
    zip_vector(rows, last, band);
  }

  /// Stores so many lanes of the columns, and returns their place in the next band.
  template <int Lanes>
  [[gnu::always_inline]] static const std::byte* join(const std::byte* lane, std::int64_t pitch,
                                                      std::byte* const (&columns)[kColumnsInLane],
                                                      std::int64_t at) noexcept {
    using Halves = typename bytes::VectorOf<std::uint64_t, Lanes * kLaneBytes>::type;
    Halves vectors[kColumnsInLane];
    for (int i = 0; i < kColumnsInLane; ++i) {
      vectors[i] =
          Halves(bytes::load_lanes<Lanes>([&](int part) { return lane + (part * kColumnsInLane + i) * pitch; }));
    }
    transpose_lanes(vectors);
    for (int i = 0; i < kColumnsInLane; ++i) bytes::store(columns[i] + at, vectors[i]);
    return bytes::settled(lane + Lanes * kColumnsInLane * pitch);
  }

  /// A lone first lane keeps the vectors after it from straddling lines. The last overlaps the one before.
  template <class To>
  [[gnu::always_inline]] static void drain_lane(const std::byte* lane, std::int64_t pitch, std::int64_t column_bytes,
                                                To& to) noexcept {
    std::byte* columns[kColumnsInLane];
    for (int i = 0; i < kColumnsInLane; ++i) columns[i] = to.take();
    std::int64_t at = 0;
    if (reinterpret_cast<std::uintptr_t>(columns[0]) % kVectorBytes >= kLaneBytes) {
      lane = join<1>(lane, pitch, columns, 0);
      at = kLaneBytes;
    }
    for (; at + 2 * kVectorBytes <= column_bytes; at += 2 * kVectorBytes) {
      lane = join<kLanes>(join<kLanes>(lane, pitch, columns, at), pitch, columns, at + kVectorBytes);
    }
    if (at == column_bytes) return;
    if (at + kVectorBytes <= column_bytes) {
      lane = join<kLanes>(lane, pitch, columns, at);
      at += kVectorBytes;
    }
    if (at + kLaneBytes <= column_bytes) {
      lane = join<1>(lane, pitch, columns, at);
      at += kLaneBytes;
    }
    if (at != column_bytes) join<1>(lane, pitch, columns, column_bytes - kLaneBytes);
  }

  template <class From, class To>
  [[gnu::noinline]] static void transpose(From from, To to, std::int64_t height, std::int64_t breadth, std::byte* bands,
                                          Progress& progress) noexcept {
    const std::int64_t vectors = (breadth + kVectorCells - 1) / kVectorCells;
    // An odd number of lines spreads the bands over L1.
    const std::int64_t pitch = (vectors * kRows * kVectorBytes) | kLine;
    std::byte* band = bands;
    for (std::int64_t top = 0; top < height; top += kLaneCells) {
      From rows = from.at(bytes::lesser(top, height - kLaneCells), 0);
      for (int i = 0; i < kColumnsInLane; ++i, band += pitch) fill_band(rows, breadth * Width, band);
      progress.add(breadth * kLaneBytes / 2);
    }
    for (std::int64_t left = 0; left < breadth; left += kVectorCells, bands += kRows * kVectorBytes) {
      To columns = to.at(bytes::lesser(left, breadth - kVectorCells), 0);
      for (int lane = 0; lane < kLanes; ++lane) {
#pragma GCC unroll 1
        for (int i = 0; i < kRows; ++i) {
          drain_lane(bands + i * kVectorBytes + lane * kLaneBytes, pitch, height * Width, columns);
        }
      }
      progress.add(height * kVectorBytes / 2);
    }
  }
};

// NOLINTEND(modernize-avoid-c-arrays)

/// A last block that would be under a vector overlaps its neighbour.
template <int Width, class From, class To>
[[gnu::always_inline]] inline void transpose_banded(From from, To to, std::int64_t height, std::int64_t breadth,
                                                    const BandedBlocks& blocks, Progress& progress) noexcept {
  constexpr std::int64_t kLeast = kVectorBytes / Width;
  for (std::int64_t y = 0; y < height; y += blocks.height) {
    const std::int64_t top = bytes::lesser(y, height - kLeast);
    const std::int64_t bottom = bytes::lesser(y + blocks.height, height);
    for (std::int64_t x = 0; x < breadth; x += blocks.breadth) {
      const std::int64_t left = bytes::lesser(x, breadth - kLeast);
      const std::int64_t right = bytes::lesser(x + blocks.breadth, breadth);
      BandedBlock<Width>::transpose(from.at(top, left * Width), to.at(left, top * Width), bottom - top, right - left,
                                    blocks.room, progress);
    }
  }
}

}  // namespace restride::cpu::RESTRIDE_TARGET
