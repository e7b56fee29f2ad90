// Finds the kernels that were compiled for an instruction set.
#pragma once

#include "convert/conversion.hpp"
#include "cpu/isa.hpp"
#include "cpu/kernels/convert.hpp"
#include "cpu/kernels/move.hpp"
#include "cpu/kernels/pump.hpp"
#include "cpu/kernels/strip_programs.hpp"

#ifdef __x86_64__
#define RESTRIDE_TABLE_FOR(isa, table) \
  ((isa) == Isa::avx512 ? avx512::table : (isa) == Isa::avx2 ? avx2::table : baseline::table)
#else
#define RESTRIDE_TABLE_FOR(isa, table) (static_cast<void>(isa), baseline::table)
#endif

namespace restride::cpu {

[[nodiscard]] inline const ConvertKernels& convert_kernels([[maybe_unused]] Isa isa) noexcept {
#ifdef __x86_64__
  // Wider vectors would do little for most of these.
  if (isa != Isa::baseline) return avx2::kConvertKernels;
#endif
  return baseline::kConvertKernels;
}
/// Takes any number of hops in one step; or null.
[[nodiscard]] inline ConvertKernel direct_cast([[maybe_unused]] Isa isa, [[maybe_unused]] Scalar from,
                                               [[maybe_unused]] convert::Hop route) noexcept {
#ifdef __x86_64__
  if (isa == Isa::avx512) return avx512::find_line_cast(from, route.to, route.mode);
#endif
  return nullptr;
}
[[nodiscard]] inline ConvertKernel cast_kernel(Isa isa, Scalar from, convert::Hop hop) noexcept {
  if (const ConvertKernel kernel = direct_cast(isa, from, hop)) return kernel;
  return convert_kernels(isa).cast[static_cast<int>(from)][static_cast<int>(hop.to)][static_cast<int>(hop.mode)];
}
/// These two do a whole conversion as they stream; or are null.
[[nodiscard]] inline StreamingKernel streaming_conversion(
    [[maybe_unused]] Isa isa, [[maybe_unused]] const convert::Conversion& conversion) noexcept {
#ifdef __x86_64__
  if (isa == Isa::avx512 && conversion.is_plain() &&
      (!conversion.is_affine() || conversion.compute == DType::float32)) {
    return avx512::find_streaming_cast(conversion.from.scalar(), conversion.to.scalar(), conversion.is_affine());
  }
#endif
  return nullptr;
}
[[nodiscard]] inline SquareKernel casting_squares([[maybe_unused]] Isa isa,
                                                  [[maybe_unused]] const convert::Conversion& conversion) noexcept {
#ifdef __x86_64__
  if (isa == Isa::avx512 && conversion.is_plain() && !conversion.is_affine()) {
    return avx512::find_casting_squares(conversion.from.scalar(), conversion.to.scalar());
  }
#endif
  return {};
}
[[nodiscard]] inline SquareKernel moving_squares([[maybe_unused]] Isa isa, [[maybe_unused]] std::int64_t width,
                                                 [[maybe_unused]] std::int64_t step,
                                                 [[maybe_unused]] bool is_cached) noexcept {
#ifdef __x86_64__
  if (isa == Isa::avx512) return avx512::find_moving_squares(width, step, is_cached);
#endif
  return {};
}
[[nodiscard]] inline StripKernel casting_relay([[maybe_unused]] Isa isa,
                                               [[maybe_unused]] const convert::Conversion& conversion) noexcept {
#ifdef __x86_64__
  if (isa == Isa::avx2 && conversion.is_plain() && !conversion.is_affine()) {
    return avx2::find_casting_relay(conversion.from.scalar(), conversion.to.scalar());
  }
#endif
  return nullptr;
}
[[nodiscard]] inline StripKernel moving_relay([[maybe_unused]] Isa isa, [[maybe_unused]] std::int64_t width,
                                              [[maybe_unused]] std::int64_t step) noexcept {
#ifdef __x86_64__
  if (isa == Isa::avx2) return avx2::find_moving_relay(width, step);
#endif
  return nullptr;
}
[[nodiscard]] inline const MoveKernels& move_kernels(Isa isa) noexcept { return RESTRIDE_TABLE_FOR(isa, kMoveKernels); }
[[nodiscard]] inline const PumpKernels& pump_kernels(Isa isa) noexcept { return RESTRIDE_TABLE_FOR(isa, kPumpKernels); }

}  // namespace restride::cpu

#undef RESTRIDE_TABLE_FOR
