// Finds the kernels that were compiled for an instruction set.
#pragma once

#include "convert/conversion.hpp"
#include "cpu/isa.hpp"
#include "cpu/kernels/convert.hpp"
#include "cpu/kernels/exchange_programs.hpp"
#include "cpu/kernels/move.hpp"
#include "cpu/kernels/pixel_rows.hpp"
#include "cpu/kernels/pump.hpp"
#include "cpu/kernels/strip_programs.hpp"

namespace restride::cpu {

/// Other builds hold only the baseline's.
#ifdef __x86_64__
inline constexpr bool kIsX86 = true;
#else
inline constexpr bool kIsX86 = false;
#endif

[[nodiscard]] inline const ConvertKernels& convert_kernels(Isa isa) noexcept {
  if constexpr (kIsX86) {
    // Wider vectors would do little for most of these.
    if (isa != Isa::baseline) return avx2::kConvertKernels;
  }
  return baseline::kConvertKernels;
}
[[nodiscard]] inline LineKernels line_kernels(Isa isa, Scalar from, Scalar to, bool saturates,
                                              bool is_affine) noexcept {
  if constexpr (kIsX86) {
    if (isa == Isa::avx512) return avx512::find_line_kernels(from, to, saturates, is_affine);
  }
  return {};
}
/// There is one for each hop of a route. For a whole route, it is null unless there is a shortcut.
[[nodiscard]] inline ConvertKernel cast_kernel(Isa isa, Scalar from, convert::Hop hop) noexcept {
  if (hop.mode == convert::Mode::plain || hop.mode == convert::Mode::saturate) {
    const ConvertKernel kernel = line_kernels(isa, from, hop.to, hop.mode == convert::Mode::saturate, false).store;
    if (kernel != nullptr) return kernel;
  }
  return convert_kernels(isa).cast[static_cast<int>(from)][static_cast<int>(hop.to)][static_cast<int>(hop.mode)];
}
[[nodiscard]] inline LineKernels line_kernels(Isa isa, const convert::Conversion& conversion) noexcept {
  if (conversion.is_identity() || conversion.from.is_swapped() || conversion.to.is_swapped()) return {};
  return line_kernels(isa, conversion.from.scalar(), conversion.to.scalar(), conversion.saturate,
                      conversion.is_affine());
}
[[nodiscard]] inline PixelKernel pixel_kernel(Isa isa, const convert::Conversion& conversion) noexcept {
  if constexpr (kIsX86) {
    if (isa != Isa::baseline && conversion.from == DType::uint8 && conversion.is_plain()) {
      const auto find = isa == Isa::avx512 ? avx512::find_pixel_kernel : avx2::find_pixel_kernel;
      return find(conversion.to.scalar(), conversion.is_affine());
    }
  }
  return nullptr;
}
/// These two do a whole conversion as they stream; or are null.
[[nodiscard]] inline StreamingKernel streaming_conversion(Isa isa, const convert::Conversion& conversion) noexcept {
  return line_kernels(isa, conversion).stream;
}
[[nodiscard]] inline SquareKernel casting_squares(Isa isa, const convert::Conversion& conversion) noexcept {
  if constexpr (kIsX86) {
    if (isa == Isa::avx512 && conversion.is_plain() && !conversion.is_affine()) {
      return avx512::find_casting_squares(conversion.from.scalar(), conversion.to.scalar());
    }
  }
  return {};
}
[[nodiscard]] inline SquareKernel moving_squares(Isa isa, std::int64_t width, std::int64_t step) noexcept {
  if constexpr (kIsX86) {
    if (isa == Isa::avx512) return avx512::find_moving_squares(width, step);
  }
  return {};
}
[[nodiscard]] inline StripKernel casting_relay(Isa isa, const convert::Conversion& conversion) noexcept {
  if constexpr (kIsX86) {
    if (isa == Isa::avx2 && conversion.is_plain() && !conversion.is_affine()) {
      return avx2::find_casting_relay(conversion.from.scalar(), conversion.to.scalar());
    }
  }
  return nullptr;
}
[[nodiscard]] inline StripKernel moving_relay(Isa isa, std::int64_t width, std::int64_t step) noexcept {
  if constexpr (kIsX86) {
    if (isa == Isa::avx2) return avx2::find_moving_relay(width, step);
  }
  return nullptr;
}
[[nodiscard]] inline const BandReader* casting_reader(Isa isa, const convert::Conversion& conversion) noexcept {
  if constexpr (kIsX86) {
    if (isa == Isa::avx2 && conversion.is_plain() && !conversion.is_affine()) {
      return avx2::find_casting_reader(conversion.from.scalar(), conversion.to.scalar());
    }
  }
  return nullptr;
}
[[nodiscard]] inline const BandReader* moving_reader(Isa isa, std::int64_t width, std::int64_t step) noexcept {
  if constexpr (kIsX86) {
    if (isa == Isa::avx2) return avx2::find_moving_reader(width, step);
  }
  return nullptr;
}
/// Only AVX2 has the readers that it needs.
inline void exchange_leg(Exchange& exchange, const Leg& leg, const Prefetch& ahead) noexcept {
  if constexpr (kIsX86) avx2::take_turn(exchange, leg, ahead);
}
[[nodiscard]] inline const MoveKernels& move_kernels(Isa isa) noexcept {
  if constexpr (kIsX86) {
    if (isa != Isa::baseline) return isa == Isa::avx512 ? avx512::kMoveKernels : avx2::kMoveKernels;
  }
  return baseline::kMoveKernels;
}
[[nodiscard]] inline const PumpKernels& pump_kernels(Isa isa) noexcept {
  if constexpr (kIsX86) {
    if (isa != Isa::baseline) return isa == Isa::avx512 ? avx512::kPumpKernels : avx2::kPumpKernels;
  }
  return baseline::kPumpKernels;
}

}  // namespace restride::cpu
