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

// The masks spare GCC 12 a false warning. It does not find these instructions in a comparison.
[[gnu::always_inline]] inline Bits at_most(Bits words, int limit) noexcept {
  return Bits(_mm512_maskz_min_epi32(0xFFFF, __m512i(words), _mm512_set1_epi32(limit)));
}
[[gnu::always_inline]] inline Bits at_least(Bits words, int limit) noexcept {
  return Bits(_mm512_maskz_max_epi32(0xFFFF, __m512i(words), _mm512_set1_epi32(limit)));
}

/// As `convert::encode`, but leaves each result in the top of its word, above bits of no meaning.
template <class To, Mode kMode>
[[gnu::always_inline]] inline Bits encode(Bits bits) noexcept {
  using F = Format<To>;
  constexpr int kBelow = 32 - F::kBits;
  constexpr std::uint32_t kMagnitude = convert::kFloatMagnitude;
  const Bits magnitude = bits & kMagnitude;
  const Bits capped = at_most(magnitude, F::kLargestAsFloat + (kMode == Mode::saturate ? 0 : 1 << F::kShift));
  Bits code;
  if constexpr (std::is_same_v<To, BFloat16>) {
    code = capped + 0x7FFF + (capped >> kBelow & 1);
  } else {
    const Bits exponent = at_least(capped & convert::kFloatInfinity, F::kSmallestNormalAsFloat);
    const Bits sum = Bits(Floats(capped) + Floats(exponent + (F::kShift << convert::kFloatFractionBits)));
    code = (sum << kBelow) + ((exponent - F::kSmallestNormalAsFloat) << (kBelow - F::kShift));
  }
  return (magnitude > convert::kFloatInfinity ? kMagnitude : code) | (bits & ~kMagnitude);
}

/// Rounding overflows to infinity by itself, and leaves the sign alone.
template <>
[[gnu::always_inline]] inline Bits encode<BFloat16, Mode::plain>(Bits bits) noexcept {
  const Bits rounded = bits + 0x7FFF + (bits >> 16 & 1);
  return (bits & convert::kFloatMagnitude) > convert::kFloatInfinity ? bits | convert::kFloatMagnitude : rounded;
}

/// Takes the top bytes of each word of two lines.
template <std::uint8_t Width>
[[gnu::always_inline]] inline __m512i pack_tops(Bits first, Bits second) noexcept {
  const bytes::Line picks = bytes::kPlacesInLine / Width * 4 + std::uint8_t{4 - Width} + bytes::kPlacesInLine % Width;
  return _mm512_permutex2var_epi8(__m512i(first), __m512i(picks), __m512i(second));
}

template <class To, Mode kMode>
void narrow(const std::byte* src, std::byte* dst, std::int64_t count, const Affine& /*affine*/) noexcept {
  constexpr int kWidth = sizeof(To);
  constexpr int kBlock = 2 * kFloatsInLine;
  const auto convert_block = [](auto first, auto second) {
    return pack_tops<kWidth>(encode<To, kMode>(Bits(first)), encode<To, kMode>(Bits(second)));
  };
  for (; count >= kBlock; count -= kBlock, src += 2 * kLine, dst += kBlock * kWidth) {
    const __m512i packed = convert_block(bytes::load<kLine>(src), bytes::load<kLine>(src + kLine));
    __builtin_memcpy(dst, &packed, kBlock * kWidth);
  }
  if (count == 0) return;
  const std::uint32_t floats = (1U << count) - 1;
  const __m512i packed = convert_block(_mm512_maskz_loadu_epi32(static_cast<__mmask16>(floats), src),
                                       _mm512_maskz_loadu_epi32(static_cast<__mmask16>(floats >> kFloatsInLine),
                                                                count > kFloatsInLine ? src + kLine : src));
  _mm512_mask_storeu_epi8(dst, (std::uint64_t{1} << count * kWidth) - 1, packed);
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
