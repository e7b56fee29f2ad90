// The AVX-512 intrinsics that the kernels use, as plain loops. It is included ahead of each kernel's own source.
//
// As on the hardware, a masked access touches no element that is masked off, and a misaligned streaming store faults.
#pragma once

#include <immintrin.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>

namespace restride::testing::emulated {

template <class T, int Count>
struct LanesOf {
  typedef T type __attribute__((vector_size(Count * sizeof(T))));
};
template <class T, int Count = 64 / sizeof(T)>
using Lanes = typename LanesOf<T, Count>::type;
using Bytes = Lanes<std::uint8_t>;
using Words = Lanes<std::uint32_t>;
using SignedWords = Lanes<std::int32_t>;

/// Replaces the lanes that `mask` selects with `make(lane)`. Inlining would take minutes to compile.
template <class Vector>
[[gnu::noinline]] Vector fill(Vector kept, std::uint64_t mask, const auto& make) {
  for (std::size_t lane = 0; lane < sizeof kept / sizeof kept[0]; ++lane) {
    if ((mask >> lane & 1) != 0) kept[lane] = make(lane);
  }
  return kept;
}

template <class Vector>
Vector blend(Vector kept, std::uint64_t mask, Vector chosen) {
  return fill(kept, mask, [&](std::size_t lane) { return chosen[lane]; });
}

template <class Vector>
Vector load(Vector kept, std::uint64_t mask, const void* from) {
  return fill(kept, mask, [&](std::size_t lane) {
    auto element = kept[0];
    __builtin_memcpy(&element, static_cast<const std::byte*>(from) + lane * sizeof element, sizeof element);
    return element;
  });
}

template <class To, class From, int Count = 16>
Lanes<To, Count> cast(std::uint64_t mask, auto numbers) {
  return fill(Lanes<To, Count>{}, mask, [&](std::size_t lane) { return To(Lanes<From, Count>(numbers)[lane]); });
}

template <class Vector>
[[gnu::noinline]] std::uint64_t mask_of(Vector truths) {
  std::uint64_t mask = 0;
  for (std::size_t lane = 0; lane < sizeof truths / sizeof truths[0]; ++lane) {
    mask |= std::uint64_t{truths[lane] != 0} << lane;
  }
  return mask;
}

template <class Vector>
Vector permute(Vector kept, std::uint64_t mask, Vector picks, Vector low, Vector high) {
  constexpr std::size_t kCount = sizeof kept / sizeof kept[0];
  return fill(kept, mask,
              [&](std::size_t lane) { return ((picks[lane] & kCount) == 0 ? low : high)[picks[lane] % kCount]; });
}

inline __m512i look_up(__m512i kept, std::uint64_t mask, __m512i picks, __m512i table) {
  return __m512i(permute(Bytes(kept), mask, Bytes(picks), Bytes(table), Bytes(table)));
}

[[gnu::noinline]] inline void store(void* to, std::uint64_t mask, __m512i line) {
  for (int lane = 0; lane < 64; ++lane) {
    if ((mask >> lane & 1) != 0) static_cast<std::uint8_t*>(to)[lane] = Bytes(line)[lane];
  }
}

inline void stream(void* to, __m512i line) {
  if (reinterpret_cast<std::uintptr_t>(to) % sizeof line != 0) __builtin_trap();
  __builtin_memcpy(to, &line, sizeof line);
}

inline __m512i insert_quarter(__m512i line, __m128i quarter, int place) {
  line[2 * place] = quarter[0];
  line[2 * place + 1] = quarter[1];
  return line;
}

// As with the instructions, the second operand wins if either is a NaN or both are zeros.
template <class Vector>
Vector least(std::uint64_t mask, Vector a, Vector b) {
  return blend(Vector{}, mask, a < b ? a : b);
}
template <class Vector>
Vector greatest(std::uint64_t mask, Vector a, Vector b) {
  return blend(Vector{}, mask, a > b ? a : b);
}

template <class T>
Lanes<T> broadcast(T value) {
  return fill(Lanes<T>{}, ~0ULL, [&](std::size_t) { return value; });
}

template <int Predicate>
__mmask16 compare(__m512 a, __m512 b) {
  static_assert(Predicate == _CMP_UNORD_Q || Predicate == _CMP_ORD_Q);
  const __mmask16 unordered = mask_of((a != a) | (b != b));
  return Predicate == _CMP_UNORD_Q ? unordered : ~unordered;
}

template <bool kTruncates>
__m512i to_words(std::uint64_t mask, __m512 floats) {
  return __m512i(fill(SignedWords{}, mask, [&](std::size_t lane) {
    return kTruncates ? _mm_cvttss_si32(_mm_set_ss(floats[lane])) : _mm_cvtss_si32(_mm_set_ss(floats[lane]));
  }));
}

/// Each quarter has that of `a` and then that of `b`, clamped.
template <class To, class From>
__m512i pack(__m512i a, __m512i b) {
  constexpr std::size_t kEach = 16 / sizeof(From);
  return __m512i(fill(Lanes<To>{}, ~0ULL, [&](std::size_t lane) {
    const int number = Lanes<From>(lane / kEach % 2 == 0 ? a : b)[lane / kEach / 2 * kEach + lane % kEach];
    return To(std::clamp<int>(number, std::numeric_limits<To>::min(), std::numeric_limits<To>::max()));
  }));
}

inline __m512 from_halves(std::uint64_t mask, __m256i halves) {
  return fill(__m512{}, mask, [&](std::size_t lane) { return _cvtsh_ss(Lanes<std::uint16_t, 16>(halves)[lane]); });
}

template <int Rounding>
__m256i to_halves(std::uint64_t mask, __m512 floats) {
  return fill(Lanes<std::uint16_t, 16>{}, mask, [&](std::size_t lane) { return _cvtss_sh(floats[lane], Rounding); });
}

}  // namespace restride::testing::emulated

