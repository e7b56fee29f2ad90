#include "cpu/engine.hpp"

#include <atomic>
#include <exception>

#include "cpu/band_worker.hpp"
#include "cpu/buffer.hpp"
#include "cpu/claims.hpp"
#include "cpu/exchange_worker.hpp"
#include "cpu/move.hpp"
#include "cpu/parallel.hpp"
#include "cpu/prepared_copy.hpp"
#include "cpu/strip_worker.hpp"
#include "cpu/tile_conversion.hpp"
#include "cpu/tile_worker.hpp"
#include "per_thread.hpp"

namespace restride::cpu {

using plan::Pointers;
using plan::Problem;

namespace {

void run_untiled(const Problem& problem, const Schedule& schedule, const Pointers& pointers, void* scratch) noexcept {
  if (problem.elements == 0) return;
  if (schedule.method != Method::gather)
    return PreparedCopy(problem, schedule, pointers, scratch, Uses::one).run_part(pointers);
  const Pointers first = pointers.advanced(problem.origin);
  gather_now(problem.axes, problem.src_width(), schedule.isa, first.src, first.dst);
}

/// Each thread keeps its scratch between copies, where it stays paged in and often in the cache.
std::byte* thread_scratch(std::int64_t bytes) {
  Buffer& scratch = per_thread<Buffer>();
  if (scratch.size() < bytes) scratch = Buffer(bytes, nullptr);
  return scratch.data();
}

/// Calls `use` with the kind of worker that a divided schedule needs.
void with_worker(const Problem& problem, const Schedule& schedule, const Pointers& pointers, void* scratch,
                 const auto& use) noexcept {
  if (schedule.strips && schedule.strips->is_banded) {
    BandWorker worker(problem, *schedule.strips, schedule.isa, pointers, scratch);
    use(worker);
  } else if (schedule.strips && schedule.strips->exchange != nullptr) {
    ExchangeWorker worker(problem, *schedule.strips, schedule.isa, pointers, scratch);
    use(worker);
  } else if (schedule.strips) {
    StripWorker worker(problem, *schedule.strips, schedule.isa, pointers, scratch);
    use(worker);
  } else {
    TileWorker worker(problem, schedule, pointers, scratch, Uses::one);
    use(worker);
  }
}

/// Gives each worker one fixed part. A line that one core has written can take 100 ns to reach another, so all that
/// the workers need from the caller's stack is in the task's own line. `Claims` would pass several back and forth.
void run_in_parts(const Problem& problem, const Schedule& schedule, const Pointers& pointers, std::int64_t bytes) {
  std::atomic<bool> lacks_scratch = false;
  alignas(plan::kLineBytes) const auto task = [&problem, &schedule, &lacks_scratch, pointers, bytes](int i) noexcept {
    try {
      run_part(problem, schedule, pointers, i, schedule.workers, thread_scratch(bytes));
    } catch (const std::exception&) {
      lacks_scratch = true;
    }
  };
  parallel_for(schedule.workers, task);
  if (lacks_scratch) run_part(problem, schedule, pointers, 0, 1, thread_scratch(bytes));
}

}  // namespace

void run(const Problem& problem, const Schedule& schedule, const Pointers& pointers, const CopyOptions& options) {
  if (schedule.method == Method::gather) return run_untiled(problem, schedule, pointers, nullptr);
  if (!schedule.is_divided()) {
    const std::int64_t bytes = scratch_bytes(problem, schedule);
    if (options.memory == nullptr) return run_untiled(problem, schedule, pointers, thread_scratch(bytes));
    return run_untiled(problem, schedule, pointers, Buffer(bytes, options.memory).data());
  }

  const std::int64_t bytes = scratch_bytes(problem, schedule);
  // Once the caller has its scratch, the copy cannot fail: it does the share of any worker that gets none.
  if (options.memory == nullptr) {
    (void)thread_scratch(bytes);
    if (schedule.has_fixed_parts() && !options.executor) return run_in_parts(problem, schedule, pointers, bytes);
  }

  Claims claims(schedule.units, schedule.workers, schedule.least_claim);
  const auto work = [&](int number, std::byte* scratch) noexcept {
    with_worker(problem, schedule, pointers, scratch, [&](auto& worker) { claims.work_through(number, worker); });
  };

  if (options.memory != nullptr) {
    const Buffer scratch(bytes * schedule.workers, options.memory);
    parallel_for(schedule.workers, [&](int i) noexcept { work(i, scratch.data() + i * bytes); }, options.executor);
    return;
  }

  const auto work_if_possible = [&](int i) noexcept {
    try {
      if (claims.any_left()) work(i, thread_scratch(bytes));
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
    }
  };
  parallel_for(schedule.workers, work_if_possible, options.executor);
  if (claims.any_left()) work(0, thread_scratch(bytes));
}

std::int64_t scratch_bytes(const Problem& problem, const Schedule& schedule) noexcept {
  if (const auto& strips = schedule.strips) {
    if (strips->exchange != nullptr) return ExchangeWorker::scratch_bytes(*strips);
    return strips->is_banded ? BandWorker::scratch_bytes(*strips) : StripWorker::scratch_bytes(*strips);
  }
  if (schedule.method == Method::tiles) return schedule.scratch.total;
  if (schedule.method == Method::convert) return TileConversion::room_for(problem.axes, problem);
  return schedule.method == Method::move ? Move::room_for(problem.axes, schedule.moves) : 0;
}

void run_part(const Problem& problem, const Schedule& schedule, const Pointers& pointers, int part, int parts,
              void* scratch) noexcept {
  if (part < 0 || part >= parts) return;
  if (!schedule.is_divided()) {
    if (part == 0) run_untiled(problem, schedule, pointers, scratch);
    return;
  }
  const UnitRange units = units_of_part(schedule.units, part, parts);
  if (units.first == units.end) return;
  with_worker(problem, schedule, pointers, scratch, [&](auto& worker) { worker.run(Claim(units)); });
}

}  // namespace restride::cpu
