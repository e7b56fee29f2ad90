// Splits and merges of every number of channels that has loops of its own.
#include <algorithm>
#include <string>
#include <utility>

#include "cpu/copy_checks.hpp"
#include "cpu/kernel_tables.hpp"
#include "cpu/kernels/move.hpp"
#include "cpu/processors.hpp"

namespace restride::testing {
namespace {

struct ChannelCopy {
  std::int64_t width;
  std::int64_t channels;
  bool splits;
};

/// The operands, whose planes are `pitch` elements apart.
std::pair<TensorView, TensorView> lay_out(const ChannelCopy& kind, std::int64_t rows, std::int64_t cells,
                                          std::int64_t pitch) {
  const DType dtype = DType::opaque(kind.width);
  const TensorView merged(nullptr, dtype, Layout::contiguous({rows, cells, kind.channels}));
  const TensorView planes(nullptr, dtype,
                          Layout::contiguous({rows, kind.channels, pitch}).slice(2, 0, cells).swap_axes(1, 2));
  return kind.splits ? std::pair(merged, planes) : std::pair(planes, merged);
}

/// Each must be done by those loops once from the cache, and once streamed.
void check_lengths_and_pitches(const ChannelCopy& kind, cpu::Isa isa) {
  const std::string name = (kind.splits ? "split " : "merge ") + std::to_string(kind.channels) + " channels";
  Coverage cached{name.c_str()};
  Coverage streamed{name.c_str(), "streaming, from registers"};
  for (std::uint64_t seed = 0; seed < 16; ++seed) {
    Dice dice(seed * 1000 + kind.channels * 10 + kind.width);
    const bool streams = seed % 2 == 0;
    const std::int64_t cells = dice.between(48, seed < 4 ? 400 : 1700) / kind.width;
    const std::int64_t grain = seed % 3 == 0 ? 4096 : dice.pick({1, 1, 64}) * kind.width;
    const auto [src_layout, dst_layout] =
        lay_out(kind, dice.between(1, 2), cells, plan::round_up(cells * kind.width, grain) / kind.width);
    cpu::Tuning tuning = cpu::tune(isa, kZen2);
    tuning.untiled_bytes = tuning.untiled_traffic = tuning.stream_plane_bytes = 0;
    if (streams) {
      tuning.bytes_per_thread = 1;
      tuning.prefetch_bytes = tuning.near_l3_bytes = tuning.stream_bytes = 0;
    }

    const FencedMemory src_memory(span_bytes(src_layout), dice);
    const FencedMemory dst_memory(span_bytes(dst_layout) + 64, dice);
    const TensorView src = src_memory.place(src_layout, dice);
    // Stores are aligned in different ways from a vector, from its second lane, and from within an element.
    std::byte* const first = dst_memory.begin() + dice.pick<std::int64_t>({0, 16, 16, kind.width, dice.between(1, 63)});
    const TensorView dst =
        seed % 5 == 4 ? dst_memory.place(dst_layout, dice) : TensorView(first, dst_layout.dtype(), dst_layout.layout());
    const std::vector<std::byte> expected = expect_copy(dst_memory, src, dst);
    const std::string plan = report(Job(src, dst, {}, tuning), src, dst, {});
    (streams ? streamed : cached).add(plan);
    copy(src, dst, {}, tuning);
    ASSERT_TRUE(holds(dst_memory, expected)) << "seed " << seed << '\n' << plan;
  }
  cached.expect_each(4);
  streamed.expect_each(4);
}

TEST_P(Engine, SplitsAndMergesUpToSixteenChannels) {
  if (GetParam() != cpu::Isa::avx2) GTEST_SKIP() << "other kernels take these cells";
  for (const std::int64_t width : {1, 2, 4, 8}) {
    for (std::int64_t channels = 2; channels <= cpu::kMostBlockChannels; ++channels) {
      for (const bool splits : {true, false}) {
        SCOPED_TRACE(std::to_string(channels) + " channels of " + std::to_string(width) + " bytes");
        ASSERT_NO_FATAL_FAILURE(check_lengths_and_pitches({width, channels, splits}, GetParam()));
      }
    }
  }
}

TEST_P(Engine, ZipsShortPlanesALaneAtATime) {
  if (cpu::move_kernels(GetParam()).move_few == nullptr) GTEST_SKIP() << "SSE2 has no kernels for a few channels";
  for (const std::int64_t width : {1, 2, 4}) {
    for (std::int64_t channels = 2; channels * width < 16; channels *= 2) {
      for (const bool splits : {true, false}) {
        Coverage coverage{"channels a lane at a time"};
        for (std::int64_t bytes = 8; bytes <= 64; bytes += width) {
          Dice dice(static_cast<std::uint64_t>(bytes));
          const std::int64_t cells = bytes / width;
          const auto [src, dst] =
              lay_out({width, channels, splits}, dice.between(40, 300), cells, cells + dice.between(0, 9));
          const cpu::Tuning tuning =
              dice.one_in(2) ? cpu::tune(GetParam(), kZen4) : tuning_for_memory(dice, GetParam());
          ASSERT_NO_FATAL_FAILURE(check_copy(dice, src, dst, tuning, {&coverage}));
        }
        coverage.expect_each(3);
      }
    }
  }
}

TEST_P(Engine, MergesHalfALaneOfFourPlanesOrMore) {
  if (GetParam() == cpu::Isa::baseline && cpu::kIsX86) GTEST_SKIP() << "SSE2 has no kernels for a few channels";
  const auto takes_short_planes = [](const ChannelCopy& kind, std::int64_t cells) {
    const auto [src, dst] = lay_out(kind, 300, cells, cells + 3);
    const Job job(src, dst, {}, cpu::tune(GetParam(), kZen4));
    return report(job, src, dst, {}).find("a lane at a time") != std::string::npos;
  };
  EXPECT_TRUE(takes_short_planes({1, 4, false}, 8));
  EXPECT_TRUE(takes_short_planes({1, 8, false}, 15));
  EXPECT_TRUE(takes_short_planes({2, 4, false}, 4));
  EXPECT_FALSE(takes_short_planes({1, 4, false}, 7));
  EXPECT_FALSE(takes_short_planes({1, 2, false}, 8));
  EXPECT_FALSE(takes_short_planes({1, 4, true}, 8));
}

TEST_P(Engine, StagesChannelSquaresWhosePlanesCrowdL1) {
  if (GetParam() != cpu::Isa::avx512) GTEST_SKIP() << "squares need line vectors";
  Coverage coverage{"channels in staged squares", "channels in squares"};
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    Dice dice(seed);
    const std::int64_t width = dice.pick({1, 2, 4});
    const ChannelCopy kind{width, dice.between(11, std::min<std::int64_t>(63 / width, 32)), true};
    const auto [src, dst] =
        lay_out(kind, dice.between(1, 2), dice.between(64, 1700) / width, dice.pick({4096, 4096, 4100, 4160}) / width);
    ASSERT_NO_FATAL_FAILURE(check_copy(dice, src, dst, cpu::tune(GetParam(), kZen4), {&coverage})) << "seed " << seed;
  }
  coverage.expect_each(30);
}

TEST_P(Engine, TransposesWideCellsWhosePlanesCrowdL1) {
  if (GetParam() != cpu::Isa::avx2) GTEST_SKIP() << "other kernels take these cells";
  const auto transposes = [](std::int64_t width, std::int64_t channels, std::int64_t pitch_bytes) {
    const auto [src, dst] = lay_out({width, channels, true}, 1, 2048 / width, pitch_bytes / width);
    const Job job(src, dst, {}, cpu::tune(cpu::Isa::avx2, kZen2));
    return report(job, src, dst, {}).find("transpose") != std::string::npos;
  };
  EXPECT_TRUE(transposes(4, 12, 4096));
  EXPECT_FALSE(transposes(4, 12, 4096 + 64));
  EXPECT_FALSE(transposes(4, 9, 4096));
  EXPECT_FALSE(transposes(1, 12, 4096));
}

}  // namespace
}  // namespace restride::testing
