#include "cpu/engine.hpp"

#include <algorithm>
#include <atomic>
#include <exception>

#include "cpu/buffer.hpp"
#include "cpu/move.hpp"
#include "cpu/parallel.hpp"
#include "cpu/worker.hpp"
#include "per_thread.hpp"

namespace restride::cpu {

using plan::Pointers;
using plan::Problem;

namespace {

void run_untiled(const Problem& problem, const Schedule& schedule, const Pointers& pointers, void* scratch) noexcept {
  if (problem.elements == 0) return;
  const std::byte* const src = pointers.src + problem.origin[plan::kSrc];
  std::byte* const dst = pointers.dst + problem.origin[plan::kDst];
  if (schedule.method == Method::gather) return gather_now(problem.axes, problem.src_width(), schedule.isa, src, dst);
  Arena arena(scratch, Move::room_for(problem.axes));
  Move(problem.axes, problem.src_width(), gaps_of(problem, pointers), schedule.isa, arena)(src, dst, nullptr);
}

/// Each thread keeps its scratch between copies, where it stays paged in and often in the cache.
std::byte* thread_scratch(std::int64_t bytes) {
  Buffer& scratch = per_thread<Buffer>();
  if (scratch.size() < bytes) scratch = Buffer(bytes, nullptr);
  return scratch.data();
}

/// Hands out the panels in ranges that shrink, so that workers stay far apart in memory and yet finish together, even
/// if some start late or run slowly.
class Claims {
 public:
  explicit Claims(const Schedule& schedule) noexcept : schedule_(schedule) {}

  [[nodiscard]] bool any_left() const noexcept {
    return next_.load(std::memory_order_relaxed) < schedule_.tiling.panels;
  }

  void work_through(Worker& worker) noexcept {
    const std::int64_t panels = schedule_.tiling.panels;
    for (std::int64_t first = next_.load(std::memory_order_relaxed); first < panels;) {
      const std::int64_t share = std::max((panels - first) / (2 * schedule_.workers), schedule_.least_claim);
      const std::int64_t end = schedule_.workers == 1 ? panels : std::min(first + share, panels);
      if (!next_.compare_exchange_weak(first, end, std::memory_order_relaxed)) continue;
      worker.run(first, end);
      first = next_.load(std::memory_order_relaxed);
    }
  }

 private:
  const Schedule& schedule_;
  std::atomic<std::int64_t> next_{0};
};

}  // namespace

void run(const Problem& problem, const Schedule& schedule, const Pointers& pointers, const CopyOptions& options) {
  if (schedule.method == Method::gather) return run_untiled(problem, schedule, pointers, nullptr);
  if (schedule.method == Method::move) {
    const std::int64_t bytes = scratch_bytes(problem, schedule);
    if (options.memory == nullptr) return run_untiled(problem, schedule, pointers, thread_scratch(bytes));
    return run_untiled(problem, schedule, pointers, Buffer(bytes, options.memory).data());
  }

  const std::int64_t bytes = schedule.scratch.total;
  Claims claims(schedule);
  const auto work = [&](std::byte* scratch) noexcept {
    Worker worker(problem, schedule, pointers, scratch);
    claims.work_through(worker);
  };

  if (options.memory != nullptr) {
    const Buffer scratch(bytes * schedule.workers, options.memory);
    parallel_for(schedule.workers, [&](int i) noexcept { work(scratch.data() + i * bytes); }, options.executor);
    return;
  }

  // Once the caller has its scratch, the copy cannot fail: it does the share of any worker that gets none.
  (void)thread_scratch(bytes);
  const auto work_if_possible = [&](int) noexcept {
    try {
      if (claims.any_left()) work(thread_scratch(bytes));
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
    }
  };
  parallel_for(schedule.workers, work_if_possible, options.executor);
  if (claims.any_left()) work(thread_scratch(bytes));
}

std::int64_t scratch_bytes(const Problem& problem, const Schedule& schedule) noexcept {
  if (schedule.method == Method::tiles) return schedule.scratch.total;
  return schedule.method == Method::move ? Move::room_for(problem.axes) : 0;
}

void run_part(const Problem& problem, const Schedule& schedule, const Pointers& pointers, int part, int parts,
              void* scratch) noexcept {
  if (part < 0 || part >= parts) return;
  if (schedule.method != Method::tiles) {
    if (part == 0) run_untiled(problem, schedule, pointers, scratch);
    return;
  }
  const auto start_of = [&, panels = schedule.tiling.panels](std::int64_t i) {
    return panels / parts * i + std::min(i, panels % parts);
  };
  Worker(problem, schedule, pointers, scratch).run(start_of(part), start_of(part + 1));
}

}  // namespace restride::cpu
