// Sees a problem as a batch of matrices to transpose, however many axes it has.
#pragma once

#include <cstdint>
#include <optional>

#include "plan/axes.hpp"
#include "plan/problem.hpp"

namespace restride::plan {

/// As the source has them. Each row is evenly spaced in the source, and each column in the destination.
struct Matrices {
  /// From row to row, from column to column, and from matrix to matrix.
  Axes down;
  Axes across;
  Axes batch;
  Offsets origin{};
  /// The elements that stay together.
  std::int64_t cell = 1;
  /// The bytes from cell to cell along a row of the source, and down a column of the destination.
  std::int64_t src_step = 0;
  std::int64_t dst_step = 0;
  std::int64_t height = 0;
  std::int64_t breadth = 0;
};

/// Nothing unless the two sides run along different axes. An axis that could lengthen either
/// goes mostly to the shorter, but to the columns once a row is `long_row` bytes.
[[nodiscard]] std::optional<Matrices> find_matrices(const Problem& problem, std::int64_t long_row) noexcept;

}  // namespace restride::plan
