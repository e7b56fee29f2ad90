#include "cpu/row_order.hpp"

#include <span>

#include "cpu/cache_sets.hpp"
#include "cpu/shared_order.hpp"
#include "cpu/short_rows.hpp"

namespace restride::cpu {

using plan::Axis;
using plan::kDst;
using plan::kSrc;

namespace {

/// How many runs of an operand some loops take side by side; or `INT64_MAX` if they are over `most`, would evict each
/// other from L1, or would leave a call of the kernel too few rows.
std::int64_t count_followed_runs(std::span<const Axis> axes, plan::Operand operand, std::int64_t most) noexcept {
  if (count_elements(axes.first(2)) < kLeastOrderedRows) return INT64_MAX;
  const std::span<const Axis> down = axes_before_return(axes, operand);
  const int spare = operand == kDst ? -kWaysLeftToReads : 0;
  const std::int64_t runs = count_elements(down);
  return runs <= most && !Rivalry{kPageBytes}.crowds(down, operand, runs, spare) ? runs : INT64_MAX;
}

}  // namespace

RowOrder choose_row_order(const plan::Problem& problem, const Tuning& tuning, int workers) noexcept {
  if (!shares_rows(problem) || problem.axes.size() < 3) return RowOrder::any;
  const std::int64_t row_bytes = problem.axes[0].extent * problem.dst_width();
  const bool takes_one_pass = problem.conversion.is_identity()
                                  ? row_bytes > kLaneBytes
                                  : suits_rows_kernel(problem, tuning.isa) || has_unbuffered_rows(problem, tuning.isa);
  if (!takes_one_pass) return RowOrder::any;

  const std::span<const Axis> axes = std::span(problem.axes).subspan(1);
  const plan::Axes by_source = in_source_order(axes);
  const std::int64_t reads = count_followed_runs(axes, kSrc, tuning.ordered_rows.most_reads);
  const std::int64_t writes = count_followed_runs(by_source, kDst, tuning.ordered_rows.most_writes);
  // A plane is a whole run of one side. The hardware prefetcher goes on past the last of those that are taken side by
  // side, and may fetch lines that another worker writes.
  const auto count_planes = [&](const Axis& along) { return count_elements(axes) / along.extent; };
  const auto stays_apart = [&](const Axis& along) {
    return workers == 1 || count_planes(along) >= kPlanesToStayApart * workers;
  };
  const bool has_no_batch = count_planes(axes[0]) == writes;
  if (writes < reads && (has_no_batch || stays_apart(axes[0])) && axes[0].extent * row_bytes >= kLongRun) {
    return RowOrder::source;
  }
  // Any other order would read many planes side by side too, but a few one after the other.
  const bool may_read = reads < kShortLoop ? stays_apart(by_source[0]) : reads != INT64_MAX;
  return may_read ? RowOrder::destination : RowOrder::any;
}

}  // namespace restride::cpu
