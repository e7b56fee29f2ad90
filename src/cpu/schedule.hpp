// The decisions about how the CPU does a problem.
#pragma once

#include <cstdint>

#include "cpu/isa.hpp"
#include "cpu/tuning.hpp"
#include "plan/problem.hpp"
#include "plan/tiling.hpp"

namespace restride::cpu {

struct Schedule {
  /// `threads` is the most to use; 0 for the default.
  Schedule(const plan::Problem& problem, const Tuning& tuning, int threads);

  Isa isa;
  /// False for an empty or tiny copy, to which nothing below applies.
  bool tiled = false;
  bool prefetches = false;
  /// Whether tiles are staged and written with streaming stores.
  bool streams = false;
  int workers = 1;
  /// The fewest panels that a worker claims at once.
  std::int64_t least_claim = 1;
  plan::Tiling tiling;
};

}  // namespace restride::cpu
