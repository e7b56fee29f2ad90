#include "cpu/tuning.hpp"

#include <unistd.h>

#include <algorithm>
#include <mutex>

namespace restride::cpu {
namespace {

constexpr std::int64_t kKiB = 1024;
constexpr std::int64_t kMiB = 1024 * kKiB;

/// Typical sizes, for systems that do not tell.
struct Caches {
  std::int64_t l1 = 32 * kKiB;
  std::int64_t l2 = 512 * kKiB;
  std::int64_t l3 = 16 * kMiB;
};

Caches find_caches() noexcept {
  Caches caches;
#ifdef _SC_LEVEL1_DCACHE_SIZE
  const auto ask = [](int name, std::int64_t& bytes) {
    if (const long answer = sysconf(name); answer > 0) bytes = answer;
  };
  ask(_SC_LEVEL1_DCACHE_SIZE, caches.l1);
  ask(_SC_LEVEL2_CACHE_SIZE, caches.l2);
  ask(_SC_LEVEL3_CACHE_SIZE, caches.l3);
#endif
  return caches;
}

/// On the first Xeons with a mesh, each streamed line holds one of a core's few fill buffers until memory answers.
bool streams_slowly() noexcept {
#ifdef __x86_64__
  __builtin_cpu_init();
  return __builtin_cpu_is("skylake-avx512") || __builtin_cpu_is("cascadelake") || __builtin_cpu_is("cooperlake");
#else
  return false;
#endif
}

Tuning tune(Isa isa, const Caches& caches) noexcept {
  return {
      .isa = isa,
      .l1_bytes = caches.l1,
      .l2_bytes = caches.l2,
      .untiled_bytes = caches.l1,
      .most_gathered_pieces = 512,
      .bytes_per_thread = 128 * kKiB,
      .prefetch_bytes = caches.l2,
      // A virtual machine reports the whole of an L3 that it shares.
      .stream_bytes = std::min(caches.l3 / 2, 16 * kMiB),
      .stream_row_bytes = 512,
      // More threads than this fill the bus, and then it counts that streaming never reads the destination.
      .most_threads_storing_plainly = streams_slowly() ? 4 : 0,
      .cached =
          {.src_run = 512, .dst_run = 512, .tile = caches.l1 / 2, .panel_run = 16 * kKiB, .panel = caches.l2 / 16},
      .streamed =
          {.src_run = 128, .dst_run = 128, .tile = caches.l1 / 4, .panel_run = 4 * kKiB, .panel = caches.l2 / 8},
      .strips = {.src_run = kPageBytes,
                 .dst_run = 128,
                 .panel = caches.l2 / 8,
                 .piece = 2 * kKiB,
                 .between_pieces = 8 * kKiB,
                 .least_row = 512,
                 .least_column = 384},
  };
}

}  // namespace

const Tuning& default_tuning() {
  // No guarded static: a fork while another thread held its guard would hang the child. `call_once` starts over there.
  constinit static std::once_flag once;
  constinit static Tuning tuning;
  std::call_once(once, [isa = default_isa()] { tuning = tune(isa, find_caches()); });
  return tuning;
}

}  // namespace restride::cpu
