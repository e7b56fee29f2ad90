// The rules of conversion in exact integer arithmetic, sharing no code with the library's.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <optional>

#include "restride/dtype.hpp"

namespace restride::oracle {

inline constexpr std::array kIntegers{Scalar::int8,  Scalar::int16,  Scalar::int32,  Scalar::int64,
                                      Scalar::uint8, Scalar::uint16, Scalar::uint32, Scalar::uint64};
inline constexpr std::array kNarrowFloats{Scalar::float16, Scalar::bfloat16, Scalar::float8_e4m3fn,
                                          Scalar::float8_e5m2};

/// `(negative ? -1 : 1) * digits * 2^exponent`, or not a finite number.
struct Real {
  enum class Kind { finite, infinite, nan };
  Kind kind = Kind::finite;
  bool negative = false;
  std::uint64_t digits = 0;
  int exponent = 0;

  [[nodiscard]] bool is_zero() const { return kind == Kind::finite && digits == 0; }
};

struct FloatFormat {
  int exponent_bits;
  int fraction_bits;
  bool has_infinity = true;

  /// The exponent of the smallest subnormal.
  [[nodiscard]] int least_exponent() const { return 2 - (1 << (exponent_bits - 1)) - fraction_bits; }
  [[nodiscard]] std::uint64_t sign() const { return 1ULL << (exponent_bits + fraction_bits); }
  [[nodiscard]] std::uint64_t nan() const { return sign() - 1; }
  [[nodiscard]] std::uint64_t largest() const { return has_infinity ? nan() - (1ULL << fraction_bits) : nan() - 1; }
};

inline std::optional<FloatFormat> float_format(Scalar type) {
  if (type == Scalar::float16) return FloatFormat{5, 10};
  if (type == Scalar::bfloat16) return FloatFormat{8, 7};
  if (type == Scalar::float32) return FloatFormat{8, 23};
  if (type == Scalar::float64) return FloatFormat{11, 52};
  if (type == Scalar::float8_e4m3fn) return FloatFormat{4, 3, false};
  if (type == Scalar::float8_e5m2) return FloatFormat{5, 2};
  return std::nullopt;
}

inline bool is_signed(Scalar type) {
  return type == Scalar::int8 || type == Scalar::int16 || type == Scalar::int32 || type == Scalar::int64;
}

inline std::uint64_t all_ones(Scalar type) { return ~0ULL >> (64 - 8 * DType(type).size()); }

inline Real value_of(Scalar type, std::uint64_t bits) {
  if (type == Scalar::boolean) return {.digits = bits != 0 ? 1U : 0U};
  const auto format = float_format(type);
  if (!format) {
    const bool negative = is_signed(type) && bits > all_ones(type) / 2;
    return {.negative = negative, .digits = negative ? -bits & all_ones(type) : bits};
  }
  const bool negative = (bits & format->sign()) != 0;
  const std::uint64_t code = bits & ~format->sign();
  if (code > format->largest()) {
    const bool infinite = format->has_infinity && code == format->largest() + 1;
    return {.kind = infinite ? Real::Kind::infinite : Real::Kind::nan, .negative = negative};
  }
  const int binade = std::max(static_cast<int>(code >> format->fraction_bits) - 1, 0);
  return {.negative = negative,
          .digits = code - (static_cast<std::uint64_t>(binade) << format->fraction_bits),
          .exponent = format->least_exponent() + binade};
}

using Wide = unsigned __int128;

/// The magnitude in units of `2^unit`, toward zero or to nearest even; at least 2^64 if it is.
inline Wide count_units(const Real& value, int unit, bool nearest) {
  if (value.exponent >= unit) return Wide{value.digits} << std::min(value.exponent - unit, 64);
  const Wide divisor = Wide{1} << std::min(unit - value.exponent, 100);
  const Wide quotient = value.digits / divisor;
  const Wide twice_rest = 2 * (value.digits % divisor);
  const bool up = nearest && (twice_rest > divisor || (twice_rest == divisor && quotient % 2 == 1));
  return quotient + (up ? 1 : 0);
}

inline std::uint64_t to_float(const Real& value, const FloatFormat& format, bool saturate) {
  if (value.kind == Real::Kind::nan) return format.nan();
  const std::uint64_t sign = value.negative ? format.sign() : 0;
  if (value.is_zero()) return sign;
  const std::uint64_t overflow = format.largest() + (saturate ? 0 : 1);
  if (value.kind == Real::Kind::infinite) return sign | overflow;
  const int leading = value.exponent + static_cast<int>(std::bit_width(value.digits)) - 1;
  const int unit = std::max(leading - format.fraction_bits, format.least_exponent());
  const Wide code = (Wide(unit - format.least_exponent()) << format.fraction_bits) + count_units(value, unit, true);
  return sign | static_cast<std::uint64_t>(std::min(code, Wide{overflow}));
}

inline std::uint64_t to_integer(const Real& value, Scalar type, bool clamp, bool nearest) {
  if (value.kind == Real::Kind::nan) return 0;
  Wide magnitude = value.kind == Real::Kind::infinite ? Wide{1} << 64 : count_units(value, 0, nearest);
  const std::uint64_t highest = is_signed(type) ? all_ones(type) / 2 : all_ones(type);
  const std::uint64_t lowest = is_signed(type) ? highest + 1 : 0;
  if (clamp) magnitude = std::min(magnitude, Wide{value.negative ? lowest : highest});
  return static_cast<std::uint64_t>(value.negative ? -magnitude : magnitude) & all_ones(type);
}

/// Between real types. With `nearest`, floats round into integers as they do after scale and shift.
inline std::uint64_t convert(std::uint64_t bits, Scalar from, Scalar to, bool saturate, bool nearest = false) {
  const Real value = value_of(from, bits);
  if (to == Scalar::boolean) return value.is_zero() ? 0 : 1;
  if (const auto format = float_format(to)) return to_float(value, *format, saturate);
  return to_integer(value, to, saturate || float_format(from).has_value(), nearest);
}

}  // namespace restride::oracle
