// The kernel that transposes blocks in registers.
//
// A block's lanes never mix. The upper ones are loaded from later rows, so each vector ends as a piece of one row of
// the result.
#pragma once

#include "cpu/kernels/nest.hpp"
#include "cpu/kernels/rows.hpp"
#include "cpu/kernels/transpose_banded.hpp"
#include "cpu/kernels/transpose_flat.hpp"
#include "cpu/kernels/transpose_square.hpp"
#include "cpu/kernels/transpose_staged.hpp"
#include "cpu/kernels/transpose_wrapped.hpp"
#include "cpu/kernels/zip.hpp"

namespace restride::cpu::RESTRIDE_TARGET {

/// The fewest lines that a set of an L1 cache holds.
inline constexpr int kCacheWays = 8;
/// Addresses this far apart compete for one.
inline constexpr int kCacheWayBytes = 4096;

// NOLINTBEGIN(modernize-avoid-c-arrays): kernels may not call std::array's members (see target.hpp)

/// Turns a lane from each of `N` * `Lanes` rows, at `from(row)`, into a vector of each of its `N` columns.
template <int Lanes, int N, class Vector, class Address>
[[gnu::always_inline]] inline void load_transposed(const Address& from, Vector (&columns)[N]) noexcept {
#pragma GCC unroll 16
  for (int i = 0; i < N; ++i)
    columns[i] = Vector(bytes::load_lanes<Lanes>([&](int lane) { return from(lane * N + i); }));
  transpose_lanes(columns);
}

/// Stores those vectors in the next N rows of `to`.
template <int Width, int Lanes, class Address, class To>
[[gnu::always_inline]] inline void transpose_block(const Address& from, To& to) noexcept {
  constexpr int kN = kLaneBytes / Width;
  typename bytes::VectorOf<Word<Width>, kLaneBytes * Lanes>::type columns[kN];
  load_transposed<Lanes>(from, columns);
#pragma GCC unroll 16
  for (int i = 0; i < kN; ++i) bytes::store(to.take(), columns[i]);
}

/// Moves a lane from each row of a square into a whole line in each of the next rows of `to`.
template <int Width, class Address, class To>
[[gnu::always_inline]] inline void transpose_to_lines(const Address& from, To& to) noexcept {
  constexpr int kN = kLaneBytes / Width;
  constexpr int kParts = kLine / kVectorBytes;
  typename bytes::VectorOf<Word<Width>, kVectorBytes>::type parts[kParts][kN];
#pragma GCC unroll 4
  for (int part = 0; part < kParts; ++part) {
    load_transposed<kLanes>([&](int row) { return from(part * kLanes * kN + row); }, parts[part]);
  }
#pragma GCC unroll 16
  for (int i = 0; i < kN; ++i) {
    std::byte* const line = to.take();
    for (int part = 0; part < kParts; ++part) bytes::store(line + part * kVectorBytes, parts[part][i]);
  }
}

/// Moves a line from each row of a block.
template <int Width, int Lanes, class From, class To>
[[gnu::always_inline]] inline void transpose_lines(From from, To to, Progress& progress) noexcept {
  constexpr int kRows = kLaneBytes / Width * Lanes;
  if constexpr (Lanes > kLanes && kWidestBytes == kLine) {
    transpose_square(WholeCells<Width>(Width, Width), from, to);
    progress.add(kRows * kLine);
  } else if constexpr (Lanes == kLanes && kRows <= kCacheWays) {
    const std::byte* rows[kRows];
#pragma GCC unroll 8
    for (int row = 0; row < kRows; ++row) rows[row] = from.take();
#pragma GCC unroll 4
    for (int block = 0; block < kLine / kLaneBytes; ++block) {
      transpose_block<Width, Lanes>([&](int row) { return rows[row] + block * kLaneBytes; }, to);
    }
    progress.add(kRows * kLine);
  } else {
    // At a pitch that is a power of two, these rows would evict each other between blocks; so each is read only once.
    alignas(kLine) std::byte lines[kRows][kLine];
#pragma GCC unroll 8
    for (int row = 0; row < kRows; ++row) bytes::copy_line(from.take(), lines[row]);
#pragma GCC unroll 1
    for (int block = 0; block < kLine / kLaneBytes; ++block) {
      const auto lane_of = [&](int row) { return lines[row] + block * kLaneBytes; };
      if constexpr (Lanes > kLanes) {
        transpose_to_lines<Width>(lane_of, to);
      } else {
        transpose_block<Width, Lanes>(lane_of, to);
      }
      progress.add(kRows * kLaneBytes);
    }
  }
}

// NOLINTEND(modernize-avoid-c-arrays)

/// Takes a cache line from each row in turn, so that each is finished while it is in L1, even where all the rows of a
/// tile compete for one set. Blocks lie on the lines of both sides if they can; those at the edges overlap the rest.
template <int Width, int Lanes, class From, class To>
[[gnu::noinline]] void transpose_matrix(From from, To to, std::int64_t height, std::int64_t breadth, int abreast,
                                        Progress& shared_progress) noexcept {
  constexpr std::int64_t kPerLine = kLine / Width;
  constexpr std::int64_t kAcross = kLaneBytes / Width;
  constexpr std::int64_t kDown = kAcross * Lanes;
  constexpr int kEdgeLanes = Lanes < kLanes ? Lanes : kLanes;
  constexpr std::int64_t kEdgeDown = kAcross * kEdgeLanes;
  // A local copy is out of the stores' reach.
  Progress progress = shared_progress;
  const std::int64_t first_top = to.bytes_to_line(height * Width) / Width % kDown;
  const std::int64_t first_left = from.bytes_to_line(breadth * Width) / Width;
  const auto for_each_top = [&](std::int64_t start, std::int64_t down, const auto& visit)
                                __attribute__((always_inline)) {
                                  for (std::int64_t y = start; y < height; y += down)
                                    visit(y < 0 ? 0 : bytes::lesser(y, height - down));
                                };

  std::int64_t left = first_left;
  for (std::int64_t right = 0; left + kPerLine <= breadth; left = right) {
    constexpr bool kAreSquares = Lanes > kLanes && kWidestBytes == kLine;
    right = left + (kAreSquares ? bytes::lesser(abreast, (breadth - left) / kPerLine) : 1) * kPerLine;
    for_each_top(first_top > 0 ? first_top - kDown : 0, kDown, [&](std::int64_t row) __attribute__((always_inline)) {
      for (std::int64_t x = left; x < right; x += kPerLine)
        transpose_lines<Width, Lanes>(from.at(row, x * Width), to.at(x, row * Width), progress);
    });
  }
  for (std::int64_t begin = 0, end = first_left, side = 0; side < 2; begin = left, end = breadth, ++side) {
    if (begin == end) continue;
    for_each_top(0, kEdgeDown, [&](std::int64_t row) __attribute__((always_inline)) {
      for (std::int64_t x = begin; x < end; x += kAcross) {
        const std::int64_t column = bytes::lesser(x, breadth - kAcross);
        To result = to.at(column, row * Width);
        transpose_block<Width, kEdgeLanes>([&](int i) { return from.at(row + i, column * Width).take(); }, result);
      }
      progress.add((end - begin) * kEdgeDown * Width);
    });
  }
  shared_progress = progress;
}

/// Whether a block is to be a line of each row on both sides.
template <int Width>
bool suits_squares(const Transposition& program) noexcept {
  if (program.from_row_count * Width < kLine) return false;
  const bool is_listed = program.from_rows != nullptr;
  // Wider elements take so few shuffles that they gain less from squares than stores across lines would cost them.
  if (kWidestBytes == kLine)
    return program.order.is_always || (!is_listed && (Width <= 2 || program.to_pitch % kLine == 0));
  // Where a line takes two vectors, squares pay if other rows would evict it in between. Elements of two bytes need
  // only a pitch of whole lines.
  const std::int64_t pitch = is_listed ? program.to_rows[1] - program.to_rows[0] : program.to_pitch;
  return pitch % (Width == 2 ? kLine : kCacheWayBytes / kCacheWays) == 0;
}

template <int Width>
void transpose_width(const Transposition& program, const std::byte* from, std::byte* to, Pump* pump) noexcept {
  const std::int64_t height = program.from_row_count;
  const std::int64_t breadth = program.to_row_count;
  constexpr bool kHasSquares = kWidestBytes == kLine || (kLanes > 1 && Width <= 2);
  constexpr int kSquareLanes = kHasSquares ? kLine / kLaneBytes : kLanes;
  const bool by_squares = kHasSquares && suits_squares<Width>(program);
  const bool is_listed = program.from_rows != nullptr;
  const int abreast = program.order.abreast;
  Progress progress(pump);
  for_each_position(program.nest, 0, from, to, [&](const std::byte* in, std::byte* out) {
    const ListedRows<const std::byte> listed_in{in, program.from_rows};
    const ListedRows<std::byte> listed_out{out, program.to_rows};
    const SpacedRows<const std::byte> spaced_in{in, program.from_pitch};
    const SpacedRows<std::byte> spaced_out{out, program.to_pitch};
#ifdef RESTRIDE_HAS_LINE_VECTORS
    if constexpr (Width <= 4) {
      if (std::byte* const staging = program.order.staging) {
        const auto fill = [&](auto... block) { transpose_matrix<Width, kSquareLanes>(block..., 1, progress); };
        if (is_listed) return transpose_staged<Width>(listed_in, listed_out, height, breadth, staging, fill);
        return transpose_staged<Width>(spaced_in, spaced_out, height, breadth, staging, fill);
      }
    }
    // Narrow elements spend their time on shuffles, and gain nothing.
    if constexpr (Width >= 4) {
      if (!is_listed && is_worth_wrapping<Width>(spaced_in, spaced_out, height, breadth)) {
        return transpose_wrapped<Width>(spaced_in, spaced_out, height, breadth, abreast, progress);
      }
    }
#else
    if constexpr (Width < kLaneBytes) {
      if (const BandedBlocks& blocks = program.blocks; blocks.room != nullptr) {
        if (is_listed) return transpose_banded<Width>(listed_in, listed_out, height, breadth, blocks, progress);
        return transpose_banded<Width>(spaced_in, spaced_out, height, breadth, blocks, progress);
      }
    }
#endif
    if (by_squares && is_listed) {
      transpose_matrix<Width, kSquareLanes>(listed_in, listed_out, height, breadth, abreast, progress);
    } else if (by_squares) {
      transpose_matrix<Width, kSquareLanes>(spaced_in, spaced_out, height, breadth, abreast, progress);
    } else if (!is_listed) {
      transpose_matrix<Width, kLanes>(spaced_in, spaced_out, height, breadth, 1, progress);
    } else if (height * Width >= kVectorBytes) {
      transpose_matrix<Width, kLanes>(listed_in, listed_out, height, breadth, 1, progress);
    } else {
      transpose_flat<Width>(listed_in, listed_out, height, breadth, progress);
    }
  });
}

}  // namespace restride::cpu::RESTRIDE_TARGET
