// What the checks need of a GPU beyond the back end's own calls. real_gpu.cu and the emulator each supply it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>

#include "cuda/streams.hpp"

namespace restride::testing::gpu {

using cuda::Stream;

/// It has no implicit order with any other stream.
[[nodiscard]] Stream create_stream();
void destroy_stream(Stream stream);

/// Holds back the work that is queued next, so that whatever should wait for it and does not is seen.
void delay(Stream stream);
[[nodiscard]] bool is_busy(Stream stream);

/// Records what `work` queues on the stream. Each call of the result queues that again.
[[nodiscard]] std::function<void()> capture(Stream stream, const std::function<void()>& work);

[[nodiscard]] void* allocate_managed(std::int64_t bytes);

/// Page-locks memory that the host already has.
void pin(std::byte* begin, std::int64_t bytes);
void unpin(std::byte* begin);

/// Kernels may use only the bytes from `begin` to `end` of the allocation that holds them. Only an emulator checks.
void fence(const std::byte* begin, const std::byte* end);

}  // namespace restride::testing::gpu
