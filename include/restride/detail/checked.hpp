// 64-bit arithmetic that never wraps.
#pragma once

#include <cstdint>

#include "restride/error.hpp"

namespace restride::detail {

/// Sets `sum` and returns whether it fits.
[[nodiscard]] constexpr bool try_add(std::int64_t a, std::int64_t b, std::int64_t& sum) noexcept {
  return !__builtin_add_overflow(a, b, &sum);
}

/// Sets `product` and returns whether it fits.
[[nodiscard]] constexpr bool try_mul(std::int64_t a, std::int64_t b, std::int64_t& product) noexcept {
  return !__builtin_mul_overflow(a, b, &product);
}

[[nodiscard]] inline std::int64_t checked_add(std::int64_t a, std::int64_t b, const char* operation = "restride") {
  std::int64_t sum = 0;
  if (!try_add(a, b, sum)) fail(ErrorCode::overflow, operation, ": ", a, " + ", b, " does not fit in 64 bits");
  return sum;
}

[[nodiscard]] inline std::int64_t checked_mul(std::int64_t a, std::int64_t b, const char* operation = "restride") {
  std::int64_t product = 0;
  if (!try_mul(a, b, product)) fail(ErrorCode::overflow, operation, ": ", a, " * ", b, " does not fit in 64 bits");
  return product;
}

/// `stride * factor`, or `stride` where that overflows. For callers that know it can do so only on an axis that is
/// never stepped along (of extent 1, or of an empty tensor), where any stride will do.
[[nodiscard]] inline std::int64_t scale_stride(std::int64_t stride, std::int64_t factor) noexcept {
  std::int64_t product = 0;
  return try_mul(stride, factor, product) ? product : stride;
}

/// The absolute value, of the most negative number too.
[[nodiscard]] constexpr std::uint64_t magnitude(std::int64_t value) noexcept {
  const auto bits = static_cast<std::uint64_t>(value);
  return value < 0 ? 0 - bits : bits;
}

}  // namespace restride::detail
