// What a caller may choose about a copy.
#pragma once

#include <functional>
#include <memory_resource>
#include <variant>

#include "restride/tensor_view.hpp"

namespace restride {

/// A parallel-for: calls `task(i)` once for each i in [0, count), in any order and on any threads, and returns when
/// every call has. Tasks never wait for each other and never throw.
using Executor = std::function<void(int count, const std::function<void(int)>& task)>;

/// Nothing, one number, or a tensor of real numbers that broadcasts to the destination.
struct Coefficient : std::variant<std::monostate, double, TensorView> {
  using variant::variant;
  Coefficient() = default;
  template <detail::Integer Number>
  Coefficient(Number number) noexcept : variant(static_cast<double>(number)) {}
};

struct CopyOptions {
  /// The most threads to use; 0 means `get_num_threads()`. Small copies use fewer.
  int threads = 0;
  /// Clamp values that the destination's type cannot hold, where they would wrap or become infinite.
  bool saturate = false;
  /// The result is `src * scale + shift`; an omitted step is skipped.
  Coefficient scale{};
  Coefficient shift{};
  /// A `cudaStream_t` of the GPU that the source or destination is on; null is the legacy default stream. A copy within
  /// the GPU is only queued there. One from or to the host returns when it has finished with the host's memory.
  void* stream = nullptr;
  /// Runs the work in place of restride's own thread pool.
  Executor executor{};
  /// Supplies scratch memory and temporaries on the host; null means restride's own.
  std::pmr::memory_resource* memory = nullptr;
};

}  // namespace restride
