#include "cpu/short_rows.hpp"

#include <algorithm>

#include "cpu/kernel_tables.hpp"
#include "cpu/shared_order.hpp"
#include "cpu/tuning.hpp"

namespace restride::cpu {

using plan::Axes;
using plan::kSrc;
using plan::Problem;

namespace {

bool has_rows_kernel(const Problem& problem, Isa isa) noexcept {
  return !has_arrays_of_coefficients(problem) && line_kernels(isa, problem.conversion).store_rows != nullptr;
}

}  // namespace

bool has_rows_to_convert(const Axes& tile, plan::Operand operand, std::int64_t width) noexcept {
  return row_length(tile, operand, width) >= std::min(kShortConversion, count_elements(tile));
}

bool has_rows_to_join(const Axes& tile, const Problem& problem, Isa isa) noexcept {
  const std::int64_t row = row_length(tile, kSrc, problem.src_width());
  const std::int64_t bytes = row * problem.src_width();
  const bool is_short = streaming_conversion(isa, problem.conversion) != nullptr
                            ? std::max(bytes, 4 * row) < kLongLineConversion
                            : bytes < kLongRow;
  return is_short && row_length(tile, plan::kDst, problem.dst_width()) >= 2 * row;
}

bool has_rows_to_stream(const Axes& tile, const Problem& problem, Isa isa) noexcept {
  const std::int64_t row = row_length(tile, kSrc, problem.src_width());
  if (row < kShortConversion) return false;
  if (!has_rows_to_join(tile, problem, isa)) return true;
  // A part of a line of results takes longer than a whole one.
  const bool ends_cheaply = row * problem.dst_width() % plan::kLineBytes == 0 ||
                            (row >= kShortestRaggedConversion && problem.dst_width() > 1);
  return ends_cheaply && !has_arrays_of_coefficients(problem);
}

bool widens_rows_together(const Problem& problem, Isa isa) noexcept {
  return problem.dst_width() == sizeof(float) && problem.src_width() < problem.dst_width() &&
         has_rows_kernel(problem, isa);
}

bool suits_rows_kernel(const Problem& problem, Isa isa) noexcept {
  return problem.axes.size() > 1 && problem.axes[0].extent * problem.dst_width() >= 2 * plan::kLineBytes &&
         has_rows_kernel(problem, isa);
}

bool has_unbuffered_rows(const Problem& problem, Isa isa) noexcept {
  return has_long_rows(problem) && !coefficients_vary_along_rows(problem) &&
         (problem.conversion.is_identity() || !has_rows_to_join(problem.axes, problem, isa));
}

}  // namespace restride::cpu
