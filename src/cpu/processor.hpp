// What the choice of a `Tuning` needs to know of the processor.
#pragma once

#include <cstdint>

namespace restride::cpu {

/// The kinds of core that differ in ways that their caches do not tell.
enum class Core {
  other,
  /// The first Xeons with a mesh. Each streamed line holds one of a core's few fill buffers until memory answers.
  skylake_xeon,
  /// And AMD's earlier ones.
  zen2,
  /// And its later ones.
  zen5,
};

/// Sizes are in bytes. The defaults are typical, for systems that do not tell.
struct Processor {
  Core core = Core::other;
  std::int64_t l1 = 32 << 10;
  std::int64_t l2 = 512 << 10;
  std::int64_t l2_ways = 16;
  std::int64_t l3 = 16 << 20;
  /// AMD's processors have an L3 for each cluster of cores, while `l3` may be their sum. It is 0 for others.
  std::int64_t near_l3 = 0;
  /// Hardware threads: those of a cluster, and all.
  int cluster_threads = 1;
  int threads = 1;
};

[[nodiscard]] Processor find_processor() noexcept;

}  // namespace restride::cpu
