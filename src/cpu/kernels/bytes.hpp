// Vectors of bytes, and the few operations on them that need an instruction set's own intrinsics.
#pragma once

#include <cstddef>
#include <cstdint>

#if defined(__x86_64__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

#include "cpu/kernels/target.hpp"

namespace restride::cpu::RESTRIDE_TARGET::bytes {

template <class T, int Size>
struct VectorOf {
  typedef T type __attribute__((vector_size(Size)));  // NOLINT(modernize-use-using): GCC would drop the attribute
};

template <int Size>
using Bytes = typename VectorOf<std::uint8_t, Size>::type;

using Line = Bytes<kLine>;
inline constexpr Line kPlacesInLine{0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15,
                                    16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31,
                                    32, 33, 34, 35, 36, 37, 38, 39, 40, 41, 42, 43, 44, 45, 46, 47,
                                    48, 49, 50, 51, 52, 53, 54, 55, 56, 57, 58, 59, 60, 61, 62, 63};

[[gnu::always_inline]] inline std::int64_t lesser(std::int64_t a, std::int64_t b) noexcept { return a < b ? a : b; }

/// Hides how a value was made. Compilers would add its parts again to each offset from it.
template <class T>
[[gnu::always_inline]] inline T settled(T value) noexcept {
  asm("" : "+r"(value));
  return value;
}

/// The same for a vector. Compilers would load it again for each use.
template <class Vector>
[[gnu::always_inline]] inline Vector in_register(Vector vector) noexcept {
#ifdef __x86_64__
  asm("" : "+x"(vector));
#endif
  return vector;
}

/// Compilers would start later loads first, and run out of registers.
template <class Vector>
[[gnu::always_inline]] inline void finish_before_loads([[maybe_unused]] Vector& vector) noexcept {
#ifdef __x86_64__
  asm volatile("" : "+x"(vector) : : "memory");
#endif
}

#ifdef RESTRIDE_HAS_LINE_VECTORS
/// Makes a load happen once, and before the next. Zen 5 is slower from memory if a run's lines are loaded out of order.
template <class Vector>
[[gnu::always_inline]] inline Vector in_turn(Vector vector) noexcept {
  asm("" : "+v"(vector));
  asm("" : : "v"(vector));  // Statements with no output keep their order.
  return vector;
}
#endif

template <int Size>
[[gnu::always_inline]] inline Bytes<Size> load(const void* from) noexcept {
  Bytes<Size> vector;
  __builtin_memcpy(&vector, from, Size);
#ifdef RESTRIDE_HAS_LINE_VECTORS
  // Compilers would load it again for each use, which halves Zen 5's speed from memory if it straddles two lines.
  if constexpr (Size == kLine) asm("" : "+v"(vector));
#endif
  return vector;
}

template <class Vector>
[[gnu::always_inline]] inline void store(void* to, Vector vector) noexcept {
  __builtin_memcpy(to, &vector, sizeof vector);
}

[[gnu::always_inline]] inline void copy_line(const std::byte* from, std::byte* to) noexcept {
  for (int i = 0; i < kLine; i += kWidestBytes) store(to + i, load<kWidestBytes>(from + i));
}

/// Bytes of `set` where `mask` is all ones, and of `clear` where it is zero.
template <class Vector>
[[gnu::always_inline]] inline Vector select(Vector mask, Vector set, Vector clear) noexcept {
  return clear ^ ((clear ^ set) & mask);
}

/// Fills each 16-byte lane from `address(lane)`.
template <int Lanes, class Address>
[[gnu::always_inline]] inline Bytes<16 * Lanes> load_lanes(const Address& address) noexcept {
#ifdef RESTRIDE_HAS_LINE_VECTORS
  if constexpr (Lanes == 4) {
    const auto lane = [&](int i) { return __m128i(load<16>(address(i))); };
    const __m512i half = _mm512_inserti32x4(_mm512_zextsi128_si512(lane(0)), lane(1), 1);
    return Line(_mm512_inserti32x4(_mm512_inserti32x4(half, lane(2), 2), lane(3), 3));
  } else
#endif
#ifdef __AVX2__
      if constexpr (Lanes == 2) {
    return Bytes<32>(_mm256_inserti128_si256(_mm256_castsi128_si256(__m128i(load<16>(address(0)))),
                                             __m128i(load<16>(address(1))), 1));
  } else
#endif
    return load<16>(address(0));
}

[[gnu::always_inline]] inline Bytes<16> lane_of(Bytes<kVectorBytes> vector, [[maybe_unused]] int lane) noexcept {
#ifdef __AVX2__
  return Bytes<16>(lane == 0 ? _mm256_castsi256_si128(__m256i(vector)) : _mm256_extracti128_si256(__m256i(vector), 1));
#else
  return vector;
#endif
}

// `look_up` gives each lane's bytes at the indices in the same lane of `picks`, and 0 where the top bit is set.
#if defined(__AVX2__)
#define RESTRIDE_HAS_LOOK_UP
[[gnu::always_inline]] inline Bytes<16> look_up(Bytes<16> table, Bytes<16> picks) noexcept {
  return Bytes<16>(_mm_shuffle_epi8(__m128i(table), __m128i(picks)));
}
[[gnu::always_inline]] inline Bytes<32> look_up(Bytes<32> table, Bytes<32> picks) noexcept {
  return Bytes<32>(_mm256_shuffle_epi8(__m256i(table), __m256i(picks)));
}
#ifdef RESTRIDE_HAS_LINE_VECTORS
/// This one reaches the whole line, and keeps bytes of `found` in place of those zeros.
[[gnu::always_inline]] inline Line look_up(Line table, Line picks, Line found = Line{}) noexcept {
  const __mmask64 picked = ~_mm512_movepi8_mask(__m512i(picks));
  return Line(_mm512_mask_permutexvar_epi8(__m512i(found), picked, __m512i(picks), __m512i(table)));
}
/// Ignores all but the low six bits of each pick. The mask spares GCC 12 a false warning.
[[gnu::always_inline]] inline Line permute(Line table, Line picks) noexcept {
  return Line(_mm512_maskz_permutexvar_epi8(~__mmask64{0}, __m512i(picks), __m512i(table)));
}
#endif
#elif defined(__aarch64__)
#define RESTRIDE_HAS_LOOK_UP
[[gnu::always_inline]] inline Bytes<16> look_up(Bytes<16> table, Bytes<16> picks) noexcept {
  return Bytes<16>(vqtbl1q_u8(uint8x16_t(table), uint8x16_t(picks)));
}
#endif

/// Stores to an aligned address without loading its line into the cache first. Arm cores do that by themselves when
/// they see whole lines written.
[[gnu::always_inline]] inline void stream(void* to, Bytes<kVectorBytes> vector) noexcept {
#if defined(__AVX2__)
  _mm256_stream_si256(static_cast<__m256i*>(to), __m256i(vector));
#elif defined(__x86_64__)
  _mm_stream_si128(static_cast<__m128i*>(to), __m128i(vector));
#else
  store(to, vector);
#endif
}
#ifdef __AVX2__
[[gnu::always_inline]] inline void stream(void* to, Bytes<16> lane) noexcept {
  _mm_stream_si128(static_cast<__m128i*>(to), __m128i(lane));
}
#endif
#ifdef RESTRIDE_HAS_LINE_VECTORS
[[gnu::always_inline]] inline void stream(void* to, Line vector) noexcept {
  _mm512_stream_si512(static_cast<__m512i*>(to), __m512i(vector));
}
#endif

[[gnu::always_inline]] inline void fence_streams() noexcept {
#ifdef __x86_64__
  _mm_sfence();
#endif
}

}  // namespace restride::cpu::RESTRIDE_TARGET::bytes
