// Shields conversions from the floating-point mode of the calling thread.
#pragma once

#include <cstdint>

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

namespace restride::cpu {

/// While it lives, this thread rounds to nearest even, keeps subnormals and traps nothing. Other libraries change these
/// settings (`torch.set_flush_denormal`, anything linked with -ffast-math), and in their own threads only.
class StandardFloatMode {
 public:
  StandardFloatMode() noexcept : saved_(read()) {
    if (saved_ != kStandard) write(kStandard);
  }
  ~StandardFloatMode() {
    if (saved_ != kStandard) write(saved_);
  }
  StandardFloatMode(const StandardFloatMode&) = delete;
  StandardFloatMode& operator=(const StandardFloatMode&) = delete;

 private:
#if defined(__x86_64__)
  using Control = unsigned;
  static constexpr Control kStandard = _MM_MASK_MASK;
  // The register also holds the exception flags, which are no part of the mode.
  static Control read() noexcept { return _mm_getcsr() & ~Control{_MM_EXCEPT_MASK}; }
  static void write(Control control) noexcept { _mm_setcsr(control | (_mm_getcsr() & _MM_EXCEPT_MASK)); }
#elif defined(__aarch64__)
  using Control = std::uint64_t;
  static constexpr Control kStandard = 0;
  static Control read() noexcept {
    Control control = 0;
    asm volatile("mrs %0, fpcr" : "=r"(control));
    return control;
  }
  static void write(Control control) noexcept { asm volatile("msr fpcr, %0" : : "r"(control) : "memory"); }
#else
  using Control = int;
  static constexpr Control kStandard = 0;
  static Control read() noexcept { return kStandard; }
  static void write(Control /*control*/) noexcept {}
#endif

  Control saved_;
};

}  // namespace restride::cpu
