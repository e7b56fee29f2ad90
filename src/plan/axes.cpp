#include "plan/axes.hpp"

#include <cstdlib>
#include <limits>

namespace restride::plan {

bool continues(const Axis& inner, const Axis& outer) noexcept {
  for (std::size_t operand = 0; operand < kOperands; ++operand) {
    std::int64_t next = 0;
    if (__builtin_mul_overflow(inner.stride[operand], inner.extent, &next)) return false;
    if (next != outer.stride[operand]) return false;
  }
  return true;
}

void simplify(Axes& axes, Offsets& origin) noexcept {
  std::size_t sorted = 0;
  for (Axis axis : axes) {
    if (axis.extent == 1) continue;
    if (axis.stride[kDst] < 0) flip(axis, origin);
    std::size_t place = sorted++;
    for (; place > 0 && axes[place - 1].stride[kDst] > axis.stride[kDst]; --place) axes[place] = axes[place - 1];
    axes[place] = axis;
  }

  std::size_t merged = 0;
  for (std::size_t i = 0; i < sorted; ++i) {
    if (merged > 0 && continues(axes[merged - 1], axes[i])) {
      axes[merged - 1].extent *= axes[i].extent;
    } else {
      axes[merged++] = axes[i];
    }
  }
  axes.erase(axes.begin() + merged, axes.end());
}

std::int64_t count_elements(std::span<const Axis> axes) noexcept {
  std::int64_t count = 1;
  for (const Axis& axis : axes) count *= axis.extent;
  return count;
}

std::size_t count_contiguous(std::span<const Axis> axes, Operand operand, std::int64_t width) noexcept {
  std::size_t count = 0;
  while (count < axes.size() && axes[count].stride[operand] == width) width *= axes[count++].extent;
  return count;
}

PerAxis<std::size_t> order_by_stride(std::span<const Axis> axes, Operand operand) noexcept {
  const auto distance = [&](std::size_t axis) {
    const std::int64_t stride = axes[axis].stride[operand];
    return stride == 0 ? std::numeric_limits<std::int64_t>::max() : std::abs(stride);
  };
  // By insertion: it is stable, and std::stable_sort allocates.
  PerAxis<std::size_t> order(axes.size());
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    std::size_t place = axis;
    for (; place > 0 && distance(order[place - 1]) > distance(axis); --place) order[place] = order[place - 1];
    order[place] = axis;
  }
  return order;
}

Axes in_source_order(std::span<const Axis> axes) noexcept {
  Axes ordered;
  for (const std::size_t axis : order_by_stride(axes, kSrc)) ordered.push_back(axes[axis]);
  return ordered;
}

std::int64_t* list_offsets(std::span<const Axis> axes, Operand operand, std::int64_t* table) noexcept {
  std::int64_t count = 1;
  table[0] = 0;
  for (const Axis& axis : axes) {
    const std::int64_t stride = axis.stride[operand];
    const std::int64_t extent = axis.extent;
    if (count == 1) {
      for (std::int64_t step = 1, offset = 0; step < extent; ++step) table[step] = offset += stride;
    } else {
      for (std::int64_t i = count; i < count * extent; ++i) table[i] = table[i - count] + stride;
    }
    count *= extent;
  }
  return table + count;
}

}  // namespace restride::plan
