// The emulated CUDA runtime, for the stand-in for CuPy to call through ctypes.
#include "cuda/runtime.hpp"

#include <cstdint>

namespace cuda = restride::cuda;

#pragma GCC visibility push(default)
extern "C" {

void emulated_transfer(const void* src, void* dst, std::int64_t bytes, cuda::Stream stream) {
  cuda::runtime::transfer(src, dst, bytes, stream);
}
void emulated_wait(cuda::Stream waiter, cuda::Stream producer) { cuda::wait(0, waiter, producer); }
void emulated_synchronize(cuda::Stream stream) { cuda::synchronize(0, stream); }
}
#pragma GCC visibility pop
