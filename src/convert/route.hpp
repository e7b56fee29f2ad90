// Every conversion is a short route of casts. Those of narrow floats and complex numbers pass through float32 or
// float64, so that they need no cast for each pair. All hops but the last are exact or round to odd, unless the last
// overflows anyway: a route rounds once.
#pragma once

#include <cstddef>
#include <cstdint>
#include <tuple>

#include "convert/numbers.hpp"
#include "convert/rules.hpp"
#include "restride/dtype.hpp"

namespace restride::convert {

/// Every `Scalar` before `opaque` is a number.
inline constexpr int kNumberTypes = static_cast<int>(Scalar::opaque);

template <Scalar kScalar>
using Number =
    std::tuple_element_t<static_cast<std::size_t>(kScalar),
                         std::tuple<Bool, std::int8_t, std::int16_t, std::int32_t, std::int64_t, std::uint8_t,
                                    std::uint16_t, std::uint32_t, std::uint64_t, Float16, BFloat16, float, double,
                                    Float8E4M3, Float8E5M2, Complex<float>, Complex<double>>>;

constexpr bool is_integer(Scalar type) { return type >= Scalar::int8 && type <= Scalar::uint64; }
constexpr bool is_float(Scalar type) { return type >= Scalar::float16 && type <= Scalar::float8_e5m2; }
constexpr bool is_complex(Scalar type) { return type == Scalar::complex64 || type == Scalar::complex128; }
constexpr bool is_narrow(Scalar type) { return DType(type).size() < 4; }
constexpr bool is_narrow_float(Scalar type) { return is_float(type) && is_narrow(type); }

/// Whether float32 holds every value of a real type.
constexpr bool fits_float32(Scalar type) { return is_narrow(type) || type == Scalar::float32; }

/// Whether a wider integer type holds every value of another.
constexpr bool fits_integer(Scalar type, Scalar holder) {
  const auto is_signed = [](Scalar integer) { return integer <= Scalar::int64; };
  return DType(type).size() < DType(holder).size() && (is_signed(holder) || !is_signed(type));
}

/// The type of a complex number's parts; a real type is its own.
constexpr Scalar part_of(Scalar type) {
  if (type == Scalar::complex64) return Scalar::float32;
  return type == Scalar::complex128 ? Scalar::float64 : type;
}

struct Hop {
  Scalar to;
  Mode mode;
};

/// A direct hop, whose mode is `plain` wherever that gives the same result.
constexpr Hop direct_hop(Scalar from, Scalar to, Mode mode) {
  const bool between_floats = is_float(from) && is_float(part_of(to));
  const bool may_wrap = is_integer(from) && is_integer(to) && !fits_integer(from, to);
  const bool matters = mode == Mode::quantise ? is_float(from) && is_integer(to) : between_floats || may_wrap;
  return {to, matters ? mode : Mode::plain};
}

/// The first hop from one type toward another, in any mode but `odd`. A complex type can only go to bool.
constexpr Hop first_hop(Scalar from, Scalar to, Mode mode) {
  if (is_complex(from)) return {Scalar::boolean, Mode::plain};
  if (is_complex(to)) {
    if (from == part_of(to)) return direct_hop(from, to, mode);
    to = part_of(to);
  }
  if (is_narrow_float(from) && to != Scalar::float32) return {Scalar::float32, Mode::plain};
  if (is_narrow_float(to) && from != Scalar::float32) {
    // An integer that float32 would round is past the range of all these but bfloat16.
    if (is_narrow(from) || (is_integer(from) && to != Scalar::bfloat16)) return {Scalar::float32, Mode::plain};
    return {is_integer(from) && DType(from).size() == 8 ? Scalar::float64 : Scalar::float32, Mode::odd};
  }
  return direct_hop(from, to, mode);
}

/// Calls `take(from, hop)` for each hop of a route. From a type to itself there is none, unless infinity is to be
/// clamped.
template <class Take>
constexpr void for_each_hop(Scalar from, Scalar to, Mode mode, Take take) {
  for (bool done = from == to && !(mode == Mode::saturate && is_float(to)); !done; done = from == to) {
    const Hop hop = first_hop(from, to, mode);
    take(from, hop);
    from = hop.to;
  }
}

}  // namespace restride::convert
