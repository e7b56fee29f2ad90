// Breaks a permutation of a dense array into passes that each run near the speed of memory and need little scratch.
//
// Two kinds of pass can. A slab pass reorders, through a buffer, within contiguous slabs that fit in it. A chunk pass
// moves contiguous chunks along their cycles, and is fast if they are hundreds of bytes long. So pick a tile: a box
// that holds the fastest axes both of the source and of the result, splitting an axis on each side if need be. Then
//
//   collect     chunks, made of the source's fastest axes, move so that each tile becomes a slab;
//   turn        each slab takes the result's order;
//   distribute  chunks, now made of the result's fastest axes, move to their places.
//
// A split need not divide its axis. What is left over is set aside first, and what remains slides together; at the end
// it slides apart, and the leftovers fill the gaps. For most shapes several of these passes have nothing to do.
#pragma once

#include <cstdint>
#include <vector>

#include "inplace/gather.hpp"
#include "inplace/tuning.hpp"

namespace restride::inplace {

/// Elements that sit out the passes. Both gathers list them in the same order.
struct Leftover {
  Gather in_source;
  Gather in_result;
};

struct Schedule {
  std::vector<Leftover> leftovers;
  Gather slide_together;
  Gather collect;
  /// Within one slab.
  Gather turn;
  std::int64_t slabs = 0;
  Gather distribute;
  /// To be run backward.
  Gather slide_apart;

  [[nodiscard]] std::int64_t leftover_bytes() const noexcept;
  /// Enough for the leftovers, and for any one pass on one thread.
  [[nodiscard]] std::int64_t least_scratch_bytes(const Tuning& tuning) const noexcept;
};

/// The fastest schedule within the scratch budget. `permutation` covers its bytes with no gap or repeat.
[[nodiscard]] Schedule make_schedule(const Gather& permutation, const Tuning& tuning);

}  // namespace restride::inplace
