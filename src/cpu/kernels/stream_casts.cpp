// The commonest conversions to float32 and narrower floats, streamed through an outlet.
#include "cpu/kernels/target.hpp"

#ifdef RESTRIDE_HAS_LINE_VECTORS

#include "cpu/kernels/convert.hpp"
#include "cpu/kernels/line_decoders.hpp"
#include "cpu/kernels/line_encoders.hpp"
#include "cpu/kernels/outlet_writer.hpp"

namespace restride::cpu::RESTRIDE_TARGET {
namespace {

/// Gives the values for the elements in `mask`, from number `first` on.
class CoefficientLines {
 public:
  /// If there are no values, each is `absent`.
  CoefficientLines(const Coefficients& coefficients, float absent) noexcept
      : values_(coefficients.uniform ? nullptr : static_cast<const std::byte*>(coefficients.values)) {
    if (coefficients.values != nullptr) __builtin_memcpy(&absent, coefficients.values, sizeof absent);
    uniform_ = _mm512_set1_ps(absent);
  }

  [[gnu::always_inline]] __m512 operator()(std::int64_t first, __mmask16 mask) const noexcept {
    return values_ == nullptr ? uniform_ : load_floats<float>(values_ + first * sizeof(float), mask);
  }

 private:
  const std::byte* values_;
  __m512 uniform_;
};

template <class From, class To, bool kAffine>
void stream_cast(const std::byte* src, std::byte* dst, std::int64_t count, const Affine& affine, std::int64_t lead,
                 Outlet& outlet) noexcept {
  constexpr std::int64_t kBlock = kLine / sizeof(To);
  // Neither of these changes any number, even -0.
  const CoefficientLines scale(affine.scale, 1.0F);
  const CoefficientLines shift(affine.shift, -0.0F);
  const auto convert = [&](std::int64_t first, std::uint64_t present) __attribute__((always_inline)) {
    const auto floats = [&](int i) __attribute__((always_inline)) {
      const auto mask = static_cast<__mmask16>(present >> i * kFloatsInLine);
      const std::int64_t at = mask != 0 ? first + i * kFloatsInLine : first;
      const __m512 values = load_floats<From>(src + at * sizeof(From), mask);
      return Bits(kAffine ? values * scale(at, mask) + shift(at, mask) : values);
    };
    return bytes::Line(encode_line<std::conditional_t<kAffine, float, From>, To, Mode::plain>(floats));
  };
  OutletWriter out(outlet);
  out.seek(dst);
  std::int64_t done = 0;
#pragma GCC unroll 1
  for (; done + kBlock <= count; done += kBlock) {
    for (unsigned i = 0; i < kBlock * sizeof(From); i += kLine)
      __builtin_prefetch(src + done * sizeof(From) + lead + i);
    out.put(convert(done, kWholeLine));
  }
  if (done < count) out.put(convert(done, first_bits(count - done)), (count - done) * sizeof(To));
}

template <class From, class To, bool kAffine>
StreamingKernel find_unless_identity() noexcept {
  if constexpr (std::is_same_v<From, To> && !kAffine) {
    return nullptr;
  } else {
    return stream_cast<From, To, kAffine>;
  }
}

template <class From, bool kAffine>
StreamingKernel find_from(Scalar to) noexcept {
  if (to == Scalar::float16) return find_unless_identity<From, convert::Float16, kAffine>();
  if (to == Scalar::bfloat16) return find_unless_identity<From, BFloat16, kAffine>();
  if constexpr (!std::is_integral_v<From> && sizeof(From) > 1) {
    if (to == Scalar::float8_e4m3fn) return stream_cast<From, convert::Float8E4M3, kAffine>;
    if (to == Scalar::float8_e5m2) return stream_cast<From, convert::Float8E5M2, kAffine>;
  }
  return to == Scalar::float32 ? find_unless_identity<From, float, kAffine>() : nullptr;
}

}  // namespace

StreamingKernel find_streaming_cast(Scalar from, Scalar to, bool is_affine) noexcept {
  if (from == Scalar::uint8) return is_affine ? find_from<std::uint8_t, true>(to) : find_from<std::uint8_t, false>(to);
  if (from == Scalar::float32) return is_affine ? find_from<float, true>(to) : find_from<float, false>(to);
  if (is_affine) return nullptr;
  if (from == Scalar::int8) return find_from<std::int8_t, false>(to);
  if (from == Scalar::uint16) return find_from<std::uint16_t, false>(to);
  if (from == Scalar::int16) return find_from<std::int16_t, false>(to);
  if (from == Scalar::float8_e4m3fn) return find_from<convert::Float8E4M3, false>(to);
  if (from == Scalar::float8_e5m2) return find_from<convert::Float8E5M2, false>(to);
  if (from == Scalar::float16) return find_from<convert::Float16, false>(to);
  if (from == Scalar::bfloat16) return find_from<BFloat16, false>(to);
  // To anything narrower it would round twice.
  return from == Scalar::float64 && to == Scalar::float32 ? stream_cast<double, float, false> : nullptr;
}

}  // namespace restride::cpu::RESTRIDE_TARGET

#endif
