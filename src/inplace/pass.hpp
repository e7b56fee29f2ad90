// The passes of an in-place permutation on the CPU. Making one may throw; running one takes no memory and cannot fail.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>

#include "cpu/parallel.hpp"
#include "inplace/gather.hpp"
#include "inplace/tuning.hpp"
#include "restride/options.hpp"

namespace restride::inplace {

/// What a pass may use. It outlives the pass.
struct Resources {
  const Tuning& tuning;
  Executor executor;
  int threads;
  /// A pass takes fewer threads to stay within this.
  std::int64_t scratch_bytes;

  /// How many threads to put on `bytes` of work, if scratch and the work's shape allow `most`.
  [[nodiscard]] int workers(std::int64_t bytes, std::int64_t most) const noexcept {
    return static_cast<int>(std::clamp<std::int64_t>(std::min(bytes / tuning.bytes_per_thread, most), 1, threads));
  }

  /// Calls `task(worker, i)` for each i in [0, count); a worker that is free takes the next `grain` of them.
  template <class Task>
  void share_out(int workers, std::int64_t count, std::int64_t grain, const Task& task) const {
    std::atomic<std::int64_t> next = 0;
    const auto work = [&](int worker) noexcept {
      for (std::int64_t first = 0; (first = next.fetch_add(grain, std::memory_order_relaxed)) < count;) {
        for (std::int64_t i = first; i < std::min(first + grain, count); ++i) task(worker, i);
      }
    };
    cpu::parallel_for(workers, work, executor);
  }
};

struct Memory {
  std::byte* array;
  std::byte* leftovers;
  /// Aligned to a cache line. It holds nothing of value between passes.
  std::byte* scratch;
};

struct Pass {
  std::int64_t scratch_bytes;
  std::function<void(const Memory&)> run;
};

enum class Direction { forward, backward };

/// Moves chunks along their cycles. `gather` is a permutation.
[[nodiscard]] Pass chunk_pass(const Gather& gather, const Resources& resources);

/// Applies `gather`, which is a permutation, within each of `slabs` consecutive slabs.
[[nodiscard]] Pass slab_pass(const Gather& gather, std::int64_t slabs, const Resources& resources);

/// Closes the gaps between pieces that `gather` lists in ascending order; backward, it opens them.
[[nodiscard]] Pass slide_pass(const Gather& gather, Direction direction, const Resources& resources);

/// Copies what `gather` lists to `offset` among the leftovers; backward, from there into the array.
[[nodiscard]] Pass leftover_pass(const Gather& gather, std::int64_t offset, Direction direction,
                                 const Resources& resources);

}  // namespace restride::inplace
