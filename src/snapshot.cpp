#include "snapshot.hpp"

#include "job.hpp"
#include "plan/axes.hpp"

namespace restride {

Compaction::Compaction(const TensorView& view, std::int64_t slot_bytes)
    : distinct(view.shape()), strides(view.byte_strides()), bytes(slot_bytes) {
  plan::Axes axes;
  for (std::size_t i = 0; i < distinct.size(); ++i) axes.push_back({distinct[i], {distinct[i] == 1 ? 0 : strides[i]}});
  for (const std::size_t axis : order_by_stride(axes, plan::kSrc)) {
    const bool broadcast = axes[axis].stride[plan::kSrc] == 0;
    if (broadcast) distinct[axis] = 1;
    strides[axis] = broadcast ? 0 : bytes;
    bytes *= distinct[axis];
  }
}

TensorView Compaction::distinct_of(const TensorView& view) const {
  return TensorView::from_byte_strides(view.data(), view.dtype(), distinct, view.byte_strides(), view.device());
}

TensorView Compaction::at(void* memory, DType dtype, const Shape& shape, Device device) const {
  return TensorView::from_byte_strides(memory, dtype, shape, strides, device);
}

void snapshot(TensorView& view, cpu::Buffer& storage, const CopyOptions& options, const cpu::Tuning& tuning) {
  if (view.size() == 0) return;
  const Compaction compaction(view, view.dtype().size());
  storage = cpu::Buffer(compaction.bytes, options.memory);
  copy(compaction.distinct_of(view), compaction.at(storage.data(), view.dtype(), compaction.distinct),
       {.threads = options.threads, .executor = options.executor, .memory = options.memory}, tuning);
  view = compaction.at(storage.data(), view.dtype(), view.shape());
}

}  // namespace restride
