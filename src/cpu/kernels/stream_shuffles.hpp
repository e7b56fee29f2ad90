// Streams the results of wide shuffles through an outlet, a row after another.
#pragma once

#include "cpu/kernels/outlet_writer.hpp"
#include "cpu/kernels/prefetch.hpp"
#include "cpu/kernels/shuffle.hpp"

#ifdef RESTRIDE_HAS_LINE_VECTORS

namespace restride::cpu::RESTRIDE_TARGET {

/// Between turns of the prefetches; and also how far ahead windows are fetched from L2.
inline constexpr std::int64_t kStepsPerTurn = 8;

template <int Terms, bool kWholeLines>
void stream_shuffle_terms(const StreamedShuffles& program, const std::byte* from, std::byte* to, Pump* pump) noexcept {
  const Shuffle& bulk = program.shuffles[0];
  const Loop step = bulk.nest.loops[0];
  const std::int64_t step_bytes = bulk.lane_bytes;
  // Local copies are out of the stores' reach.
  ShuffleTerm terms[Terms];  // NOLINT(modernize-avoid-c-arrays)
  for (int term = 0; term < Terms; ++term) terms[term] = bulk.terms[term];
  Prefetch ahead = pump->src;
  OutletWriter out(*pump->outlet);
  for_each_position(bulk.nest, 1, from, to,
                    [&](const std::byte* row, std::byte* result) __attribute__((always_inline)) {
                      out.seek(result);
                      const std::byte* in = row;
                      for (std::int64_t left = step.count; left > 0; left -= kStepsPerTurn) {
                        const std::int64_t steps = bytes::lesser(left, kStepsPerTurn);
                        prefetch(ahead, steps * step_bytes * ahead.rate);
#pragma GCC unroll 1
                        for (std::int64_t i = 0; i < steps; ++i, in += step.from) {
                          bytes::Line vector{};
                          for (const ShuffleTerm& term : terms) {
                            __builtin_prefetch(in + term.windows[0] + kStepsPerTurn * step.from);
                            add_term<kLine>(vector, term, in);
                          }
                          if constexpr (kWholeLines) {
                            out.put(vector);
                          } else {
                            out.put(vector, step_bytes);
                          }
                        }
                      }
                      for (const Shuffle* end = &bulk + 1; end != &bulk + program.count; ++end) {
                        bytes::Line vector{};
                        for (int term = 0; term < end->term_count; ++term)
                          add_term<kLine>(vector, end->terms[term], row);
                        prefetch(ahead, end->lane_bytes * ahead.rate);
                        out.put(vector, end->lane_bytes);
                      }
                    });
  pump->src = ahead;
  pump->progress += program.bytes;
}

template <int Terms = kMostStreamedTerms>
void stream_shuffles(const StreamedShuffles& program, const std::byte* from, std::byte* to, Pump* pump) noexcept {
  const Shuffle& bulk = program.shuffles[0];
  if constexpr (Terms > 1) {
    if (bulk.term_count < Terms) return stream_shuffles<Terms - 1>(program, from, to, pump);
  }
  (bulk.lane_bytes == kLine ? stream_shuffle_terms<Terms, true> : stream_shuffle_terms<Terms, false>)(program, from, to,
                                                                                                      pump);
}

}  // namespace restride::cpu::RESTRIDE_TARGET

#endif
