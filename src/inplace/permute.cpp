#include "inplace/permute.hpp"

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

}  // namespace

void permute(std::byte* array, const Gather& permutation, const CopyOptions& options, const Tuning& tuning) {
  if (!permutation.moves()) return;
  const Schedule schedule = make_schedule(permutation, tuning);
  const Resources resources{.tuning = tuning,
                            .executor = options.executor,
                            .threads = options.threads != 0 ? options.threads : get_num_threads(),
                            .scratch_bytes = tuning.scratch_budget(permutation.bytes()) - schedule.leftover_bytes()};
  const std::vector<Pass> passes = make_passes(schedule, resources);
  const std::int64_t scratch_bytes = std::ranges::max_element(passes, {}, &Pass::scratch_bytes)->scratch_bytes;
  const cpu::Buffer buffer(scratch_bytes + schedule.leftover_bytes(), options.memory);
  const Memory memory{.array = array, .leftovers = buffer.data() + scratch_bytes, .scratch = buffer.data()};
  for (const Pass& pass : passes) pass.run(memory);
}

}  // namespace restride::inplace
