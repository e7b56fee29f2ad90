// The kernel that transposes blocks in registers.
//
// A block's lanes never mix. The upper ones are loaded from later rows, so each vector ends as a piece of one row of
// the result.
#pragma once

#include <type_traits>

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

// NOLINTBEGIN(modernize-avoid-c-arrays): kernels may not call std::array's members (see target.hpp)

/// Turns a lane from each row of a block, at `from(row)`, into a vector in each of the next rows of `to`.
template <int Width, int Lanes, class Address, class To>
[[gnu::always_inline]] inline void transpose_block(const Address& from, To& to) noexcept {
  constexpr int kN = kLaneBytes / Width;
  typename bytes::VectorOf<Word<Width>, kLaneBytes * Lanes>::type columns[kN];
  load_and_transpose_lanes(columns, [&](int i) __attribute__((always_inline)) {
    return bytes::load_lanes<Lanes>([&](int lane) { return from(lane * kN + i); });
  });
#pragma GCC unroll 16
  for (int i = 0; i < kN; ++i) bytes::store(to.take(), columns[i]);
}

/// The same for the block at the start of `from`. Each lane's rows are asked for once, and in order.
template <int Width, class From, class To>
[[gnu::always_inline]] inline void transpose_first_block(From from, To to) noexcept {
  constexpr int kN = kLaneBytes / Width;
  From lanes[kLanes];
  for (int lane = 0; lane < kLanes; ++lane) lanes[lane] = from.at(lane * kN, 0);
  transpose_block<Width, kLanes>([&](int row) { return lanes[row / kN].take(); }, to);
}

/// Moves a line from each row of a block.
template <int Width, int Lanes, class From, class To>
[[gnu::always_inline]] inline void transpose_lines(From from, To to, Progress& progress) noexcept {
  constexpr int kRows = kLaneBytes / Width * Lanes;
  if constexpr (Lanes > kLanes) {
    transpose_square(WholeCells<Width>(Width, Width), from, to);
    progress.add(kRows * kLine);
  } else if constexpr (kRows <= kCacheWays) {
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
      transpose_block<Width, Lanes>([&](int row) { return lines[row] + block * kLaneBytes; }, to);
      progress.add(kRows * kLaneBytes);
    }
  }
}

// NOLINTEND(modernize-avoid-c-arrays)

/// Goes down some columns, a block at a time. The last blocks overlap the rest.
template <int Width, class From, class To>
[[gnu::always_inline]] inline void transpose_columns(From from, To to, std::int64_t height, std::int64_t breadth,
                                                     std::int64_t begin, std::int64_t end,
                                                     Progress& progress) noexcept {
  constexpr std::int64_t kAcross = kLaneBytes / Width;
  constexpr std::int64_t kDown = kAcross * kLanes;
  for (std::int64_t y = 0; y < height; y += kDown) {
    const std::int64_t row = bytes::lesser(y, height - kDown);
    for (std::int64_t x = begin; x < end; x += kAcross) {
      const std::int64_t column = bytes::lesser(x, breadth - kAcross);
      transpose_first_block<Width>(from.at(row, column * Width), to.at(column, row * Width));
    }
    progress.add((end - begin) * kDown * Width);
  }
}

/// Takes a cache line from each row in turn, so that each is finished while it is in L1, even where all the rows of a
/// tile compete for one set. Blocks lie on the lines of both sides if they can; those at the edges overlap the rest.
template <int Width, int Lanes, class From, class To>
[[gnu::noinline]] void transpose_matrix(From from, To to, std::int64_t height, std::int64_t breadth, int abreast,
                                        Progress& shared_progress) noexcept {
  constexpr std::int64_t kPerLine = kLine / Width;
  constexpr std::int64_t kDown = kLaneBytes / Width * Lanes;
  // A local copy is out of the stores' reach.
  Progress progress = shared_progress;
  const std::int64_t first_top = to.bytes_to_line(height * Width) / Width % kDown;
  const std::int64_t first_left = from.bytes_to_line(breadth * Width) / Width;

  std::int64_t left = first_left;
  for (std::int64_t right = 0; left + kPerLine <= breadth; left = right) {
    right = left + (Lanes > kLanes ? bytes::lesser(abreast, (breadth - left) / kPerLine) : 1) * kPerLine;
    for (std::int64_t y = first_top > 0 ? first_top - kDown : 0; y < height; y += kDown) {
      const std::int64_t row = y < 0 ? 0 : bytes::lesser(y, height - kDown);
      for (std::int64_t x = left; x < right; x += kPerLine)
        transpose_lines<Width, Lanes>(from.at(row, x * Width), to.at(x, row * Width), progress);
    }
  }
  for (std::int64_t begin = 0, end = first_left, side = 0; side < 2; begin = left, end = breadth, ++side) {
    if (begin != end) transpose_columns<Width>(from, to, height, breadth, begin, end, progress);
  }
  shared_progress = progress;
}

