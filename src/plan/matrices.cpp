#include "plan/matrices.hpp"

#include "plan/run.hpp"

namespace restride::plan {

std::optional<Matrices> find_matrices(const Problem& problem, std::int64_t long_row) noexcept {
  Axes rest = problem.axes;
  if (rest.size() < 2) return std::nullopt;
  Offsets origin = problem.origin;
  std::int64_t cell = 1;
  if (rest[0].stride[kSrc] == problem.src_width() && rest[0].stride[kDst] == problem.dst_width()) {
    cell = rest[0].extent;
    rest.erase(rest.begin());
  }

  const std::int64_t dst_step = rest[0].stride[kDst];
  const std::int64_t src_step = find_step(rest, kSrc, cell * problem.src_width());
  Run row(kSrc, src_step);
  Run column(kDst, dst_step);
  if (!column.extend(rest, origin) || !row.extend(rest, origin)) return std::nullopt;
  for (bool grew = true; grew;) {
    // A short row costs more than a short column, which only has a seam at each end.
    const bool row_first = row.bytes < long_row && row.bytes / 2 < column.bytes;
    grew = (row_first ? row : column).extend(rest, origin) || (row_first ? column : row).extend(rest, origin);
  }
  return Matrices{column.axes,
                  row.axes,
                  rest,
                  origin,
                  cell,
                  src_step,
                  dst_step,
                  count_elements(column.axes),
                  count_elements(row.axes)};
}

}  // namespace restride::plan
