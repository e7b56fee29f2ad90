// Conversions as two halves, into a hub type and out of it, each chosen at run time for a whole vector of numbers.
// So the kernels number hubs and widths, not pairs of types. Each half follows the route that the CPU takes.
#pragma once

#include <cstdint>
#include <type_traits>

#include "convert/route.hpp"
#include "cuda/kernels/arguments.hpp"
#include "cuda/kernels/bits.hpp"
#include "cuda/kernels/native_casts.hpp"

namespace restride::cuda {

using convert::Mode;
using convert::Number;

inline constexpr int kRealTypes = static_cast<int>(Scalar::complex64);

// Device code cannot call the host's constexpr functions, but it can read their results.
template <Scalar kType>
inline constexpr bool kIsFloat = convert::is_float(kType);
template <Scalar kFrom, Scalar kTo, Mode kMode>
inline constexpr Scalar kHopType = convert::first_hop(kFrom, kTo, kMode).to;
template <Scalar kFrom, Scalar kTo, Mode kMode>
inline constexpr Mode kHopMode = convert::first_hop(kFrom, kTo, kMode).mode;

template <Scalar kType>
inline constexpr int kWidthOf = sizeof(Number<kType>);

/// Holds the bits of any number that enters or leaves a hub.
template <Scalar kHub>
using Raw = Bits<kWidthOf<kHub>>;

/// Numbers that have left a hub lie side by side, each in the low bytes of a slot.
template <Scalar kHub, int kWidth>
inline constexpr int kSlotOf = kWidth == kAnyWidth ? kWidthOf<kHub> : kWidth;
template <Scalar kHub, int kWidth, int kCount>
using Results = Vector<kCount * kSlotOf<kHub, kWidth>>;

/// Whether numbers of a type ever enter or leave a hub; see `choose_hub`.
template <Scalar kHub, Scalar kType>
inline constexpr bool kMeets =
    kHub == Scalar::float32 ? convert::fits_float32(kType) : kHub == Scalar::float64 || !kIsFloat<kType>;

template <Scalar kFrom, Scalar kTo, Mode kMode>
RESTRIDE_KERNEL Number<kTo> follow_route(Number<kFrom> value) {
  if constexpr (kFrom == kTo && !(kMode == Mode::saturate && kIsFloat<kTo>)) {
    return value;
  } else {
    constexpr Scalar kNext = kHopType<kFrom, kTo, kMode>;
    const auto next = cast_natively<Number<kNext>, kHopMode<kFrom, kTo, kMode>>(value);
    if constexpr (kNext == kTo) {
      return next;
    } else {
      return follow_route<kNext, kTo, kMode>(next);
    }
  }
}

template <Scalar kHub, Scalar kType>
RESTRIDE_KERNEL Number<kHub> enter_one(std::uint64_t bits, bool with_care) {
  const auto value = convert::reinterpret<Number<kType>>(static_cast<Bits<kWidthOf<kType>>>(bits));
  if constexpr (kType != kHub && kWidthOf<kType> == 8 && kWidthOf<kHub> == 8) {
    if (with_care) return convert::cast<Number<kHub>, kIsFloat<kHub> ? Mode::odd : Mode::saturate>(value);
  }
  return follow_route<kType, kHub, Mode::plain>(value);
}

/// `kAnyType` admits the types that the hub cannot hold exactly, which coefficients may have.
template <Scalar kHub, bool kAnyType, int kTried = 0, class Word, int kCount>
RESTRIDE_KERNEL void enter(Scalar type, bool with_care, const Word (&bits)[kCount], Number<kHub> (&values)[kCount]) {
  constexpr auto kType = static_cast<Scalar>(kTried);
  if constexpr (kAnyType || kMeets<kHub, kType>) {
    if (type == kType) {
      RESTRIDE_UNROLL
      for (int i = 0; i < kCount; ++i) values[i] = enter_one<kHub, kType>(bits[i], with_care);
      return;
    }
  }
  if constexpr (kTried + 1 < kRealTypes) enter<kHub, kAnyType, kTried + 1>(type, with_care, bits, values);
}

template <Scalar kHub, Scalar kType, Mode kMode, int kCount>
RESTRIDE_KERNEL void leave_as(const Number<kHub> (&values)[kCount], Raw<kHub> (&bits)[kCount]) {
  RESTRIDE_UNROLL
  for (int i = 0; i < kCount; ++i) {
    bits[i] = convert::reinterpret<Bits<kWidthOf<kType>>>(follow_route<kHub, kType, kMode>(values[i]));
  }
}

/// Has code only for the types of `kWidth` bytes, or for all.
template <Scalar kHub, int kWidth, int kTried = 0, int kCount>
RESTRIDE_KERNEL void leave(Scalar type, Mode mode, const Number<kHub> (&values)[kCount], Raw<kHub> (&bits)[kCount]) {
  constexpr auto kType = static_cast<Scalar>(kTried);
  if constexpr (kMeets<kHub, kType> && (kWidth == kAnyWidth || kWidth == kWidthOf<kType>)) {
    // Only one mode beside `plain` makes a difference between two types.
    constexpr Mode kOther = kIsFloat<kHub> && !kIsFloat<kType> ? Mode::quantise : Mode::saturate;
    if (type == kType) {
      if (kType != Scalar::boolean && mode == kOther) return leave_as<kHub, kType, kOther>(values, bits);
      return leave_as<kHub, kType, Mode::plain>(values, bits);
    }
  }
  if constexpr (kTried + 1 < kRealTypes) leave<kHub, kWidth, kTried + 1>(type, mode, values, bits);
}

/// As `leave`, in about half the instructions, if the GPU can round a word of `kType` at a time; false otherwise.
template <Scalar kType, int kCount, int kBytes>
RESTRIDE_KERNEL bool leave_by_words([[maybe_unused]] Scalar type, [[maybe_unused]] Mode mode,
                                    [[maybe_unused]] const float (&values)[kCount],
                                    [[maybe_unused]] Vector<kBytes>& results) {
#if __CUDA_ARCH__ >= 800
  if constexpr (native::kHasFormat<Number<kType>> && kBytes == kCount * kWidthOf<kType>) {
    if (type != kType) return false;
    if (mode == Mode::saturate) {
      native::encode_all<Number<kType>, true>(values, results.words);
    } else {
      native::encode_all<Number<kType>, false>(values, results.words);
    }
    return true;
  }
#endif
  return false;
}

/// From the source's bits, which it uses up, to the destination's. `fetch(which, values)` supplies scale (0) or shift
/// (1).
template <Scalar kHub, int kWidth, int kCount, class Fetch>
RESTRIDE_KERNEL Results<kHub, kWidth, kCount> convert_through(const Recipe& recipe, Raw<kHub> (&bits)[kCount],
                                                              const Fetch& fetch) {
  Number<kHub> values[kCount] = {};
  enter<kHub, false>(recipe.from.type, recipe.enters_with_care, bits, values);
  if constexpr (kIsFloat<kHub>) {
    RESTRIDE_UNROLL
    for (int which = 0; which < 2; ++which) {
      if (!recipe.applies[which]) continue;
      Number<kHub> coefficients[kCount];
      fetch(which, coefficients);
      RESTRIDE_UNROLL
      for (int i = 0; i < kCount; ++i) {
        values[i] = which == 0 ? values[i] * coefficients[i] : values[i] + coefficients[i];
      }
    }
  }
  const Scalar type = recipe.to.type;
  const Mode mode = recipe.leaving;
  Results<kHub, kWidth, kCount> results = {};
  if constexpr (kHub == Scalar::float32) {
    if (leave_by_words<Scalar::float16>(type, mode, values, results) ||
        leave_by_words<Scalar::bfloat16>(type, mode, values, results) ||
        leave_by_words<Scalar::float8_e4m3fn>(type, mode, values, results) ||
        leave_by_words<Scalar::float8_e5m2>(type, mode, values, results)) {
      return results;
    }
  }
  leave<kHub, kWidth>(type, mode, values, bits);
  constexpr int kSlot = kSlotOf<kHub, kWidth>;
  RESTRIDE_UNROLL
  for (int i = 0; i < kCount; ++i) insert<kSlot>(results, i, static_cast<Bits<kSlot>>(bits[i]));
  return results;
}

}  // namespace restride::cuda
