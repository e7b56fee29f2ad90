// The kernel for axes too short to transpose: channels, reversals, steps, and elements of odd widths.
#pragma once

#include "cpu/kernels/nest.hpp"

#ifdef RESTRIDE_HAS_LOOK_UP

namespace restride::cpu::RESTRIDE_TARGET {

/// More would not stay in registers.
inline constexpr int kMostHeldTerms = 8;

/// Adds to `found` what a term picks from its windows, which are a lane each, or one wide lane.
template <int Size>
[[gnu::always_inline]] inline void add_term(bytes::Bytes<Size>& found, const ShuffleTerm& term,
                                            const std::byte* from) noexcept {
  const auto window = [&](int lane) { return from + term.windows[lane]; };
  if constexpr (Size == kWideLaneBytes) {
    found = bytes::look_up(bytes::load<Size>(window(0)), bytes::load<Size>(term.picks), found);
  } else {
    found |= bytes::look_up(bytes::load_lanes<Size / kLaneBytes>(window), bytes::load<Size>(term.picks));
  }
}

/// `Terms` is the number of terms, which then stay in registers; or 0 for any number.
template <int Size, int Terms, bool kWholeLanes = true>
void shuffle_terms(const Shuffle& program, const std::byte* from, std::byte* to, Pump* pump) noexcept {
  const int count = Terms != 0 ? Terms : program.term_count;
  const std::int64_t lane_bytes = program.lane_bytes;
  const Loop step = program.nest.loops[0];
  // A local copy is out of the stores' reach, so it need not be loaded again after each.
  ShuffleTerm local[Terms != 0 ? Terms : 1];  // NOLINT(modernize-avoid-c-arrays)
  for (int term = 0; term < Terms; ++term) local[term] = program.terms[term];
  const ShuffleTerm* const terms = Terms != 0 ? local : program.terms;

  Progress progress(pump);
  for_each_stretch(program.nest, program.lanes * lane_bytes, from, to + program.to_offset, progress,
                   [&](const std::byte* in, std::byte* out, std::int64_t vectors) {
#pragma GCC unroll 2
                     for (std::int64_t i = 0; i < vectors; ++i) {
                       bytes::Bytes<Size> result{};
#pragma GCC unroll 8
                       for (int term = 0; term < count; ++term) add_term<Size>(result, terms[term], in + i * step.from);
                       if constexpr (kWholeLanes) {
                         bytes::store(out + i * step.to, result);
                       } else {
                         for (int lane = 0; lane < kLanes; ++lane)
                           bytes::store(out + i * step.to + lane * lane_bytes, bytes::lane_of(result, lane));
                       }
                     }
                   });
}

template <int Size, int Terms = kMostHeldTerms>
void shuffle_vectors(const Shuffle& program, const std::byte* from, std::byte* to, Pump* pump) noexcept {
  if constexpr (Terms != 0) {
    if (program.term_count != Terms) return shuffle_vectors<Size, Terms - 1>(program, from, to, pump);
  }
  shuffle_terms<Size, Terms>(program, from, to, pump);
}

inline void shuffle(const Shuffle& program, const std::byte* from, std::byte* to, Pump* pump) noexcept {
#ifdef RESTRIDE_HAS_LINE_VECTORS
  if (program.window_bytes == kWideLaneBytes) return shuffle_vectors<kWideLaneBytes>(program, from, to, pump);
#endif
  if (program.lanes < kLanes) return shuffle_vectors<kLaneBytes, kMostHeldTerms / 2>(program, from, to, pump);
  if (program.lane_bytes < kLaneBytes) return shuffle_terms<kVectorBytes, 1, false>(program, from, to, pump);
  shuffle_vectors<kVectorBytes>(program, from, to, pump);
}

}  // namespace restride::cpu::RESTRIDE_TARGET

#endif
