#include "inplace/gather.hpp"

namespace restride::inplace {

Gather::Gather(std::int64_t first_offset, const Axes& given_axes, std::int64_t element_bytes)
    : first(first_offset), piece_bytes(element_bytes) {
  for (const Axis& axis : given_axes) {
    if (axis.extent == 1) continue;
    if (!axes.empty() && axes.back().byte_stride == axis.extent * axis.byte_stride) {
      axes.back() = {axes.back().extent * axis.extent, axis.byte_stride};
    } else {
      axes.push_back(axis);
    }
  }
  if (!axes.empty() && axes.back().byte_stride == piece_bytes) {
    piece_bytes *= axes.back().extent;
    axes.pop_back();
  }
  for (const Axis& axis : axes) pieces *= axis.extent;
}

std::int64_t Gather::offset_of(std::int64_t piece) const noexcept {
  std::int64_t offset = first;
  for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
    offset += piece % axis->extent * axis->byte_stride;
    piece /= axis->extent;
  }
  return offset;
}

}  // namespace restride::inplace
