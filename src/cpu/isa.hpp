// The instruction sets that the kernels are compiled for.
#pragma once

#include <span>
#include <string_view>

namespace restride::cpu {

/// `baseline` is what every processor of the architecture has: SSE2 on x86-64, NEON on AArch64. `avx512`
/// includes VBMI, which leaves out the first processors with AVX-512: wide vectors slow those down.
enum class Isa { baseline, avx2, avx512 };

[[nodiscard]] std::string_view name(Isa isa) noexcept;

/// Those that this build holds and this processor runs, weakest first.
[[nodiscard]] std::span<const Isa> runnable_isas() noexcept;

/// The strongest runnable one that `RESTRIDE_ISA` allows. Throws if that names none.
[[nodiscard]] Isa default_isa();

}  // namespace restride::cpu
