// The decisions about how the CPU does a problem.
#pragma once

#include <cstdint>

#include "cpu/isa.hpp"
#include "cpu/scratch_sizes.hpp"
#include "cpu/tuning.hpp"
#include "plan/problem.hpp"
#include "plan/tiling.hpp"

namespace restride::cpu {

/// Each takes longer to prepare than the one before, and repays that on larger copies.
enum class Method {
  /// Element by element, with no tables.
  gather,
  /// One `Move` of the whole tensor.
  move,
  tiles,
};

struct Schedule {
  /// `threads` is the most to use; 0 for the default.
  Schedule(const plan::Problem& problem, const Tuning& tuning, int threads);

  Isa isa;
  /// The other members apply only to `Method::tiles`.
  Method method;
  bool prefetches = false;
  /// Whether tiles are staged and written with streaming stores.
  bool streams = false;
  /// See `is_worth_packing`.
  bool packs = false;
  int workers = 1;
  /// The fewest panels that a worker claims at once.
  std::int64_t least_claim = 1;
  plan::Tiling tiling;
  ScratchSizes scratch;
};

}  // namespace restride::cpu
