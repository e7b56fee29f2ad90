#include "cpu/l2_queues.hpp"

#include <algorithm>
#include <cstdlib>

#include "cpu/cache_sets.hpp"
#include "cpu/move_programs.hpp"
#include "cpu/packing.hpp"
#include "cpu/shared_order.hpp"
#include "plan/footprint.hpp"

namespace restride::cpu {

using plan::Axes;
using plan::Footprint;
using plan::kDst;
using plan::kSrc;
using plan::Problem;

namespace {

/// A quick test, as small copies ask too.
bool may_queue(const Axes& box, plan::Operand operand, const Problem& problem, std::int64_t pitch) noexcept {
  const auto reaches_far = [&](const plan::Axis& axis) {
    return std::abs(axis.stride[operand]) * (axis.extent - 1) >= pitch / 2;
  };
  return pitch != 0 && std::ranges::any_of(box, reaches_far) && !has_long_rows(problem) && !keeps_axis_order(problem);
}

}  // namespace

bool rows_queue(const Axes& down, plan::Operand operand, std::int64_t rows, std::int64_t pitch) noexcept {
  return Rivalry{pitch, kQueueingReach}.crowds(down, operand, std::min(rows, kRowsInFlight));
}

bool reads_queue(const Axes& box, const Problem& problem, const Tuning& tuning) noexcept {
  if (!may_queue(box, kSrc, problem, tuning.queueing_pitch)) return false;
  // Rows that a cast narrows may be long only in the source.
  if (shares_rows(problem) && problem.axes[0].extent * problem.src_width() >= kLongRow) return false;
  return rows_queue(Footprint(box, kSrc, problem.src_width()).between_runs, kSrc, INT64_MAX, tuning.queueing_pitch);
}

bool writes_queue(const Axes& box, const Problem& problem, const Tuning& tuning) noexcept {
  if (!may_queue(box, kDst, problem, tuning.queueing_pitch)) return false;
  const Footprint result(in_source_order(box), kDst, problem.dst_width());
  return rows_queue(result.between_runs, kDst, INT64_MAX, tuning.queueing_pitch);
}

bool rewrites_queue(const Axes& box, const Problem& problem, const Tuning& tuning) noexcept {
  // A conversion goes along the rows of the result.
  return problem.conversion.is_identity() && writes_queue(box, problem, tuning) &&
         leaves_lines_unfinished(make_box(box, problem.dst_width()));
}

}  // namespace restride::cpu
