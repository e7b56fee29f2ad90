// The casts from and to complex numbers, for which compilers take too many shuffles. They give the rules' bits.
#pragma once

#include <concepts>

#include "cpu/kernels/integer_blocks.hpp"

#ifdef __AVX2__

namespace restride::cpu::RESTRIDE_TARGET::blocks {

using convert::Complex;

template <std::floating_point Float>
struct Cast<Float, Complex<Float>, Mode::plain> {
  static constexpr int kCount = 64 / sizeof(Float);
  static void run(const std::byte* src, std::byte* dst) {
    for (int i = 0; i < 2; ++i) store_with_zeros(dst + 64 * i, load_vector(src + 32 * i));
  }

  static void store_with_zeros(std::byte* dst, __m256i reals) {
    // Unpacking works within each lane.
    reals = _mm256_permute4x64_epi64(reals, 0b11'01'10'00);
    const __m256i zeros{};
    store_vector(dst, sizeof(Float) == 4 ? _mm256_unpacklo_epi32(reals, zeros) : _mm256_unpacklo_epi64(reals, zeros));
    store_vector(dst + 32,
                 sizeof(Float) == 4 ? _mm256_unpackhi_epi32(reals, zeros) : _mm256_unpackhi_epi64(reals, zeros));
  }
};

template <>
struct Cast<double, Complex<float>, Mode::plain> {
  static constexpr int kCount = 16;
  static void run(const std::byte* src, std::byte* dst) {
    for (int i = 0; i < 4; ++i) {
      store_vector(dst + 32 * i, _mm256_cvtepu32_epi64(__m128i(_mm256_cvtpd_ps(load_doubles<double>(src, i)))));
    }
  }
};

/// The zeros that widen each number are cast along with it.
template <>
struct Cast<std::int32_t, Complex<float>, Mode::plain> {
  static constexpr int kCount = 16;
  static void run(const std::byte* src, std::byte* dst) {
    for (int i = 0; i < 4; ++i) store_floats(dst, i, _mm256_cvtepi32_ps(load_widened<std::uint32_t, 8>(src, i)));
  }
};

/// Two hops, between which the numbers stay in registers.
template <class From, class Float>
  requires(!std::is_same_v<From, Float> && requires { Cast<From, Float, Mode::plain>::kCount; })
struct Cast<From, Complex<Float>, Mode::plain> {
  using Real = Cast<From, Float, Mode::plain>;
  static constexpr int kCount = Real::kCount;
  [[gnu::always_inline]] static void run(const std::byte* src, std::byte* dst) {
    alignas(32) std::byte reals[kCount * sizeof(Float)];
    Real::run(src, reals);
    for (std::size_t at = 0; at < sizeof(reals); at += 32) {
      Cast<Float, Complex<Float>, Mode::plain>::store_with_zeros(dst + 2 * at, load_vector(reals + at));
    }
  }
};

template <class Float>
struct Cast<Complex<Float>, convert::Bool, Mode::plain> {
  static constexpr int kCount = 32;
  static void run(const std::byte* src, std::byte* dst) {
    const auto pair = [src](int first) { return _mm256_packs_epi32(are_zero(src, first), are_zero(src, first + 1)); };
    const __m256i bools = _mm256_add_epi8(_mm256_packs_epi16(pair(0), pair(2)), _mm256_set1_epi8(1));
    // The lanes take turns: by two numbers, or by one if it fills a lane.
    const __m128i first = _mm256_castsi256_si128(bools);
    const __m128i second = _mm256_extracti128_si256(bools, 1);
    bytes::store(dst, sizeof(Float) == 4 ? _mm_unpacklo_epi16(first, second) : _mm_unpacklo_epi8(first, second));
    bytes::store(dst + 16, sizeof(Float) == 4 ? _mm_unpackhi_epi16(first, second) : _mm_unpackhi_epi8(first, second));
  }

  /// A mask for each of eight numbers.
  static __m256i are_zero(const std::byte* src, int vector) {
    const auto joined = [](__m256 first, __m256 second) {
      return _mm256_or_ps(_mm256_shuffle_ps(first, second, 0b10'00'10'00),
                          _mm256_shuffle_ps(first, second, 0b11'01'11'01));
    };
    if constexpr (sizeof(Float) == 4) {
      const auto bits = __m256i(joined(load_floats(src, 2 * vector), load_floats(src, 2 * vector + 1)));
      return _mm256_cmpeq_epi32(bits & _mm256_set1_epi32(INT32_MAX), __m256i{});
    } else {
      const auto magnitudes = [&](int i) { return __m256(load_vector(src + 32 * (4 * vector + i)) & INT64_MAX); };
      const __m256 bits = joined(joined(magnitudes(0), magnitudes(1)), joined(magnitudes(2), magnitudes(3)));
      return _mm256_cmpeq_epi32(__m256i(bits), __m256i{});
    }
  }
};

}  // namespace restride::cpu::RESTRIDE_TARGET::blocks

#endif
