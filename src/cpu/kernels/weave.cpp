#include "cpu/kernels/target.hpp"

#ifdef RESTRIDE_HAS_LINE_VECTORS

#include "cpu/kernels/nest.hpp"
#include "cpu/kernels/weave.hpp"

// NOLINTBEGIN(modernize-avoid-c-arrays): see target.hpp

namespace restride::cpu::RESTRIDE_TARGET {
namespace {

/// Makes any two vectors from the bytes of two others.
class Picks {
 public:
  explicit Picks(const std::uint8_t (&picks)[2][kLine]) noexcept
      : low_(__m512i(bytes::load<kLine>(picks[0]))), high_(__m512i(bytes::load<kLine>(picks[1]))) {}

  [[gnu::always_inline]] void apply(__m512i& low, __m512i& high) const noexcept {
    const __m512i first = _mm512_permutex2var_epi8(low, low_, high);
    high = _mm512_permutex2var_epi8(low, high_, high);
    low = first;
  }

 private:
  __m512i low_;
  __m512i high_;
};

/// Swaps the odd pieces of `low`, which have 8 bytes or 16, with the even ones of `high`.
[[gnu::always_inline]] inline void swap_pieces(__m512i& low, __m512i& high, int piece) noexcept {
  const __m512i first = piece == 8 ? __builtin_shufflevector(low, high, 0, 8, 2, 10, 4, 12, 6, 14)
                                   : __builtin_shufflevector(low, high, 0, 1, 8, 9, 4, 5, 12, 13);
  high = piece == 8 ? __builtin_shufflevector(low, high, 1, 9, 3, 11, 5, 13, 7, 15)
                    : __builtin_shufflevector(low, high, 2, 3, 10, 11, 6, 7, 14, 15);
  low = first;
}

template <int Rounds>
void weave_blocks(const Weave& program, const Place* blocks, std::int64_t count, const std::byte* from,
                  std::byte* to) noexcept {
  constexpr int kVectors = 1 << Rounds;
  const Picks gathers(program.gathers);
  const Picks spreads(program.spreads);
  const __mmask64 loaded = program.loaded;
  const __mmask64 stored = program.stored;
  const int store_count = program.store_count;

  for (const Place* block = blocks; block != blocks + count; ++block) {
    const std::byte* const in = bytes::settled(from + block->from);
    std::byte* const out = bytes::settled(to + block->to);
    __m512i vectors[kVectors];
#pragma GCC unroll 16
    for (int i = 0; i < kVectors; ++i) vectors[i] = _mm512_maskz_loadu_epi8(loaded, in + program.loads[i]);
#pragma GCC unroll 4
    for (int round = 0; round < Rounds; ++round) {
      const int bit = 1 << round;
#pragma GCC unroll 16
      for (int i = 0; i < kVectors; ++i) {
        if ((i & bit) != 0) continue;
        if (round == Rounds - 1) {
          spreads.apply(vectors[i], vectors[i | bit]);
        } else if (round == 0) {
          gathers.apply(vectors[i], vectors[i | bit]);
        } else {
          swap_pieces(vectors[i], vectors[i | bit], kLine / kVectors * bit);
        }
      }
    }
#pragma GCC unroll 16
    for (int i = 0; i < kVectors; ++i) {
      _mm512_mask_storeu_epi8(out + program.stores[i], stored, vectors[i]);
      if (i + 1 == store_count) break;
    }
  }
}

}  // namespace

void weave(const Weave& program, const std::byte* from, std::byte* to, Pump* pump) noexcept {
  static constexpr decltype(&weave_blocks<1>) kByRounds[kMostWeaveRounds]{weave_blocks<1>, weave_blocks<2>,
                                                                          weave_blocks<3>, weave_blocks<4>};
  Progress progress(pump);
  const std::int64_t batch = progress.batch(program.block_bytes);
  std::int64_t index[64];  // No extent is under 2, so no nest is deeper.
  for (int level = 0; level < program.depth; ++level) index[level] = 0;
  for (;;) {
    for (std::int64_t done = 0, count = 0; done < program.block_count; done += count) {
      count = bytes::lesser(batch, program.block_count - done);
      kByRounds[program.rounds - 1](program, program.blocks + done, count, from, to);
      progress.add(count * program.block_bytes);
    }
    for (int level = 0;; ++level) {
      if (level == program.depth) return;
      const OverlappingLoop& loop = program.loops[level];
      const std::int64_t left = loop.last - index[level];
      const std::int64_t step = left == 0 ? -loop.last : bytes::lesser(loop.step, left);
      index[level] += step;
      from += step * loop.stride.from;
      to += step * loop.stride.to;
      if (left != 0) break;
    }
  }
}

}  // namespace restride::cpu::RESTRIDE_TARGET

// NOLINTEND(modernize-avoid-c-arrays)

#endif
