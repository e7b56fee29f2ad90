#include "plan/footprint.hpp"

#include <algorithm>
#include <cstdlib>

namespace restride::plan {

Footprint::Footprint(std::span<const Axis> axes, Operand operand, std::int64_t width) noexcept : run_bytes(width) {
  std::int64_t longest_step_in_run = 0;
  for (const std::size_t index : order_by_stride(axes, operand)) {
    const std::int64_t stride = axes[index].stride[operand];
    if (std::abs(stride) - run_bytes >= kLineBytes || stride == 0) break;
    run_bytes += std::abs(stride) * (axes[index].extent - 1);
    begin += std::min<std::int64_t>(stride, 0) * (axes[index].extent - 1);
    longest_step_in_run = std::abs(stride);
  }
  for (const Axis& axis : axes) {
    if (axis.extent > 1 && std::abs(axis.stride[operand]) > longest_step_in_run) between_runs.push_back(axis);
  }
}

}  // namespace restride::plan
