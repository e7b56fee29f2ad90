#include "cpu/pivot.hpp"

#include <algorithm>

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
  if (count_look_ups(tile, width, kLaneBytes) < kLookUpsPerPivot) return false;
  return !kernels.has_line_vectors || count_look_ups(tile, width, kWideLaneBytes) >= kWideLookUpsPerPivot;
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

  std::optional<std::size_t> longest;
  for (std::size_t axis = 1; axis < tile.size(); ++axis) {
    const std::int64_t extent = tile[axis].extent;
    if (extent * src_width < kLaneBytes || (longest && extent <= tile[*longest].extent)) continue;
    const bool is_row = tile[axis].stride[kSrc] == src_width && extent * src_width >= plan::kLineBytes;
    if ((is_row || is_zipped(replace_with_packed(staged, kDst, src_width, axis), src_width, kernels)) &&
        is_zipped(replace_with_packed(staged, kSrc, src_width, axis), src_width, kernels)) {
      longest = axis;
    }
  }
  return longest;
}

}  // namespace restride::cpu
