// Loads numbers as a line of float32, with the rules' bits, NaN payloads aside.
#pragma once

#include <immintrin.h>

#include <type_traits>

#include "convert/numbers.hpp"
#include "cpu/kernels/bytes.hpp"

namespace restride::cpu::RESTRIDE_TARGET {

inline constexpr int kFloatsInLine = kLine / sizeof(float);

/// Moves the fields to those of a float16, which then differs by a power of two.
template <class From>
[[gnu::always_inline]] inline __m512 decode_float8(__m128i codes, __mmask16 mask) noexcept {
  using Half = convert::Format<convert::Float16>;
  constexpr int kShift = Half::kFractionBits - convert::Format<From>::kFractionBits;
  constexpr float kScale = 1 << (Half::kBias - convert::Format<From>::kBias);
  __m256i halves = _mm256_slli_epi16(_mm256_cvtepi8_epi16(codes), kShift);
  if constexpr (std::is_same_v<From, convert::Float8E4M3>) {
    // The sign has spread to the exponent's top bit. Only NaN is to have that, and only its carry flips it.
    halves ^= _mm256_add_epi16(halves, _mm256_set1_epi16(1 << kShift)) & _mm256_set1_epi16(0x4000);
  }
  return _mm512_maskz_cvtph_ps(mask, halves) * kScale;
}

/// Reads only the numbers that are in `mask`.
template <class From>
[[gnu::always_inline]] inline __m512 load_floats(const std::byte* src, __mmask16 mask) noexcept {
  const auto widened = [&] {
    if constexpr (sizeof(From) == 1) {
      const __m128i narrow = _mm_maskz_loadu_epi8(mask, src);
      return std::is_signed_v<From> ? _mm512_maskz_cvtepi8_epi32(mask, narrow)
                                    : _mm512_maskz_cvtepu8_epi32(mask, narrow);
    } else {
      const __m256i narrow = _mm256_maskz_loadu_epi16(mask, src);
      return std::is_signed_v<From> ? _mm512_maskz_cvtepi16_epi32(mask, narrow)
                                    : _mm512_maskz_cvtepu16_epi32(mask, narrow);
    }
  };
  if constexpr (std::is_integral_v<From>) {
    return _mm512_maskz_cvtepi32_ps(mask, widened());
  } else if constexpr (sizeof(From) == 1) {
    return decode_float8<From>(_mm_maskz_loadu_epi8(mask, src), mask);
  } else if constexpr (std::is_same_v<From, convert::Float16>) {
    return _mm512_maskz_cvtph_ps(mask, _mm256_maskz_loadu_epi16(mask, src));
  } else if constexpr (std::is_same_v<From, convert::BFloat16>) {
    return __m512(_mm512_maskz_slli_epi32(mask, widened(), 16));
  } else if constexpr (std::is_same_v<From, float>) {
    return bytes::in_turn(_mm512_maskz_loadu_ps(mask, src));
  } else {
    const auto half = [](const std::byte* doubles, int bits) {
      const auto present = static_cast<__mmask8>(bits);
      return bytes::in_turn(_mm512_maskz_cvtpd_ps(present, _mm512_maskz_loadu_pd(present, doubles)));
    };
    const int later = mask >> kFloatsInLine / 2;
    const __m256 low = half(src, mask);
    const __m256 high = half(later != 0 ? src + kLine : src, later);
    return __builtin_shufflevector(low, high, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
  }
}

}  // namespace restride::cpu::RESTRIDE_TARGET
