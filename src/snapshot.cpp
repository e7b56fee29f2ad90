#include "snapshot.hpp"

#include "job.hpp"
#include "plan/axes.hpp"

namespace restride {

void snapshot(TensorView& view, cpu::Buffer& storage, const CopyOptions& options, const cpu::Tuning& tuning) {
  if (view.size() == 0) return;
  plan::Axes axes;
  for (std::size_t i = 0; i < view.shape().size(); ++i) axes.push_back({view.shape()[i], {view.byte_strides()[i]}});
  for (plan::Axis& axis : axes) {
    if (axis.extent == 1) axis.stride = {};
  }

  Shape distinct(view.shape());
  Strides strides(view.byte_strides());
  std::int64_t bytes = view.dtype().size();
  for (const std::size_t axis : order_by_stride(axes, plan::kSrc)) {
    const bool broadcast = axes[axis].stride[plan::kSrc] == 0;
    if (broadcast) distinct[axis] = 1;
    strides[axis] = broadcast ? 0 : bytes;
    bytes *= distinct[axis];
  }

  storage = cpu::Buffer(bytes, options.memory);
  copy(TensorView::from_byte_strides(view.data(), view.dtype(), distinct, view.byte_strides()),
       TensorView::from_byte_strides(storage.data(), view.dtype(), distinct, strides),
       {.threads = options.threads, .executor = options.executor, .memory = options.memory}, tuning);
  view = TensorView::from_byte_strides(storage.data(), view.dtype(), view.shape(), strides);
}

}  // namespace restride
