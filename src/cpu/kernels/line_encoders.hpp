// Packs lines of float32 into a line of numbers as narrow or narrower, with the rules' bits, NaN payloads aside.
#pragma once

#include <immintrin.h>

#include <type_traits>

#include "convert/rules.hpp"
#include "cpu/kernels/bytes.hpp"

namespace restride::cpu::RESTRIDE_TARGET {

using convert::BFloat16;
using convert::Format;
using convert::Mode;

using Bits = bytes::VectorOf<std::uint32_t, kLine>::type;
using Floats = bytes::VectorOf<float, kLine>::type;

inline constexpr std::uint32_t kMagnitude = convert::kFloatMagnitude;

// The masks spare GCC 12 a false warning. It does not find these instructions in a comparison.
[[gnu::always_inline]] inline Bits at_most(Bits words, int limit) noexcept {
  return Bits(_mm512_maskz_min_epi32(0xFFFF, __m512i(words), _mm512_set1_epi32(limit)));
}
[[gnu::always_inline]] inline Bits at_least(Bits words, int limit) noexcept {
  return Bits(_mm512_maskz_max_epi32(0xFFFF, __m512i(words), _mm512_set1_epi32(limit)));
}

[[gnu::always_inline]] inline __mmask16 find_nans(Bits bits) noexcept {
  return _mm512_cmp_ps_mask(__m512(bits), __m512(bits), _CMP_UNORD_Q);
}

/// Minimum and maximum give their second operand where that is NaN.
template <class To, Mode kMode>
[[gnu::always_inline]] inline Bits clamp_if_saturating(Bits bits) noexcept {
  if constexpr (kMode != Mode::saturate) return bits;
  float limit = __FLT_MAX__;
  if constexpr (convert::NarrowFloat<To>) limit = __builtin_bit_cast(float, Format<To>::kLargestAsFloat);
  const __m512 raised = _mm512_maskz_max_ps(0xFFFF, _mm512_set1_ps(-limit), __m512(bits));
  return Bits(_mm512_maskz_min_ps(0xFFFF, _mm512_set1_ps(limit), raised));
}

/// Leaves each result in the top half of its word.
[[gnu::always_inline]] inline __m512i encode_bfloat16(Bits bits) noexcept {
  const auto words = __m512i(bits);
  // Adding half a unit rounds all but an even number's tie. It overflows to infinity by itself, and spares the sign.
  const __mmask16 rounds = _mm512_test_epi32_mask(words, _mm512_set1_epi32(0x1'7FFF));
  const __m512i rounded = _mm512_mask_add_epi32(words, rounds, words, _mm512_set1_epi32(0x8000));
  return _mm512_mask_or_epi32(rounded, find_nans(bits), words, _mm512_set1_epi32(kMagnitude));
}

/// The addends of `convert::encode`, for the exponents whose last five bits are `first` and the 15 after it. Each ends
/// in its exponent's part of the code, which the sum then keeps.
template <class F>
[[gnu::always_inline]] inline __m512i addends(std::uint32_t first) noexcept {
  constexpr std::uint32_t kLeast = F::kSmallestNormalAsFloat >> convert::kFloatFractionBits;
  const Bits above_least = (Bits{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15} + first - kLeast) % 32;
  return __m512i((above_least + kLeast + F::kShift) << convert::kFloatFractionBits | above_least << F::kFractionBits);
}

/// Leaves each code in the lowest byte of its word.
template <class F, Mode kMode>
[[gnu::always_inline]] inline __m512i encode_float8(Bits bits) noexcept {
  constexpr int kHighest = F::kLargest + (kMode == Mode::saturate ? 0 : 1);
  const Bits capped = at_most(bits & kMagnitude, (kHighest << F::kShift) + F::kRebias);
  const Bits exponent = at_least(capped, F::kSmallestNormalAsFloat) >> convert::kFloatFractionBits;
  const __m512i addend = _mm512_permutex2var_epi32(addends<F>(0), __m512i(exponent), addends<F>(16));
  const auto codes = __m512i(Floats(capped) + Floats(addend));
  return kHighest == F::kNaN ? codes : _mm512_mask_mov_epi32(codes, find_nans(bits), _mm512_set1_epi32(F::kNaN));
}

/// Gives words for packing to clamp from below. Any that is too low for a word, or NaN, becomes the lowest.
template <class To, Mode kMode>
[[gnu::always_inline]] inline __m512i encode_integers(Bits bits) noexcept {
  const __mmask16 kept = std::is_signed_v<To> ? _mm512_cmp_ps_mask(__m512(bits), __m512(bits), _CMP_ORD_Q) : 0xFFFF;
  const __m512 capped = _mm512_maskz_min_ps(0xFFFF, _mm512_set1_ps(convert::kHighest<To>), __m512(bits));
  return kMode == Mode::quantise ? _mm512_maskz_cvtps_epi32(kept, capped) : _mm512_maskz_cvttps_epi32(kept, capped);
}

/// Packs `words(i)` lane by lane, and then puts the pieces in order.
template <class To>
[[gnu::always_inline]] inline __m512i pack_integers(const auto& words) noexcept {
  const __m512i halves = std::is_same_v<To, std::uint16_t> ? _mm512_packus_epi32(words(0), words(1))
                                                           : _mm512_packs_epi32(words(0), words(1));
  if constexpr (sizeof(To) == 2) {
    return __builtin_shufflevector(halves, halves, 0, 2, 4, 6, 1, 3, 5, 7);
  } else {
    const __m512i later = _mm512_packs_epi32(words(2), words(3));
    const auto packed =
        Bits(std::is_signed_v<To> ? _mm512_packs_epi16(halves, later) : _mm512_packus_epi16(halves, later));
    return __m512i(__builtin_shufflevector(packed, packed, 0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15));
  }
}

/// Casts `line(i)` for as many lines as fill one with results.
template <class From, class To, Mode kMode>
[[gnu::always_inline]] inline __m512i encode_line(const auto& line) noexcept {
  const auto clamped = [&](int i) __attribute__((always_inline)) { return clamp_if_saturating<To, kMode>(line(i)); };
  if constexpr (std::is_same_v<To, float>) {
    return __m512i(clamped(0));
  } else if constexpr (std::is_integral_v<To>) {
    return pack_integers<To>([&](int i) __attribute__((always_inline)) { return encode_integers<To, kMode>(line(i)); });
  } else if constexpr (std::is_same_v<To, convert::Float16>) {
    const auto half = [&](int i) __attribute__((always_inline)) {
      return _mm512_maskz_cvtps_ph(0xFFFF, __m512(clamped(i)), _MM_FROUND_TO_NEAREST_INT);
    };
    return __builtin_shufflevector(half(0), half(1), 0, 1, 2, 3, 4, 5, 6, 7);
  } else if constexpr (std::is_same_v<To, BFloat16>) {
    const auto tops = __m512i(bytes::kPlacesInLine / 2 * 4 + 2 + bytes::kPlacesInLine % 2);
    // It holds every number of one byte exactly.
    const auto rounded = [&](int i) __attribute__((always_inline)) {
      return sizeof(From) == 1 ? __m512i(clamped(i)) : encode_bfloat16(clamped(i));
    };
    return _mm512_permutex2var_epi8(rounded(0), tops, rounded(1));
  } else {
    const bytes::Line lowest = bytes::kPlacesInLine * 4;
    __m512i codes{};
    __m512i tops{};
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i) {
      const Bits bits = line(i);
      const __mmask64 quarter = std::uint64_t{0xFFFF} << i * kLine / 4;
      codes = _mm512_mask_permutexvar_epi8(codes, quarter, __m512i(lowest), encode_float8<Format<To>, kMode>(bits));
      tops = _mm512_mask_permutexvar_epi8(tops, quarter, __m512i(lowest + 3), __m512i(bits));
    }
    return codes | (tops & _mm512_set1_epi8(INT8_MIN));
  }
}

}  // namespace restride::cpu::RESTRIDE_TARGET
