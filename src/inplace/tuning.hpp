// The numbers that shape an in-place permutation. None affects its result; tests shrink them to reach every path.
#pragma once

#include <cstdint>

namespace restride::inplace {

struct Tuning {
  /// Scratch may take 1/25 of the array plus this. The rest of the promised 5% and 16 MiB is for plans and stacks.
  std::int64_t base_scratch_bytes = std::int64_t{12} << 20;
  std::int64_t array_bytes_per_scratch_byte = 25;

  /// A slab up to this size stays in L2 together with its copy.
  std::int64_t cached_slab_bytes = std::int64_t{256} << 10;
  /// An array up to this size is one slab, as it would be done before a better schedule was found.
  std::int64_t small_array_bytes = std::int64_t{1} << 20;
  /// The shortest chunks considered. Their bitmap takes 0.4% of the array.
  std::int64_t least_chunk_bytes = 32;
  /// Longer chunks travel in parts, which threads can share and which stay in the cache until they are overwritten.
  std::int64_t most_chunk_bytes = std::int64_t{16} << 10;
  /// The least work that repays waking a thread.
  std::int64_t bytes_per_thread = std::int64_t{256} << 10;

  /// Finding a chunk and waiting for its first line take as long as moving this much.
  double chunk_overhead_bytes = 768;
  /// Starting on a slab takes as long as moving this much.
  double slab_overhead_bytes = 8192;

  [[nodiscard]] std::int64_t scratch_budget(std::int64_t array_bytes) const noexcept {
    return base_scratch_bytes + array_bytes / array_bytes_per_scratch_byte;
  }
};

}  // namespace restride::inplace
