// Runs a kernel's phases on a GPU. Only nvcc can compile this.
#pragma once

#include <cuda_pipeline_primitives.h>

#include <cstddef>
#include <cstdint>

#include "cuda/kernels/catalogue.hpp"

namespace restride::cuda {

/// Fewer blocks on a multiprocessor leave each more registers, but hide less of each other's waiting.
#if __CUDA_ARCH__ == 750  // It has room for no more threads.
inline constexpr int kLeastResidentBlocks = 4;
#else
inline constexpr int kLeastResidentBlocks = 5;
#endif

/// What a kernel may do. Every access is aligned to its size.
struct DeviceThread {
  __device__ __forceinline__ int block() const { return static_cast<int>(blockIdx.x); }
  __device__ __forceinline__ int index() const { return static_cast<int>(threadIdx.x); }

  /// Tells an emulator which accesses of a warp's threads belong together.
  __device__ __forceinline__ void begin_iteration(int /*key*/) const {}

  /// A kernel may start before the stream's earlier work has ended. Until this, it must leave global memory alone.
  __device__ __forceinline__ void await_earlier_work() const {
#if __CUDA_ARCH__ >= 900
    cudaGridDependencySynchronize();
#endif
  }

  template <class T>
  __device__ __forceinline__ T load(const std::byte* address) const {
    __builtin_assume(__isGlobal(address));
    return *reinterpret_cast<const T*>(address);
  }

  template <class T>
  __device__ __forceinline__ void store(std::byte* address, T value) const {
    __builtin_assume(__isGlobal(address));
    *reinterpret_cast<T*>(address) = value;
  }

  template <class T>
  __device__ __forceinline__ void store_if(bool wanted, std::byte* base, std::int64_t offset, T value) const {
    if (wanted) store(base + offset, value);
  }

  /// Starts to bring a sector into L2.
  __device__ __forceinline__ void prefetch(const std::byte* address) const {
    asm volatile("prefetch.global.L2 [%0];" ::"l"(__cvta_generic_to_global(address)));
  }

  /// The address at which the block's shared memory starts, on a line.
  __device__ __forceinline__ int shared_base() const { return base; }

  template <class T>
  __device__ __forceinline__ T load_shared(int address) const {
    return *static_cast<const T*>(pointer_to(address));
  }

  template <class T>
  __device__ __forceinline__ void store_shared(int address, T value) const {
    *static_cast<T*>(pointer_to(address)) = value;
  }

  /// Entry `i` of the array of `T` that starts `table` bytes into shared memory.
  template <class T>
  __device__ __forceinline__ T load_entry(int table, int i) const {
    return load_shared<T>(base + table + i * int{sizeof(T)});
  }

  template <class T>
  __device__ __forceinline__ void store_entry(int table, int i, T value) const {
    store_shared(base + table + i * int{sizeof(T)}, value);
  }

  /// Starts to copy a vector to shared memory, where it is by the next phase.
  __device__ __forceinline__ void stage(int address, const std::byte* from) const {
    __pipeline_memcpy_async(pointer_to(address), from, kVectorBytes);
  }

  __device__ __forceinline__ static void* pointer_to(int address) {
    return __cvta_shared_to_generic(static_cast<std::uint32_t>(address));
  }

  int base;
};

/// `__grid_constant__` lets kernels index the arguments where they are, without a copy in local memory.
template <class Kernel>
__global__ __launch_bounds__(kBlockThreads,
                             kLeastResidentBlocks) void run_on_device(const __grid_constant__ Arguments arguments) {
  extern __shared__ __align__(kLineBytes) std::byte shared_memory[];
  DeviceThread thread{static_cast<int>(__cvta_generic_to_shared(shared_memory))};
  // The compiler would otherwise read it from a special register, slowly, for every access.
  asm volatile("" : "+r"(thread.base));
#pragma unroll
  for (int phase = 0; phase < Kernel::kPhases; ++phase) {
    if (phase > 0) {
      __pipeline_commit();
      __pipeline_wait_prior(0);
      __syncthreads();
    }
    Kernel::run(phase, thread, arguments);
  }
}

}  // namespace restride::cuda
