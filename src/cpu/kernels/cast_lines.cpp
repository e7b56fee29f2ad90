// The casts among float32 and narrower numbers, a line of results at a time. Each store waits in a queue behind any
// streaming stores, so it pays to have fewer, and to pass through float32 in registers.
#include "cpu/kernels/target.hpp"

#ifdef RESTRIDE_HAS_LINE_VECTORS

#include "cpu/kernels/convert.hpp"
#include "cpu/kernels/line_decoders.hpp"
#include "cpu/kernels/line_encoders.hpp"

namespace restride::cpu::RESTRIDE_TARGET {
namespace {

template <class From, class To, Mode kMode>
void cast_lines(const std::byte* src, std::byte* dst, std::int64_t count, const Affine& /*affine*/) noexcept {
  constexpr int kBlock = kLine / sizeof(To);
  constexpr int kStep = kFloatsInLine * sizeof(From);
#pragma GCC unroll 1
  for (; count >= kBlock; count -= kBlock, src += kBlock * sizeof(From), dst += kLine) {
    bytes::store(
        dst, encode_line<From, To, kMode>([src](int i) { return Bits(load_floats<From>(src + i * kStep, 0xFFFF)); }));
  }
  if (count == 0) return;
  const __m512i last = encode_line<From, To, kMode>([&](int i) {
    const auto present = static_cast<__mmask16>(((std::uint64_t{1} << count) - 1) >> i * kFloatsInLine);
    return Bits(load_floats<From>(present != 0 ? src + i * kStep : src, present));
  });
  _mm512_mask_storeu_epi8(dst, (std::uint64_t{1} << count * sizeof(To)) - 1, last);
}

template <class From, class To>
ConvertKernel find_in_mode(Mode mode) noexcept {
  if (mode == Mode::saturate) return cast_lines<From, To, Mode::saturate>;
  if constexpr (std::is_same_v<From, To>)
    return nullptr;
  else
    return cast_lines<From, To, Mode::plain>;
}

template <class From>
ConvertKernel find_from(Scalar to, Mode mode) noexcept {
  if (to == Scalar::float16) return find_in_mode<From, convert::Float16>(mode);
  if (to == Scalar::bfloat16) return find_in_mode<From, BFloat16>(mode);
  if (to == Scalar::float8_e4m3fn) return find_in_mode<From, convert::Float8E4M3>(mode);
  if (to == Scalar::float8_e5m2) return find_in_mode<From, convert::Float8E5M2>(mode);
  return to == Scalar::float32 ? find_in_mode<From, float>(mode) : nullptr;
}

}  // namespace

ConvertKernel find_line_cast(Scalar from, Scalar to, Mode mode) noexcept {
  if (from == Scalar::uint8) return find_from<std::uint8_t>(to, mode);
  if (from == Scalar::int8) return find_from<std::int8_t>(to, mode);
  if (from == Scalar::uint16) return find_from<std::uint16_t>(to, mode);
  if (from == Scalar::int16) return find_from<std::int16_t>(to, mode);
  if (from == Scalar::float8_e4m3fn) return find_from<convert::Float8E4M3>(to, mode);
  if (from == Scalar::float8_e5m2) return find_from<convert::Float8E5M2>(to, mode);
  if (from == Scalar::float16) return find_from<convert::Float16>(to, mode);
  if (from == Scalar::bfloat16) return find_from<BFloat16>(to, mode);
  if (from == Scalar::float32) return find_from<float>(to, mode);
  // To anything narrower it would round twice.
  const bool is_plain_to_float = to == Scalar::float32 && mode == Mode::plain;
  return from == Scalar::float64 && is_plain_to_float ? cast_lines<double, float, Mode::plain> : nullptr;
}

}  // namespace restride::cpu::RESTRIDE_TARGET

#endif
