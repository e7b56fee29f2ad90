// Stands in for the rest of this folder in a build without CUDA.
#include "cuda/engine.hpp"
#include "cuda/streams.hpp"
#include "plan/problem.hpp"
#include "restride/error.hpp"

namespace restride::cuda {
namespace {

[[noreturn]] void refuse(int device, const char* operation = "") {
  detail::fail(ErrorCode::unsupported_device, operation, "cuda:", device,
               " is out of reach, as this build of restride has no CUDA back end; to get one, put nvcc (CUDA 12 or "
               "later) on the PATH and build again with -DRESTRIDE_CUDA=ON, or with "
               "`pip install . -C cmake.define.RESTRIDE_CUDA=ON`");
}

/// Operands that no build would take are refused for that, as a build with CUDA would not help.
[[noreturn]] void refuse(const TensorView& src, const TensorView& dst, const CopyOptions& options) {
  (void)plan::Problem(src, dst, options);
  refuse(device_of(src, dst).id, "copy: ");
}

}  // namespace

bool is_built() noexcept { return false; }
void check_reachable(int device) { refuse(device); }
std::shared_ptr<void> allocate_shared(int device, std::int64_t /*bytes*/) { refuse(device); }
void wait(int device, Stream /*waiter*/, Stream /*producer*/) { refuse(device); }
void synchronize(int device, Stream /*stream*/) { refuse(device); }

void check_devices(const TensorView& src, const TensorView& dst, const CopyOptions& options) {
  refuse(src, dst, options);
}

void copy(const TensorView& src, const TensorView& dst, const CopyOptions& options, const Tuning& /*tuning*/) {
  refuse(src, dst, options);
}

std::shared_ptr<const void> keep_coefficients(const TensorView& src, const TensorView& dst, CopyOptions& options) {
  refuse(src, dst, options);
}

Report describe(const plan::Problem& /*problem*/, const TensorView& src, const TensorView& dst,
                const CopyOptions& options, bool /*interleaved*/) {
  refuse(src, dst, options);
}

}  // namespace restride::cuda
