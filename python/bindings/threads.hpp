// The GIL: giving it up for long work, and taking it to let go of an object.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>

#include "arguments.hpp"
#include "restride/tensor_view.hpp"

namespace restride::python {

/// Work on this many bytes or more runs without the GIL. Less, and getting it back from a busy thread would take far
/// longer than the work; more, and other threads would wait longer.
inline constexpr std::int64_t kLongWorkBytes = 128 * 1024;

/// Whether work may use the engine's threads. If so, Python must first be asked whether this process is a worker.
enum class CpuThreads : std::uint8_t { none, possible };

/// Lets other Python threads run for as long as it lives.
class LongWork {
 public:
  explicit LongWork(CpuThreads threads) { begin(threads); }
  /// Only if moving `src` to `dst` is long work.
  LongWork(const TensorView& src, const TensorView& dst) {
    if (dst.size() >= kLongWorkBytes / std::max(src.dtype().size(), dst.dtype().size())) begin(CpuThreads::possible);
  }
  LongWork(const LongWork&) = delete;
  LongWork& operator=(const LongWork&) = delete;
  ~LongWork() {
    if (thread_ != nullptr) end();
  }

 private:
  void begin(CpuThreads threads);
  void end() noexcept;

  PyThreadState* thread_ = nullptr;
};

/// Tells the engine if this process is a data loader's worker. One that was spawned, not forked, looks like any other.
void notice_worker_process();

/// A count of threads, which is at least 1.
[[nodiscard]] int to_thread_count(nb::handle value, const char* operation);

/// A reference to `object` that any thread may drop, with or without the GIL, even while the interpreter exits.
[[nodiscard]] std::shared_ptr<const void> share(nb::handle object);

}  // namespace restride::python
