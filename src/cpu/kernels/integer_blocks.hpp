// The casts from and to integers that compilers vectorise badly or not at all. They give the rules' bits.
#pragma once

#include <concepts>

#include "cpu/kernels/convert_blocks.hpp"

#ifdef __AVX2__

namespace restride::cpu::RESTRIDE_TARGET::blocks {

template <class T>
concept Whole = std::is_integral_v<T> || std::is_same_v<T, convert::Bool>;

template <class T>
concept FitsInt32 = std::is_integral_v<T> && convert::kDigits<T> < 32;

template <class T>
concept LongInteger = std::is_integral_v<T> && sizeof(T) == 8;

// AVX2 cannot cast 64-bit integers. But the low bits of a float64 count in ones if it is just over the first of these
// numbers, and in 2^32s if it is just over the second. So each half of an integer can pass through one.
// Half as much again leaves room for negative counts.
inline constexpr double kCountsOnes = 0x1p52;
inline constexpr double kCountsHalves = 0x1p84;

/// Four numbers.
template <std::floating_point From>
__m256d load_doubles(const std::byte* src, int vector) {
  if constexpr (std::is_same_v<From, double>) return __m256d(load_floats(src, vector));
  return _mm256_cvtps_pd(__m128(load_half_vector(src + 16 * vector)));
}

inline __m256 without_nan(__m256 floats) { return _mm256_and_ps(floats, _mm256_cmp_ps(floats, floats, _CMP_ORD_Q)); }
inline __m256d without_nan(__m256d reals) { return _mm256_and_pd(reals, _mm256_cmp_pd(reals, reals, _CMP_ORD_Q)); }

template <Whole From, class To>
  requires(std::is_arithmetic_v<To> && sizeof(To) > sizeof(From))
struct Cast<From, To, Mode::plain> {
  static constexpr int kCount = 128 / sizeof(To);
  static void run(const std::byte* src, std::byte* dst) {
    for (int i = 0; i < 4; ++i) store_vector(dst + 32 * i, widened(src, i));
  }

  static __m256i widened(const std::byte* src, int vector) {
    const __m256i numbers = load_widened<From, sizeof(To)>(src, vector);
    if constexpr (std::is_same_v<To, float>) return __m256i(_mm256_cvtepi32_ps(numbers));
    if constexpr (std::is_same_v<To, double>) {
      const __m256d base = _mm256_set1_pd(1.5 * kCountsOnes);
      return __m256i(__m256d(_mm256_add_epi64(numbers, __m256i(base))) - base);
    }
    return numbers;
  }
};

/// Compilers put each round of packs in order, which takes twice the shuffles. Signed types share these kernels.
template <std::unsigned_integral To>
  requires(sizeof(To) <= 4)
struct Cast<std::uint64_t, To, Mode::plain> {
  static constexpr int kCount = 32 / sizeof(To);
  static void run(const std::byte* src, std::byte* dst) {
    if constexpr (sizeof(To) == 4) {
      store_vector(dst, order_after_pack(low_halves(src, 0)));
    } else if constexpr (sizeof(To) == 2) {
      store_vector(dst, words(src, 0));
    } else {
      store_vector(dst, order_after_pack(_mm256_packus_epi16(words(src, 0), words(src, 4))));
    }
  }

