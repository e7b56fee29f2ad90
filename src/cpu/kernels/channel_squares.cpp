// Moves between planes and cells of several channels, a line of each plane at a time.
//
// One look-up sorts a vector of cells into a chunk for each channel. A square of such chunks, transposed, is a line of
// each plane.
#include "cpu/kernels/target.hpp"

#ifdef RESTRIDE_HAS_LINE_VECTORS

#include "cpu/kernels/nest.hpp"
#include "cpu/kernels/rows.hpp"
#include "cpu/kernels/transpose_square.hpp"
#include "cpu/kernels/transpose_staged.hpp"

namespace restride::cpu::RESTRIDE_TARGET {
namespace {

template <int Side, bool kSplits>
void move_squares(const ChannelSquares& shared_program, const std::byte* from, std::byte* to, Pump* pump) noexcept {
  const ChannelSquares program = shared_program;  // A local copy is out of the stores' reach.
  const bytes::Line picks = bytes::load<kLine>(program.picks);
  const Loop cells = program.cells;
  const std::int64_t block = kLine / (kSplits ? cells.to : cells.from);
  const std::int64_t vector_step = block / Side * (kSplits ? cells.from : cells.to);

  const auto split = [&](const std::byte* in, std::byte* out) __attribute__((always_inline)) {
    SpacedRows<const std::byte> vectors{in + program.vector_offset, vector_step};
    for_each_column<Side>(
        [&]() __attribute__((always_inline)) {
          return bytes::permute(bytes::Line(_mm512_maskz_loadu_epi8(program.elements, vectors.take())), picks);
        },
        [&](int channel, bytes::Line line) __attribute__((always_inline)) {
          if (channel < program.channels) bytes::store(out + program.planes[channel], line);
        });
  };
  const auto merge = [&](const std::byte* in, std::byte* out) __attribute__((always_inline)) {
    constexpr int kN = Side / kLanesInLine;
    ListedRows<const std::byte> planes{in, program.planes};
    const SpacedRows<std::byte> vectors{out + program.vector_offset, vector_step};
    // NOLINTNEXTLINE(modernize-avoid-c-arrays): see target.hpp
    SpacedRows<std::byte> quarters[] = {vectors, vectors.at(kN, 0), vectors.at(2 * kN, 0), vectors.at(3 * kN, 0)};
    for_each_column<Side>([&]() __attribute__((always_inline)) { return bytes::load<kLine>(planes.take()); },
                          [&](int vector, bytes::Line chunks) __attribute__((always_inline)) {
                            _mm512_mask_storeu_epi8(quarters[vector / kN].take(), program.elements,
                                                    __m512i(bytes::permute(chunks, picks)));
                          });
  };

  Progress progress(pump);
  for_each_position(program.nest, 0, from, to, [&](const std::byte* in, std::byte* out) __attribute__((always_inline)) {
#pragma GCC unroll 1
    for (std::int64_t done = 0; done < cells.count; done += block) {
      const std::int64_t first = bytes::lesser(done, cells.count - block);  // The last block overlaps.
      if constexpr (kSplits) {
        split(in + first * cells.from, out + first * cells.to);
      } else {
        merge(in + first * cells.from, out + first * cells.to);
      }
      progress.add(program.channels * kLine);
    }
  });
}

template <int Side = kMostChannels>
void move_squares_of_side(const ChannelSquares& program, const std::byte* from, std::byte* to, Pump* pump) noexcept {
  if constexpr (Side > kLanesInLine) {
    if (program.side < Side) return move_squares_of_side<Side / 2>(program, from, to, pump);
  }
  (program.splits ? move_squares<Side, true> : move_squares<Side, false>)(program, from, to, pump);
}

/// Splits a few lines of each plane into the buffer, and then gives each its lines together.
void split_by_staging(const ChannelSquares& program, const std::byte* from, std::byte* to, Pump* pump) noexcept {
  std::int64_t staged_planes[kMostChannels];  // NOLINT(modernize-avoid-c-arrays): see target.hpp
  for (int i = 0; i < program.side; ++i) staged_planes[i] = i * kStagedSquarePitch;
  ChannelSquares fill = program;
  fill.nest = {};
  fill.planes = staged_planes;
  const Loop cells = program.cells;
  const std::int64_t block = kLine / cells.to;
  const std::int64_t run = kStagedSquareRun / cells.to;
  Progress progress(pump);
  for_each_position(program.nest, 0, from, to, [&](const std::byte* in, std::byte* out) {
    for (std::int64_t done = -place_in_line(out + program.planes[0]) / cells.to; done < cells.count; done += run) {
      const std::int64_t first = done < 0 ? 0 : bytes::lesser(done, cells.count - block);
      fill.cells.count = bytes::lesser(done + run, cells.count) - first;
      move_squares_of_side(fill, in + first * cells.from, program.staging, nullptr);
      for (int i = 0; i < program.channels; ++i) {
        copy_staged_row(program.staging + staged_planes[i], out + program.planes[i] + first * cells.to,
                        fill.cells.count * cells.to);
        progress.add(fill.cells.count * cells.to);
      }
    }
  });
}

}  // namespace

void move_channel_squares(const ChannelSquares& program, const std::byte* from, std::byte* to, Pump* pump) noexcept {
  if (program.staging != nullptr) return split_by_staging(program, from, to, pump);
  move_squares_of_side(program, from, to, pump);
}

}  // namespace restride::cpu::RESTRIDE_TARGET

#endif
