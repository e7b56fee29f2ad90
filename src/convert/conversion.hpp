// What happens to each element on its way from source to destination, whichever device does it.
#pragma once

#include "restride/dtype.hpp"

namespace restride::convert {

struct Conversion {
  DType from = DType::uint8;
  DType to = DType::uint8;
  bool saturate = false;
  bool scaled = false;
  bool shifted = false;
  /// The type in which scale and shift are held and applied: float32 or float64.
  DType compute = DType::float32;

  [[nodiscard]] bool is_affine() const noexcept { return scaled || shifted; }

  /// Whether it neither saturates nor swaps bytes.
  [[nodiscard]] bool is_plain() const noexcept { return !saturate && !from.is_swapped() && !to.is_swapped(); }

  /// Whether bits move untouched, which `saturate` does not change.
  [[nodiscard]] bool is_identity() const noexcept { return from == to && !is_affine(); }
};

/// Throws `Error` if there is no such conversion; the message leaves it to the caller to name the operation.
[[nodiscard]] Conversion make_conversion(DType from, DType to, bool saturate, bool scaled, bool shifted);

}  // namespace restride::convert