  static __m256i low_halves(const std::byte* src, int first) {
    return __m256i(_mm256_shuffle_ps(load_floats(src, first), load_floats(src, first + 1), 0b10'00'10'00));
  }

  /// Sixteen numbers, cut to the bits of `To`.
  static __m256i words(const std::byte* src, int first) {
    const auto cut = [src](int vector) { return low_halves(src, vector) & _mm256_set1_epi32(convert::kHighest<To>); };
    return order_after_two_packs(_mm256_packus_epi32(cut(first), cut(first + 2)));
  }
};

template <std::floating_point From, FitsInt32 To, Mode kMode>
struct Cast<From, To, kMode> {
  static constexpr int kCount = sizeof(To) == 1 ? 32 : 16;
  static void run(const std::byte* src, std::byte* dst) {
    if constexpr (std::is_same_v<To, std::int32_t>) {
      for (int i = 0; i < 2; ++i) store_vector(dst + 32 * i, whole(src, i));
    } else if constexpr (std::is_same_v<To, std::uint16_t>) {
      store_vector(dst, order_after_pack(_mm256_packus_epi32(whole(src, 0), whole(src, 1))));
    } else if constexpr (std::is_same_v<To, std::int16_t>) {
      store_vector(dst, order_after_pack(_mm256_packs_epi32(whole(src, 0), whole(src, 1))));
    } else {
      const __m256i first = _mm256_packs_epi32(whole(src, 0), whole(src, 1));
      const __m256i second = _mm256_packs_epi32(whole(src, 2), whole(src, 3));
      const __m256i bytes =
          std::is_signed_v<To> ? _mm256_packs_epi16(first, second) : _mm256_packus_epi16(first, second);
      store_vector(dst, order_after_two_packs(bytes));
    }
  }

  /// Eight numbers. What is out of range or NaN becomes the lowest int32, which packs to the lowest `To`.
  static __m256i whole(const std::byte* src, int vector) {
    constexpr auto kLimit = static_cast<From>(convert::kHighest<To>);
    if constexpr (std::is_same_v<From, double>) {
      const auto half = [&](int i) {
        __m256d reals = _mm256_min_pd(_mm256_set1_pd(kLimit), load_doubles<double>(src, 2 * vector + i));
        if constexpr (std::is_signed_v<To>) reals = without_nan(reals);
        return kMode == Mode::quantise ? _mm256_cvtpd_epi32(reals) : _mm256_cvttpd_epi32(reals);
      };
      return _mm256_set_m128i(half(1), half(0));
    } else {
      __m256 floats = _mm256_min_ps(_mm256_set1_ps(kLimit), load_floats(src, vector));
      if constexpr (std::is_signed_v<To>) floats = without_nan(floats);
      const __m256i numbers = kMode == Mode::quantise ? _mm256_cvtps_epi32(floats) : _mm256_cvttps_epi32(floats);
      // As a float, the highest int32 is itself out of range.
      return sizeof(To) == 4 ? numbers ^ __m256i(floats == kLimit) : numbers;
    }
  }
};

template <Mode kMode>
struct Cast<double, std::uint32_t, kMode> {
  static constexpr int kCount = 8;
  static void run(const std::byte* src, std::byte* dst) {
    const auto counted = [src](int vector) {
      // NaN becomes 0, as the maximum then gives its second operand.
      __m256d reals = _mm256_max_pd(load_doubles<double>(src, vector), _mm256_setzero_pd());
      reals = _mm256_min_pd(reals, _mm256_set1_pd(convert::kHighest<std::uint32_t>));
      if constexpr (kMode != Mode::quantise) reals = _mm256_round_pd(reals, _MM_FROUND_TO_ZERO | _MM_FROUND_NO_EXC);
      return __m256(reals + kCountsOnes);
    };
    store_vector(dst, order_after_pack(__m256i(_mm256_shuffle_ps(counted(0), counted(1), 0b10'00'10'00))));
  }
};

template <std::floating_point From, LongInteger To, Mode kMode>
struct Cast<From, To, kMode> {
  static constexpr int kCount = 8;
  static void run(const std::byte* src, std::byte* dst) {
    for (int i = 0; i < 2; ++i) store_vector(dst + 32 * i, whole(load_doubles<From>(src, i)));
  }

  static __m256i whole(__m256d reals) {
    // The power of two above the highest integer.
    constexpr auto kLimit = static_cast<double>(convert::kHighest<To>);
    if constexpr (std::is_signed_v<To>) reals = without_nan(reals);
    reals = _mm256_min_pd(_mm256_max_pd(reals, _mm256_set1_pd(convert::kLowest<To>)), _mm256_set1_pd(kLimit));
    if constexpr (kMode != Mode::quantise) reals = _mm256_round_pd(reals, _MM_FROUND_TO_ZERO | _MM_FROUND_NO_EXC);
    const __m256d high = reals + 1.5 * kCountsHalves;
    const __m256d low = reals - (high - 1.5 * kCountsHalves) + 1.5 * kCountsOnes;
    const __m256i ones = _mm256_sub_epi64(__m256i(low), __m256i(_mm256_set1_pd(1.5 * kCountsOnes)));
    return _mm256_add_epi64(_mm256_add_epi64(_mm256_slli_epi64(__m256i(high), 32), ones), __m256i(reals == kLimit));
  }
};

template <LongInteger From, std::floating_point To, Mode kMode>
struct Cast<From, To, kMode> {
  static constexpr int kCount = 8;
  static void run(const std::byte* src, std::byte* dst) {
    if constexpr (std::is_same_v<To, float>) {
      if (run_if_small(src, dst)) return;
    }
    for (int i = 0; i < 2; ++i) {
      const __m256i numbers = load_vector(src + 32 * i);
      if constexpr (std::is_same_v<To, float>) {
        _mm_storeu_ps(reinterpret_cast<float*>(dst) + 4 * i, _mm256_cvtpd_ps(nearest(rounded_to_odd(numbers))));
      } else {
        store_vector(dst + 32 * i, __m256i(nearest(kMode == Mode::odd ? rounded_to_odd(numbers) : numbers)));
      }
    }
  }

  /// Most are counts and indices that int32 holds, and it has an instruction.
  static bool run_if_small(const std::byte* src, std::byte* dst) {
    const auto low = __m256i(_mm256_shuffle_ps(load_floats(src, 0), load_floats(src, 1), 0b10'00'10'00));
    const auto high = __m256i(_mm256_shuffle_ps(load_floats(src, 0), load_floats(src, 1), 0b11'01'11'01));
    const __m256i signs = _mm256_srai_epi32(low, 31);
    const __m256i excess = std::is_signed_v<From> ? high ^ signs : high | signs;
    if (_mm256_testz_si256(excess, excess) == 0) return false;
    store_floats(dst, 0, _mm256_cvtepi32_ps(order_after_pack(low)));
    return true;
  }

  /// Only the last addition rounds.
  static __m256d nearest(__m256i numbers) {
    constexpr double kHighBase = kCountsHalves - static_cast<double>(convert::kLowest<From>);
    const auto high = __m256d(_mm256_srli_epi64(numbers, 32) ^ __m256i(_mm256_set1_pd(kHighBase)));
    const auto low = __m256d(_mm256_blend_epi32(numbers, __m256i(_mm256_set1_pd(kCountsOnes)), 0b1010'1010));
    return high - (kHighBase + kCountsOnes) + low;
  }

  /// So that float64 holds them exactly: see `convert::round_to_odd`.
  static __m256i rounded_to_odd(__m256i numbers) {
    const __m256i bias = _mm256_set1_epi64x(std::is_signed_v<From> ? std::int64_t{1} << 52 : 0);
    const __m256i is_exact = _mm256_srli_epi64(_mm256_add_epi64(numbers, bias), 53) == 0;
    const __m256i dropped = ~is_exact & 0x7FF;
    return (numbers | ((numbers & dropped) + dropped)) & ~dropped;
  }
};

}  // namespace restride::cpu::RESTRIDE_TARGET::blocks

#endif
