// The much-used casts from and to narrow floats that need instructions which compilers do not derive from the rules:
// float16 conversion, saturating packs and widening loads. They give the rules' bits, NaN payloads aside.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#if defined(__AVX2__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

#include "convert/rules.hpp"
#include "cpu/kernels/bytes.hpp"
#include "cpu/kernels/target.hpp"

namespace restride::cpu::RESTRIDE_TARGET::blocks {

using convert::BFloat16;
using convert::Float16;
using convert::Float8E4M3;
using convert::Format;
using convert::Mode;

/// A specialisation's `run(src, dst)` casts `kCount` numbers.
template <class From, class To, Mode kMode>
struct Cast {};

/// Whether narrow numbers are cast to narrow floats in one step, and most real numbers to complex ones.
inline constexpr bool kHasShortcuts = kVectorBytes > 16;

#if defined(__AVX2__)

template <class T>
concept Float8 = convert::NarrowFloat<T> && sizeof(T) == 1;

/// A float8 is the top of a float16 once it is multiplied by this, which gives the two the same subnormals.
template <Float8 T>
inline constexpr float kHalfScale = 1.0F / (1 << (Format<Float16>::kBias - Format<T>::kBias));

/// The fraction bits that float16 has and a float8 lacks.
template <Float8 T>
inline constexpr int kHalfShift = Format<Float16>::kFractionBits - Format<T>::kFractionBits;

inline __m256 load_floats(const std::byte* src, int vector) {
  return _mm256_loadu_ps(reinterpret_cast<const float*>(src) + 8 * vector);
}
inline void store_floats(std::byte* dst, int vector, __m256 floats) {
  _mm256_storeu_ps(reinterpret_cast<float*>(dst) + 8 * vector, floats);
}
inline __m128i load_half_vector(const std::byte* src) { return _mm_loadu_si128(reinterpret_cast<const __m128i*>(src)); }
inline __m256i load_vector(const std::byte* src) { return _mm256_loadu_si256(reinterpret_cast<const __m256i*>(src)); }
inline void store_vector(std::byte* dst, __m256i bits) { _mm256_storeu_si256(reinterpret_cast<__m256i*>(dst), bits); }

/// Packs work within each half of a vector; these restore the order after one and two rounds of them.
inline __m256i order_after_pack(__m256i packed) { return _mm256_permute4x64_epi64(packed, 0b11'01'10'00); }
inline __m256i order_after_two_packs(__m256i packed) {
  return _mm256_permutevar8x32_epi32(packed, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
}

/// Minimum and maximum give their second operand where that is NaN.
template <class To, Mode kMode>
__m256 clamp_if_saturating(__m256 floats) {
  if constexpr (kMode != Mode::saturate) return floats;
  constexpr auto kLimit = __builtin_bit_cast(float, Format<To>::kLargestAsFloat);
  return _mm256_min_ps(_mm256_set1_ps(kLimit), _mm256_max_ps(_mm256_set1_ps(-kLimit), floats));
}

/// Narrower integers or bools as integers of `kWidth` bytes. Compilers load a whole vector, take twice the shuffles to
/// widen it, and store the results out of order.
template <class From, int kWidth = 4>
__m256i load_widened(const std::byte* src, int vector) {
  constexpr int kBytes = 32 / kWidth * sizeof(From);
  src += kBytes * vector;
  __m128i narrow = kBytes == 4   ? _mm_cvtsi32_si128(int(bytes::load<4>(src)))
                   : kBytes == 8 ? _mm_loadu_si64(src)
                                 : load_half_vector(src);
  if constexpr (std::is_same_v<From, convert::Bool>) narrow = _mm_min_epu8(narrow, _mm_set1_epi8(1));
  constexpr bool kIsSigned = std::is_signed_v<From>;
  if constexpr (sizeof(From) == 4) {
    return kIsSigned ? _mm256_cvtepi32_epi64(narrow) : _mm256_cvtepu32_epi64(narrow);
  } else if constexpr (sizeof(From) == 2) {
    if (kWidth == 4) return kIsSigned ? _mm256_cvtepi16_epi32(narrow) : _mm256_cvtepu16_epi32(narrow);
    return kIsSigned ? _mm256_cvtepi16_epi64(narrow) : _mm256_cvtepu16_epi64(narrow);
  } else {
    if (kWidth == 2) return kIsSigned ? _mm256_cvtepi8_epi16(narrow) : _mm256_cvtepu8_epi16(narrow);
    if (kWidth == 4) return kIsSigned ? _mm256_cvtepi8_epi32(narrow) : _mm256_cvtepu8_epi32(narrow);
    return kIsSigned ? _mm256_cvtepi8_epi64(narrow) : _mm256_cvtepu8_epi64(narrow);
  }
}

template <>
struct Cast<BFloat16, float, Mode::plain> {
  static constexpr int kCount = 16;
  static void run(const std::byte* src, std::byte* dst) {
    for (int i = 0; i < 2; ++i) store_vector(dst + 32 * i, _mm256_slli_epi32(load_widened<std::uint16_t>(src, i), 16));
  }
};

template <>
struct Cast<Float16, float, Mode::plain> {
  static constexpr int kCount = 16;
  static void run(const std::byte* src, std::byte* dst) {
    for (int i = 0; i < 2; ++i) store_floats(dst, i, _mm256_cvtph_ps(load_half_vector(src + 16 * i)));
  }
};

template <>
struct Cast<float, double, Mode::plain> {
  static constexpr int kCount = 16;
  static void run(const std::byte* src, std::byte* dst) {
    for (int i = 0; i < 4; ++i) store_floats(dst, i, __m256(_mm256_cvtps_pd(__m128(load_half_vector(src + 16 * i)))));
  }
};

template <Mode kMode>
struct Cast<float, Float16, kMode> {
  static constexpr int kCount = 16;
  static void run(const std::byte* src, std::byte* dst) {
    for (int i = 0; i < 2; ++i) {
      const __m256 floats = clamp_if_saturating<Float16, kMode>(load_floats(src, i));
      _mm_storeu_si128(reinterpret_cast<__m128i*>(dst) + i, _mm256_cvtps_ph(floats, _MM_FROUND_TO_NEAREST_INT));
    }
  }
};

template <Mode kMode>
struct Cast<float, BFloat16, kMode> {
  static constexpr int kCount = 16;
  static void run(const std::byte* src, std::byte* dst) {
    store_vector(dst, order_after_pack(_mm256_packs_epi32(round(load_floats(src, 0)), round(load_floats(src, 1)))));
  }

  static __m256i round(__m256 floats) {
    const __m256i bits = _mm256_castps_si256(clamp_if_saturating<BFloat16, kMode>(floats));
    const __m256i odd = _mm256_srli_epi32(bits, 16) & _mm256_set1_epi32(1);
    const __m256i rounded = _mm256_add_epi32(_mm256_add_epi32(bits, _mm256_set1_epi32(0x7FFF)), odd);
    return _mm256_srai_epi32(rounded | _mm256_castps_si256(_mm256_cmp_ps(floats, floats, _CMP_UNORD_Q)), 16);
  }
};

template <Float8 From>
struct Cast<From, float, Mode::plain> {
  static constexpr int kCount = 16;
  static void run(const std::byte* src, std::byte* dst) {
    __m256i halves = _mm256_slli_epi16(_mm256_cvtepi8_epi16(load_half_vector(src)), kHalfShift<From>);
    if constexpr (std::is_same_v<From, Float8E4M3>) {
      // The top bit of the exponent is to be set for NaN alone: the only code from which adding one carries into it.
      const __m256i carried = _mm256_add_epi16(halves, _mm256_set1_epi16(1 << kHalfShift<From>));
      const __m256i top = _mm256_set1_epi16(0x4000);
      halves ^= carried & top;
    }
    store_floats(dst, 0, _mm256_cvtph_ps(_mm256_castsi256_si128(halves)) / kHalfScale<From>);
    store_floats(dst, 1, _mm256_cvtph_ps(_mm256_extracti128_si256(halves, 1)) / kHalfScale<From>);
  }
};

template <Float8 To, Mode kMode>
struct Cast<float, To, kMode> {
  static constexpr int kCount = 32;
  static void run(const std::byte* src, std::byte* dst) {
    store_vector(dst, order_after_two_packs(encode([src](int vector) { return load_floats(src, vector); })));
  }

  /// Leaves the codes for the four vectors `load(i)` as two rounds of packs do.
  [[gnu::always_inline]] static __m256i encode(const auto& load) {
    const auto pair = [&](int first, auto make) {
      return _mm256_packs_epi32(make(load(first)), make(load(first + 1)));
    };
    const auto bits = [](__m256 floats) { return _mm256_castps_si256(floats); };
    const auto is_nan = [](__m256 floats) { return _mm256_castps_si256(_mm256_cmp_ps(floats, floats, _CMP_UNORD_Q)); };
    const auto rounded = [](__m256 floats) { return round(floats); };

    __m256i codes = _mm256_packus_epi16(to_codes(pair(0, rounded)), to_codes(pair(2, rounded)));
    if constexpr (!std::is_same_v<To, Float8E4M3> || kMode == Mode::saturate) {
      codes |= _mm256_packs_epi16(pair(0, is_nan), pair(2, is_nan));
    }
    return codes | (_mm256_packs_epi16(pair(0, bits), pair(2, bits)) & _mm256_set1_epi8(-0x80));
  }

  static constexpr int kDropped = Format<To>::kShift;
  /// How far `round` leaves its result shifted.
  static constexpr int kShift = 7 - Format<To>::kFractionBits;

  /// Adding 2^`kDropped` times a magnitude's own power of two rounds it, and leaves its significand in the sum's lowest
  /// bits. That significand plus the sum's exponent is the code, but for an offset.
  static __m256i round(__m256 floats) {
    constexpr int kCap = Format<To>::kLargestAsFloat + (kMode == Mode::saturate ? 0 : 1 << kDropped);
    const __m256i magnitude =
        _mm256_min_epi32(_mm256_castps_si256(floats) & _mm256_set1_epi32(0x7FFF'FFFF), _mm256_set1_epi32(kCap));
    const __m256i power = _mm256_max_epi32(magnitude & _mm256_set1_epi32(0x7F80'0000),
                                           _mm256_set1_epi32(Format<To>::kSmallestNormalAsFloat));
    const __m256 sum = _mm256_castsi256_ps(magnitude) +
                       _mm256_castsi256_ps(_mm256_add_epi32(power, _mm256_set1_epi32(kDropped << 23)));
    return _mm256_madd_epi16(_mm256_castps_si256(sum), _mm256_set1_epi32(1 << 16 | 1 << kShift));
  }

  static __m256i to_codes(__m256i rounded) {
    return _mm256_srli_epi16(
        _mm256_sub_epi16(rounded, _mm256_set1_epi16((Format<To>::kSmallestNormalAsFloat >> 16) + (kDropped << 7))),
        kShift);
  }
};

/// Two hops, between which the numbers stay in registers.
template <class From, convert::NarrowFloat To, Mode kMode>
  requires(sizeof(From) <= 2)
struct Cast<From, To, kMode> {
  using Widen = Cast<From, float, Mode::plain>;
  using Narrow = Cast<float, To, kMode>;
  static constexpr int kCount = 32;
  [[gnu::always_inline]] static void run(const std::byte* src, std::byte* dst) {
    alignas(32) std::byte floats[4 * kCount];
    for (int i = 0; i < kCount; i += Widen::kCount) Widen::run(src + i * sizeof(From), floats + 4 * i);
    if constexpr (std::is_same_v<To, BFloat16> && sizeof(From) == 1 && kMode == Mode::plain) {
      // Eight bits need no rounding.
      const auto top = [&](int i) { return _mm256_srai_epi32(load_vector(floats + 32 * i), 16); };
      for (int i = 0; i < 2; ++i)
        store_vector(dst + 32 * i, order_after_pack(_mm256_packs_epi32(top(2 * i), top(2 * i + 1))));
    } else {
      for (int i = 0; i < kCount; i += Narrow::kCount) Narrow::run(floats + 4 * i, dst + i * sizeof(To));
    }
  }
};

#elif defined(__aarch64__)

template <>
struct Cast<Float16, float, Mode::plain> {
  static constexpr int kCount = 8;
  static void run(const std::byte* src, std::byte* dst) {
    float16x8_t halves;
    __builtin_memcpy(&halves, src, sizeof(halves));
    const float32x4x2_t floats{vcvt_f32_f16(vget_low_f16(halves)), vcvt_high_f32_f16(halves)};
    __builtin_memcpy(dst, &floats, sizeof(floats));
  }
};

template <>
struct Cast<float, Float16, Mode::plain> {
  static constexpr int kCount = 8;
  static void run(const std::byte* src, std::byte* dst) {
    float32x4x2_t floats;
    __builtin_memcpy(&floats, src, sizeof(floats));
    const float16x8_t halves = vcvt_high_f16_f32(vcvt_f16_f32(floats.val[0]), floats.val[1]);
    __builtin_memcpy(dst, &halves, sizeof(halves));
  }
};

#endif

}  // namespace restride::cpu::RESTRIDE_TARGET::blocks
