#include <cuda_runtime.h>

#include "cuda/device_thread.hpp"
#include "cuda/kernels/catalogue.hpp"
#include "cuda/runtime.hpp"
#include "restride/error.hpp"

namespace restride::cuda::runtime {
namespace {

void check(cudaError_t status, const char* call) {
  if (status == cudaSuccess) return;
  // The program may share this runtime, and must not find our failure when it next looks for its own.
  (void)cudaGetLastError();
  ErrorCode code = ErrorCode::unsupported_device;
  const char* advice = "";
  switch (status) {
    case cudaErrorInsufficientDriver:
    case cudaErrorStubLibrary:
      advice = "; there is no NVIDIA driver, or it is older than the CUDA that restride was built with";
      break;
    case cudaErrorInitializationError:
      advice = "; a process that was forked after its parent used CUDA cannot use it";
      break;
    case cudaErrorNoKernelImageForDevice:
    case cudaErrorUnsupportedPtxVersion:
      advice = "; build restride with this GPU in RESTRIDE_CUDA_ARCHITECTURES";
      break;
    case cudaErrorNoDevice:
    case cudaErrorInvalidDevice:
    case cudaErrorDevicesUnavailable:
    case cudaErrorSystemDriverMismatch:
      break;
    case cudaErrorMemoryAllocation:
      code = ErrorCode::out_of_memory;
      break;
    default:
      code = ErrorCode::device_failure;
  }
  detail::fail(code, call, " gave ", cudaGetErrorName(status), " (", cudaGetErrorString(status), ")", advice);
}

/// Null is the legacy stream even if the library is compiled with per-thread default streams.
cudaStream_t native(Stream stream) { return stream == nullptr ? cudaStreamLegacy : static_cast<cudaStream_t>(stream); }

cudaEvent_t native(Event event) { return reinterpret_cast<cudaEvent_t>(event); }

int exchange_capture_mode(int mode) {
  auto exchanged = static_cast<cudaStreamCaptureMode>(mode);
  check(cudaThreadExchangeStreamCaptureMode(&exchanged), "cudaThreadExchangeStreamCaptureMode");
  return exchanged;
}

}  // namespace

bool is_unloaded() noexcept {
  int device = 0;
  return cudaGetDevice(&device) == cudaErrorCudartUnloading;
}

int current_device() {
  int device = 0;
  check(cudaGetDevice(&device), "cudaGetDevice");
  return device;
}

void set_device(int device) { check(cudaSetDevice(device), "cudaSetDevice"); }

int relax_capture_mode() { return exchange_capture_mode(cudaStreamCaptureModeRelaxed); }

void restore_capture_mode(int mode) { (void)exchange_capture_mode(mode); }

bool is_capturing(Stream stream) {
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  check(cudaStreamIsCapturing(native(stream), &status), "cudaStreamIsCapturing");
  return status != cudaStreamCaptureStatusNone;
}

bool reaches(const void* address) {
  cudaPointerAttributes attributes{};
  check(cudaPointerGetAttributes(&attributes, address), "cudaPointerGetAttributes");
  return attributes.devicePointer != nullptr ||
         (attributes.type == cudaMemoryTypeDevice && attributes.device == current_device());
}

void* allocate(std::int64_t bytes, Stream stream) {
  void* memory = nullptr;
  check(cudaMallocAsync(&memory, static_cast<std::size_t>(bytes), native(stream)), "cudaMallocAsync");
  return memory;
}

void release(void* memory, Stream stream) { check(cudaFreeAsync(memory, native(stream)), "cudaFreeAsync"); }

void* allocate_now(std::int64_t bytes) {
  void* memory = nullptr;
  check(cudaMalloc(&memory, static_cast<std::size_t>(bytes)), "cudaMalloc");
  return memory;
}

void release_now(void* memory) { check(cudaFree(memory), "cudaFree"); }

void* allocate_pinned(std::int64_t bytes) {
  void* memory = nullptr;
  check(cudaHostAlloc(&memory, static_cast<std::size_t>(bytes), cudaHostAllocDefault), "cudaHostAlloc");
  return memory;
}

void transfer(const void* src, void* dst, std::int64_t bytes, Stream stream) {
  check(cudaMemcpyAsync(dst, src, static_cast<std::size_t>(bytes), cudaMemcpyDefault, native(stream)),
        "cudaMemcpyAsync");
}

void launch(const Launch& launch, Stream stream) {
  const void* const kernel = with_kernel(
      launch.kernel, [](auto named) { return reinterpret_cast<const void*>(run_on_device<decltype(named)>); });
  void* arguments[] = {const_cast<Arguments*>(&launch.arguments)};
  check(cudaLaunchKernel(kernel, dim3(launch.blocks), dim3(kBlockThreads), arguments, launch.shared_bytes,
                         native(stream)),
        "cudaLaunchKernel");
}

Event create_event() {
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "cudaEventCreateWithFlags");
  return reinterpret_cast<Event>(event);
}

void destroy_event(Event event) { check(cudaEventDestroy(native(event)), "cudaEventDestroy"); }

void record(Event event, Stream stream) { check(cudaEventRecord(native(event), native(stream)), "cudaEventRecord"); }

void wait(Stream stream, Event event) {
  check(cudaStreamWaitEvent(native(stream), native(event), cudaEventWaitDefault), "cudaStreamWaitEvent");
}

void wait_for_event(Event event) { check(cudaEventSynchronize(native(event)), "cudaEventSynchronize"); }

void wait_for_stream(Stream stream) { check(cudaStreamSynchronize(native(stream)), "cudaStreamSynchronize"); }

}  // namespace restride::cuda::runtime
