// Transposes matrices whose rows on one side are shorter than a lane.
//
// Such a row is moved as two pieces that overlap, its first and its last. In between, those fill a slot of a vector.
#pragma once

#include "cpu/kernels/nest.hpp"
#include "cpu/kernels/zip.hpp"

namespace restride::cpu::RESTRIDE_TARGET {

// NOLINTBEGIN(modernize-avoid-c-arrays): kernels may not call std::array's members (see target.hpp)

/// `Size` bytes of each long row. They have `Piece` to 2 * `Piece` bytes across.
template <int Width, int Piece, int Size>
class PartialBlock {
 public:
  static constexpr int kShortRows = Size / Width;

  [[gnu::always_inline]] PartialBlock(const std::int64_t* long_rows, std::int64_t count) noexcept
      : last_piece_(count * Width - Piece) {
    for (int i = 0; i < kLongRows; ++i) long_rows_[i] = long_rows[i < kLongRows / 2 ? i : count - kLongRows + i];
  }

  /// From short rows to long ones.
  [[gnu::always_inline]] void split(const std::byte* from, const std::int64_t* short_rows,
                                    std::byte* to) const noexcept {
    const std::byte* const ends[] = {from, bytes::settled(from + last_piece_)};
    const auto load = [&](int vector, int place) __attribute__((always_inline)) {
      Word<Piece> piece;
      __builtin_memcpy(&piece, ends[place % 2] + short_rows[row_at(vector, place)], Piece);
      return piece;
    };
    Vector vectors[kLongRows];
#pragma GCC unroll 16
    for (int i = 0; i < kLongRows; ++i) {
      vectors[i] = [&]<int... kPlace>(std::integer_sequence<int, kPlace...>) __attribute__((always_inline)) {
        return Vector(Pieces{load(i, kPlace)...});
      }(std::make_integer_sequence<int, kPieces>{});
    }
    zip_lanes<kInLane, true>(vectors);
#pragma GCC unroll 16
    for (int i = 0; i < kLongRows; ++i) bytes::store(to + long_rows_[i], vectors[i]);
  }

  /// From long rows to short ones.
  [[gnu::always_inline]] void merge(const std::byte* from, const std::int64_t* short_rows,
                                    std::byte* to) const noexcept {
    Vector vectors[kLongRows];
#pragma GCC unroll 16
    for (int i = 0; i < kLongRows; ++i) vectors[i] = Vector(bytes::load<Size>(from + long_rows_[i]));
    zip_lanes<kInLane>(vectors);
    std::byte* const ends[] = {to, bytes::settled(to + last_piece_)};
#pragma GCC unroll 16
    for (int i = 0; i < kLongRows; ++i) {
#pragma GCC unroll 4
      for (int place = 0; place < kPieces; place += 2) {
        const std::int64_t row = short_rows[row_at(i, place)];
        const Word<Piece> pieces[] = {Pieces(vectors[i])[place], Pieces(vectors[i])[place + 1]};
        for (int end = 0; end < 2; ++end) __builtin_memcpy(ends[end] + row, &pieces[end], Piece);
      }
    }
  }

 private:
  static constexpr int kInLane = kLaneBytes / Width;
  /// With those in which the pieces overlap.
  static constexpr int kLongRows = 2 * Piece / Width;
  using Vector = typename bytes::VectorOf<Word<Width>, Size>::type;

  using Pieces = typename bytes::VectorOf<Word<Piece>, Size>::type;
  static constexpr int kPieces = Size / Piece;

  /// The short row that a piece belongs to. Lanes never mix, so the first of each vector has the first rows.
  static constexpr int row_at(int vector, int place) noexcept {
    constexpr int kSlots = kLaneBytes / (2 * Piece);
    return place / 2 / kSlots * kInLane + vector * kSlots + place / 2 % kSlots;
  }

  std::int64_t long_rows_[kLongRows];
  std::int64_t last_piece_;
};

// NOLINTEND(modernize-avoid-c-arrays)

/// The last block overlaps the rest.
template <int Width, int Piece, bool kSplits, int Size = kVectorBytes>
void transpose_partial_blocks(const Transposition& program, const std::byte* from, std::byte* to, Pump* pump) noexcept {
  using Block = PartialBlock<Width, Piece, Size>;
  const std::int64_t across = kSplits ? program.to_row_count : program.from_row_count;
  const std::int64_t along = kSplits ? program.from_row_count : program.to_row_count;
  if constexpr (Size > kLaneBytes) {
    if (along < Block::kShortRows)
      return transpose_partial_blocks<Width, Piece, kSplits, kLaneBytes>(program, from, to, pump);
  }
  const std::int64_t* const short_rows = kSplits ? program.from_rows : program.to_rows;
  const Block block(kSplits ? program.to_rows : program.from_rows, across);
  Progress progress(pump);
  for_each_position(program.nest, 0, from, to, [&](const std::byte* in, std::byte* out) {
    for (std::int64_t done = 0; done < along; done += Block::kShortRows) {
      const std::int64_t first = bytes::lesser(done, along - Block::kShortRows);
      if constexpr (kSplits) {
        block.split(in, short_rows + first, out + first * Width);
      } else {
        block.merge(in + first * Width, short_rows + first, out);
      }
      progress.add((first + Block::kShortRows - done) * across * Width);
    }
  });
}

template <int Width, int Piece = kLaneBytes / 2>
void transpose_partial(const Transposition& program, const std::byte* from, std::byte* to, Pump* pump) noexcept {
  if constexpr (Piece > kShortestPiece) {
    if (bytes::lesser(program.from_row_count, program.to_row_count) * Width <= Piece)
      return transpose_partial<Width, Piece / 2>(program, from, to, pump);
  }
  (program.to_row_count < program.from_row_count
       ? transpose_partial_blocks<Width, Piece, true>
       : transpose_partial_blocks<Width, Piece, false>)(program, from, to, pump);
}

}  // namespace restride::cpu::RESTRIDE_TARGET
