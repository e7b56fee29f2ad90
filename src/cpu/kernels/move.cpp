// One object holds an instruction set's move kernels, as its intrinsics take longer to parse than they do to compile.
#include "cpu/kernels/move.hpp"

#include "cpu/kernels/band_fill.hpp"
#include "cpu/kernels/few_channels.hpp"
#include "cpu/kernels/gather.hpp"
#include "cpu/kernels/shuffle.hpp"
#include "cpu/kernels/stream_cells.hpp"
#include "cpu/kernels/stream_shuffles.hpp"
#include "cpu/kernels/strip.hpp"
#include "cpu/kernels/transpose.hpp"
#include "cpu/kernels/transpose_padded.hpp"
#include "cpu/kernels/transpose_partial.hpp"
#include "cpu/kernels/transpose_thin.hpp"
#include "cpu/kernels/transpose_triples.hpp"
#include "cpu/kernels/weave.hpp"

namespace restride::cpu::RESTRIDE_TARGET {

namespace {

void transpose(const Transposition& program, const std::byte* from, std::byte* to, Pump* pump) noexcept {
#ifdef RESTRIDE_HAS_LINE_VECTORS
  if (program.padded_step != 0) return transpose_padded(program, from, to, pump);
#endif
  if (program.is_partial)
    return (program.width == 1 ? transpose_partial<1> : transpose_partial<2>)(program, from, to, pump);
#ifdef RESTRIDE_HAS_LOOK_UP
  if (program.width == 3) return transpose_triples(program, from, to, pump);
#endif
  if (program.width == 1) return transpose_width<1>(program, from, to, pump);
  if (program.width == 2) return transpose_width<2>(program, from, to, pump);
  if (program.width == 4) return transpose_width<4>(program, from, to, pump);
  if (program.width == 8) return transpose_width<8>(program, from, to, pump);
  transpose_width<16>(program, from, to, pump);
}

}  // namespace

const MoveKernels kMoveKernels{
    .gather = gather,
    .transpose = transpose,
    .transpose_thin = transpose_thin<>,
    .stream_strip = stream_strip,
    .fill_and_drain = fill_and_drain,
    .stream_cells = stream_cells,
    .lanes = kLanes,
    .has_line_vectors = kWidestBytes == kLine,
#ifdef RESTRIDE_HAS_LOOK_UP
    .shuffle = shuffle,
    .move_few = move_few,
#endif
#ifdef RESTRIDE_HAS_LINE_VECTORS
    .move_channels = move_channel_squares,
    .weave = weave,
    .stream_shuffles = stream_shuffles<>,
    .stream_columns = stream_short_columns,
#endif
};

}  // namespace restride::cpu::RESTRIDE_TARGET
