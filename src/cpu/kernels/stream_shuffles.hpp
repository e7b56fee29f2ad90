// Streams the results of wide shuffles through an outlet, a row after another.
#pragma once

#include "cpu/kernels/outlet_writer.hpp"
#include "cpu/kernels/prefetch.hpp"
#include "cpu/kernels/shuffle.hpp"

#ifdef RESTRIDE_HAS_LINE_VECTORS

namespace restride::cpu::RESTRIDE_TARGET {

/// Between turns of the prefetches; and also how far ahead windows are fetched from L2.
inline constexpr std::int64_t kStepsPerTurn = 8;

/// From each row of a nest's source to the next. It is only a guess where the outer loops end.
class RowSteps {
 public:
  explicit RowSteps(Loops nest) noexcept {
    const std::int64_t onward = nest.loops[0].count * nest.loops[0].from;
    rows_ = nest.depth > 1 ? nest.loops[1] : kOnce;
    after_last_ = nest.depth > 2 ? nest.loops[2].from - (rows_.count - 1) * rows_.from : onward;
  }

  [[gnu::always_inline]] std::int64_t next() noexcept {
    if (++done_ < rows_.count) return rows_.from;
    done_ = 0;
    return after_last_;
  }

 private:
  Loop rows_{};
  std::int64_t after_last_ = 0;
  std::int64_t done_ = 0;
};

template <int Terms, bool kWholeLines>
void stream_shuffle_terms(const StreamedShuffles& program, const std::byte* from, std::byte* to, Pump* pump) noexcept {
  const Shuffle& bulk = program.shuffles[0];
  const Loop step = bulk.nest.loops[0];
  const std::int64_t step_bytes = bulk.lane_bytes;
  // Local copies are out of the stores' reach.
  ShuffleTerm terms[Terms];  // NOLINT(modernize-avoid-c-arrays)
  for (int term = 0; term < Terms; ++term) terms[term] = bulk.terms[term];
  // The last turn of a row fetches the start of the next, as whatever lies past its end would come from memory.
  const std::int64_t first_steps = (step.count - 1) % kStepsPerTurn + 1;
  const std::int64_t last_turn = (step.count - bytes::lesser(step.count, kStepsPerTurn)) * step.from;
  const std::int64_t fixed_lead = program.lead;
  RowSteps rows(bulk.nest);
  Prefetch ahead = pump->src;
  OutletWriter out(*pump->outlet);
  for_each_position(
      bulk.nest, 1, from, to, [&](const std::byte* row, std::byte* result) __attribute__((always_inline)) {
        out.seek(result);
        const std::int64_t lead_to_next_row = rows.next() - last_turn;
        const std::byte* in = row;
        for (std::int64_t left = step.count, steps = first_steps; left > 0; left -= steps, steps = kStepsPerTurn) {
          const std::int64_t lead = fixed_lead != 0 ? fixed_lead
                                    : left > steps  ? kStepsPerTurn * step.from
                                                    : lead_to_next_row;
          prefetch(ahead, steps * step_bytes * ahead.rate);
#pragma GCC unroll 1
          for (std::int64_t i = 0; i < steps; ++i, in += step.from) {
            bytes::Line vector{};
            for (const ShuffleTerm& term : terms) {
              __builtin_prefetch(in + term.windows[0] + lead);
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
          for (int term = 0; term < end->term_count; ++term) add_term<kLine>(vector, end->terms[term], row);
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
