// Rows of `uint8` pixels that are cast into planes of floats in one pass.
#pragma once

#include <cstddef>
#include <cstdint>

#include "restride/dtype.hpp"

namespace restride::cpu {

/// In bytes. A lane holds four pixels that are no further apart.
inline constexpr std::int64_t kWidestPixel = 4;

/// In pixels. A load takes in more than it uses, and the last ones need room to do so before their pixels.
inline constexpr std::int64_t kShortestPixelRow = 256;

struct PixelPlane {
  /// The first pixel's channel, and its place in the result.
  const std::byte* from = nullptr;
  std::byte* to = nullptr;
  /// These defaults change no number.
  float scale = 1.0F;
  float shift = -0.0F;
};

/// The bytes between a row's pixels are read too.
struct PixelRow {
  PixelPlane planes[kWidestPixel]{};  // NOLINT(modernize-avoid-c-arrays): see target.hpp
  int plane_count = 1;
  std::int64_t pixels = 0;
  /// In bytes of the source; negative in a mirrored row.
  int step = 1;
  bool streams = false;
  /// How far ahead of its loads the source is then prefetched, in bytes of either sign.
  std::int64_t lead = 0;
};

using PixelKernel = void (*)(const PixelRow& row) noexcept;

// Null unless the result is `float32`, `float16` or `bfloat16`.
namespace avx2 {
[[nodiscard]] PixelKernel find_pixel_kernel(Scalar to, bool is_affine) noexcept;
}
namespace avx512 {
[[nodiscard]] PixelKernel find_pixel_kernel(Scalar to, bool is_affine) noexcept;
}

}  // namespace restride::cpu
