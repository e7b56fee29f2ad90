#include "cpu/schedule.hpp"

#include <algorithm>
#include <cstdlib>

#include "cpu/kernels/pump.hpp"
#include "cpu/packing.hpp"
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

plan::Tiling tile_for_the_cache(const Problem& problem, const Tuning& tuning, std::int64_t traffic,
                                bool with_panels) noexcept {
  plan::TileGoals goals = tuning.cached;
  goals.src_run = std::min(goals.src_run, kLongestCachedSide * problem.src_width());
  goals.dst_run = std::min(goals.dst_run, kLongestCachedSide * problem.dst_width());
  if (!with_panels) goals.panel = 0;
  if (traffic < tuning.aligning_bytes) goals.aligned_run = 0;
  return {problem, goals};
}

/// Whether a tile's rows in the destination end at all sorts of places in their lines, so that no shift aligns them.
bool has_ragged_rows(const Problem& problem, const plan::Axes& tile) noexcept {
  const std::int64_t row_bytes = row_length(tile, kDst, problem.dst_width()) * problem.dst_width();
  return row_bytes % plan::kLineBytes != 0 || std::ranges::any_of(problem.axes, [&](const plan::Axis& axis) {
           return axis.stride[kDst] >= row_bytes && axis.stride[kDst] % plan::kLineBytes != 0;
         });
}

plan::Tiling tile_for_streaming(const Problem& problem, const Tuning& tuning) noexcept {
  plan::TileGoals goals = tuning.streamed;
  // A result that is narrower takes less staging, which leaves room to read further along each page.
  const std::int64_t narrowing = std::max<std::int64_t>(problem.src_width() / problem.dst_width(), 1);
  goals.src_run *= std::min<std::int64_t>(narrowing, 4);
  const auto tile = [&] { return plan::Tiling(problem, goals).tile_axes(problem.axes); };
  const auto source = [&] { return Footprint(tile(), kSrc, problem.src_width()); };
  const Footprint src = source();
  // Runs that are a multiple of `period` apart fall in the same sets of the cache, which another thread may share.
  const std::int64_t pitch = src.between_runs.empty() ? 1 : std::abs(src.between_runs[0].stride[kSrc]);
  const std::int64_t period = std::max<std::int64_t>(pitch & -pitch, 1);

  if (has_ragged_rows(problem, tile())) {
    // Each row costs as much again as a line or two, to join it to the last.
    if (src.runs() * narrowing <= kFewPanelRuns) goals.dst_run *= 2;
  } else if (src.runs() > std::clamp(tuning.l2_bytes / 2 / period, kFewPanelRuns, kMostPanelRuns)) {
    goals.dst_run = plan::kLineBytes;
  }
  if (period > kPageBytes && src.runs() > kPrefetchStreams) {
    goals.banded = true;
    goals.panel = std::min(goals.panel, source().runs() * kPageBytes / 2);
  }
  return {problem, goals};
}

}  // namespace

Schedule::Schedule(const Problem& problem, const Tuning& tuning, int threads)
    : isa(tuning.isa), method(choose_method(problem, tuning)) {
  if (method != Method::tiles) return;

  const std::int64_t traffic = count_traffic(problem);
  const std::int64_t useful_threads = std::max<std::int64_t>(traffic / tuning.bytes_per_thread, 1);
  workers = static_cast<int>(std::min<std::int64_t>(useful_threads, threads != 0 ? threads : get_num_threads()));
  prefetches = traffic > tuning.prefetch_bytes * workers;
  const bool outgrows_caches = prefetches && traffic > tuning.stream_bytes;
  tiling = tile_for_the_cache(problem, tuning, traffic, outgrows_caches);

  if (prefetches) {
    const plan::Axes panel = tiling.panel_axes(problem.axes);
    const Footprint src(panel, kSrc, problem.src_width());
    const Footprint dst(panel, kDst, problem.dst_width());
    if (!outgrows_caches) {
      prefetches = std::max(src.runs(), dst.runs()) > kFewRuns;
    } else if (workers > tuning.most_threads_storing_plainly || dst.run_bytes < kLongRun) {
      streams = row_length(problem.axes, kDst, problem.dst_width()) * problem.dst_width() >= tuning.stream_row_bytes;
      if (streams) tiling = tile_for_streaming(problem, tuning);
    }
  }

  packs = is_worth_packing(tiling.tile_axes(problem.axes), problem.src_width());
  workers = static_cast<int>(std::min<std::int64_t>(workers, tiling.panels));
  least_claim = plan::ceil_div(tiling.panels, std::max<std::int64_t>(workers, traffic / kLeastClaimBytes));
}

}  // namespace restride::cpu