/// For blocks of many rows that do not compete so. Their lines need not be set aside.
template <int Width, class From, class To>
[[gnu::noinline]] void transpose_uncrowded(From from, To to, std::int64_t height, std::int64_t breadth,
                                           Progress& shared_progress) noexcept {
  Progress progress = shared_progress;
  for (std::int64_t left = 0; left < breadth; left += kLine / Width) {
    transpose_columns<Width>(from, to, height, breadth, left, bytes::lesser(left + kLine / Width, breadth), progress);
  }
  shared_progress = progress;
}

#ifdef RESTRIDE_HAS_LINE_VECTORS
/// Whether a block is to be a line of each row on both sides.
template <int Width>
bool suits_squares(const Transposition& program) noexcept {
  if (program.from_row_count * Width < kLine) return false;
  // Wider elements take so few shuffles that they gain less from squares than stores across lines would cost them.
  return program.order.is_always || (program.from_rows == nullptr && (Width <= 2 || program.to_pitch % kLine == 0));
}
#endif

/// For rows of the result that have at least a vector.
template <int Width, class From, class To>
[[gnu::always_inline]] inline void transpose_rows(const Transposition& program, From from, To to,
                                                  Progress& progress) noexcept {
  const std::int64_t height = program.from_row_count;
  const std::int64_t breadth = program.to_row_count;
#ifdef RESTRIDE_HAS_LINE_VECTORS
  const int abreast = program.order.abreast;
  if constexpr (Width <= 4) {
    if (std::byte* const staging = program.order.staging) {
      const auto fill = [&](auto... block) { transpose_matrix<Width, kLanesInLine>(block..., 1, progress); };
      return transpose_staged<Width>(from, to, height, breadth, staging, fill);
    }
  }
  // Narrow elements spend their time on shuffles, and gain nothing.
  if constexpr (Width >= 4 && std::is_same_v<To, SpacedRows<std::byte>>) {
    if (is_worth_wrapping<Width>(from, to, height, breadth)) {
      return transpose_wrapped<Width>(from, to, height, breadth, abreast, progress);
    }
  }
  if (suits_squares<Width>(program)) {
    return transpose_matrix<Width, kLanesInLine>(from, to, height, breadth, abreast, progress);
  }
#else
  if constexpr (Width < kLaneBytes) {
    const BandedBlocks& blocks = program.blocks;
    if (blocks.room != nullptr) return transpose_banded<Width>(from, to, height, breadth, blocks, progress);
  }
  if constexpr (kVectorBytes / Width > kCacheWays) {
    if (program.is_uncrowded) return transpose_uncrowded<Width>(from, to, height, breadth, progress);
  }
#endif
  transpose_matrix<Width, kLanes>(from, to, height, breadth, 1, progress);
}

template <int Width>
void transpose_width(const Transposition& program, const std::byte* from, std::byte* to, Pump* pump) noexcept {
  Progress progress(pump);
  for_each_position(program.nest, 0, from, to, [&](const std::byte* in, std::byte* out) {
    const ListedRows<const std::byte> listed_in{in, program.from_rows};
    const ListedRows<std::byte> listed_out{out, program.to_rows};
    if (program.from_rows == nullptr) {
      transpose_rows<Width>(program, SpacedRows<const std::byte>{in, program.from_pitch},
                            SpacedRows<std::byte>{out, program.to_pitch}, progress);
    } else if (program.from_row_count * Width >= kVectorBytes) {
      transpose_rows<Width>(program, listed_in, listed_out, progress);
    } else {
      transpose_flat<Width>(listed_in, listed_out, program.from_row_count, program.to_row_count, progress);
    }
  });
}

}  // namespace restride::cpu::RESTRIDE_TARGET
