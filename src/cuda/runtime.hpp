// Every call that the back end makes of the CUDA runtime. runtime.cu makes them; the tests link an emulator instead.
//
// All act on the thread's current device, and throw `Error` for any status but success.
#pragma once

#include <cstdint>

#include "cuda/streams.hpp"

namespace restride::cuda {

struct Launch;

namespace runtime {

using Event = struct OpaqueEvent*;

/// Whether the process is exiting, and the runtime has already let go of the devices.
[[nodiscard]] bool is_unloaded() noexcept;

[[nodiscard]] int current_device();
void set_device(int device);

/// Lets this thread allocate and wait without spoiling the graphs that other streams are capturing. Returns the mode
/// to restore.
[[nodiscard]] int relax_capture_mode();
void restore_capture_mode(int mode);
[[nodiscard]] bool is_capturing(Stream stream);

/// Whether kernels can use this address.
[[nodiscard]] bool reaches(const void* address);
/// Whether these bytes of the host's lie in one page-locked block, so that `transfer` takes them either way.
[[nodiscard]] bool is_pinned(const void* address, std::int64_t bytes);

/// Device memory in the order of a stream.
[[nodiscard]] void* allocate(std::int64_t bytes, Stream stream);
void release(void* memory, Stream stream);
/// Device memory for any stream; releasing it waits for them all.
[[nodiscard]] void* allocate_now(std::int64_t bytes);
void release_now(void* memory);
/// Page-locked host memory, kept until the process ends.
[[nodiscard]] void* allocate_pinned(std::int64_t bytes);

/// Queues a plain copy between any two of device, managed and pinned memory.
void transfer(const void* src, void* dst, std::int64_t bytes, Stream stream);
void launch(const Launch& launch, Stream stream);

[[nodiscard]] Event create_event();
void destroy_event(Event event);
void record(Event event, Stream stream);
/// Makes the stream wait for the event's last record.
void wait(Stream stream, Event event);
/// The host waits; for an event that was never recorded, not at all.
void wait_for_event(Event event);
void wait_for_stream(Stream stream);

}  // namespace runtime
}  // namespace restride::cuda
