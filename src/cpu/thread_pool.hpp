// The process's worker threads, started on first need and shared by all callers.
#pragma once

#include "cpu/task_ref.hpp"

namespace restride::cpu {

/// Calls `task(i)` once for each i in [0, count), on the calling thread and up to `count - 1` free workers.
/// It never waits for a worker to become free or to wake, so it may be called from inside a task.
void run_on_pool(int count, TaskRef task) noexcept;

}  // namespace restride::cpu
