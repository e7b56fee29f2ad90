// Strips whose legs take each other's place in one buffer.
#include <optional>
#include <utility>
#include <vector>

#include "cpu/conversion_checks.hpp"
#include "cpu/copy_checks.hpp"
#include "cpu/processors.hpp"

namespace restride::testing {
namespace {

constexpr const char* kExchanged = "by an exchange";

cpu::Tuning tuning_for_exchanges(Dice& dice) {
  cpu::Tuning tuning = tuning_for_memory(dice, cpu::Isa::avx2);
  tuning.unstaged = {};
  tuning.strips.least_column = tuning.strips.least_adjoining_cells = tuning.strips.least_ragged_column = 0;
  tuning.strips.exchanged = {.leg_run = dice.between(1, 300),
                             .least_columns = dice.between(1, 32),
                             .src_run = dice.pick({1, 1000, 30'000}),
                             .rows = dice.between(1, 400),
                             .least_wide_side = 0};
  tuning.strips.minds_slices = dice.one_in(2);
  return tuning;
}

/// Columns of up to five legs, which are whole lines, whole lanes or neither.
std::int64_t random_leg_height(Dice& dice, std::int64_t width) {
  const std::int64_t grain = std::max<std::int64_t>(dice.pick<std::int64_t>({1, 16, 64, 64}), width < 4 ? 1 : 16);
  return std::max<std::int64_t>(grain * dice.between(1, 1200 / grain) / width, 2);
}

std::int64_t random_breadth(Dice& dice) { return dice.one_in(3) ? 64 * dice.between(1, 5) : dice.between(64, 400); }

std::optional<cpu::Strips> strips_for(DType dtype, std::int64_t height, std::int64_t breadth,
                                      const cpu::Processor& processor, int threads = 2) {
  const TensorView src(nullptr, dtype, Layout::contiguous({height, breadth}).transpose());
  const TensorView dst(nullptr, dtype, Layout::contiguous(src.shape()));
  return Job(src, dst, {.threads = threads}, cpu::tune(cpu::Isa::avx2, processor)).schedule.strips;
}

// A source's last cell ends against a fence, so the gap after it may not be read.
TEST_P(Engine, ExchangesCellsOfEachWidthAndStep) {
  if (GetParam() != cpu::Isa::avx2) GTEST_SKIP() << "only AVX2 has exchanges";
  for (const auto& [width, gap] : {std::pair{1, 0}, {2, 0}, {4, 0}, {8, 0}, {1, 1}, {2, 2}}) {
    Coverage coverage{kExchanged};
    for (std::uint64_t seed = 0; seed < 100; ++seed) {
      Dice dice(seed);
      // Axis 3 goes on along the source's rows, so that columns are found by table; or it makes a batch.
      const Shape shape{1, random_breadth(dice), random_leg_height(dice, width), dice.pick({1, 1, 2})};
      const std::vector<std::size_t> order =
          dice.one_in(2) ? std::vector<std::size_t>{0, 3, 1, 2} : std::vector<std::size_t>{0, 1, 2, 3};
      const TensorView src = view_in_order(dice, DType::opaque(width), shape, order, gap);
      const TensorView dst = view_in_order(dice, DType::opaque(width), shape, {0, 2, 1, 3}, 0);
      const auto threads = static_cast<int>(dice.between(1, 3));
      ASSERT_NO_FATAL_FAILURE(check_copy(dice, src, dst, tuning_for_exchanges(dice), {&coverage}, threads))
          << "width " << width << ", seed " << seed;
    }
    coverage.expect_each(25);
  }
}

// The second axis across starts columns at other places in their lines, so that each kind of drain is met.
TEST_P(Engine, ExchangesTallLegs) {
  if (GetParam() != cpu::Isa::avx2) GTEST_SKIP() << "only AVX2 has exchanges";
  for (const std::int64_t width : {1, 2, 4, 8}) {
    int tall = 0;
    for (std::uint64_t seed = 0; seed < 16; ++seed) {
      Dice dice(seed);
      const std::int64_t pitch = 512 * dice.between(1, 4);
      const std::int64_t breadth = width == 2 ? dice.between(1024, 1100) : dice.between(128, 300);
      const Shape shape{2, breadth, (pitch - (dice.one_in(2) ? 0 : dice.between(1, 300))) / width};
      const std::int64_t half = breadth * pitch + dice.pick({0, 0, 16, width == 4 ? 32 : 8});
      const DType dtype = DType::opaque(width);
      const TensorView src =
          TensorView::from_byte_strides(nullptr, dtype, shape, {breadth * width, width, 2 * breadth * width});
      const TensorView dst = TensorView::from_byte_strides(nullptr, dtype, shape, {half, pitch, width});
      cpu::Tuning tuning = tuning_for_exchanges(dice);
      tuning.strips.minds_slices = true;
      tuning.strips.exchanged.rows = dice.between(1, 2000);
      tuning.strips.src_run = tuning.strips.short_src_run = 2 * breadth * width;
      const std::optional<cpu::Strips> strips = Job(src, dst, {}, tuning).schedule.strips;
      if (strips && strips->exchange != nullptr && strips->legs.bands == cpu::kTallLegs.bands) ++tall;
      ASSERT_NO_FATAL_FAILURE(check_copy(dice, src, dst, tuning, {}, static_cast<int>(dice.between(1, 2))))
          << "width " << width << ", seed " << seed;
    }
    EXPECT_GE(tall, 6) << "width " << width;
  }
}

// Each column is followed by one 100 further on, which leaves 28 of a strip. A square that makes float8 loads 32.
TEST_P(Engine, ExchangesWrapNoFurtherThanTheirRowsReach) {
  if (GetParam() != cpu::Isa::avx2) GTEST_SKIP() << "only AVX2 has exchanges";
  for (const auto& [to, wraps] : {std::pair<DType, bool>{DType::float16, true}, {DType::float8_e4m3fn, false}}) {
    Dice dice(0);
    cpu::Tuning tuning = tuning_for_exchanges(dice);
    tuning.strips.exchanged.src_run = 1;
    tuning.strips.src_run = tuning.strips.short_src_run = 4096;
    tuning.strips.minds_slices = false;
    const TensorView src(nullptr, DType::float32, Layout::contiguous({4096, 5, 100}).permute({2, 1, 0}));
    const Job job(src, {nullptr, to, Layout::contiguous(src.shape())}, {.threads = 1}, tuning);
    const std::optional<cpu::Strips>& strips = job.schedule.strips;
    ASSERT_TRUE(strips && strips->exchange != nullptr);
    ASSERT_EQ(strips->breadth, 128);
    EXPECT_EQ(strips->may_wrap, wraps);
  }
}

TEST_P(Engine, ExchangesCastCells) {
  if (GetParam() != cpu::Isa::avx2) GTEST_SKIP() << "only AVX2 has exchanges";
  for (const auto& [from, to] : {std::pair<DType, DType>{DType::float32, DType::float16},
                                 {DType::float32, DType::bfloat16},
                                 {DType::float32, DType::float8_e4m3fn},
                                 {DType::float32, DType::float8_e5m2},
                                 {DType::bfloat16, DType::float8_e4m3fn},
                                 {DType::bfloat16, DType::float8_e5m2}}) {
    Coverage coverage{kExchanged};
    for (std::uint64_t seed = 0; seed < 12; ++seed) {
      Dice dice(seed);
      const Shape shape{1, dice.between(64, 200), random_leg_height(dice, 2 * to.size())};
      ASSERT_NO_FATAL_FAILURE(check_transposed_cast(dice, from, to, shape, tuning_for_exchanges(dice), coverage))
          << "seed " << seed;
    }
    coverage.expect_each(6);
  }
}

TEST_P(Engine, ExchangesWithinItsScratch) {
  if (GetParam() != cpu::Isa::avx2) GTEST_SKIP() << "only AVX2 has exchanges";
  Coverage coverage{kExchanged};
  for (std::uint64_t seed = 0; seed < 30; ++seed) {
    Dice dice(seed);
    const std::int64_t height = random_leg_height(dice, 1);
    const std::int64_t breadth = random_breadth(dice);
    const FencedMemory src_memory(height * breadth, dice);
    const FencedMemory dst_memory(height * breadth, dice);
    const TensorView src(src_memory.begin(), DType::uint8, Layout::contiguous({height, breadth}).transpose());
    const TensorView dst(dst_memory.begin(), DType::uint8, Layout::contiguous(src.shape()));
    CanaryResource canary;
    const CopyOptions options{.threads = 1, .memory = &canary};
    const cpu::Tuning tuning = tuning_for_exchanges(dice);
    coverage.add(report(Job(src, dst, options, tuning), src, dst, options));
    const std::vector<std::byte> expected = expect_copy(dst_memory, src, dst);
    copy(src, dst, options, tuning);
    ASSERT_TRUE(holds(dst_memory, expected)) << "seed " << seed;
    EXPECT_EQ(canary.allocations, 1);
  }
  coverage.expect_each(20);
}

TEST_P(Engine, ExchangesNarrowCellsAndLargeOrQueueingMatricesOfWideOnes) {
  if (GetParam() != cpu::Isa::avx2) GTEST_SKIP() << "only AVX2 has exchanges";
  const auto is_exchanged = [](DType dtype, std::int64_t height, std::int64_t breadth,
                               const cpu::Processor& processor) {
    const std::optional<cpu::Strips> strips = strips_for(dtype, height, breadth, processor);
    return strips && strips->exchange != nullptr;
  };
  EXPECT_TRUE(is_exchanged(DType::uint8, 7001, 9001, kZen2));
  EXPECT_TRUE(is_exchanged(DType::float16, 4096, 9001, kZen3));
  EXPECT_FALSE(is_exchanged(DType::float16, 4096, 9001, kIceLake));
  EXPECT_FALSE(is_exchanged(DType::uint8, 901, 70'001, kZen2)) << "short columns have many seams";
  EXPECT_FALSE(is_exchanged(DType::uint8, 400'000, 200, kZen2)) << "rows are short";
  EXPECT_TRUE(is_exchanged(DType::float32, 5004, 3001, kZen2));
  EXPECT_FALSE(is_exchanged(DType::float32, 5004, 3001, kZen3));
  EXPECT_FALSE(is_exchanged(DType::float32, 5003, 3001, kZen2)) << "columns would be staged";
  EXPECT_FALSE(is_exchanged(DType::float64, 96, 70'001, kZen2));
  EXPECT_TRUE(is_exchanged(DType::float64, 96, 65'536, kZen2)) << "rows queue in L2";
}

TEST_P(Engine, GivesTallLegsToAliasedColumnsOnZen3) {
  if (GetParam() != cpu::Isa::avx2) GTEST_SKIP() << "only AVX2 has exchanges";
  const auto bands = [](std::int64_t height, std::int64_t breadth, const cpu::Processor& processor) {
    const std::optional<cpu::Strips> strips = strips_for(DType::float16, height, breadth, processor);
    return strips && strips->exchange != nullptr ? strips->legs.bands : 0;
  };
  EXPECT_EQ(bands(8192, 4000, kZen3), 32);
  EXPECT_EQ(bands(8191, 4000, kZen3), 32);
  EXPECT_EQ(bands(8192, 4000, kZen2), 16);
  EXPECT_EQ(bands(8320, 4000, kZen3), 16);
  EXPECT_EQ(bands(32'768, 1000, kZen3), 0) << "short rows are relayed";
}

TEST_P(Engine, CutsAnExchangeIntoEnoughStripsForItsWorkers) {
  if (GetParam() != cpu::Isa::avx2) GTEST_SKIP() << "only AVX2 has exchanges";
  for (const int threads : {2, 7, 32}) {
    const std::optional<cpu::Strips> strips = strips_for(DType::float16, 8192, 8192, kZen2, threads);
    ASSERT_TRUE(strips && strips->exchange != nullptr);
    EXPECT_GE(strips->count, 8 * threads);
    EXPECT_LE(strips->count, 16 * threads);
  }
}

}  // namespace
}  // namespace restride::testing
