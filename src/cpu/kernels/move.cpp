// One object holds an instruction set's move kernels, as its intrinsics take longer to parse than they do to compile.
#include "cpu/kernels/move.hpp"

#include "cpu/kernels/gather.hpp"
#include "cpu/kernels/shuffle.hpp"
#include "cpu/kernels/transpose.hpp"

namespace restride::cpu::RESTRIDE_TARGET {

#ifdef RESTRIDE_HAS_LOOK_UP
const MoveKernels kMoveKernels{gather, transpose, shuffle, kLanes};
#else
const MoveKernels kMoveKernels{gather, transpose, nullptr, kLanes};
#endif

}  // namespace restride::cpu::RESTRIDE_TARGET
