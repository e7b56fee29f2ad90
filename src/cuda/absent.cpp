// Stands in for the rest of this folder in a build without CUDA.
#include "cuda/streams.hpp"
#include "restride/error.hpp"

namespace restride::cuda {
namespace {

[[noreturn]] void refuse(int device) {
  detail::fail(ErrorCode::unsupported_device, "cuda:", device,
               " is out of reach, as this build of restride has no CUDA back end; to get one, put nvcc (CUDA 12 or "
               "later) on the PATH and build again with -DRESTRIDE_CUDA=ON, or with "
               "`pip install . -C cmake.define.RESTRIDE_CUDA=ON`");
}

}  // namespace

bool is_built() noexcept { return false; }
void* allocate(int device, std::int64_t /*bytes*/, Stream /*stream*/) { refuse(device); }
void release(int device, void* /*memory*/, Stream /*stream*/) { refuse(device); }
void wait(int device, Stream /*waiter*/, Stream /*producer*/) { refuse(device); }
void synchronize(int device, Stream /*stream*/) { refuse(device); }

}  // namespace restride::cuda
