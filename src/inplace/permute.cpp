#include "inplace/permute.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "cpu/buffer.hpp"
#include "inplace/pass.hpp"
#include "inplace/schedule.hpp"
#include "restride/restride.hpp"

namespace restride::inplace {
namespace {

std::vector<Pass> make_passes(const Schedule& schedule, const Resources& resources) {
  std::vector<Pass> passes;
  const auto add_leftovers = [&](Gather Leftover::* side, Direction direction) {
    std::int64_t offset = 0;
    for (const Leftover& leftover : schedule.leftovers) {
      passes.push_back(leftover_pass(leftover.*side, offset, direction, resources));
      offset += (leftover.*side).bytes();
    }
  };
  const auto add = [&](auto make, const Gather& gather, auto... details) {
    if (gather.moves()) passes.push_back(make(gather, details..., resources));
  };
  add_leftovers(&Leftover::in_source, Direction::forward);
  add(slide_pass, schedule.slide_together, Direction::forward);
  add(chunk_pass, schedule.collect);
  add(slab_pass, schedule.turn, schedule.slabs);
  add(chunk_pass, schedule.distribute);
  add(slide_pass, schedule.slide_apart, Direction::backward);
  add_leftovers(&Leftover::in_result, Direction::backward);
  return passes;
}

/// An executor that gives up part of the way, for want of a thread say, would leave the array scrambled. So the calling
/// thread runs whichever tasks it did not.
Executor always_finishing(const Executor& executor, std::int64_t most_tasks) {
  if (!executor) return {};
  return [&executor, pending = std::vector<char>(most_tasks)](int count, const std::function<void(int)>& task) mutable {
    std::fill_n(pending.begin(), count, 1);
    const auto run = [&](int i) noexcept {
      if (std::exchange(pending[i], 0) != 0) task(i);
    };
    try {
      executor(count, cpu::TaskRef(run));
    } catch (...) {
      for (int i = 0; i < count; ++i) run(i);
    }
  };
}

}  // namespace

void permute(std::byte* array, const Gather& permutation, const CopyOptions& options, const Tuning& tuning) {
  if (!permutation.moves()) return;
  const Schedule schedule = make_schedule(permutation, tuning);
  const auto threads = static_cast<int>(std::clamp<std::int64_t>(
      permutation.bytes() / tuning.bytes_per_thread, 1, options.threads != 0 ? options.threads : get_num_threads()));
  const Resources resources{.tuning = tuning,
                            .executor = always_finishing(options.executor, threads),
                            .threads = threads,
                            .scratch_bytes = tuning.scratch_budget(permutation.bytes()) - schedule.leftover_bytes()};
  const std::vector<Pass> passes = make_passes(schedule, resources);
  const std::int64_t scratch_bytes = std::ranges::max_element(passes, {}, &Pass::scratch_bytes)->scratch_bytes;
  const cpu::Buffer buffer(scratch_bytes + schedule.leftover_bytes(), options.memory);
  const Memory memory{.array = array, .leftovers = buffer.data() + scratch_bytes, .scratch = buffer.data()};
  for (const Pass& pass : passes) pass.run(memory);
}

}  // namespace restride::inplace
