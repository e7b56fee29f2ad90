// The much-used casts to float32, a line at a time. Each store waits in a queue behind any streaming stores, so it pays
// to have fewer. They give the rules' bits, NaN payloads aside.
#include "cpu/kernels/target.hpp"

#ifdef RESTRIDE_HAS_LINE_VECTORS

#include <immintrin.h>

#include "cpu/kernels/bytes.hpp"
#include "cpu/kernels/convert.hpp"

namespace restride::cpu::RESTRIDE_TARGET {
namespace {

constexpr int kFloatsInLine = kLine / sizeof(float);

/// Casts those of a line's worth of numbers that are in `mask`, and reads no others.
template <Scalar kFrom>
[[gnu::always_inline]] inline __m512 load_floats(const std::byte* src, __mmask16 mask) noexcept {
  if constexpr (kFrom == Scalar::uint8) {
    return _mm512_maskz_cvtepi32_ps(mask, _mm512_maskz_cvtepu8_epi32(mask, _mm_maskz_loadu_epi8(mask, src)));
  } else if constexpr (kFrom == Scalar::float16) {
    return _mm512_maskz_cvtph_ps(mask, _mm256_maskz_loadu_epi16(mask, src));
  } else if constexpr (kFrom == Scalar::bfloat16) {
    return __m512(
        _mm512_maskz_slli_epi32(mask, _mm512_maskz_cvtepu16_epi32(mask, _mm256_maskz_loadu_epi16(mask, src)), 16));
  } else {
    const auto half = [](const std::byte* doubles, int bits) {
      const auto present = static_cast<__mmask8>(bits);
      return _mm512_maskz_cvtpd_ps(present, _mm512_maskz_loadu_pd(present, doubles));
    };
    const int later = mask >> kFloatsInLine / 2;
    return __builtin_shufflevector(half(src, mask), half(later != 0 ? src + kLine : src, later), 0, 1, 2, 3, 4, 5, 6, 7,
                                   8, 9, 10, 11, 12, 13, 14, 15);
  }
}

template <Scalar kFrom>
void cast_to_floats(const std::byte* src, std::byte* dst, std::int64_t count, const Affine& /*affine*/) noexcept {
  constexpr int kStep = kFloatsInLine * sizeof(convert::Number<kFrom>);
#pragma GCC unroll 2
  for (; count >= kFloatsInLine; count -= kFloatsInLine, src += kStep, dst += kLine) {
    bytes::store(dst, load_floats<kFrom>(src, 0xFFFF));
  }
  if (count == 0) return;
  const auto rest = static_cast<__mmask16>((1U << count) - 1);
  _mm512_mask_storeu_ps(dst, rest, load_floats<kFrom>(src, rest));
}

}  // namespace

ConvertKernel find_cast_to_floats(Scalar from) noexcept {
  if (from == Scalar::uint8) return cast_to_floats<Scalar::uint8>;
  if (from == Scalar::float16) return cast_to_floats<Scalar::float16>;
  if (from == Scalar::bfloat16) return cast_to_floats<Scalar::bfloat16>;
  return from == Scalar::float64 ? cast_to_floats<Scalar::float64> : nullptr;
}

}  // namespace restride::cpu::RESTRIDE_TARGET

#endif
