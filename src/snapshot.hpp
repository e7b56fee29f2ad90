// Inputs that have been set aside, because the destination overlaps them or because a plan outlives them.
#pragma once

#include <cstdint>

#include "cpu/buffer.hpp"
#include "cpu/tuning.hpp"
#include "restride/options.hpp"
#include "restride/tensor_view.hpp"

namespace restride {

/// The layout of a copy of a view that has elements: dense and in the same order of axes, except that broadcast axes
/// stay so.
struct Compaction {
  /// Each element takes `slot_bytes`.
  Compaction(const TensorView& view, std::int64_t slot_bytes);

  /// The view without its repeats.
  [[nodiscard]] TensorView distinct_of(const TensorView& view) const;
  /// The copy, with the view's shape or with `distinct`.
  [[nodiscard]] TensorView at(void* memory, DType dtype, const Shape& shape, Device device = {}) const;

  Shape distinct;
  Strides strides;
  std::int64_t bytes;
};

/// Copies `view` into `storage` and makes it refer to the copy. Uses the threads and memory that `options` names.
void snapshot(TensorView& view, cpu::Buffer& storage, const CopyOptions& options, const cpu::Tuning& tuning);

}  // namespace restride
