// Finds the kernels that were compiled for an instruction set.
#pragma once

#include "cpu/isa.hpp"
#include "cpu/kernels/convert.hpp"
#include "cpu/kernels/move.hpp"
#include "cpu/kernels/pump.hpp"

#ifdef __x86_64__
#define RESTRIDE_TABLE_FOR(isa, table) \
  ((isa) == Isa::avx512 ? avx512::table : (isa) == Isa::avx2 ? avx2::table : baseline::table)
#else
#define RESTRIDE_TABLE_FOR(isa, table) (static_cast<void>(isa), baseline::table)
#endif

namespace restride::cpu {

[[nodiscard]] inline const ConvertKernels& convert_kernels([[maybe_unused]] Isa isa) noexcept {
#ifdef __x86_64__
  // Wider vectors would do little for these.
  if (isa != Isa::baseline) return avx2::kConvertKernels;
#endif
  return baseline::kConvertKernels;
}
[[nodiscard]] inline const MoveKernels& move_kernels(Isa isa) noexcept { return RESTRIDE_TABLE_FOR(isa, kMoveKernels); }
[[nodiscard]] inline const PumpKernels& pump_kernels(Isa isa) noexcept { return RESTRIDE_TABLE_FOR(isa, kPumpKernels); }

}  // namespace restride::cpu

#undef RESTRIDE_TABLE_FOR