namespace emu = restride::testing::emulated;

#define __AVX512VBMI__ 1
// The kernels' only assembly is hints to the optimiser, some of which name a 64-byte register.
#define asm(...) (void)0

// The compiler's header has these four as macros.
#undef _mm512_cmp_ps_mask
#undef _mm512_cmplt_epu8_mask
#undef _mm512_inserti32x4
#undef _mm512_maskz_cvtps_ph

#define _mm_maskz_loadu_epi8(mask, from) __m128i(emu::load(emu::Lanes<std::uint8_t, 16>{}, mask, from))
#define _mm256_maskz_loadu_epi16(mask, from) __m256i(emu::load(emu::Lanes<std::uint16_t, 16>{}, mask, from))
#define _mm512_maskz_loadu_epi8(mask, from) __m512i(emu::load(emu::Bytes{}, mask, from))
#define _mm512_mask_loadu_epi8(kept, mask, from) __m512i(emu::load(emu::Bytes(kept), mask, from))
#define _mm512_maskz_loadu_ps(mask, from) emu::load(__m512{}, mask, from)
#define _mm512_maskz_loadu_pd(mask, from) emu::load(__m512d{}, mask, from)
#define _mm512_mask_storeu_epi8 emu::store
#define _mm512_stream_si512 emu::stream

#define _mm512_set1_epi8(value) __m512i(emu::broadcast<char>(value))
#define _mm512_set1_epi32(value) __m512i(emu::broadcast<int>(value))
#define _mm512_set1_ps emu::broadcast<float>
#define _mm512_inserti32x4 emu::insert_quarter
#define _mm512_zextsi128_si512(quarter) emu::insert_quarter(__m512i{}, quarter, 0)

#define _mm512_mask_permutexvar_epi8 emu::look_up
#define _mm512_maskz_permutexvar_epi8(mask, picks, table) _mm512_mask_permutexvar_epi8(__m512i{}, mask, picks, table)
#define _mm512_permutex2var_epi8(low, picks, high) \
  __m512i(emu::permute(emu::Bytes{}, ~0ULL, emu::Bytes(picks), emu::Bytes(low), emu::Bytes(high)))
#define _mm512_permutex2var_epi32(low, picks, high) \
  __m512i(emu::permute(emu::Words{}, ~0ULL, emu::Words(picks), emu::Words(low), emu::Words(high)))

#define _mm512_cmp_ps_mask(a, b, predicate) emu::compare<predicate>(a, b)
#define _mm512_cmplt_epu8_mask(a, b) emu::mask_of(emu::Bytes(a) < emu::Bytes(b))
#define _mm512_movepi8_mask(a) emu::mask_of(emu::Bytes(a) >> 7)
#define _mm512_test_epi32_mask(a, b) emu::mask_of(emu::Words((a) & (b)))

#define _mm512_mask_mov_epi32(kept, mask, a) __m512i(emu::blend(emu::Words(kept), mask, emu::Words(a)))
#define _mm512_mask_add_epi32(kept, mask, a, b) _mm512_mask_mov_epi32(kept, mask, emu::Words(a) + emu::Words(b))
#define _mm512_mask_or_epi32(kept, mask, a, b) _mm512_mask_mov_epi32(kept, mask, (a) | (b))
#define _mm512_maskz_slli_epi32(mask, a, bits) _mm512_mask_mov_epi32(__m512i{}, mask, emu::Words(a) << (bits))
#define _mm512_maskz_min_epi32(mask, a, b) __m512i(emu::least(mask, emu::SignedWords(a), emu::SignedWords(b)))
#define _mm512_maskz_max_epi32(mask, a, b) __m512i(emu::greatest(mask, emu::SignedWords(a), emu::SignedWords(b)))
#define _mm512_maskz_min_ps emu::least<__m512>
#define _mm512_maskz_max_ps emu::greatest<__m512>

#define _mm512_maskz_cvtepi8_epi32(mask, a) __m512i(emu::cast<int, std::int8_t>(mask, a))
#define _mm512_maskz_cvtepu8_epi32(mask, a) __m512i(emu::cast<int, std::uint8_t>(mask, a))
#define _mm512_maskz_cvtepi16_epi32(mask, a) __m512i(emu::cast<int, std::int16_t>(mask, a))
#define _mm512_maskz_cvtepu16_epi32(mask, a) __m512i(emu::cast<int, std::uint16_t>(mask, a))
#define _mm512_maskz_cvtepi32_ps emu::cast<float, int>
#define _mm512_maskz_cvtps_epi32 emu::to_words<false>
#define _mm512_maskz_cvttps_epi32 emu::to_words<true>
#define _mm512_maskz_cvtpd_ps emu::cast<float, double, 8>
#define _mm512_maskz_cvtph_ps emu::from_halves
#define _mm512_maskz_cvtps_ph(mask, floats, rounding) emu::to_halves<rounding>(mask, floats)

#define _mm512_packs_epi16 emu::pack<std::int8_t, std::int16_t>
#define _mm512_packus_epi16 emu::pack<std::uint8_t, std::int16_t>
#define _mm512_packs_epi32 emu::pack<std::int16_t, std::int32_t>
#define _mm512_packus_epi32 emu::pack<std::uint16_t, std::int32_t>
