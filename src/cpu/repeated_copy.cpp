#include "cpu/repeated_copy.hpp"

#include <exception>
#include <utility>

#include "cpu/engine.hpp"
#include "cpu/parallel.hpp"

namespace restride::cpu {
namespace {

/// For each worker. One that has more of either spends little of its time on its tables.
constexpr std::int64_t kMostKeptScratch = 512 << 10;
constexpr std::int64_t kMostKeptTraffic = 4 << 20;

}  // namespace

bool repays_keeping_tables(const plan::Problem& problem, const Schedule& schedule) noexcept {
  return PreparedCopy::suits(schedule) && schedule.has_fixed_parts() &&
         schedule.traffic <= kMostKeptTraffic * schedule.workers &&
         scratch_bytes(problem, schedule) <= kMostKeptScratch;
}

std::optional<Schedule> find_prepared_schedule(const plan::Problem& problem, const Schedule& planned,
                                               const Tuning& tuning) {
  if (planned.is_divided()) return std::nullopt;
  const Schedule prepared(problem, tuning, 1, Residence::by_size, Uses::many);
  return prepared.method > planned.method ? std::optional(prepared) : std::nullopt;
}

std::vector<RepeatedCopy::Part> RepeatedCopy::make_parts(const Schedule& schedule,
                                                         const plan::Pointers& pointers) const noexcept try {
  if (!repays_keeping_tables(problem_, schedule)) return {};
  std::vector<Part> parts(static_cast<std::size_t>(schedule.workers));
  for (Part& part : parts) {
    part.scratch = Buffer(scratch_bytes(problem_, schedule), nullptr);
    part.copy.emplace(problem_, schedule, pointers, part.scratch.data(), Uses::many);
  }
  return parts;
} catch (const std::exception&) {
  return {};
}

void RepeatedCopy::run(const plan::Pointers& pointers, const CopyOptions& options) {
  // The first run takes the threads' own scratch, which is likelier to be in the cache.
  if (!std::exchange(has_run_, true)) return cpu::run(problem_, planned_, pointers, options);
  if (!trials_) {
    prepared_ = find_prepared_schedule(problem_, planned_, tuning_);
    trials_.emplace(problem_, prepared_ ? *prepared_ : planned_, tuning_);
  }
  trials_->run(pointers.dst, [&](const Schedule& schedule) {
    std::vector<Part>& parts = parts_[trials_->is_rival(schedule) ? 1 : 0];
    if (parts.empty()) parts = make_parts(schedule, pointers);
    if (parts.empty()) return cpu::run(problem_, schedule, pointers, options);
    // All that the workers need from the caller's stack is in the task's own line: see `run_in_parts`.
    alignas(plan::kLineBytes) const auto task = [first = parts.data(), pointers, count = schedule.workers](
                                                    int i) noexcept { first[i].copy->run_part(pointers, i, count); };
    parallel_for(schedule.workers, task);
  });
}

}  // namespace restride::cpu
