// Inputs that have been set aside, because the destination overlaps them or because a plan outlives them.
#pragma once

#include "cpu/buffer.hpp"
#include "cpu/tuning.hpp"
#include "restride/options.hpp"
#include "restride/tensor_view.hpp"

namespace restride {

/// Copies `view` into `storage` and makes it refer to the copy. That is dense and in the same order of axes, except
/// that broadcast axes stay so. Uses the threads and memory that `options` names.
void snapshot(TensorView& view, cpu::Buffer& storage, const CopyOptions& options, const cpu::Tuning& tuning);

}  // namespace restride
