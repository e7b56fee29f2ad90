// How a tile is laid out in a worker's buffers.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "cpu/tuning.hpp"
#include "plan/axes.hpp"
#include "plan/footprint.hpp"

namespace restride::cpu {

/// In the destination's order, as rows that are contiguous wherever the destination's are.
struct Staging {
  /// The first `row_axes` of the tile's axes make a row.
  Staging(std::span<const plan::Axis> tile, std::size_t row_axes, std::int64_t element_bytes) noexcept
      : row_rank(row_axes),
        width(element_bytes),
        rows(count_elements(tile.subspan(row_axes))),
        row_bytes(count_elements(tile.first(row_axes)) * element_bytes),
        pitch(row_bytes < kShortestAlignedRow ? row_bytes : plan::round_up(row_bytes, plan::kLineBytes)) {
    if (pitch % kAliasingPitch == 0) pitch += plan::kLineBytes;
  }

  /// From its first byte to its last.
  [[nodiscard]] std::int64_t span() const noexcept { return (rows - 1) * pitch + row_bytes; }

  /// Enough for the tile, and for any shorter one.
  [[nodiscard]] std::int64_t room() const noexcept {
    return rows * (row_bytes + (row_bytes < kShortestAlignedRow ? 0 : 2 * plan::kLineBytes));
  }

  /// Returns the tile's axes, with the buffer in place of one operand.
  [[nodiscard]] plan::Axes replace(plan::Axes tile, plan::Operand operand) const noexcept {
    std::int64_t stride = width;
    for (std::size_t axis = 0; axis < tile.size(); ++axis) {
      if (axis == row_rank) stride = pitch;
      tile[axis].stride[operand] = stride;
      stride *= tile[axis].extent;
    }
    return tile;
  }

  std::size_t row_rank;
  std::int64_t width;
  std::int64_t rows;
  std::int64_t row_bytes;
  std::int64_t pitch;
};

}  // namespace restride::cpu
