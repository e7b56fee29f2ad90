// A C++ type for each kind of number, and the encodings of the floats that C++ lacks. Host and device share this file.
#pragma once

#include <cstdint>
#include <type_traits>

// Always inlined, so that no object compiled for one instruction set lends its copy to another.
#ifdef __CUDACC__
#define RESTRIDE_RULE __host__ __device__ __forceinline__
#else
#define RESTRIDE_RULE [[gnu::always_inline]] inline
#endif

namespace restride::convert {

/// Any non-zero byte is true, which `bool` would not allow.
enum class Bool : std::uint8_t {};
enum class Float16 : std::uint16_t {};
enum class BFloat16 : std::uint16_t {};
enum class Float8E4M3 : std::uint8_t {};
enum class Float8E5M2 : std::uint8_t {};

template <class Part>
struct Complex {
  Part real;
  Part imag;
};

template <class T>
concept ComplexNumber = std::is_same_v<T, Complex<float>> || std::is_same_v<T, Complex<double>>;

/// The floats that have fewer bits than float32, which holds each of their values exactly.
template <class T>
concept NarrowFloat = std::is_enum_v<T> && !std::is_same_v<T, Bool>;

template <class To, class From>
RESTRIDE_RULE To reinterpret(From value) {
  return __builtin_bit_cast(To, value);
}

template <class T>
RESTRIDE_RULE T lesser(T a, T b) {
  return a < b ? a : b;
}

template <class T>
RESTRIDE_RULE T greater(T a, T b) {
  return a > b ? a : b;
}

inline constexpr int kFloatFractionBits = 23;
inline constexpr std::int32_t kFloatInfinity = 0x7F800000;
inline constexpr std::int32_t kFloatMagnitude = 0x7FFFFFFF;

/// A code is a number's bits without the sign. That after `kLargest` means overflow: infinity, or NaN where there is
/// none.
template <class T>
struct Format {
  static constexpr int kBits = 8 * sizeof(T);
  static constexpr int kFractionBits = std::is_same_v<T, Float16>      ? 10
                                       : std::is_same_v<T, BFloat16>   ? 7
                                       : std::is_same_v<T, Float8E4M3> ? 3
                                                                       : 2;
  static constexpr int kBias = (1 << (kBits - kFractionBits - 2)) - 1;
  static constexpr std::int32_t kSign = 1 << (kBits - 1);
  static constexpr std::int32_t kNaN = kSign - 1;
  static constexpr std::int32_t kLargest = kNaN - (std::is_same_v<T, Float8E4M3> ? 1 : 1 << kFractionBits);

  /// A normal number's float32 bits are `(code << kShift) + kRebias`.
  static constexpr int kShift = kFloatFractionBits - kFractionBits;
  static constexpr std::int32_t kRebias = (127 - kBias) << kFloatFractionBits;
  static constexpr std::int32_t kSmallestNormalAsFloat = kRebias + (1 << kFloatFractionBits);
  static constexpr std::int32_t kLargestAsFloat = (kLargest << kShift) + kRebias;
};

// What follows has no branches and no tables, so that compilers vectorise loops over it.

template <NarrowFloat T>
RESTRIDE_RULE float decode(T value) {
  using F = Format<T>;
  const std::uint32_t aligned = static_cast<std::uint32_t>(value) << (32 - F::kBits);
  if constexpr (std::is_same_v<T, BFloat16>) {
    return reinterpret<float>(aligned);
  } else {
    const std::uint32_t sign = aligned & ~std::uint32_t{kFloatMagnitude};
    const auto shifted = static_cast<std::int32_t>((aligned ^ sign) >> (32 - F::kBits - F::kShift));
    // Reading a subnormal as if it were normal adds an implicit one. The expression that removes it is the smaller of
    // the two for subnormals only.
    const auto as_normal = reinterpret<float>(shifted + F::kRebias);
    const float as_subnormal = as_normal + as_normal - reinterpret<float>(F::kSmallestNormalAsFloat);
    const auto finite = reinterpret<std::uint32_t>(lesser(as_normal, as_subnormal));
    const std::uint32_t special = shifted > (F::kLargest << F::kShift) ? kFloatInfinity : 0;
    return reinterpret<float>(finite | special | sign);
  }
}

/// Rounds to nearest even.
template <NarrowFloat T, bool kSaturate>
RESTRIDE_RULE T encode(float value) {
  using F = Format<T>;
  const auto bits = reinterpret<std::uint32_t>(value);
  const auto magnitude = static_cast<std::int32_t>(bits & kFloatMagnitude);
  const std::int32_t capped = lesser(magnitude, F::kLargestAsFloat + (kSaturate ? 0 : 1 << F::kShift));
  std::int32_t code = 0;
  if constexpr (std::is_same_v<T, BFloat16>) {
    code = (capped + 0x7FFF + ((capped >> F::kShift) & 1)) >> F::kShift;
  } else {
    // The adder does the rounding: the sum's last place is the result's, so its low bits count the result's units.
    const std::int32_t exponent = greater(capped & kFloatInfinity, F::kSmallestNormalAsFloat);
    const std::int32_t addend = exponent + (F::kShift << kFloatFractionBits);
    const auto units = reinterpret<std::int32_t>(reinterpret<float>(capped) + reinterpret<float>(addend)) - addend;
    code = units + ((exponent - F::kSmallestNormalAsFloat) >> F::kShift);
  }
  const std::uint32_t nan = magnitude > kFloatInfinity ? F::kNaN : 0;
  return static_cast<T>(static_cast<std::uint32_t>(code) | nan | ((bits >> (32 - F::kBits)) & F::kSign));
}

}  // namespace restride::convert
