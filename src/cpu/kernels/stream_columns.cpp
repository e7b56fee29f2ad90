// Streams a transposition whose columns are short, and follow each other in the destination.
//
// Stores across two lines are slow among streaming ones, but loads are not. So a block of columns is staged as whole
// squares, each column on lines of its own, and the outlet then joins them.
#include "cpu/kernels/target.hpp"

#ifdef RESTRIDE_HAS_LINE_VECTORS

#include "cpu/kernels/outlet_writer.hpp"
#include "cpu/kernels/strip_readers.hpp"

namespace restride::cpu::RESTRIDE_TARGET {
namespace {

/// Loads only the bytes that are in a mask.
template <int Width>
struct FirstCells : WholeCells<Width> {
  explicit FirstCells(std::int64_t count) noexcept
      : WholeCells<Width>(Width, Width), mask(kWholeLine >> (kLine - count * Width)) {}

  [[gnu::always_inline]] bytes::Line load(const std::byte* cells) const noexcept {
    // Masked loads do not set Zen 5's own prefetchers going.
    if (mask == kWholeLine) [[likely]]
      return bytes::load<kLine>(cells);
    return bytes::Line(_mm512_maskz_loadu_epi8(mask, cells));
  }

  __mmask64 mask;
};

// NOLINTBEGIN(modernize-avoid-c-arrays): kernels may not call std::array's members (see target.hpp)

template <int Width>
void stream_columns_of(const Transposition& shared_program, const std::byte* from, std::byte* to, Pump& pump) noexcept {
  constexpr int kSide = kLine / Width;
  constexpr int kRowsPerTurn = kSide < kPrefetchStreams ? kSide : kPrefetchStreams;
  // Local copies are out of the stores' reach.
  const Transposition program = shared_program;
  Prefetch ahead = pump.src;
  const std::int64_t height = program.from_row_count;
  const std::int64_t breadth = program.to_row_count;
  const std::int64_t padded_height = (height + kSide - 1) / kSide * kSide;
  const std::int64_t pitch = padded_height * Width;
  // Reading does half of the prefetches, and writing the rest.
  const std::int64_t owed_per_column = height * Width * ahead.rate / 2;
  const std::int64_t owed_per_column_and_turn = owed_per_column * kRowsPerTurn / padded_height + 1;

  std::int64_t rows[kTallestJoinedColumn];
  for (std::int64_t row = 0; row < padded_height; ++row) rows[row] = program.from_rows[bytes::lesser(row, height - 1)];
  const bool shifts_onto_lines = breadth * Width >= kLeastAlignedRow && (rows[1] - rows[0]) % kLine == 0;
  const FirstCells<Width> cells(bytes::lesser(kSide, breadth));
  alignas(kLine) std::byte room[kLine + kTallestJoinedColumn * kLine + kLine];
  std::byte* const staged = room + kLine;

  OutletWriter out(*pump.outlet);
  std::int64_t matrices = 0;
  for_each_position(
      program.nest, 0, from, to, [&](const std::byte* in, std::byte* result) __attribute__((always_inline)) {
        const std::int64_t lead = shifts_onto_lines ? place_in_line(in + rows[0]) / Width : 0;
        for (std::int64_t left = 0, columns = 0; left < breadth; left += columns) {
          columns = bytes::lesser(left == 0 ? kSide - lead : kSide, breadth - left);
          // The first and last blocks overlap their neighbours.
          const std::int64_t skipped = left != 0 ? kSide - columns : 0;
          const std::byte* const block = in + (left - skipped) * Width;
          const std::int64_t owed_per_turn = columns * owed_per_column_and_turn;
#pragma GCC unroll 1
          for (std::int64_t top = 0; top < height; top += kSide) {
            transpose_square(
                cells, PrefetchingRows<kRowsPerTurn>{{block, rows + top}, ahead, owed_per_turn, block + 2 * kLine - 1},
                SpacedRows<std::byte>{staged + top * Width, pitch});
          }
#pragma GCC unroll 1
          for (std::int64_t column = 0; column < columns; ++column) {
            out.seek(result + program.to_rows[left + column]);
            out.copy(staged + (skipped + column) * pitch, height * Width);
            prefetch(ahead, owed_per_column);
          }
        }
        ++matrices;
      });
  pump.src = ahead;
  pump.progress += matrices * height * breadth * Width;
}

// NOLINTEND(modernize-avoid-c-arrays)

}  // namespace

void stream_short_columns(const Transposition& program, const std::byte* from, std::byte* to, Pump* pump) noexcept {
  if (program.width == 1) return stream_columns_of<1>(program, from, to, *pump);
  if (program.width == 2) return stream_columns_of<2>(program, from, to, *pump);
  if (program.width == 4) return stream_columns_of<4>(program, from, to, *pump);
  if (program.width == 8) return stream_columns_of<8>(program, from, to, *pump);
  stream_columns_of<16>(program, from, to, *pump);
}

}  // namespace restride::cpu::RESTRIDE_TARGET

#endif
