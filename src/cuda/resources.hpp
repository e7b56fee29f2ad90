// What a call borrows from the runtime, and gives back on every path.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include "cause.hpp"
#include "cuda/runtime.hpp"
#include "restride/error.hpp"

namespace restride::cuda {

/// For clearing up after a failure, which is the one to report, or where there is nobody to report to.
template <class Action>
void ignoring_failure(const Action& action) noexcept {
  try {
    action();
  } catch (...) {  // NOLINT(bugprone-empty-catch)
  }
}

/// Runs `body` and then `undo`, even if the first throws.
template <class Body, class Undo>
void and_finally(const Body& body, const Undo& undo) {
  try {
    body();
  } catch (...) {
    ignoring_failure(undo);
    throw;
  }
  undo();
}

/// Runs `body` with a device current, and names that device in its errors, after `operation`.
template <class Body>
void on_device(const char* operation, int device, const Body& body) {
  try {
    const int previous = runtime::current_device();
    if (device != previous) runtime::set_device(device);
    const auto relaxed = [&] {
      const int mode = runtime::relax_capture_mode();
      and_finally(body, [&] { runtime::restore_capture_mode(mode); });
    };
    and_finally(relaxed, [&] {
      if (device != previous) runtime::set_device(previous);
    });
  } catch (const Error& error) {
    detail::fail(error.code(), operation, "on cuda:", device, ", ", cause_of(error));
  }
}

/// Memory on the current device, for the work that is queued on one stream while it is held.
class Temporary {
 public:
  Temporary() = default;
  Temporary(const Temporary&) = delete;
  Temporary& operator=(const Temporary&) = delete;
  ~Temporary() {
    ignoring_failure([this] { release(); });
  }

  [[nodiscard]] std::byte* data() const noexcept { return data_; }

  void allocate(std::int64_t bytes, Stream stream) {
    data_ = static_cast<std::byte*>(runtime::allocate(bytes, stream));
    stream_ = stream;
  }

  /// Unlike the destructor, reports a failure.
  void release() {
    if (data_ != nullptr) runtime::release(std::exchange(data_, nullptr), stream_);
  }

 private:
  std::byte* data_ = nullptr;
  Stream stream_ = nullptr;
};

}  // namespace restride::cuda
