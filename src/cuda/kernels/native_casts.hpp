// The casts that a GPU has instructions for. They give the bits of `convert::cast`, NaNs aside.
#pragma once

#include <cstdint>
#include <type_traits>

#include "convert/rules.hpp"
#include "cuda/kernels/arguments.hpp"

namespace restride::cuda {

#if __CUDA_ARCH__ >= 800
namespace native {

using namespace convert;

/// CUDA 12.0 knows these instructions only for sm_90.
inline constexpr bool kHasFloat8 =
    __CUDA_ARCH__ >= (__CUDACC_VER_MAJOR__ == 12 && __CUDACC_VER_MINOR__ == 0 ? 900 : 890);

template <class T>
inline constexpr bool kHasFormat = std::is_same_v<T, Float16> || std::is_same_v<T, BFloat16> ||
                                   (kHasFloat8 && (std::is_same_v<T, Float8E4M3> || std::is_same_v<T, Float8E5M2>));

/// The first goes to the lower bits.
template <class T>
__device__ __forceinline__ std::uint32_t round_pair(float first, float second) {
  std::uint32_t halves = 0;
  std::uint16_t bytes = 0;
  if constexpr (std::is_same_v<T, Float16>) {
    asm("cvt.rn.f16x2.f32 %0, %2, %1;" : "=r"(halves) : "f"(first), "f"(second));
  } else if constexpr (std::is_same_v<T, BFloat16>) {
    asm("cvt.rn.bf16x2.f32 %0, %2, %1;" : "=r"(halves) : "f"(first), "f"(second));
  } else if constexpr (std::is_same_v<T, Float8E4M3>) {
    asm("cvt.rn.satfinite.e4m3x2.f32 %0, %2, %1;" : "=h"(bytes) : "f"(first), "f"(second));
  } else {
    asm("cvt.rn.satfinite.e5m2x2.f32 %0, %2, %1;" : "=h"(bytes) : "f"(first), "f"(second));
  }
  return halves | bytes;
}

/// As many values as fill a word. The instructions saturate for 8 bits, and overflow for 16.
template <class T, bool kSaturate>
__device__ __forceinline__ std::uint32_t encode(const float* values) {
  using F = Format<T>;
  if constexpr (sizeof(T) == 2) {
    const auto limited = [](float value) {
      return kSaturate ? clamp_magnitude(value, reinterpret<float>(F::kLargestAsFloat)) : value;
    };
    return round_pair<T>(limited(values[0]), limited(values[1]));
  } else {
    std::uint32_t word = round_pair<T>(values[0], values[1]) | round_pair<T>(values[2], values[3]) << 16;
    // The code after the largest means overflow, and a tie goes to the even one of the two.
    constexpr std::int32_t kLastToFit = F::kLargestAsFloat + (1 << (F::kShift - 1)) - F::kLargest % 2;
    RESTRIDE_UNROLL
    for (int i = 0; i < 4; ++i) {
      if (!kSaturate && fabsf(values[i]) > reinterpret<float>(kLastToFit)) word += 1U << (8 * i);
    }
    return word;
  }
}

template <class T, bool kSaturate, int kWords>
__device__ __forceinline__ void encode_all(const float* values, std::uint32_t (&words)[kWords]) {
  RESTRIDE_UNROLL
  for (int i = 0; i < kWords; ++i) words[i] = encode<T, kSaturate>(values + i * 4 / sizeof(T));
}

/// For any but bfloat16, which needs no instruction.
template <class T>
__device__ __forceinline__ float decode(T value) {
  auto half = static_cast<std::uint16_t>(value);
  if constexpr (std::is_same_v<T, Float8E5M2>) half <<= 8;
  if constexpr (std::is_same_v<T, Float8E4M3>) {
    std::uint32_t halves;
    asm("cvt.rn.f16x2.e4m3x2 %0, %1;" : "=r"(halves) : "h"(half));
    half = static_cast<std::uint16_t>(halves);
  }
  float result;
  asm("cvt.f32.f16 %0, %1;" : "=f"(result) : "h"(half));
  return result;
}

/// For 8 or 16 bits. These clamp, and give 0 for NaN.
template <class To, bool kNearest>
__device__ __forceinline__ To to_integer(float value) {
  std::uint32_t bits;
#define RESTRIDE_CONVERT(type, name)                               \
  if constexpr (std::is_same_v<To, type> && kNearest) {            \
    asm("cvt.rni." name ".f32 %0, %1;" : "=r"(bits) : "f"(value)); \
  } else if constexpr (std::is_same_v<To, type>) {                 \
    asm("cvt.rzi." name ".f32 %0, %1;" : "=r"(bits) : "f"(value)); \
  }
  RESTRIDE_CONVERT(std::int8_t, "s8")
  RESTRIDE_CONVERT(std::uint8_t, "u8")
  RESTRIDE_CONVERT(std::int16_t, "s16")
  RESTRIDE_CONVERT(std::uint16_t, "u16")
#undef RESTRIDE_CONVERT
  return static_cast<To>(bits);
}

}  // namespace native
#endif

/// One hop of a route.
template <class To, convert::Mode kMode, class From>
RESTRIDE_KERNEL To cast_natively(From value) {
#if __CUDA_ARCH__ >= 800
  if constexpr (native::kHasFormat<From> && !std::is_same_v<From, convert::BFloat16> && std::is_same_v<To, float>) {
    return convert::cast<float, kMode>(native::decode(value));
  } else if constexpr (std::is_same_v<From, float> && native::kHasFormat<To>) {
    const float alone[4] = {value};
    return static_cast<To>(native::encode<To, kMode == convert::Mode::saturate>(alone));
  } else if constexpr (std::is_same_v<From, float> && std::is_integral_v<To> && sizeof(To) <= 2) {
    return native::to_integer<To, kMode == convert::Mode::quantise>(value);
  } else
#endif
  {
    return convert::cast<To, kMode>(value);
  }
}

}  // namespace restride::cuda
