// What the operating system says about this process.
#pragma once

#include <optional>
#include <string>

namespace restride::cpu {

/// The cores that the process can keep busy, given its affinity and its cgroup quota; at least 1.
[[nodiscard]] int usable_cores();

/// The tightest CPU quota on the process's cgroup (v1 or v2) and its ancestors, in cores, rounded up. `root` is the
/// folder that holds `proc` and `sys`.
[[nodiscard]] std::optional<int> cgroup_quota(const std::string& root = "");

/// Whether the process came from a `fork` with no `exec`, even one from before restride was loaded. False where the
/// system does not say.
[[nodiscard]] bool is_forked();

}  // namespace restride::cpu
