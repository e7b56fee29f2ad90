// The engine's one way to use more than one thread.
#pragma once

#include "cpu/task_ref.hpp"
#include "cpu/thread_pool.hpp"
#include "restride/options.hpp"

namespace restride::cpu {

/// Calls `task(i)` once for each i in [0, count), on up to `count` threads, and returns when every call has. Uses
/// `executor` if there is one, and otherwise the calling thread and the pool. Tasks may run one after another, so they
/// must not wait for each other.
inline void parallel_for(int count, TaskRef task, const Executor& executor = {}) {
  if (count <= 0) return;
  if (count == 1) {
    task(0);
  } else if (executor) {
    executor(count, task);
  } else {
    run_on_pool(count, task);
  }
}

}  // namespace restride::cpu
