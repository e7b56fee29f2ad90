// Runs the checks on a real GPU. It needs no test library, as such machines often have no network to fetch one from.
//
//   gpu_tests [--quick]    --quick is for compute-sanitizer. The exit status is 77 if there is no GPU.
#include <cuda_runtime.h>

#include <chrono>
#include <cstdio>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <thread>

#include "cuda/checks.hpp"
#include "cuda/gpu.hpp"

namespace restride::testing::gpu {
namespace {

void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(std::string("CUDA: ") + cudaGetErrorString(status));
}

cudaStream_t native(Stream stream) { return static_cast<cudaStream_t>(stream); }

}  // namespace

Stream create_stream() {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return stream;
}

// This runs in destructors; any failure shows again when the check ends.
void destroy_stream(Stream stream) { (void)cudaStreamDestroy(native(stream)); }

void delay(Stream stream) {
  const cudaHostFn_t sleep = [](void*) { std::this_thread::sleep_for(std::chrono::milliseconds(200)); };
  check(cudaLaunchHostFunc(native(stream), sleep, nullptr));
}

bool is_busy(Stream stream) { return cudaStreamQuery(native(stream)) == cudaErrorNotReady; }

std::function<void()> capture(Stream stream, const std::function<void()>& work) {
  cudaGraph_t graph = nullptr;
  check(cudaStreamBeginCapture(native(stream), cudaStreamCaptureModeGlobal));
  try {
    work();
  } catch (...) {
    if (cudaStreamEndCapture(native(stream), &graph) == cudaSuccess) check(cudaGraphDestroy(graph));
    throw;
  }
  check(cudaStreamEndCapture(native(stream), &graph));
  const std::shared_ptr<CUgraph_st> recorded(graph, cudaGraphDestroy);
  cudaGraphExec_t executable = nullptr;
  check(cudaGraphInstantiateWithFlags(&executable, graph, 0));
  const std::shared_ptr<CUgraphExec_st> ready(executable, cudaGraphExecDestroy);
  return [recorded, ready, stream] { check(cudaGraphLaunch(ready.get(), native(stream))); };
}

void* allocate_managed(std::int64_t bytes) {
  void* memory = nullptr;
  check(cudaMallocManaged(&memory, static_cast<std::size_t>(bytes)));
  return memory;
}

void pin(std::byte* begin, std::int64_t bytes) {
  check(cudaHostRegister(begin, static_cast<std::size_t>(bytes), cudaHostRegisterDefault));
}

void unpin(std::byte* begin) { check(cudaHostUnregister(begin)); }

void fence(const std::byte* /*begin*/, const std::byte* /*end*/) {}

}  // namespace restride::testing::gpu

int main(int argc, char** argv) {
  using namespace restride::testing;
  const bool quick = argc == 2 && std::string_view(argv[1]) == "--quick";
  if (argc > 1 && !quick) {
    std::fprintf(stderr, "usage: gpu_tests [--quick]\n");
    return 2;
  }
  cudaDeviceProp device{};
  if (const cudaError_t status = cudaGetDeviceProperties(&device, 0); status != cudaSuccess) {
    std::printf("skipped, as there is no GPU: %s\n", cudaGetErrorString(status));
    return 77;
  }
  std::printf("on %s\n", device.name);
  std::vector<Check> checks = all_checks();
  checks.push_back({"native_casts_follow_the_rules", native_casts_follow_the_rules});
  int failures = 0;
  for (const Check& check : checks) {
    try {
      check.run(quick ? Effort::slight : Effort::full);
      gpu::check(cudaDeviceSynchronize());
      std::printf("ok      %s\n", check.name);
    } catch (const std::exception& error) {
      ++failures;
      std::printf("FAILED  %s: %s\n", check.name, error.what());
    }
    std::fflush(stdout);
  }
  return failures == 0 ? 0 : 1;
}
