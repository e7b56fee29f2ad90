#include "cpu/thread_count.hpp"

#include <gtest/gtest.h>
#include <sched.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <initializer_list>
#include <optional>
#include <string>
#include <utility>

#include "cpu/child_process.hpp"
#include "cpu/process.hpp"
#include "restride/restride.hpp"

// NOLINTBEGIN(concurrency-mt-unsafe): the environment is changed only in processes with one thread
namespace restride::cpu {
namespace {

using testing::result_in_child;
using Pairs = std::initializer_list<std::pair<const char*, const char*>>;

/// The count is process-wide, so each case runs `body` in a newly executed process, which has only these variables.
void expect_in_new_process(int expected, Pairs variables, int (*body)() = get_num_threads) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto run = [&] {
    unsetenv("RESTRIDE_NUM_THREADS");
    unsetenv("OMP_NUM_THREADS");
    for (const auto& [name, value] : variables) setenv(name, value, 1);
    _exit(body());
  };
  EXPECT_EXIT(run(), ::testing::ExitedWithCode(expected), "");
}

int threads_in_child() { return result_in_child(get_num_threads); }

TEST(ForkedThreadCount, FollowsTheEnvironment) {
  expect_in_new_process(usable_cores() % 256, {});
  expect_in_new_process(37, {{"OMP_NUM_THREADS", "37"}});
  expect_in_new_process(37, {{"OMP_NUM_THREADS", " 37,2"}});
  expect_in_new_process(41, {{"OMP_NUM_THREADS", "37"}, {"RESTRIDE_NUM_THREADS", "41"}});
  for (const char* unusable : {"", "0", "-3", "many", "99999999999"}) {
    expect_in_new_process(37, {{"OMP_NUM_THREADS", "37"}, {"RESTRIDE_NUM_THREADS", unusable}});
  }
}

TEST(ForkedThreadCount, IsOneInAWorkerProcess) {
  const Pairs variables = {{"OMP_NUM_THREADS", "37"}};
  expect_in_new_process(1, variables, threads_in_child);
  expect_in_new_process(38, variables, [] {
    const int in_parent = get_num_threads();
    return in_parent + threads_in_child();
  });
  expect_in_new_process(38, variables, [] {
    const int before = get_num_threads();
    mark_worker_process();
    return before + get_num_threads();
  });
}

TEST(ForkedThreadCount, KeepsWhatWasSet) {
  expect_in_new_process(41, {{"RESTRIDE_NUM_THREADS", "41"}}, threads_in_child);
  expect_in_new_process(43, {{"RESTRIDE_NUM_THREADS", "41"}}, [] {
    set_num_threads(43);
    return threads_in_child();
  });
}

TEST(ThreadCount, RefusesLessThanOne) {
  const int before = get_num_threads();
  EXPECT_THROW(set_num_threads(0), Error);
  EXPECT_THROW(set_num_threads(-1), Error);
  EXPECT_EQ(get_num_threads(), before);
}

#ifdef __linux__
TEST(ForkedProcess, KnowsThatItIs) {
  EXPECT_FALSE(is_forked());
  EXPECT_EQ(result_in_child(is_forked), 1);
}

TEST(ForkedProcess, UsesOnlyTheCoresOfItsAffinity) {
  const auto cores_when_pinned = [] {
    cpu_set_t one{};
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
    return usable_cores();
  };
  EXPECT_EQ(result_in_child(cores_when_pinned), 1);
}
#endif

/// `files` are relative to /sys/fs/cgroup.
std::optional<int> quota_of(const char* groups, Pairs files) {
  const std::filesystem::path root = ::testing::TempDir() + "restride-cgroup-" + std::to_string(getpid());
  const auto write = [](const std::filesystem::path& file, const char* text) {
    create_directories(file.parent_path());
    std::ofstream(file) << text << '\n';
  };
  write(root / "proc/self/cgroup", groups);
  for (const auto& [name, text] : files) write(root / "sys/fs/cgroup" / name, text);
  const std::optional<int> quota = cgroup_quota(root);
  remove_all(root);
  return quota;
}

TEST(CgroupQuota, ReadsVersion2) {
  EXPECT_EQ(quota_of("0::/", {}), std::nullopt);
  EXPECT_EQ(quota_of("0::/", {{"cpu.max", "max 100000"}}), std::nullopt);
  EXPECT_EQ(quota_of("0::/", {{"cpu.max", "200000 100000"}}), 2);
  EXPECT_EQ(quota_of("0::/a:b", {{"a:b/cpu.max", "250000 100000"}}), 3);
  EXPECT_EQ(quota_of("0::/a", {{"a/cpu.max", "1000 100000"}}), 1);
}

TEST(CgroupQuota, TakesTheTightestAncestor) {
  EXPECT_EQ(quota_of("0::/a/b/c", {{"a/cpu.max", "8 1"}, {"a/b/cpu.max", "3 1"}, {"a/b/c/cpu.max", "5 1"}}), 3);
}

TEST(CgroupQuota, ReadsVersion1) {
  const char* const groups = "5:cpuset:/other\n4:cpu,cpuacct:/docker/1f\n0::/";
  EXPECT_EQ(quota_of(groups, {{"cpu/cpu.cfs_quota_us", "-1"}, {"cpu/cpu.cfs_period_us", "100"}}), std::nullopt);
  EXPECT_EQ(quota_of(groups, {{"cpu/cpu.cfs_quota_us", "400"}, {"cpu/cpu.cfs_period_us", "100"}}), 4);
  EXPECT_EQ(quota_of(groups, {{"cpu/docker/1f/cpu.cfs_quota_us", "600"},
                              {"cpu/docker/1f/cpu.cfs_period_us", "100"},
                              {"cpu/other/cpu.cfs_quota_us", "100"},
                              {"cpu/other/cpu.cfs_period_us", "100"}}),
            6);
}

}  // namespace
}  // namespace restride::cpu
// NOLINTEND(concurrency-mt-unsafe)
