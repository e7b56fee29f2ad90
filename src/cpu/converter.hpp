// Converts contiguous runs of elements.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "convert/conversion.hpp"
#include "cpu/float_mode.hpp"
#include "cpu/isa.hpp"
#include "cpu/kernels/convert.hpp"

namespace restride::cpu {

/// A conversion as a chain of kernels. Cheap to make and to copy, and immutable, so threads can share one.
class Converter {
 public:
  /// Copies bytes.
  Converter() = default;
  Converter(const convert::Conversion& conversion, Isa isa) noexcept;

  /// Converts `count` elements, touching no memory but theirs. The runs may have any alignment and must not overlap.
  /// `scale` and `shift` are read only if the conversion has them.
  void operator()(const std::byte* src, std::byte* dst, std::int64_t count, Coefficients scale = {},
                  Coefficients shift = {}) const noexcept;

  /// As above, for callers with many short runs, who set the mode once for them all, and leave out absent coefficients.
  void operator()(const StandardFloatMode& /*mode*/, const std::byte* src, std::byte* dst, std::int64_t count,
                  const Affine& affine) const noexcept {
    if (step_count_ == 1) return steps_[0](src, dst, count * parts_, affine);
    run_chain(src, dst, count * parts_, affine);
  }

 private:
  class Builder;

  void run_chain(const std::byte* src, std::byte* dst, std::int64_t count, const Affine& whole) const noexcept;

  /// Two byte swaps, two casts on either side of the arithmetic, and the arithmetic.
  static constexpr int kMaxSteps = 7;

  std::array<ConvertKernel, kMaxSteps> steps_{};
  int step_count_ = 0;
  /// The numbers in an element: 2 from complex to complex, where the parts are converted as reals.
  int parts_ = 1;
  /// How many numbers pass through the whole chain before the next ones start.
  int batch_ = 0;
  /// The bytes in one number of the source, the destination and the coefficients.
  std::int64_t src_size_ = 1;
  std::int64_t dst_size_ = 1;
  std::int64_t coefficient_size_ = 0;
  bool scales_ = false;
  bool shifts_ = false;
};

}  // namespace restride::cpu
