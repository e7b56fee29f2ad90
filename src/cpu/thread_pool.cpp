// The pool is a fixed table of workers, with no queue and no lock. A caller hires the free ones, offers each its job,
// and starts on the tasks itself. When none is left to claim, it withdraws the offers that were not taken up and waits
// only for the workers that are in the middle of a task.
//
// With no lock there is none for a fork to leave held: the child just clears the table. With no destructor there is
// nothing for a worker to outlive at exit.
#include "cpu/thread_pool.hpp"

#include <pthread.h>

#include <array>
#include <atomic>
#include <chrono>
#include <csignal>
#include <cstddef>
#include <memory>
#include <span>

namespace restride::cpu {
namespace {

// How long a thread polls before it sleeps. Longer burns a core after every job; shorter makes a run of small jobs pay
// for a wake-up each, which takes tens of microseconds.
constexpr std::chrono::microseconds kSpinTime{100};

// Polls between two looks at the clock, which costs more than a poll.
constexpr int kPollsPerClockRead = 16;

// The size of the table. Memory is saturated by far fewer threads.
constexpr std::size_t kMaxWorkers = 255;

// Keeps what different threads write apart, also on processors that fetch cache lines in pairs.
constexpr std::size_t kFalseSharingBytes = 128;

void relax() noexcept {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("isb");
#endif
}

/// Lets one thread wait for a condition that others make true, with no system call unless the wait is long.
/// Both sides exchange the flag: under QEMU an Arm store can pass a later load, and each would then miss the other.
class Doorbell {
 public:
  void wait_until(const auto& ready) noexcept {
    while (!spin_until(ready)) {
      asleep_.exchange(1);
      if (!ready()) asleep_.wait(1);
      asleep_.store(0);
    }
  }

  /// Call after making the condition true.
  void ring() noexcept {
    if (asleep_.exchange(0) != 0) asleep_.notify_one();
  }

 private:
  static bool spin_until(const auto& ready) noexcept {
    const auto deadline = std::chrono::steady_clock::now() + kSpinTime;
    do {
      for (int poll = 0; poll < kPollsPerClockRead; ++poll) {
        if (ready()) return true;
        relax();
      }
    } while (std::chrono::steady_clock::now() < deadline);
    return false;
  }

  std::atomic<int> asleep_{0};  // An int, because that is what the kernel can wait on directly.
};

class alignas(kFalseSharingBytes) Job {
 public:
  Job(int count, TaskRef task) noexcept : count_(static_cast<unsigned>(count)), task_(task) {}

  void run_unclaimed_tasks() noexcept {
    for (unsigned i = next_++; i < count_; i = next_++) task_(static_cast<int>(i));
  }

 private:
  std::atomic<unsigned> next_{0};  // Unsigned, because every thread steps once past the end.
  unsigned count_;
  TaskRef task_;
};

/// Starts a detached thread that leaves the process's signals to the application's own threads.
bool start_thread(void* (*body)(void*), void* argument) noexcept {
  sigset_t blocked;
  sigset_t previous;
  sigfillset(&blocked);
  // A fault that is blocked kills the process without running its handler, which may be a crash reporter.
  for (const int fault : {SIGSEGV, SIGBUS, SIGILL, SIGFPE}) sigdelset(&blocked, fault);
  pthread_sigmask(SIG_SETMASK, &blocked, &previous);
  pthread_t thread{};
  const bool started = pthread_create(&thread, nullptr, body, argument) == 0;
  pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  if (started) pthread_detach(thread);
  return started;
}

class alignas(kFalseSharingBytes) PoolThread {
 public:
  [[nodiscard]] bool has_thread() const noexcept { return has_thread_; }

  /// False if another caller has this worker, or its thread cannot be started. Otherwise `dismiss` must follow.
  [[nodiscard]] bool try_hire(Job& job) noexcept {
    if (state_.load() != State::idle || !advance(State::idle, State::hired)) return false;
    if (!has_thread_) has_thread_ = start_thread(&serve, this);
    if (!has_thread_) {
      state_.store(State::idle);
      return false;
    }
    job_ = &job;
    state_.store(State::offered);
    worker_bell_.ring();
    return true;
  }

  /// Returns once the worker can no longer touch the job.
  void dismiss() noexcept {
    if (advance(State::offered, State::idle)) return;
    caller_bell_.wait_until([this] { return state_.load() == State::finished; });
    state_.store(State::idle);
  }

 private:
  // The worker makes the steps into `working` and `finished`; the caller makes the others.
  enum class State { idle, hired, offered, working, finished };

  bool advance(State from, State to) noexcept { return state_.compare_exchange_strong(from, to); }

  [[noreturn]] static void* serve(void* worker) noexcept {
#ifdef __linux__
    pthread_setname_np(pthread_self(), "restride");
#endif
    auto& self = *static_cast<PoolThread*>(worker);
    while (true) {
      self.worker_bell_.wait_until([&] { return self.state_.load() == State::offered; });
      if (!self.advance(State::offered, State::working)) continue;
      self.job_->run_unclaimed_tasks();
      self.state_.store(State::finished);
      self.caller_bell_.ring();
    }
  }

  std::atomic<State> state_{State::idle};
  std::atomic<bool> has_thread_{false};
  Job* job_ = nullptr;
  Doorbell worker_bell_;
  Doorbell caller_bell_;
};

constinit std::array<PoolThread, kMaxWorkers> pool;

// Threads do not survive a fork.
void forget_workers() noexcept {
  for (PoolThread& worker : pool) std::construct_at(&worker);
}

[[maybe_unused]] const int kForkHandler = pthread_atfork(nullptr, nullptr, forget_workers);

}  // namespace

void run_on_pool(int count, TaskRef task) noexcept {
  Job job(count, task);
  std::array<PoolThread*, kMaxWorkers> hired;
  std::size_t hires = 0;
  // Look past the workers that others have hired, but start no more threads than this job alone could use.
  const auto wanted = static_cast<std::size_t>(count - 1);
  for (std::size_t i = 0; i < kMaxWorkers && hires < wanted && (i < wanted || pool[i].has_thread()); ++i) {
    if (pool[i].try_hire(job)) hired[hires++] = &pool[i];
  }
  job.run_unclaimed_tasks();
  for (PoolThread* worker : std::span(hired).first(hires)) worker->dismiss();
}

}  // namespace restride::cpu
