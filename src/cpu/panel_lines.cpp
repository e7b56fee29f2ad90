#include "cpu/panel_lines.hpp"

#include <algorithm>
#include <cstdlib>

#include "cpu/tuning.hpp"
#include "plan/footprint.hpp"
#include "plan/odometer.hpp"

namespace restride::cpu {

using plan::Axes;
using plan::Axis;
using plan::Footprint;
using plan::kLineBytes;

namespace {

/// The last panel along an axis can be nearly two full ones.
std::int64_t most_offsets(const Axes& full_panel, plan::Operand operand, std::int64_t width) noexcept {
  return 2 * plan::round_up(Footprint(full_panel, operand, width).runs(), kPrefetchStreams);
}

/// Has each run start `count` times, `stride` bytes apart, so that it need reach less far.
void multiply_runs(Footprint& footprint, plan::Operand operand, std::int64_t count, std::int64_t stride) noexcept {
  if (count <= 1) return;
  Axis axis{count, {}};
  axis.stride[operand] = stride;
  footprint.between_runs.insert(footprint.between_runs.begin(), axis);
  footprint.run_bytes -= (count - 1) * stride;
}

void put_in_memory_order(Footprint& footprint, plan::Operand operand) noexcept {
  for (Axis& axis : footprint.between_runs) {
    footprint.begin += std::min<std::int64_t>(axis.stride[operand], 0) * (axis.extent - 1);
    axis.stride[operand] = std::abs(axis.stride[operand]);
  }
  std::ranges::sort(footprint.between_runs, {}, [operand](const Axis& axis) { return axis.stride[operand]; });
}

}  // namespace

PanelLines::PanelLines(const Axes& full_panel, plan::Operand operand, std::int64_t width, const PrefetchGoals& goals,
                       Arena& arena) noexcept
    : operand_(operand),
      width_(width),
      goals_(goals),
      capacity_(most_offsets(full_panel, operand, width)),
      offsets_(arena.take<std::int64_t>(capacity_)) {}

std::int64_t PanelLines::room_for(const Axes& full_panel, plan::Operand operand, std::int64_t width) noexcept {
  return Arena::room_for<std::int64_t>(most_offsets(full_panel, operand, width));
}

Prefetch PanelLines::of(const plan::Panel& panel, const std::byte* first) noexcept {
  if (!std::ranges::equal(panel.axes, listed_, {}, &Axis::extent, &Axis::extent)) list_runs(panel.axes);
  return {first + panel.origin[operand_] + begin_, offsets_, offsets_ + count_, step_, reach_, goals_.fills_l1};
}

void PanelLines::list_runs(const Axes& panel) noexcept {
  listed_ = panel;
  Footprint footprint(panel, operand_, width_);
  // Memory serves several streams faster than one, so a few long runs are taken in pieces.
  const std::int64_t pieces = std::min(goals_.streams_per_run / footprint.runs(), footprint.run_bytes / kPageBytes);
  if (pieces > 1) multiply_runs(footprint, operand_, pieces, footprint.run_bytes / pieces / kLineBytes * kLineBytes);
  // If they are still too few to fill a group, a step takes several lines of each.
  const std::int64_t lines = std::min(kPrefetchStreams / footprint.runs(), footprint.run_bytes / kLineBytes);
  multiply_runs(footprint, operand_, lines, kLineBytes);
  step_ = std::max<std::int64_t>(lines, 1) * kLineBytes;
  reach_ = footprint.run_bytes - 1;

  // Prefetching is only a hint, so a panel that is broken into too many runs goes without.
  count_ = footprint.runs() <= capacity_ ? plan::round_up(footprint.runs(), kPrefetchStreams) : 0;
  if (count_ == 0) return;
  put_in_memory_order(footprint, operand_);
  begin_ = footprint.begin;
  plan::Odometer run(footprint.between_runs, operand_, 0);
  const std::int64_t runs = footprint.runs();
  const std::int64_t groups = count_ / kPrefetchStreams;
  // Each stream has neighbouring runs, so that the hardware prefetcher sees it climb through their page.
  for (std::int64_t stream = 0; stream < kPrefetchStreams; ++stream) {
    for (std::int64_t group = 0; group < groups; ++group) {
      offsets_[group * kPrefetchStreams + stream] = run.offset();
      if (stream * groups + group + 1 < runs) run.next();
    }
  }
}

}  // namespace restride::cpu
