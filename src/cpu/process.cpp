#include "cpu/process.hpp"

#include <sched.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <fstream>
#include <limits>
#include <sstream>
#include <thread>

namespace restride::cpu {
namespace {

int affinity_cores() {
#ifdef __linux__
  std::array<cpu_set_t, 8> mask{};  // The kernel refuses a mask with fewer bits than it has CPUs, which is up to 8192.
  if (sched_getaffinity(0, sizeof mask, mask.data()) == 0) return CPU_COUNT_S(sizeof mask, mask.data());
#endif
  return std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
}

/// One group's own quota. Version 2 spells "none" as `max`, and version 1 as -1.
std::optional<int> group_quota(const std::string& folder) {
  std::int64_t quota = 0;
  std::int64_t period = 0;
  if (!(std::ifstream(folder + "/cpu.max") >> quota >> period)) {
    std::ifstream(folder + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(folder + "/cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return static_cast<int>(std::min<std::int64_t>((quota - 1) / period + 1, std::numeric_limits<int>::max()));
}

}  // namespace

int usable_cores() {
  const int cores = affinity_cores();
  return std::min(cores, cgroup_quota().value_or(cores));
}

std::optional<int> cgroup_quota(const std::string& root) {
  std::optional<int> tightest;
  std::ifstream groups(root + "/proc/self/cgroup");
  // Each line is "id:controllers:path", with no controllers in version 2.
  for (std::string id, controllers, path;
       std::getline(groups, id, ':') && std::getline(groups, controllers, ':') && std::getline(groups, path);) {
    if (!controllers.empty() && ("," + controllers + ",").find(",cpu,") == std::string::npos) continue;
    const std::string mount = root + (controllers.empty() ? "/sys/fs/cgroup" : "/sys/fs/cgroup/cpu");
    // A container may be told its path on the host and have its own group at the mount point, where this walk ends.
    for (path += '/'; path.find('/') != std::string::npos;) {
      path.erase(path.rfind('/'));
      const std::optional<int> quota = group_quota(mount + path);
      if (quota && (!tightest || *quota < *tightest)) tightest = quota;
    }
  }
  return tightest;
}

bool is_forked() {
  constexpr unsigned kForkedWithoutExec = 0x40;  // PF_FORKNOEXEC, which `ps` shows as flag 1.
  constexpr int kFieldsBetweenNameAndFlags = 6;
  std::string stat;
  std::getline(std::ifstream("/proc/self/stat"), stat, '\0');
  std::istringstream fields(stat.substr(stat.rfind(')') + 1));  // The name, in parentheses, may hold anything.
  std::string skipped;
  for (int i = 0; i < kFieldsBetweenNameAndFlags; ++i) fields >> skipped;
  unsigned flags = 0;
  fields >> flags;
  return (flags & kForkedWithoutExec) != 0;
}

}  // namespace restride::cpu
