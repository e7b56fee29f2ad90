// The casts from float32 that take longer than memory does, a line at a time. They give the rules' bits, NaN payloads
// aside.
#include "cpu/kernels/target.hpp"

#ifdef RESTRIDE_HAS_LINE_VECTORS

#include <immintrin.h>

#include "cpu/kernels/bytes.hpp"
#include "cpu/kernels/convert.hpp"

namespace restride::cpu::RESTRIDE_TARGET {
namespace {

using convert::BFloat16;
using convert::Format;
using convert::Mode;

using Bits = bytes::VectorOf<std::uint32_t, kLine>::type;
using Floats = bytes::VectorOf<float, kLine>::type;

constexpr int kFloatsInLine = kLine / sizeof(float);
constexpr std::uint32_t kMagnitude = convert::kFloatMagnitude;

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

/// Leaves each result in the top half of its word.
template <Mode kMode>
[[gnu::always_inline]] inline __m512i encode_bfloat16(Bits bits) noexcept {
  auto finite = __m512i(bits);
  if constexpr (kMode == Mode::saturate) {
    finite = __m512i(at_most(bits & kMagnitude, Format<BFloat16>::kLargestAsFloat) | (bits & ~kMagnitude));
  }
  // Adding half a unit rounds all but an even number's tie. It overflows to infinity by itself, and spares the sign.
  const __mmask16 rounds = _mm512_test_epi32_mask(finite, _mm512_set1_epi32(0x1'7FFF));
  const __m512i rounded = _mm512_mask_add_epi32(finite, rounds, finite, _mm512_set1_epi32(0x8000));
  return _mm512_mask_or_epi32(rounded, find_nans(bits), __m512i(bits), _mm512_set1_epi32(kMagnitude));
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
  const __m512i addend = _mm512_permutex2var_epi32(addends<F>(0), __m512i(exponent), addends<F>(kFloatsInLine));
  const auto codes = __m512i(Floats(capped) + Floats(addend));
  return kHighest == F::kNaN ? codes : _mm512_mask_mov_epi32(codes, find_nans(bits), _mm512_set1_epi32(F::kNaN));
}

/// Casts `line(i)` for as many lines as fill one with results.
template <class To, Mode kMode>
[[gnu::always_inline]] inline __m512i narrow_line(const auto& line) noexcept {
  if constexpr (std::is_same_v<To, BFloat16>) {
    const auto tops = __m512i(bytes::kPlacesInLine / 2 * 4 + 2 + bytes::kPlacesInLine % 2);
    return _mm512_permutex2var_epi8(encode_bfloat16<kMode>(line(0)), tops, encode_bfloat16<kMode>(line(1)));
  } else {
    const bytes::Line lowest = bytes::kPlacesInLine * 4;
    __m512i codes{};
    __m512i tops{};
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i) {
      const Bits bits = line(i);
      const __mmask64 quarter = std::uint64_t{0xFFFF} << i * kFloatsInLine;
      codes = _mm512_mask_permutexvar_epi8(codes, quarter, __m512i(lowest), encode_float8<Format<To>, kMode>(bits));
      tops = _mm512_mask_permutexvar_epi8(tops, quarter, __m512i(lowest + 3), __m512i(bits));
    }
    return codes | (tops & _mm512_set1_epi8(INT8_MIN));
  }
}

template <class To, Mode kMode>
void narrow(const std::byte* src, std::byte* dst, std::int64_t count, const Affine& /*affine*/) noexcept {
  constexpr int kBlock = kLine / sizeof(To);
  for (; count >= kBlock; count -= kBlock, src += kBlock * sizeof(float), dst += kLine) {
    bytes::store(dst, narrow_line<To, kMode>([src](int i) {
                   auto bits = Bits(bytes::load<kLine>(src + i * kLine));
                   asm("" : "+v"(bits));  // Or the compiler loads it again for each use.
                   return bits;
                 }));
  }
  if (count == 0) return;
  const __m512i last = narrow_line<To, kMode>([&](int i) {
    const auto present = static_cast<__mmask16>(((std::uint64_t{1} << count) - 1) >> i * kFloatsInLine);
    return Bits(_mm512_maskz_loadu_epi32(present, present != 0 ? src + i * kLine : src));
  });
  _mm512_mask_storeu_epi8(dst, (std::uint64_t{1} << count * sizeof(To)) - 1, last);
}

template <class To>
ConvertKernel narrow_in_mode(Mode mode) noexcept {
  return mode == Mode::saturate ? narrow<To, Mode::saturate> : narrow<To, Mode::plain>;
}

}  // namespace

ConvertKernel find_narrowing(Scalar to, Mode mode) noexcept {
  if (to == Scalar::bfloat16) return narrow_in_mode<BFloat16>(mode);
  if (to == Scalar::float8_e4m3fn) return narrow_in_mode<convert::Float8E4M3>(mode);
  return to == Scalar::float8_e5m2 ? narrow_in_mode<convert::Float8E5M2>(mode) : nullptr;
}

}  // namespace restride::cpu::RESTRIDE_TARGET

#endif
