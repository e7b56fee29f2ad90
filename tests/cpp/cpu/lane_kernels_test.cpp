// What Zen 5 leaves to the kernels for AVX2.
#include <string>
#include <utility>

#include "cpu/conversion_checks.hpp"
#include "cpu/copy_checks.hpp"
#include "cpu/processors.hpp"

namespace restride::testing {
namespace {

cpu::Tuning zen5_past_its_caches() {
  cpu::Tuning tuning = cpu::tune(cpu::Isa::avx512, kZen5);
  tuning.untiled_bytes = tuning.untiled_traffic = tuning.untiled_row_traffic = tuning.lone_untiled_traffic = 0;
  tuning.prefetch_bytes = tuning.near_l3_bytes = tuning.stream_bytes = 0;
  tuning.unstaged.traffic = tuning.unstaged.sequential_traffic = tuning.unstaged.widening_traffic = 0;
  tuning.bytes_per_thread = 1;
  return tuning;
}

/// A transposition of `height` rows, with pitches in bytes.
std::pair<TensorView, TensorView> pitched_transposition(DType from, DType to, std::int64_t height, std::int64_t breadth,
                                                        std::int64_t src_pitch, std::int64_t dst_pitch,
                                                        std::int64_t step = 1) {
  const Shape shape{breadth, height};
  return {TensorView::from_byte_strides(nullptr, from, shape, {step * from.size(), src_pitch}),
          TensorView::from_byte_strides(nullptr, to, shape, {dst_pitch, to.size()})};
}

TEST_P(Engine, Zen5RelaysOrExchangesWhatItsSquaresWouldWaitFor) {
  if (GetParam() != cpu::Isa::avx512) GTEST_SKIP() << "only AVX-512 has other kernels to choose from";
  struct Case {
    DType from;
    DType to;
    std::int64_t step;
    std::int64_t src_pitch;
    std::int64_t dst_pitch;
    const char* way;
  };
  constexpr const char* kSquares = "streaming, from registers";
  for (const auto& [from, to, step, src_pitch, dst_pitch, way] : {
           Case{DType::uint8, DType::uint8, 1, 3000, 1536, "by an exchange"},
           Case{DType::uint8, DType::uint8, 2, 3000, 1600, "by an exchange"},
           Case{DType::uint8, DType::uint8, 1, 3000, 1600, kSquares},
           Case{DType::uint8, DType::float32, 1, 3000, 3072, kSquares},
           Case{DType::int16, DType::int16, 1, 3000, 1536, "by a relay"},
           Case{DType::int16, DType::int16, 2, 3000, 1600, "by a relay"},
           Case{DType::int16, DType::float32, 1, 3000, 3072, "by a relay"},
           Case{DType::int16, DType::float32, 1, 3000, 3136, kSquares},
           Case{DType::float32, DType::float32, 1, 4096, 3140, "by a relay"},
           Case{DType::float32, DType::float32, 1, 3000, 3140, kSquares},
           Case{DType::float32, DType::bfloat16, 1, 3000, 1600, "by a relay"},
           Case{DType::float32, DType::float8_e4m3fn, 1, 3000, 1536, kSquares},
           Case{DType::float64, DType::float32, 1, 6000, 3140, "by a relay"},
       }) {
    for (std::uint64_t seed = 0; seed < 4; ++seed) {
      Dice dice(seed);
      const auto [src_layout, dst_layout] =
          pitched_transposition(from, to, dice.between(520, 700), dice.between(520, 700), src_pitch, dst_pitch, step);
      const auto [src_memory, dst_memory, src, dst] = FencedOperands(src_layout, dst_layout, dice);
      const cpu::Tuning tuning = zen5_past_its_caches();
      const std::string plan = report(Job(src, dst, {}, tuning), src, dst, {});
      EXPECT_NE(plan.find(way), std::string::npos) << plan;
      ASSERT_TRUE(converts_each(src, dst, dst_memory, {}, tuning, src, src)) << plan;
    }
  }
}

TEST_P(Engine, Zen5TakesBandsWhereItsSquaresWouldCrowdL1) {
  if (GetParam() != cpu::Isa::avx512) GTEST_SKIP() << "only AVX-512 has other kernels to choose from";
  struct Case {
    std::int64_t width;
    std::int64_t src_pitch;
    std::int64_t dst_pitch;
    bool takes_bands;
  };
  for (const auto& [width, src_pitch, dst_pitch, takes_bands] :
       {Case{1, 700, 1024, true}, Case{4, 700, 4096, true}, Case{4, 4096, 700, false}, Case{2, 1026, 1026, true},
        Case{8, 704, 4104, true}, Case{8, 4096, 4096, true}, Case{8, 704, 4096, false}}) {
    for (const cpu::Processor& processor : {kZen4, kZen5}) {
      Dice dice(width);
      const DType type = DType::opaque(width);
      const auto [src, dst] =
          pitched_transposition(type, type, dice.between(64, 85), dice.between(64, 85), src_pitch, dst_pitch);
      const cpu::Tuning tuning = cpu::tune(GetParam(), processor);
      const std::string plan = report(Job(src, dst, {}, tuning), src, dst, {});
      EXPECT_EQ(plan.find("in bands") != std::string::npos, takes_bands && processor.core == cpu::Core::zen5) << plan;
      ASSERT_NO_FATAL_FAILURE(check_copy(dice, src, dst, tuning, {}));
    }
  }
}

TEST_P(Engine, Zen5TakesChannelBlocks) {
  if (GetParam() != cpu::Isa::avx512) GTEST_SKIP() << "only AVX-512 has other kernels to choose from";
  for (const bool streams : {false, true}) {
    for (std::int64_t channels = 2; channels <= 16; ++channels) {
      for (const bool splits : {false, true}) {
        Dice dice(channels);
        const DType type = DType::opaque(dice.pick({1, 2, 4, 8}));
        const std::int64_t cells = 9000 / type.size() + dice.between(0, 40);
        const Layout layout = Layout::contiguous(splits ? Shape{cells, channels} : Shape{channels, cells}).transpose();
        const TensorView src(nullptr, type, layout);
        const TensorView dst(nullptr, type, Layout::contiguous(layout.shape()));
        const cpu::Tuning tuning = streams ? zen5_past_its_caches() : cpu::tune(GetParam(), kZen5);
        const std::string plan = report(Job(src, dst, {}, tuning), src, dst, {});
        const bool suits_outlet = streams && !splits && (channels == 2 || channels == 4);
        EXPECT_EQ(plan.find("channels in registers") == std::string::npos, suits_outlet) << plan;
        ASSERT_NO_FATAL_FAILURE(check_copy(dice, src, dst, tuning, {}));
      }
    }
  }
}

TEST_P(Engine, Zen5StreamsSmallCellsFromABuffer) {
  if (GetParam() != cpu::Isa::avx512) GTEST_SKIP() << "Zen 5 has AVX-512";
  for (const std::int64_t cell : {64, 80, 128, 160, 192, 256, 260}) {
    Dice dice(cell);
    const TensorView src(nullptr, DType::uint8,
                         Layout::contiguous({2 * dice.between(75, 100) + 1, 12, cell}).swap_axes(0, 1));
    const TensorView dst(nullptr, src.dtype(), Layout::contiguous(src.shape()));
    const cpu::Tuning tuning = zen5_past_its_caches();
    EXPECT_EQ(Job(src, dst, {}, tuning).schedule.streams_from_registers, cell == 128 || cell >= 192) << cell;
    ASSERT_NO_FATAL_FAILURE(check_copy(dice, src, dst, tuning, {}));
  }
}

TEST_P(Engine, Zen5PumpsWideCellsThatAliasOrRunBackwards) {
  if (GetParam() != cpu::Isa::avx512) GTEST_SKIP() << "Zen 5 has AVX-512";
  const auto pumps = [](std::int64_t rows, std::int64_t cell, bool is_flipped) {
    const Layout whole = Layout::contiguous({rows, 12, cell});
    const TensorView src(nullptr, DType::uint8, (is_flipped ? whole.flip(0) : whole).swap_axes(0, 1));
    const TensorView dst(nullptr, src.dtype(), Layout::contiguous(src.shape()));
    return Job(src, dst, {.threads = 1}, zen5_past_its_caches()).schedule.prefetches;
  };
  EXPECT_FALSE(pumps(161, 128, false));
  EXPECT_TRUE(pumps(160, 128, false));
  EXPECT_FALSE(pumps(160, 256, false));
  EXPECT_TRUE(pumps(161, 256, true));
  EXPECT_FALSE(pumps(161, 1024, true));
}

}  // namespace
}  // namespace restride::testing
