#include <cuda.h>
#include <cuda_runtime.h>

#include <map>
#include <mutex>

#include "cuda/device_thread.hpp"
#include "cuda/kernels/catalogue.hpp"
#include "cuda/runtime.hpp"
#include "cuda/tuning.hpp"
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

cudaPointerAttributes attributes_of(const void* address) {
  cudaPointerAttributes attributes{};
  check(cudaPointerGetAttributes(&attributes, address), "cudaPointerGetAttributes");
  return attributes;
}

/// By way of the runtime, so that the library loads where there is no driver. Null if the driver refuses, as one does
/// that is older than a toolkit from before 12.5.
template <class Function>
Function* driver_function(const char* name) {
  void* function = nullptr;
#if CUDART_VERSION >= 12050
  const cudaError_t status = cudaGetDriverEntryPointByVersion(name, &function, 12000, cudaEnableDefault);
#else
  const cudaError_t status = cudaGetDriverEntryPoint(name, &function, cudaEnableDefault);
#endif
  if (status != cudaSuccess) (void)cudaGetLastError();
  return status == cudaSuccess ? reinterpret_cast<Function*>(function) : nullptr;
}

/// What `kMake(device)` gave for the current device. It is kept until the process ends.
template <auto kMake>
auto once_per_device() {
  static std::mutex mutex;
  static auto& made = *new std::map<int, decltype(kMake(0))>;
  const int device = current_device();
  const std::lock_guard lock(mutex);
  const auto known = made.find(device);
  return known != made.end() ? known->second : made[device] = kMake(device);
}

/// The default pool gives all back at every wait, and then takes over 100 microseconds to allocate again.
cudaMemPool_t make_pool(int device) {
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location.type = cudaMemLocationTypeDevice;
  properties.location.id = device;
  cudaMemPool_t pool = nullptr;
  check(cudaMemPoolCreate(&pool, &properties), "cudaMemPoolCreate");
  std::uint64_t kept = Tuning::kKeptDeviceBytes;
  check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &kept), "cudaMemPoolSetAttribute");
  return pool;
}

const void* entry_of(const KernelName& name) {
  return with_kernel(name, [](auto kernel) { return reinterpret_cast<const void*>(run_on_device<decltype(kernel)>); });
}

/// Whether a kernel may start while the one before it ends. Only code for sm_90 or later waits for that one itself,
/// and only drivers from 12.3 on can put such a launch in a graph.
bool may_start_early(int /*device*/) {
  cudaFuncAttributes loaded{};
  check(cudaFuncGetAttributes(&loaded, entry_of({})), "cudaFuncGetAttributes");
  int driver = 0;
  check(cudaDriverGetVersion(&driver), "cudaDriverGetVersion");
  return loaded.ptxVersion >= 90 && driver >= 12030;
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
  const cudaPointerAttributes attributes = attributes_of(address);
  return attributes.devicePointer != nullptr ||
         (attributes.type == cudaMemoryTypeDevice && attributes.device == current_device());
}

bool is_pinned(const void* address, std::int64_t bytes) {
  if (attributes_of(address).type != cudaMemoryTypeHost) return false;
  // A program may have registered just a part of an array, or for reading only, which the driver alone can tell.
  static const auto get_attribute = driver_function<decltype(cuPointerGetAttribute)>("cuPointerGetAttribute");
  const auto first = reinterpret_cast<CUdeviceptr>(address);
  const auto get = [first](auto& value, CUpointer_attribute which) {
    return get_attribute != nullptr && get_attribute(&value, which, first) == CUDA_SUCCESS;
  };
  CUdeviceptr start = 0;
  std::size_t size = 0;
  unsigned access = 0;
  return get(start, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR) && get(size, CU_POINTER_ATTRIBUTE_RANGE_SIZE) &&
         get(access, CU_POINTER_ATTRIBUTE_ACCESS_FLAGS) && access == CU_POINTER_ATTRIBUTE_ACCESS_FLAG_READWRITE &&
         start <= first && first + bytes <= start + size;
}

void* allocate(std::int64_t bytes, Stream stream) {
  void* memory = nullptr;
  check(cudaMallocFromPoolAsync(&memory, static_cast<std::size_t>(bytes), once_per_device<make_pool>(), native(stream)),
        "cudaMallocFromPoolAsync");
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
  cudaLaunchAttribute early{};
  early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  early.val.programmaticStreamSerializationAllowed = 1;
  cudaLaunchConfig_t config{dim3(launch.blocks),
                            dim3(kBlockThreads),
                            static_cast<std::size_t>(launch.shared_bytes),
                            native(stream),
                            &early,
                            once_per_device<may_start_early>() ? 1U : 0U};
  void* arguments[] = {const_cast<Arguments*>(&launch.arguments)};
  check(cudaLaunchKernelExC(&config, entry_of(launch.kernel), arguments), "cudaLaunchKernelExC");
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
