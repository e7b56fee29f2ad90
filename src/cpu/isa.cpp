#include "cpu/isa.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <string>

#include "cpu/environment.hpp"
#include "restride/error.hpp"

namespace restride::cpu {
namespace {

constexpr std::array kIsas{Isa::baseline, Isa::avx2, Isa::avx512};

Isa strongest_runnable() noexcept {
#ifdef __x86_64__
  __builtin_cpu_init();
  if (__builtin_cpu_supports("avx512vbmi") && __builtin_cpu_supports("avx512bw") &&
      __builtin_cpu_supports("avx512vl")) {
    return Isa::avx512;
  }
  // Every processor with AVX2 has F16C, which Clang before 19 cannot be asked about.
  return __builtin_cpu_supports("avx2") ? Isa::avx2 : Isa::baseline;
#else
  return Isa::baseline;
#endif
}

Isa cap_from_environment() {
  const std::string cap = word_in_environment("RESTRIDE_ISA");
  if (cap.empty()) return kIsas.back();
  if (cap == "baseline" || cap == "sse2" || cap == "neon") return Isa::baseline;
  if (cap == "avx2") return Isa::avx2;
  if (cap == "avx512" || cap == "avx-512") return Isa::avx512;
  detail::fail(ErrorCode::invalid_argument, "RESTRIDE_ISA is '", text_in_environment("RESTRIDE_ISA"),
               "'; expected baseline, sse2, neon, avx2 or avx512");
}

}  // namespace

std::string_view name(Isa isa) noexcept {
  if (isa == Isa::avx512) return "avx512";
  if (isa == Isa::avx2) return "avx2";
#ifdef __aarch64__
  return "neon";
#else
  return "baseline";
#endif
}

std::span<const Isa> runnable_isas() noexcept {
  return std::span(kIsas).first(static_cast<std::size_t>(strongest_runnable()) + 1);
}

Isa default_isa() {
  // No guarded static, as a fork could catch its guard held. Threads that race here find the same answer.
  constinit static std::atomic<int> found{-1};
  if (found.load(std::memory_order_relaxed) < 0) {
    found.store(static_cast<int>(std::min(strongest_runnable(), cap_from_environment())), std::memory_order_relaxed);
  }
  return static_cast<Isa>(found.load(std::memory_order_relaxed));
}

}  // namespace restride::cpu
