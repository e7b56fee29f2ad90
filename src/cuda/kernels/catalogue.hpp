// Every kernel, by a name that the host can choose at run time.
//
// A kernel is a class with `kPhases` and `run(phase, thread, arguments)`. There is a barrier between phases, and only
// shared memory carries over. All that it does to memory goes through `thread`, so the same code runs on a GPU (see
// `DeviceThread`) and, one thread after another, in an emulator.
#pragma once

#include <cstdint>
#include <type_traits>

#include "cuda/kernels/gather.hpp"
#include "cuda/kernels/tiles.hpp"

namespace restride::cuda {

struct KernelName {
  bool tiled = false;
  Scalar hub = kNoHub;
  /// Of the destination's elements. A gathering conversion has `kAnyWidth`, unless it makes vectors of bytes.
  int width = 1;
};

struct Launch {
  KernelName kernel;
  std::int32_t blocks;
  std::int32_t shared_bytes;
  Arguments arguments;
};

template <Scalar kHub, int kWidth, class Visit>
auto with_kernel_up_to(const KernelName& name, const Visit& visit) {
  if constexpr (kWidth > 1) {
    if (name.width < kWidth) return with_kernel_up_to<kHub, kWidth / 2>(name, visit);
  }
  if (name.tiled) return visit(TileKernel<kHub, kWidth>{});
  if constexpr (kHub != kNoHub && kWidth == 1) {
    if (name.width == 1) return visit(GatherKernel<kHub, 1>{});
  }
  return visit(GatherKernel<kHub, (kHub == kNoHub ? kWidth : kAnyWidth)>{});
}

/// Returns `visit(kernel)`.
template <class Visit>
auto with_kernel(const KernelName& name, const Visit& visit) {
  if (name.hub == Scalar::float32) return with_kernel_up_to<Scalar::float32, 4>(name, visit);
  if (name.hub == Scalar::float64) return with_kernel_up_to<Scalar::float64, 8>(name, visit);
  if (name.hub == Scalar::int64) return with_kernel_up_to<Scalar::int64, 8>(name, visit);
  return with_kernel_up_to<kNoHub, kVectorBytes>(name, visit);
}

}  // namespace restride::cuda
