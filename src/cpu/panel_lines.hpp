// The cache lines of a panel in one operand, as the pump prefetches them.
#pragma once

#include <cstdint>

#include "cpu/arena.hpp"
#include "cpu/kernels/pump.hpp"
#include "plan/axes.hpp"
#include "plan/footprint.hpp"
#include "plan/panel_walk.hpp"

namespace restride::cpu {

/// The steps that a prefetch takes in all.
[[nodiscard]] inline std::int64_t count_steps(const Prefetch& lines) noexcept {
  if (lines.group == lines.end) return 0;
  return (lines.end - lines.group) / kPrefetchStreams * (plan::ceil_div(lines.reach, lines.step) + 1);
}

/// Keeps a table of runs, which it makes again only when a panel's extents differ from the last one's.
class PanelLines {
 public:
  PanelLines(const plan::Axes& full_panel, plan::Operand operand, std::int64_t width, const PrefetchGoals& goals,
             Arena& arena) noexcept;

  /// The most of an arena that one takes.
  [[nodiscard]] static std::int64_t room_for(const plan::Axes& full_panel, plan::Operand operand,
                                             std::int64_t width) noexcept;

  /// `first` is the operand's first element. The result holds until the next call.
  [[nodiscard]] Prefetch of(const plan::Panel& panel, const std::byte* first) noexcept;

 private:
  void list_runs(const plan::Axes& panel) noexcept;

  plan::Operand operand_;
  std::int64_t width_;
  PrefetchGoals goals_;
  std::int64_t capacity_;
  std::int64_t* offsets_;

  /// The panel that the table is for.
  plan::Axes listed_;
  std::int64_t begin_ = 0;
  std::int64_t count_ = 0;
  /// As in `Prefetch`.
  std::int64_t step_ = plan::kLineBytes;
  std::int64_t reach_ = 0;
};

}  // namespace restride::cpu
