// Division by a number known ahead, as a multiplication and a shift.
#pragma once

#include <cstdint>
#include <type_traits>

#include "restride/array.hpp"

namespace restride::detail {

__extension__ using Int128 = __int128;
__extension__ using UInt128 = unsigned __int128;

/// With W the bits of `Index` and s = ceil(log2(d)), m = ceil(2^(W - 1 + s) / d) fits in W bits and exceeds the true
/// ratio by less than 1. For n below 2^(W - 1), n * m / 2^(W - 1 + s) therefore exceeds n / d by less than 1 / d, too
/// little to change its floor.
template <class Index>
class Divider {
  using Unsigned = std::make_unsigned_t<Index>;
  using Wide = std::conditional_t<sizeof(Index) == 8, UInt128, std::uint64_t>;
  static constexpr int kBits = 8 * sizeof(Index);

 public:
  /// By 1.
  constexpr Divider() = default;

  /// A divisor of 0 counts as 1: an empty tensor has no index to divide.
  RESTRIDE_HOST_DEVICE constexpr explicit Divider(Index divisor) {
    const auto d = static_cast<Unsigned>(divisor < 1 ? 1 : divisor);
    while ((Unsigned{1} << shift_) < d) ++shift_;
    multiplier_ = static_cast<Unsigned>(((Wide{1} << (kBits - 1 + shift_)) + d - 1) / d);
  }

  /// For `n` that is not negative.
  RESTRIDE_HOST_DEVICE constexpr Index divide(Index n) const {
    // Doubling n leaves the high half of the product, which one instruction gives.
    const auto doubled = static_cast<Unsigned>(static_cast<Unsigned>(n) << 1U);
    return static_cast<Index>(static_cast<Unsigned>((Wide{doubled} * multiplier_) >> kBits) >> shift_);
  }

 private:
  Unsigned multiplier_ = Unsigned{1} << (kBits - 1);
  int shift_ = 0;
};

}  // namespace restride::detail
