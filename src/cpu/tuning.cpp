#include "cpu/tuning.hpp"

#include <unistd.h>

#ifdef __x86_64__
#include <cpuid.h>
#endif

#include <algorithm>
#include <mutex>

namespace restride::cpu {
namespace {

constexpr std::int64_t kKiB = 1024;
constexpr std::int64_t kMiB = 1024 * kKiB;

/// A virtual machine reports the whole of an L3 that it shares, so no more than this is counted on.
constexpr std::int64_t kMostCachedBytes = 16 * kMiB;

/// An L3 of this size is spread over dozens of cores.
constexpr std::int64_t kLeastFarL3 = 40 * kMiB;
/// Others use it too, so one part in this many is sure to be free.
constexpr std::int64_t kSharesOfFarL3 = 16;

/// Typical sizes, for systems that do not tell.
struct Caches {
  std::int64_t l1 = 32 * kKiB;
  std::int64_t l2 = 512 * kKiB;
  std::int64_t l2_ways = 16;
  std::int64_t l3 = 16 * kMiB;
  /// See `Tuning::near_l3_bytes`.
  std::int64_t near_l3 = 0;
};

/// AMD's processors have one for each cluster of cores, but the C library may report their sum.
std::int64_t find_near_l3() noexcept {
#ifdef __x86_64__
  constexpr unsigned kCacheLeaf = 0x8000001D;
  constexpr unsigned kFourthCache = 3;
  unsigned kind = 0;
  unsigned geometry = 0;
  unsigned sets = 0;
  unsigned flags = 0;
  __builtin_cpu_init();
  if (!__builtin_cpu_is("amd") || __get_cpuid_count(kCacheLeaf, kFourthCache, &kind, &geometry, &sets, &flags) == 0) {
    return 0;
  }
  const unsigned level = kind >> 5 & 7;
  const std::int64_t ways = (geometry >> 22) + 1;
  const std::int64_t line = (geometry & 0xFFF) + 1;
  return level == 3 ? ways * line * (std::int64_t{sets} + 1) : 0;
#else
  return 0;
#endif
}

Caches find_caches() noexcept {
  Caches caches{.near_l3 = find_near_l3()};
#ifdef _SC_LEVEL1_DCACHE_SIZE
  const auto ask = [](int name, std::int64_t& value) {
    if (const long answer = sysconf(name); answer > 0) value = answer;
  };
  ask(_SC_LEVEL1_DCACHE_SIZE, caches.l1);
  ask(_SC_LEVEL2_CACHE_SIZE, caches.l2);
  ask(_SC_LEVEL2_CACHE_ASSOC, caches.l2_ways);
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

/// Older compilers have no name for it.
bool is_zen5_or_later() noexcept {
#ifdef __x86_64__
  constexpr unsigned kZen5 = 0x1A;
  unsigned version = 0;
  unsigned unused = 0;
  __builtin_cpu_init();
  return __builtin_cpu_is("amd") && __get_cpuid(1, &version, &unused, &unused, &unused) != 0 &&
         (version >> 8 & 0xF) + (version >> 20 & 0xFF) >= kZen5;
#else
  return false;
#endif
}

/// A near L3 catches what spills from L2, so panels can be larger, and their runs longer.
std::int64_t near_panel_bytes(const Caches& caches) noexcept { return std::min(caches.l2 / 4, 128 * kKiB); }

void adapt_to_near_l3(Tuning& tuning, const Caches& caches) noexcept {
  tuning.stream_bytes = std::min(caches.near_l3 * 5 / 4, kMostCachedBytes);
  const std::int64_t panel = near_panel_bytes(caches);
  tuning.streamed = {.src_run = 256, .dst_run = 256, .tile = caches.l1 / 4, .panel_run = 32 * kKiB, .panel = panel};
  tuning.streamed_pump_step = 1 * kKiB;
  tuning.untiled_traffic = 2 * tuning.bytes_per_thread;
  tuning.follows_strides = true;
  tuning.least_cached_row = 704;
  tuning.stream_plane_bytes = 2 * kPageBytes;
  tuning.unstaged.takes_wide_cells = true;
  tuning.unstaged.traffic = tuning.stream_bytes;
  tuning.unstaged.sequential_traffic = std::max(caches.near_l3 * 3 / 4, tuning.stream_bytes);
  tuning.unstaged.widening_traffic = caches.near_l3 / 2;
  tuning.strips.stepped.bytes = 2 * panel;
  tuning.strips.widest_banded.narrowed = 2;
  // Rows evict each other to L3, which is worse than bands only once all those of a tall strip do.
  tuning.strips.l2_way_bytes = caches.l2 / 2;
  tuning.strips.l2_crowding_rows = 64;
}

/// Without line vectors, such a processor does best by relays; and failing those, by taller strips and mostly by bands.
void adapt_to_lanes_near_l3(Tuning& tuning, const Caches& caches) noexcept {
  tuning.cached_strip_bytes = 0;
  tuning.unstaged.shared_traffic = caches.near_l3 / 2;
  tuning.unstaged.least_pieced_row = 2 * kKiB;
  tuning.widest_lengthened = 1;
  tuning.most_converted_tiles_joined = 8;
  tuning.least_narrowed_row = 96;
  tuning.limits_streamed_runs = false;
  tuning.largest_moved_tile = kPageBytes * 7 / 8;
  StripGoals& strips = tuning.strips;
  const std::int64_t panel = near_panel_bytes(caches);
  strips.prefetched = {.dst_run = 256, .ragged_dst_run = 256, .rows = 128, .bytes = 2 * panel};
  strips.banded = {.dst_run = 256, .ragged_dst_run = 256, .rows = 256, .bytes = 4 * panel};
  strips.widest_banded.far_apart = 4;
  strips.relayed_bytes = 3 * panel / 2;
  strips.short_src_run = strips.src_run;
  strips.least_read = 0;
  strips.least_row = 256;
  strips.least_wrapped_column = 128;
}

/// The cores with more L2 wait longer for a far L3, and for memory.
bool waits_long(const Caches& caches) noexcept { return caches.l3 >= kLeastFarL3 && caches.l2 >= 2 * kMiB; }

/// A far L3 answers little sooner than memory. Past these sizes, streaming saves more than it costs the result's
/// reader.
void adapt_to_far_l3(Tuning& tuning, const Caches& caches) noexcept {
  tuning.sure_l3_bytes = std::min(caches.l3 / kSharesOfFarL3, tuning.stream_bytes);
  tuning.stream_plane_bytes = 2 * kPageBytes;
  tuning.streams_only_from_planes = waits_long(caches);
  tuning.lone_stream_bytes = tuning.stream_bytes * 3 / 8;
  tuning.thread_strip_bytes = tuning.stream_bytes / 4;
}

/// Kernels that take a line at a time spend less on a strip's rows, and can stream from their registers.
void adapt_to_line_vectors(Tuning& tuning, const Caches& caches) noexcept {
  StripGoals& strips = tuning.strips;
  strips.lead = 4 * kKiB;
  strips.least_row = 128;
  strips.short_row_elements = 128;
  strips.avoids_staging = true;
  strips.least_wrapped_column = strips.least_wrapped_row = 128;
  if (tuning.near_l3_bytes != 0) return;
  tuning.unstaged.traffic = tuning.unstaged.sequential_traffic = tuning.stream_bytes;
  // Plain stores first wait for L3 to send each line. Past this, streaming saves about what it costs the result's
  // reader.
  if (waits_long(caches)) tuning.unstaged.sequential_traffic = tuning.stream_bytes * 5 / 8;
  tuning.unstaged.most_rearranged = tuning.l1_bytes;
}

/// Zen 4's rows may be longer and its turns fewer, and squares beat its other kernels however their rows lie.
void adapt_to_line_vectors_near_l3(Tuning& tuning, const Caches& caches) noexcept {
  tuning.streamed_pump_step = 2 * kKiB;
  tuning.plain_pump_step = 1536;
  tuning.cached_strip_bytes = 0;
  tuning.plain_strip_bytes = caches.near_l3 / 5;
  tuning.ragged_stream_bytes = caches.near_l3 * 7 / 8;
  tuning.unstaged.shared_traffic = caches.near_l3 / 4;
  // Planning takes microseconds once a copy has pushed its code out of L2.
  tuning.lone_untiled_traffic = caches.near_l3 / 2;
  tuning.widest_lengthened = INT64_MAX;
  tuning.moves.squares = {
      .is_always = true, .most_abreast = 4, .most_rows = 64, .most_in_set = 8, .most_unstaged_in_set = 12};
  tuning.strips.prefetched.ragged_rows = tuning.strips.prefetched.rows;
}

/// Zen 5 moves a line as fast as half of one, and its own prefetchers follow the rows of a square along long runs.
void adapt_to_zen5(Tuning& tuning, const Caches& caches) noexcept {
  // Other cores use L3 too, and a copy that misses it with no prefetches takes several times as long.
  tuning.near_l3_bytes = caches.near_l3 / 2;
  tuning.unstaged.traffic = tuning.stream_bytes = std::min(tuning.near_l3_bytes * 3 / 4, kMostCachedBytes);
  tuning.unstaged.sequential_traffic = tuning.near_l3_bytes * 5 / 4;
  tuning.unstaged.shared_traffic = tuning.unstaged.widening_traffic = 0;
  tuning.unstaged.least_run = 512;
  tuning.plain_strip_bytes = INT64_MAX;
  tuning.ragged_stream_bytes = 0;
  tuning.untiled_row_traffic = 512 * kKiB;
  tuning.lone_untiled_traffic = caches.l2;
  tuning.follows_crops = true;
  tuning.stream_row_bytes = 320;
  tuning.moves.least_libc_row = 16 * kKiB;
  tuning.streamed.panel = caches.l2 / 16;
  tuning.streamed_pump_step = 1 * kKiB;
}

Tuning tune(Isa isa, const Caches& caches) noexcept {
  Tuning tuning{
      .isa = isa,
      .l1_bytes = caches.l1,
      .l2_bytes = caches.l2,
      .near_l3_bytes = caches.near_l3,
      .untiled_bytes = caches.l1,
      .most_gathered_pieces = 512,
      .most_short_conversions = 48,
      .untiled_row_traffic = 256 * kKiB,
      .lone_untiled_traffic = caches.l2,
      .bytes_per_thread = 128 * kKiB,
      .prefetch_bytes = caches.l2,
      .stream_bytes = std::min(caches.l3 / 2, kMostCachedBytes),
      .stream_row_bytes = 512,
      .stream_plane_bytes = INT64_MAX,
      // More threads than this fill the bus, and then it counts that streaming never reads the destination.
      .most_threads_storing_plainly = streams_slowly() ? 4 : 0,
      .plain_pump_step = 384,
      .streamed_pump_step = 512,
      .uncached_pump_step = 384,
      .cached =
          {.src_run = 512, .dst_run = 512, .tile = caches.l1 / 2, .panel_run = 16 * kKiB, .panel = caches.l2 / 16},
      .streamed =
          {.src_run = 128, .dst_run = 128, .tile = caches.l1 / 5, .panel_run = 32 * kKiB, .panel = caches.l2 / 8},
      .unstaged =
          {.wide = {.src_run = 128 * kKiB, .dst_run = 4 * kKiB},
           .columns = {.src_run = 512,
                       .dst_run = kLongestJoinedColumn * 2 / 3,
                       .tile = caches.l2 / 16,
                       .panel_run = 32 * kKiB,
                       .panel = caches.l2 / 8},
           .least_joined_run = kLongestJoinedColumn,
           .outlet = {.src_run = 4 * kKiB, .dst_run = 8 * kKiB, .panel_run = 32 * kKiB, .panel = caches.l2 / 16},
           .least_run = 1 * kKiB,
           .most_converted = caches.l2 / 8,
           .most_rearranged = caches.l1 * 3 / 2,
           .pieces = {.src_run = 64 * kKiB, .dst_run = 4 * kKiB}},
      .moves = {.takes_bands = isa != Isa::avx512},
      .strips = {.src_run = caches.l2 >= 2 * kMiB ? 2 * kPageBytes : kPageBytes,
                 .short_src_run = 256,
                 .least_read = 10 * kPageBytes,
                 .prefetched =
                     {.dst_run = 128, .ragged_dst_run = 256, .rows = 128, .bytes = caches.l2 / 8, .ragged_rows = 64},
                 .banded = {.dst_run = 128, .ragged_dst_run = 128, .rows = 128, .bytes = caches.l2 / 8},
                 .narrowed = {.dst_run = 64, .ragged_dst_run = 128, .rows = 128, .bytes = caches.l2 / 4},
                 .stepped = {.dst_run = 2 * kKiB, .ragged_dst_run = 2 * kKiB, .rows = 256, .bytes = caches.l2 / 4},
                 .least_row = 512,
                 .least_column = 384,
                 .widest_banded = {.narrowed = 1, .far_apart = 0},
                 .least_banded_pitch = kPageBytes,
                 .l2_way_bytes = caches.l2 / caches.l2_ways,
                 .l2_crowding_rows = caches.l2_ways / 2,
                 .piece = 512,
                 .turn = 512,
                 .lead = 2 * kKiB},
  };
  if (caches.near_l3 != 0) adapt_to_near_l3(tuning, caches);
  if (caches.near_l3 == 0 && caches.l3 >= kLeastFarL3 && !streams_slowly()) adapt_to_far_l3(tuning, caches);
  if (isa == Isa::avx512) adapt_to_line_vectors(tuning, caches);
  if (isa != Isa::avx512 && caches.near_l3 != 0) adapt_to_lanes_near_l3(tuning, caches);
  if (isa == Isa::avx512 && caches.near_l3 != 0) adapt_to_line_vectors_near_l3(tuning, caches);
  if (isa == Isa::avx512 && caches.near_l3 != 0 && is_zen5_or_later()) adapt_to_zen5(tuning, caches);
  return tuning;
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
