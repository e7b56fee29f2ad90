// Runs an in-place permutation on the CPU.
#pragma once

#include <cstddef>

#include "inplace/gather.hpp"
#include "inplace/tuning.hpp"
#include "restride/options.hpp"

namespace restride::inplace {

/// Applies `permutation` to the bytes at `array`. If it throws for want of memory, it has written nothing.
void permute(std::byte* array, const Gather& permutation, const CopyOptions& options, const Tuning& tuning = {});

}  // namespace restride::inplace
