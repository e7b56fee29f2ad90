#include "cpu/thread_count.hpp"

#include <pthread.h>

#include <atomic>
#include <optional>
#include <sstream>

#include "cpu/environment.hpp"
#include "cpu/process.hpp"
#include "restride/error.hpp"
#include "restride/restride.hpp"

namespace restride {
namespace {

// Atomics, because a fork could leave a lock, or the guard of a local static, held for ever. Zero means "not yet".
constinit std::atomic<int> chosen_threads{0};
constinit std::atomic<int> default_threads{0};
constinit std::atomic<bool> is_worker_process{false};

[[maybe_unused]] const int kForkHandler = pthread_atfork(nullptr, nullptr, cpu::mark_worker_process);

/// The positive number that the variable starts with: OpenMP's may be a list, such as "4,2".
std::optional<int> count_in_environment(const char* variable) {
  int count = 0;
  if (std::istringstream(cpu::text_in_environment(variable)) >> count && count > 0) return count;
  return std::nullopt;
}

int find_default_threads() {
  if (const auto count = count_in_environment("RESTRIDE_NUM_THREADS")) return *count;
  // Workers inherit an OMP_NUM_THREADS that was meant for their parent alone.
  if (is_worker_process || cpu::is_forked()) return 1;
  if (const auto count = count_in_environment("OMP_NUM_THREADS")) return *count;
  return cpu::usable_cores();
}

}  // namespace

void cpu::mark_worker_process() noexcept {
  is_worker_process = true;
  default_threads = 0;
}

void set_num_threads(int threads) {
  if (threads < 1) detail::fail(ErrorCode::invalid_argument, "set_num_threads: needs at least 1 thread, got ", threads);
  chosen_threads = threads;
}

int get_num_threads() {
  if (const int chosen = chosen_threads; chosen != 0) return chosen;
  if (const int known = default_threads; known != 0) return known;
  return default_threads = find_default_threads();
}

}  // namespace restride
