// The steps that conversions are made of, one table per instruction set.
#pragma once

#include <cstddef>
#include <cstdint>

#include "convert/route.hpp"

namespace restride::cpu {

/// Values of scale or of shift, in the conversion's compute type and at any alignment.
struct Coefficients {
  const void* values = nullptr;
  /// Whether one value serves the whole run; otherwise there is one per element.
  bool uniform = true;
};

/// A coefficient that is absent has no values.
struct Affine {
  Coefficients scale;
  Coefficients shift;
};

/// Turns one run into another, which it does not overlap. Only arithmetic kernels look at `affine`.
using ConvertKernel = void (*)(const std::byte* src, std::byte* dst, std::int64_t count, const Affine& affine) noexcept;

struct Loop;

/// As a `ConvertKernel`, for several groups of runs that have the same coefficients.
using RowsKernel = void (*)(const std::byte* src, std::byte* dst, std::int64_t count, const Affine& affine,
                            const Loop& rows, const Loop& groups) noexcept;

struct Outlet;

/// As a `ConvertKernel`, but the result is streamed through an outlet. The source is prefetched `lead` bytes ahead.
using StreamingKernel = void (*)(const std::byte* src, std::byte* dst, std::int64_t count, const Affine& affine,
                                 std::int64_t lead, Outlet& outlet) noexcept;

/// The same for a `RowsKernel`.
using StreamingRowsKernel = void (*)(const std::byte* src, std::byte* dst, std::int64_t count, const Affine& affine,
                                     const Loop& rows, const Loop& groups, std::int64_t lead, Outlet& outlet) noexcept;

/// Each does a whole conversion in one step, quicker than AVX2's; or all are null.
struct LineKernels {
  ConvertKernel store = nullptr;
  RowsKernel store_rows = nullptr;
  StreamingKernel stream = nullptr;
  StreamingRowsKernel stream_rows = nullptr;
};

/// Plain arrays, as kernels may not call the members of `std::array` (see target.hpp).
struct ConvertKernels {
  /// By source type, destination type and mode; null unless it is a hop of some route, or a shortcut for a whole one.
  ConvertKernel cast[convert::kNumberTypes][convert::kNumberTypes][convert::kModes];
  /// By type: reverses the bytes of each number.
  ConvertKernel swap_bytes[convert::kNumberTypes];
  /// By input type, whether there is a scale, and whether there is a shift. float32 and float64 compute in their own
  /// type. Any other that has kernels is widened to float32 by them, which saves a step.
  ConvertKernel arithmetic[convert::kNumberTypes][2][2];
};

namespace baseline {
extern const ConvertKernels kConvertKernels;
}
namespace avx2 {
extern const ConvertKernels kConvertKernels;
}
namespace avx512 {
/// Any arithmetic is in float32.
[[nodiscard]] LineKernels find_line_kernels(Scalar from, Scalar to, bool saturates, bool is_affine) noexcept;
}  // namespace avx512

}  // namespace restride::cpu
