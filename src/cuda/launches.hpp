// Turns work whose operands the GPU can reach, and which do not overlap, into launches.
#pragma once

#include "cuda/engine.hpp"
#include "cuda/streams.hpp"
#include "cuda/tuning.hpp"
#include "cuda/work.hpp"

namespace restride::cuda {

/// On the current device. It neither allocates there nor waits.
void enqueue(Work work, const Tuning& tuning, Stream stream);

/// Labelled lines about what `enqueue` would do.
[[nodiscard]] Report describe_launches(Work work, const Tuning& tuning);

}  // namespace restride::cuda
