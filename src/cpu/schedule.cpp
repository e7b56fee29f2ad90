#include "cpu/schedule.hpp"

#include <algorithm>

#include "cpu/packing.hpp"
#include "cpu/scattering.hpp"
#include "cpu/tile_goals.hpp"
#include "plan/footprint.hpp"
#include "restride/restride.hpp"

namespace restride::cpu {

using plan::Footprint;
using plan::kDst;
using plan::kSrc;
using plan::Problem;

namespace {

/// Each claim restarts the pipeline and breaks a run of partial lines, but smaller ones leave less to wait for at the
/// end.
constexpr std::int64_t kLeastClaimBytes = std::int64_t{1} << 20;

Method choose_method(const Problem& problem, const Tuning& tuning) noexcept {
  if (problem.elements == 0) return Method::gather;
  if (!problem.conversion.is_identity() || problem.elements * problem.dst_width() > tuning.untiled_bytes) {
    return Method::tiles;
  }
  const bool shares_rows = !problem.axes.empty() && problem.axes[0].stride[kSrc] == problem.src_width() &&
                           problem.axes[0].stride[kDst] == problem.dst_width();
  const std::int64_t pieces = count_elements(std::span(problem.axes).subspan(shares_rows ? 1 : 0));
  return pieces <= tuning.most_gathered_pieces ? Method::gather : Method::move;
}

/// The bytes that pass through the cache; a broadcast source counts once.
std::int64_t count_traffic(const Problem& problem) noexcept {
  const auto lines = [&](plan::Operand operand, std::int64_t width) {
    return std::min(Footprint(problem.axes, operand, width).lines(), std::int64_t{1} << 48);
  };
  return (lines(kSrc, problem.src_width()) + lines(kDst, problem.dst_width())) * plan::kLineBytes;
}

/// Short runs of the destination will do if the source's leave the hardware prefetcher free for them.
bool suits_plain_stores(const Footprint& src, const Footprint& dst) noexcept {
  return dst.run_bytes >= (src.run_bytes >= kPageBytes ? kLongRun / 2 : kLongRun);
}

}  // namespace

Schedule::Schedule(const Problem& problem, const Tuning& tuning, int threads)
    : isa(tuning.isa), method(choose_method(problem, tuning)) {
  if (method != Method::tiles) return;

  const std::int64_t traffic = count_traffic(problem);
  const std::int64_t useful_threads = std::max<std::int64_t>(traffic / tuning.bytes_per_thread, 1);
  workers = static_cast<int>(std::min<std::int64_t>(useful_threads, threads != 0 ? threads : get_num_threads()));
  prefetches = traffic > std::max(tuning.prefetch_bytes * workers, tuning.unprefetched_bytes);
  const bool outgrows_caches = prefetches && traffic > tuning.stream_bytes;
  plan::TileGoals goals = goals_for_plain_stores(problem, tuning);
  if (!outgrows_caches) goals.panel = 0;

  if (prefetches) {
    const plan::Axes panel = plan::Tiling(problem, goals).panel_axes(problem.axes);
    const Footprint src(panel, kSrc, problem.src_width());
    const Footprint dst(panel, kDst, problem.dst_width());
    if (!outgrows_caches) {
      // A lone thread cannot count on so much of L3 that none of its lines comes from memory.
      prefetches = std::max(src.runs(), dst.runs()) > kFewRuns || traffic / workers > tuning.stream_bytes / 2;
    } else {
      const bool may_store_plainly = workers <= tuning.most_threads_storing_plainly && suits_plain_stores(src, dst);
      if (!may_store_plainly || std::min(src.run_bytes, dst.run_bytes) < kLongRun)
        strips = cut_strips(problem, tuning.strips);
      const std::int64_t row_bytes = row_length(problem.axes, kDst, problem.dst_width()) * problem.dst_width();
      streams = strips ? !strips->is_stepped() : !may_store_plainly && row_bytes >= tuning.stream_row_bytes;
      // Gaps fill much of a stepped destination's panel, which must be larger to have runs as long.
      if (row_bytes < kLaneBytes) goals.panel = tuning.streamed.panel;
      // Single bytes are stored so slowly that the hardware prefetcher keeps up with a few runs.
      if (!strips && !streams && row_bytes == 1) prefetches = src.runs() + dst.runs() > 2 * kFewRuns;
    }
  }

  if (strips) {
    method = Method::strips;
    units = strips->count;
  } else {
    pump_step = streams ? tuning.streamed_pump_step : tuning.plain_pump_step;
    cut_tiles(problem, streams ? goals_for_streaming(problem, tuning) : goals);
  }
  workers = static_cast<int>(std::min<std::int64_t>(workers, units));
  least_claim = plan::ceil_div(units, std::max<std::int64_t>(workers, traffic / kLeastClaimBytes));
}

void Schedule::cut_tiles(const Problem& problem, plan::TileGoals goals) noexcept {
  do {
    tiling = {problem, goals};
    const plan::Axes tile = tiling.tile_axes(problem.axes);
    packs = is_worth_packing(tile, problem.src_width());
    scatters = !streams && is_worth_scattering(tile, problem);
    scratch = {problem, *this};
    goals = more_modest(goals);
  } while (scratch.total > kMostScratchBytes);
  units = tiling.panels;
}

}  // namespace restride::cpu
