// What the tests of the planner's choices share.
#pragma once

#include "job.hpp"
#include "restride/restride.hpp"

namespace restride::testing {

inline Job transposition(std::int64_t rows, std::int64_t columns, int threads, const cpu::Tuning& tuning) {
  return {{nullptr, DType::float32, Layout::contiguous({rows, columns}).swap_axes(0, 1)},
          {nullptr, DType::float32, Layout::contiguous({columns, rows})},
          {.threads = threads},
          tuning};
}

inline cpu::Tuning tuning_for_far_l3() {
  cpu::Tuning tuning = cpu::default_tuning();
  tuning.most_threads_storing_plainly = 0;
  tuning.near_l3_bytes = tuning.ragged_stream_bytes = 0;
  tuning.unstaged = {};
  tuning.prefetch_bytes = 1 << 20;
  tuning.stream_bytes = 16 << 20;
  return tuning;
}

}  // namespace restride::testing
