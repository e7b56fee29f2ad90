#include "cuda/gathering.hpp"

#include <algorithm>
#include <cstdlib>

#include "cuda/tile_layout.hpp"

namespace restride::cuda {

using plan::Axis;
using plan::ceil_div;
using plan::kDst;
using plan::kSrc;
using plan::round_up;

namespace {

constexpr double kSlightRepetition = 1.07;

/// Pieces of an axis overlap at its end, and the cells there are copied twice.
double repetition(std::int64_t extent, std::int64_t piece) noexcept {
  return static_cast<double>(round_up(extent, piece)) / static_cast<double>(extent);
}

/// Cuts an axis into one part for each of a thread's cells, and leaves the first in `axes`. So a thread works out only
/// one place, and finds the others at the same distances as every other thread.
Digit share_out(plan::Axes& axes, int parts) noexcept {
  if (axes.empty()) return make_digit({1, {}});
  Axis* chosen = &axes.back();
  for (Axis* axis = chosen; axis-- != axes.begin() && repetition(chosen->extent, parts) > kSlightRepetition;) {
    if (repetition(axis->extent, parts) < repetition(chosen->extent, parts)) chosen = axis;
  }
  const Axis whole = *chosen;
  chosen->extent = ceil_div(whole.extent, parts);
  // Long parts keep the axis's alignment.
  if (chosen->extent > 16 * kWarpThreads) chosen->extent = round_up(chosen->extent, kWarpThreads);
  return make_digit(whole, chosen->extent);
}

/// A box that grows from one cell to the whole copy. Threads are numbered through each box before the next.
class GrowingBox {
 public:
  explicit GrowingBox(const plan::Axes& axes) noexcept : axes_(axes), extents_(axes.size(), 1) {}

  /// Grows along one side's axes, fastest first, until it spans about `bytes` there.
  void span(plan::Operand side, std::int64_t bytes) noexcept {
    for (const std::size_t a : order_by_stride(axes_, side)) {
      const std::int64_t stride = std::abs(axes_[a].stride[side]);
      if (stride == 0 || stride >= bytes) return;
      grow(a, even_cut(a, ceil_div(bytes, stride)));
      if (extents_[a] < axes_[a].extent) return;
    }
  }

  void finish(Geometry& geometry) noexcept {
    for (std::size_t a = 0; a < axes_.size(); ++a) grow(a, axes_[a].extent);
    for (const Growth& growth : growths_) {
      const Digit digit = make_digit({growth.to, axes_[growth.axis].stride}, growth.from);
      geometry.digits[geometry.grid.end_digit++] = digit;
      geometry.grid.count *= static_cast<std::int32_t>(digit.count);
    }
  }

 private:
  struct Growth {
    std::size_t axis;
    std::int64_t from;
    std::int64_t to;
  };

  /// About `wanted`, in whole boxes of the present size; or all of the axis, if that would repeat many cells.
  [[nodiscard]] std::int64_t even_cut(std::size_t a, std::int64_t wanted) const noexcept {
    const std::int64_t extent = axes_[a].extent;
    for (const std::int64_t length : {wanted, ceil_div(extent, ceil_div(extent, wanted))}) {
      const std::int64_t cut = round_up(length, extents_[a]);
      if (cut < extent && repetition(extent, cut) <= kSlightRepetition) return cut;
    }
    return extent;
  }

  void grow(std::size_t a, std::int64_t to) noexcept {
    if (to <= extents_[a]) return;
    if (growths_.empty() || growths_.back().axis != a) growths_.push_back({a, extents_[a], to});
    growths_.back().to = extents_[a] = to;
  }

  const plan::Axes& axes_;
  Extents extents_;
  plan::PerAxis<Growth> growths_;
};

}  // namespace

void deal_cells(plan::Axes axes, int cells_per_thread, Geometry& geometry) noexcept {
  geometry.within_thread = share_out(axes, cells_per_thread);
  GrowingBox box(axes);
  // A warp writes whole sectors, a block reads whole lines, and blocks that run together keep to a few of DRAM's pages.
  box.span(kDst, 2 * kSectorBytes);
  box.span(kSrc, kLineBytes);
  box.span(kDst, 4 * kLineBytes);
  box.span(kSrc, 4 * kLineBytes);
  box.finish(geometry);
}

}  // namespace restride::cuda
