#include "cpu/processor.hpp"

#include <unistd.h>

#ifdef __x86_64__
#include <cpuid.h>
#endif

namespace restride::cpu {
namespace {

#ifdef __x86_64__

/// All zeros if the processor has no such leaf.
struct Cpuid {
  explicit Cpuid(unsigned leaf, unsigned part = 0) noexcept { __get_cpuid_count(leaf, part, &a, &b, &c, &d); }

  unsigned a = 0;
  unsigned b = 0;
  unsigned c = 0;
  unsigned d = 0;
};

/// Older compilers have no names for the later ones.
Core find_amd_core() noexcept {
  constexpr unsigned kZen2 = 0x17;
  constexpr unsigned kZen5 = 0x1A;
  const unsigned version = Cpuid(1).a;
  const unsigned family = (version >> 8 & 0xF) + (version >> 20 & 0xFF);
  if (family <= kZen2) return Core::zen2;
  return family >= kZen5 ? Core::zen5 : Core::other;
}

void find_cluster(Processor& processor) noexcept {
  constexpr unsigned kCacheLeaf = 0x8000001D;
  constexpr unsigned kFourthCache = 3;
  const auto [kind, geometry, sets, flags] = Cpuid(kCacheLeaf, kFourthCache);
  const unsigned level = kind >> 5 & 7;
  if (level != 3) return;
  const std::int64_t ways = (geometry >> 22) + 1;
  const std::int64_t line = (geometry & 0xFFF) + 1;
  processor.near_l3 = ways * line * (std::int64_t{sets} + 1);
  processor.cluster_threads = static_cast<int>(kind >> 14 & 0xFFF) + 1;
}

#endif

template <class Number>
void ask_system(int name, Number& value) noexcept {
  if (const long answer = sysconf(name); answer > 0) value = static_cast<Number>(answer);
}

}  // namespace

Processor find_processor() noexcept {
  Processor processor;
  ask_system(_SC_NPROCESSORS_ONLN, processor.threads);
#ifdef _SC_LEVEL1_DCACHE_SIZE
  ask_system(_SC_LEVEL1_DCACHE_SIZE, processor.l1);
  ask_system(_SC_LEVEL2_CACHE_SIZE, processor.l2);
  ask_system(_SC_LEVEL2_CACHE_ASSOC, processor.l2_ways);
  ask_system(_SC_LEVEL3_CACHE_SIZE, processor.l3);
#endif
#ifdef __x86_64__
  __builtin_cpu_init();
  if (__builtin_cpu_is("amd")) {
    processor.core = find_amd_core();
    find_cluster(processor);
  } else if (__builtin_cpu_is("skylake-avx512") || __builtin_cpu_is("cascadelake") || __builtin_cpu_is("cooperlake")) {
    processor.core = Core::skylake_xeon;
  }
#endif
  return processor;
}

}  // namespace restride::cpu
