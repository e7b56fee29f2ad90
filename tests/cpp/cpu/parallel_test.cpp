#include "cpu/parallel.hpp"

#include <gtest/gtest.h>
#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <thread>
#include <vector>

#include "cpu/child_process.hpp"

namespace restride::cpu {
namespace {

using namespace std::chrono_literals;
using testing::result_in_child;

// The counters are plain ints, so that ThreadSanitizer checks the pool's ordering too.
bool runs_each_task_once(int count, const Executor& executor = {}) {
  std::vector<int> runs(count);
  parallel_for(count, [&](int i) noexcept { ++runs[i]; }, executor);
  return std::ranges::count(runs, 1) == count;
}

/// Holds every task until all have begun, which takes `count` threads, and then calls `task`. False if they never do.
bool run_together(int count, const auto& task) {
  const auto deadline = std::chrono::steady_clock::now() + 20s;
  std::atomic<int> begun = 0;
  std::atomic<bool> met = true;
  parallel_for(count, [&](int) noexcept {
    ++begun;
    while (begun < count && std::chrono::steady_clock::now() < deadline) std::this_thread::yield();
    if (begun < count) met = false;
    task();
  });
  return met;
}

bool run_together(int count) {
  return run_together(count, [] {});
}

TEST(ParallelFor, RunsEachTaskOnce) {
  for (int round = 0; round < 2000; ++round) ASSERT_TRUE(runs_each_task_once(round % 7));
}

TEST(ParallelFor, RunsOneTaskOnTheCallerEvenWithAnExecutor) {
  std::thread::id runner;
  parallel_for(1, [&](int) noexcept { runner = std::this_thread::get_id(); }, [](int, const auto&) { ADD_FAILURE(); });
  EXPECT_EQ(runner, std::this_thread::get_id());
}

TEST(ParallelFor, GoesThroughTheExecutor) {
  int asked = 0;
  EXPECT_TRUE(runs_each_task_once(5, [&](int count, const auto& task) {
    asked += count;
    while (count > 0) task(--count);
  }));
  EXPECT_EQ(asked, 5);
}

TEST(ParallelFor, WakesSleepingWorkersAndWaitsForSlowOnes) {
  const auto caller = std::this_thread::get_id();
  for (int round = 0; round < 5; ++round) {
    std::this_thread::sleep_for(2ms);
    std::atomic<int> finished = 0;
    ASSERT_TRUE(run_together(4, [&] {
      if (std::this_thread::get_id() != caller) std::this_thread::sleep_for(2ms);
      ++finished;
    }));
    ASSERT_EQ(finished, 4);
  }
}

TEST(ParallelFor, Nests) {
  std::atomic<int> correct = 0;
  EXPECT_TRUE(run_together(3, [&] { correct += runs_each_task_once(4) ? 1 : 0; }));
  EXPECT_EQ(correct, 3);
}

TEST(ParallelFor, ServesConcurrentCallers) {
  std::vector<std::jthread> callers(4);
  for (auto& caller : callers) {
    caller = std::jthread([] {
      for (int round = 0; round < 1000; ++round) ASSERT_TRUE(runs_each_task_once(2 + round % 3));
    });
  }
}

TEST(ParallelFor, WorkersBlockSignalsButNotFaults) {
  std::atomic<int> deaf_to_interrupts = 0;
  std::atomic<int> deaf_to_faults = 0;
  ASSERT_TRUE(run_together(3, [&] {
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
    deaf_to_interrupts += sigismember(&blocked, SIGINT);
    deaf_to_faults += sigismember(&blocked, SIGSEGV);
  }));
  EXPECT_EQ(deaf_to_interrupts, 2);
  EXPECT_EQ(deaf_to_faults, 0);
}

// Sanitizers and emulators cannot start a thread in the child of a threaded process, so their runs leave these out.

TEST(ForkedPool, StartsNewWorkersEvenIfTheOldOnesWereBusy) {
  const std::jthread other([](const std::stop_token& stop) {
    while (!stop.stop_requested()) parallel_for(3, [](int) noexcept { std::this_thread::sleep_for(50us); });
  });
  for (int round = 0; round < 20; ++round) {
    ASSERT_EQ(result_in_child([] { return run_together(3) && runs_each_task_once(3); }), 1);
  }
}

TEST(ForkedPool, TakesMoreTasksThanItHasRoomForWorkers) {
  EXPECT_EQ(result_in_child([] { return runs_each_task_once(1000); }), 1);
}

TEST(ForkedPool, LetsTheProcessExitWhileItWorks) {
  const auto exit_from_a_task = [] {
    const auto caller = std::this_thread::get_id();
    return run_together(3, [&] {
      if (std::this_thread::get_id() == caller) std::exit(7);  // NOLINT(concurrency-mt-unsafe): the point of the test
    });
  };
  std::fflush(nullptr);
  EXPECT_EQ(result_in_child(exit_from_a_task), 7);
}

#ifdef __GLIBC__
TEST(ForkedPool, CarriesOnWhileNoThreadCanStart) {
  const auto set_stack_size = [](std::size_t bytes) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, bytes);
    pthread_setattr_default_np(&attributes);
  };
  const auto fail_then_recover = [&] {
    set_stack_size(std::size_t{1} << 60);
    const auto caller = std::this_thread::get_id();
    std::atomic<int> on_caller = 0;
    parallel_for(4, [&](int) noexcept {
      std::this_thread::sleep_for(1ms);
      if (std::this_thread::get_id() == caller) ++on_caller;
    });
    set_stack_size(std::size_t{1} << 20);
    return on_caller == 4 && run_together(4);
  };
  EXPECT_EQ(result_in_child(fail_then_recover), 1);
}
#endif

}  // namespace
}  // namespace restride::cpu
