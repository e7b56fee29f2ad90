// The internal side of `get_num_threads`.
#pragma once

namespace restride::cpu {

/// Says that this process is one of several that share the machine, as a forked child is taken to be. From then on it
/// uses one thread, unless `set_num_threads` or `RESTRIDE_NUM_THREADS` says otherwise.
void mark_worker_process() noexcept;

}  // namespace restride::cpu
