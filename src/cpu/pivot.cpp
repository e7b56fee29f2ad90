#include "cpu/pivot.hpp"

#include <algorithm>
#include <utility>

#include "cpu/kernel_tables.hpp"
#include "cpu/move_programs.hpp"
#include "cpu/packing.hpp"
#include "cpu/staging.hpp"
#include "cpu/tuning.hpp"

namespace restride::cpu {

using plan::Axes;
using plan::kDst;
using plan::kSrc;

namespace {

bool takes_many_look_ups(const Axes& tile, std::int64_t width, const MoveKernels& kernels) noexcept {
  const int look_ups = count_look_ups(tile, width, kLaneBytes);
  if (!kernels.has_line_vectors) return look_ups >= kLookUpsPerPivot;
  // Padded squares take wider cells in one pass.
  const bool has_lone_elements = tile[0].stride[kSrc] != width;
  return look_ups >= (has_lone_elements ? kLookUpsPerLonePivot : kLookUpsPerPivot) &&
         count_look_ups(tile, width, kWideLaneBytes) >= kWideLookUpsPerPivot;
}

enum class Pass { slow, shuffled, zipped };

/// Line vectors leave two channels to a shuffle.
Pass rate_pass(const Axes& axes, std::int64_t width, const MoveKernels& kernels) noexcept {
  if (is_zipped(axes, width, kernels)) return Pass::zipped;
  if (!kernels.has_line_vectors) return Pass::slow;
  const Box box = make_box(axes, width);
  const bool has_rows = box.width < kLaneBytes && box.width * row_length(box.axes, kDst, box.width) >= kWideLaneBytes;
  return has_rows && count_look_ups(box.axes, box.width, kWideLaneBytes) <= 2 ? Pass::shuffled : Pass::slow;
}

}  // namespace

std::optional<std::size_t> find_pivot(const Axes& tile, std::int64_t src_width, std::int64_t dst_width, bool is_packed,
                                      Isa isa) noexcept {
  const MoveKernels& kernels = move_kernels(isa);
  if (src_width > 2 || tile.size() < 3) return std::nullopt;
  // In a buffer, the result has the same rows whatever its width.
  const Axes staged = Staging(tile, count_contiguous(tile, kDst, dst_width), src_width).replace(tile, kDst);
  const Axes direct = is_packed ? replace_with_packed(staged, kSrc, src_width) : staged;
  if (!takes_many_look_ups(direct, src_width, kernels) || is_zipped(direct, src_width, kernels)) return std::nullopt;

  // The quickest passes, and then the longest axis. No axis is long enough to make up for a slow pass.
  std::optional<std::size_t> pivot;
  std::pair<Pass, std::int64_t> best{Pass::slow, INT64_MAX};
  for (std::size_t axis = 1; axis < tile.size(); ++axis) {
    const std::int64_t extent = tile[axis].extent;
    if (extent * src_width < kLaneBytes || std::pair(Pass::zipped, extent) <= best) continue;
    const auto rate = [&](plan::Operand buffer) {
      return rate_pass(replace_with_packed(staged, buffer, src_width, axis), src_width, kernels);
    };
    const bool is_row = tile[axis].stride[kSrc] == src_width && extent * src_width >= plan::kLineBytes;
    const Pass first = is_row ? Pass::zipped : rate(kDst);
    if (first == Pass::slow) continue;
    if (const std::pair merit(std::min(first, rate(kSrc)), extent); merit > best) {
      best = merit;
      pivot = axis;
    }
  }
  return pivot;
}

}  // namespace restride::cpu
