// What a front end needs, beside `copy`, to hold results on a CUDA device and to order its work with other libraries'.
#pragma once

#include <cstdint>
#include <memory>

namespace restride::cuda {

/// A `cudaStream_t`. Null and 1 are the legacy default stream and 2 is the calling thread's, as in DLPack.
using Stream = void*;

/// False in a build without CUDA, where all else here throws an `Error` that says how to get one.
[[nodiscard]] bool is_built() noexcept;

// Each call takes the device's number, leaves the thread's current device as it was, and throws `Error` on failure.

/// Throws if there is no driver, or no such device.
void check_reachable(int device);

/// Aligned to 256 bytes, and ready for any stream. The last owner waits for the device as it frees it, and never
/// throws.
[[nodiscard]] std::shared_ptr<void> allocate_shared(int device, std::int64_t bytes);

/// Work that is queued on `waiter` from now on runs after the work that is now on `producer`. The host does not wait.
void wait(int device, Stream waiter, Stream producer);

/// Returns when the work that is now on `stream` is done.
void synchronize(int device, Stream stream);

}  // namespace restride::cuda
