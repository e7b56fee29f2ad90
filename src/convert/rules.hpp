// The rules of conversion, one number at a time. Host and device share this file; a GPU's own casts must match it.
//
// They assume IEEE arithmetic as a program starts with it: rounding to nearest even, subnormals kept, nothing fused.
#pragma once

#include <cstdint>
#include <limits>
#include <type_traits>

#include "convert/numbers.hpp"

namespace restride::convert {

enum class Mode {
  /// Into a float: to nearest even. From a float into an integer: toward zero, clamped. Between integers: wraps.
  plain,
  /// As `plain`, but clamps where that would wrap or give infinity.
  saturate,
  /// From a float into an integer: to nearest even, clamped.
  quantise,
  /// Into a float that is on its way to a narrow one: keeps enough for that rounding to act as the only one.
  odd,
};
inline constexpr int kModes = 4;

template <class T>
inline constexpr T kLowest = std::numeric_limits<T>::lowest();
template <class T>
inline constexpr T kHighest = std::numeric_limits<T>::max();
template <class T>
inline constexpr int kDigits = std::numeric_limits<T>::digits;

/// Clears the low bits, and sets the one above them if any was set.
template <int kLowBits, class T>
RESTRIDE_RULE T fold_low_bits(T value) {
  constexpr T kLow = (T{1} << kLowBits) - 1;
  return (value | ((value & kLow) + kLow)) & ~kLow;
}

/// Rounding to odd and then to nearest with at least two bits fewer is the same as rounding to nearest.
template <class To, class From>
RESTRIDE_RULE To round_to_odd(From value) {
  if constexpr (std::is_integral_v<From>) {
    const From high = value >> (kDigits<To> - 1);
    const bool exact = high == 0 || (std::is_signed_v<From> && high == static_cast<From>(-1));
    return static_cast<To>(exact ? value : fold_low_bits<8 * sizeof(From) - kDigits<To>>(value));
  } else {
    // Two bits more than float16 has, and few enough to be exact in float32 among bfloat16's subnormals.
    constexpr int kKeptDigits = 13;
    const auto bits = fold_low_bits<kDigits<From> - kKeptDigits>(reinterpret<std::uint64_t>(value));
    return static_cast<To>(reinterpret<From>(bits));
  }
}

/// NaN stays NaN.
template <class Float>
RESTRIDE_RULE Float clamp_magnitude(Float value, Float limit) {
  return lesser(limit, greater(-limit, value));
}

template <class To, class From>
RESTRIDE_RULE To clamp_integer(From value) {
  if constexpr (std::is_signed_v<From> && (std::is_unsigned_v<To> || sizeof(To) < sizeof(From))) {
    value = greater(value, static_cast<From>(kLowest<To>));
  }
  if constexpr (kDigits<To> < kDigits<From>) value = lesser(value, static_cast<From>(kHighest<To>));
  return static_cast<To>(value);
}

/// To nearest even, at least for every value in the range of `To`.
template <class To, class Float>
RESTRIDE_RULE Float round_to_whole(Float value) {
  // From this size on, floats have no fraction.
  constexpr auto kWhole = static_cast<Float>(std::uint64_t{1} << (kDigits<Float> - 1));
  if constexpr (kDigits<To> < kDigits<Float> - 2) {
    constexpr Float kAddend = kWhole + kWhole / 2;
    return value + kAddend - kAddend;
  } else {
    const Float addend = value < 0 ? -kWhole : kWhole;
    return value > -kWhole && value < kWhole ? value + addend - addend : value;
  }
}

/// Toward zero and clamped; NaN gives 0.
template <class To, class Float>
RESTRIDE_RULE To truncate(Float value) {
  if constexpr (std::is_signed_v<To>) value = __builtin_isnan(value) ? Float(0) : value;
  value = greater(value, static_cast<Float>(kLowest<To>));
  // Where the float cannot hold the highest integer, this is the power of two above it.
  constexpr auto kLimit = static_cast<Float>(kHighest<To>);
  if constexpr (kDigits<To> <= kDigits<Float>) {
    return static_cast<To>(lesser(value, kLimit));
  } else {
    return value < kLimit ? static_cast<To>(value) : kHighest<To>;
  }
}

template <class To, Mode kMode, class From>
RESTRIDE_RULE To to_integer(From value) {
  if constexpr (std::is_floating_point_v<From>) {
    return truncate<To>(kMode == Mode::quantise ? round_to_whole<To>(value) : value);
  } else {
    return kMode == Mode::saturate ? clamp_integer<To>(value) : static_cast<To>(value);
  }
}

template <class To, Mode kMode, class From>
RESTRIDE_RULE To to_float(From value) {
  if constexpr (kMode == Mode::odd) {
    return round_to_odd<To>(value);
  } else if constexpr (kMode == Mode::saturate) {
    return clamp_magnitude(static_cast<To>(value), kHighest<To>);
  } else {
    return static_cast<To>(value);
  }
}

/// One hop of a route (see route.hpp).
template <class To, Mode kMode, class From>
RESTRIDE_RULE To cast(From value) {
  if constexpr (std::is_same_v<From, Bool>) {
    return cast<To, kMode>(std::uint8_t{value != Bool{}});
  } else if constexpr (NarrowFloat<From>) {
    return cast<To, kMode>(decode(value));
  } else if constexpr (ComplexNumber<From>) {
    static_assert(std::is_same_v<To, Bool>, "between complex types, each part is cast as a real");
    return static_cast<Bool>((value.real != 0) | (value.imag != 0));
  } else if constexpr (ComplexNumber<To>) {
    return {cast<decltype(To::real), kMode>(value), 0};
  } else if constexpr (std::is_same_v<To, Bool>) {
    return static_cast<Bool>(value != 0);
  } else if constexpr (NarrowFloat<To>) {
    static_assert(kDigits<From> <= kDigits<float>, "anything else would be rounded twice");
    return encode<To, kMode == Mode::saturate>(static_cast<float>(value));
  } else if constexpr (std::is_integral_v<To>) {
    return to_integer<To, kMode>(value);
  } else {
    return to_float<To, kMode>(value);
  }
}

/// An omitted step is skipped, as adding 0 would turn -0 into +0.
template <bool kScaled, bool kShifted, class Float>
RESTRIDE_RULE Float scale_and_shift(Float value, Float scale, Float shift) {
  if constexpr (kScaled) value *= scale;
  if constexpr (kShifted) value += shift;
  return value;
}

}  // namespace restride::convert
