// The passes that go through a buffer, and so can use the ordinary engine.
#include <cstring>

#include "inplace/pass.hpp"
#include "plan/footprint.hpp"
#include "restride/plan.hpp"

namespace restride::inplace {
namespace {

using plan::ceil_div;

std::int64_t whole_lines(std::int64_t bytes) { return ceil_div(bytes, plan::kLineBytes) * plan::kLineBytes; }

/// Never 0, so that a budget can be divided by it.
std::int64_t scratch_for(const Plan& plan) { return whole_lines(static_cast<std::int64_t>(plan.scratch_bytes()) + 1); }

/// From the pieces of `gather` to a dense result, or backward.
Plan plan_for(const Gather& gather, Direction direction) {
  Shape shape;
  Strides strides;
  for (const Axis& axis : gather.axes) {
    shape.push_back(axis.extent);
    strides.push_back(axis.byte_stride);
  }
  const DType piece = DType::opaque(gather.piece_bytes);
  const TensorView dense(nullptr, piece, Layout::contiguous(shape));
  const TensorView spread = TensorView::from_byte_strides(nullptr, piece, shape, strides);
  const CopyOptions options{.threads = 1};
  return direction == Direction::forward ? Plan(spread, dense, options) : Plan(dense, spread, options);
}

}  // namespace

Pass slab_pass(const Gather& gather, std::int64_t slabs, const Resources& resources) {
  const Plan plan = plan_for(gather, Direction::forward);
  const std::int64_t first = gather.first;
  const std::int64_t bytes = gather.bytes();
  const std::int64_t buffer_bytes = whole_lines(bytes);
  const std::int64_t plan_bytes = scratch_for(plan);

  // Threads take a slab each, unless more of them can be kept busy by sharing one.
  const int loners =
      resources.workers(bytes * slabs, std::min(slabs, resources.scratch_bytes / (buffer_bytes + plan_bytes)));
  const int sharers = resources.workers(bytes, (resources.scratch_bytes - buffer_bytes) / plan_bytes);
  if (loners >= sharers) {
    return {loners * (buffer_bytes + plan_bytes), [=, &resources](const Memory& memory) {
              const std::int64_t grain = ceil_div(resources.tuning.bytes_per_thread, bytes);
              resources.share_out(loners, slabs, grain, [&](int worker, std::int64_t i) {
                std::byte* const slab = memory.array + i * bytes;
                std::byte* const buffer = memory.scratch + worker * (buffer_bytes + plan_bytes);
                std::memcpy(buffer, slab, bytes);
                plan.run_part(buffer + first, slab, 0, 1, buffer + buffer_bytes);
              });
            }};
  }
  return {buffer_bytes + sharers * plan_bytes, [=, &resources](const Memory& memory) {
            std::byte* const buffer = memory.scratch;
            for (std::byte* slab = memory.array; slab != memory.array + slabs * bytes; slab += bytes) {
              const auto copy_out = [&](int part) noexcept {
                const std::int64_t begin = bytes * part / sharers;
                std::memcpy(buffer + begin, slab + begin, bytes * (part + 1) / sharers - begin);
              };
              const auto turn_back = [&](int part) noexcept {
                plan.run_part(buffer + first, slab, part, sharers, buffer + buffer_bytes + part * plan_bytes);
              };
              cpu::parallel_for(sharers, copy_out, resources.executor);
              cpu::parallel_for(sharers, turn_back, resources.executor);
            }
          }};
}

Pass leftover_pass(const Gather& gather, std::int64_t offset, Direction direction, const Resources& resources) {
  const Plan plan = plan_for(gather, direction);
  const std::int64_t plan_bytes = scratch_for(plan);
  const int parts = resources.workers(gather.bytes(), resources.scratch_bytes / plan_bytes);
  return {parts * plan_bytes, [=, first = gather.first, &resources](const Memory& memory) {
            std::byte* src = memory.array + first;
            std::byte* dst = memory.leftovers + offset;
            if (direction == Direction::backward) std::swap(src, dst);
            const auto copy = [&](int part) noexcept {
              plan.run_part(src, dst, part, parts, memory.scratch + part * plan_bytes);
            };
            cpu::parallel_for(parts, copy, resources.executor);
          }};
}

}  // namespace restride::inplace
