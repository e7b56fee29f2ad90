// What must hold on any GPU, real or emulated. A check throws if it fails.
#pragma once

#include <vector>

namespace restride::testing {

enum class Effort {
  /// Under compute-sanitizer, which is slow and may make every launch wait.
  slight,
  emulated,
  full,
};

struct Check {
  const char* name;
  void (*run)(Effort effort);
};

[[nodiscard]] std::vector<Check> layout_checks();
[[nodiscard]] std::vector<Check> conversion_checks();
[[nodiscard]] std::vector<Check> stream_checks();

/// Only a real GPU has these instructions, so this is not among `all_checks`.
void native_casts_follow_the_rules(Effort effort);

[[nodiscard]] inline std::vector<Check> all_checks() {
  std::vector<Check> all = layout_checks();
  for (const std::vector<Check>& more : {conversion_checks(), stream_checks()})
    all.insert(all.end(), more.begin(), more.end());
  return all;
}

}  // namespace restride::testing
