// The kernel for axes too short to transpose: channels, reversals, steps, and elements of odd widths.
#pragma once

#include "cpu/kernels/nest.hpp"

#ifdef RESTRIDE_HAS_LOOK_UP

namespace restride::cpu::RESTRIDE_TARGET {

/// `Terms` is the number of terms, which then stay in registers; or 0 for any number.
template <int Lanes, int Terms, bool kWholeLanes = true>
void shuffle_terms(const Shuffle& program, const std::byte* from, std::byte* to, Pump* pump) noexcept {
  constexpr int kBytes = Lanes * kLaneBytes;
  const int count = Terms != 0 ? Terms : program.term_count;
  const std::int64_t lane_bytes = program.lane_bytes;
  const Loop step = program.nest.loops[0];
  // A local copy is out of the stores' reach, so it need not be loaded again after each.
  ShuffleTerm local[Terms != 0 ? Terms : 1];  // NOLINT(modernize-avoid-c-arrays)
  for (int term = 0; term < Terms; ++term) local[term] = program.terms[term];
  const ShuffleTerm* const terms = Terms != 0 ? local : program.terms;

  Progress progress(pump);
  for_each_stretch(program.nest, Lanes * lane_bytes, from, to + program.to_offset, progress,
                   [&](const std::byte* in, std::byte* out, std::int64_t vectors) {
#pragma GCC unroll 2
                     for (std::int64_t i = 0; i < vectors; ++i) {
                       bytes::Bytes<kBytes> result{};
#pragma GCC unroll 4
                       for (int term = 0; term < count; ++term) {
                         const auto window = [&](int lane) { return in + i * step.from + terms[term].windows[lane]; };
                         result |=
                             bytes::look_up(bytes::load_lanes<Lanes>(window), bytes::load<kBytes>(terms[term].picks));
                       }
                       if constexpr (kWholeLanes) {
                         bytes::store(out + i * step.to, result);
                       } else {
                         for (int lane = 0; lane < Lanes; ++lane)
                           bytes::store(out + i * step.to + lane * lane_bytes, bytes::lane_of(result, lane));
                       }
                     }
                   });
}

inline void shuffle(const Shuffle& program, const std::byte* from, std::byte* to, Pump* pump) noexcept {
  if (program.lanes < kLanes) return shuffle_terms<1, 0>(program, from, to, pump);
  if (program.lane_bytes < kLaneBytes) return shuffle_terms<kLanes, 1, false>(program, from, to, pump);
  if (program.term_count == 1) return shuffle_terms<kLanes, 1>(program, from, to, pump);
  if (program.term_count == 2) return shuffle_terms<kLanes, 2>(program, from, to, pump);
  if (program.term_count == 3) return shuffle_terms<kLanes, 3>(program, from, to, pump);
  if (program.term_count == 4) return shuffle_terms<kLanes, 4>(program, from, to, pump);
  shuffle_terms<kLanes, 0>(program, from, to, pump);
}

}  // namespace restride::cpu::RESTRIDE_TARGET

#endif
