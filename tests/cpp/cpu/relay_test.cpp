// Strips that are transposed into one buffer while another is streamed.
#include <optional>
#include <thread>
#include <utility>
#include <vector>

#include "cpu/conversion_checks.hpp"
#include "cpu/copy_checks.hpp"
#include "cpu/processors.hpp"

namespace restride::testing {
namespace {

constexpr const char* kStreamed = "streaming, by a relay";
constexpr const char* kCached = "cached, by a relay";

cpu::Tuning tuning_for_relays(Dice& dice) {
  cpu::Tuning tuning = tuning_for_memory(dice, cpu::Isa::avx2);
  if (dice.one_in(2)) tuning.near_l3_bytes = tuning.stream_bytes = 1 << 30;
  tuning.cached_strip_bytes = 0;
  tuning.unstaged = {};
  tuning.strips.relayed_bytes = dice.between(1, 200'000);
  tuning.strips.least_column = 0;
  tuning.strips.l2_crowding_rows = INT64_MAX;
  return tuning;
}

/// Up to four strips, as the first and last are written in other ways than those between.
std::int64_t random_height(Dice& dice, std::int64_t width) {
  return (dice.one_in(2) ? dice.between(2 * width, 1100) : 64 * dice.between(1, 17)) / width;
}

TEST_P(Engine, RelaysCellsOfEachWidth) {
  if (GetParam() != cpu::Isa::avx2) GTEST_SKIP() << "only AVX2 has relays";
  for (const std::int64_t width : {2, 3, 4, 6, 8, 16}) {
    Coverage coverage = width == 3 ? Coverage{kStreamed, kCached} : Coverage{kStreamed};
    for (std::uint64_t seed = 0; seed < 120; ++seed) {
      Dice dice(seed);
      const std::int64_t shortest = width == 3 ? 66 : cpu::kShortestRelayedRow;
      const std::int64_t row_bytes = shortest + (dice.one_in(2) ? dice.between(0, 400) : 64 * dice.between(0, 6));
      const Shape shape{1, row_bytes / width, random_height(dice, width)};
      const TensorView src = view_in_order(dice, DType::opaque(width), shape, {0, 1, 2}, 0);
      const TensorView dst = view_in_order(dice, DType::opaque(width), shape, {0, 2, 1}, 0);
      ASSERT_NO_FATAL_FAILURE(check_copy(dice, src, dst, tuning_for_relays(dice), {&coverage})) << "seed " << seed;
    }
    coverage.expect_each(30);
  }
}

TEST_P(Engine, RelaysBytesAndShortRowsIfColumnsAreMultiplesOf512BytesApart) {
  if (GetParam() != cpu::Isa::avx2) GTEST_SKIP() << "only AVX2 has relays";
  for (const std::int64_t width : {1, 2, 4, 8}) {
    Coverage coverage{kStreamed};
    for (std::uint64_t seed = 0; seed < 80; ++seed) {
      Dice dice(seed);
      const Shape shape{dice.between(64, 500) / width, random_height(dice, width)};
      const auto view = [&](const Strides& strides) {
        return TensorView::from_byte_strides(nullptr, DType::opaque(width), shape, strides);
      };
      cpu::Tuning tuning = tuning_for_relays(dice);
      tuning.strips.least_banded_pitch = 4096;
      ASSERT_NO_FATAL_FAILURE(check_copy(dice, view({width, shape[0] * width}), view({dice.pick({1536, -1536}), width}),
                                         tuning, {&coverage}))
          << "seed " << seed;
    }
    coverage.expect_each(20);
  }
}

// A source's last cell ends against a fence, so the gap after it may not be read.
TEST_P(Engine, RelaysEverySecondCell) {
  if (GetParam() != cpu::Isa::avx2) GTEST_SKIP() << "only AVX2 has relays";
  for (const std::int64_t width : {1, 2, 4, 8}) {
    Coverage coverage{kStreamed, kCached};
    for (std::uint64_t seed = 0; seed < 100; ++seed) {
      Dice dice(seed);
      const Shape shape{1, dice.between(64, 400) / width, random_height(dice, width)};
      const std::int64_t pitch = width * (2 * shape[1] + dice.pick({-1, 0, 0, 7}));
      const TensorView src = TensorView::from_byte_strides(nullptr, DType::opaque(width), shape, {0, 2 * width, pitch});
      const TensorView dst = view_in_order(dice, src.dtype(), shape, {0, 2, 1}, 0);
      ASSERT_NO_FATAL_FAILURE(check_copy(dice, src, dst, tuning_for_relays(dice), {&coverage})) << "seed " << seed;
    }
    coverage.expect_each(20);
  }
}

// The destination's rows lie between the source's. The thread sanitizer would see a read of the gaps.
TEST_P(Engine, TwoThreadsShareTheGapsOfARelayedOrExchangedSource) {
  if (GetParam() != cpu::Isa::avx2) GTEST_SKIP() << "only AVX2 has relays";
  Coverage coverage{kStreamed, kCached, "by an exchange"};
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    Dice dice(seed);
    const std::int64_t width = std::int64_t{1} << seed % 4;
    const std::int64_t side = dice.between(64, 600) / width;
    const std::int64_t pitch = 3 * side * width;
    const FencedMemory memory(side * pitch, dice);
    const auto view = [&](std::int64_t first, const Strides& strides) {
      return TensorView::from_byte_strides(memory.begin() + first * width, DType::opaque(width), {side, side}, strides);
    };
    const TensorView src = view(0, {2 * width, pitch});
    const TensorView dst = view(2 * side, {pitch, width});
    ASSERT_FALSE(may_overlap(src, dst));
    cpu::Tuning tuning = tuning_for_relays(dice);
    if (seed >= 40) tuning.strips.exchanged = {.leg_run = 200, .src_run = 1000, .rows = 200};
    coverage.add(report(Job(src, dst, {}, tuning), src, dst, {}));
    const auto clear_gaps = [gaps = view(1, src.byte_strides())] {
      for_each_element(gaps.shape(), [](std::byte* gap) { *gap = {}; }, gaps);
    };
    clear_gaps();
    const std::vector<std::byte> expected = expect_copy(memory, src, dst);
    std::thread other(clear_gaps);
    copy(src, dst, {}, tuning);
    other.join();
    ASSERT_TRUE(holds(memory, expected)) << "seed " << seed;
  }
  coverage.expect_each(8);
}

TEST_P(Engine, GivesEachWorkerWholeColumnsOfACachedRelay) {
  if (GetParam() != cpu::Isa::avx2) GTEST_SKIP() << "only AVX2 has relays";
  const cpu::Tuning tuning = cpu::tune(GetParam(), kZen3);
  // With six workers, strips would be too narrow.
  for (const auto& [threads, across] : {std::pair{1, 1}, {2, 2}, {3, 3}, {6, 0}}) {
    Dice dice(threads);
    const TensorView src_layout(nullptr, DType::float32,
                                Layout::contiguous({1024, 800}).slice(1, 0, 800, 2).transpose());
    const TensorView dst_layout(nullptr, DType::float32, Layout::contiguous(src_layout.shape()));
    const std::optional<cpu::Strips> strips = Job(src_layout, dst_layout, {.threads = threads}, tuning).schedule.strips;
    EXPECT_EQ(strips ? strips->across : 0, across) << threads << " threads";
    ASSERT_NO_FATAL_FAILURE(check_copy(dice, src_layout, dst_layout, tuning, {}, threads));
  }
}

TEST_P(Engine, CountsTheColumnsOfACachedRelayAfterRoundingThem) {
  if (GetParam() != cpu::Isa::avx2) GTEST_SKIP() << "only AVX2 has relays";
  const TensorView src(nullptr, DType::float32, Layout::contiguous({256, 6686}).slice(1, 0, 6686, 2).transpose());
  const TensorView dst(nullptr, DType::float32, Layout::contiguous(src.shape()));
  const Job job(src, dst, {.threads = 8}, cpu::tune(GetParam(), kZen3));
  EXPECT_EQ(job.schedule.strips ? job.schedule.strips->across % 8 : 0, 0);
}

TEST_P(Engine, RelaysCastCells) {
  if (GetParam() != cpu::Isa::avx2) GTEST_SKIP() << "only AVX2 has relays";
  const std::vector<std::pair<DType, DType>> casts{{DType::float32, DType::float16}, {DType::float32, DType::bfloat16},
                                                   {DType::uint8, DType::float32},   {DType::int16, DType::float32},
                                                   {DType::float16, DType::float32}, {DType::bfloat16, DType::float32},
                                                   {DType::float64, DType::float32}, {DType::int32, DType::float32}};
  for (const auto& [from, to] : casts) {
    Coverage coverage = to.size() < from.size() ? Coverage{kStreamed, kCached} : Coverage{kStreamed};
    for (std::uint64_t seed = 0; seed < 50; ++seed) {
      Dice dice(seed);
      const Shape shape{1, dice.between(64 / from.size(), 150), random_height(dice, to.size())};
      ASSERT_NO_FATAL_FAILURE(check_transposed_cast(dice, from, to, shape, tuning_for_relays(dice), coverage))
          << "seed " << seed;
    }
    coverage.expect_each(10);
  }
}

// A relay does its own rounding. Random floats are seldom ties.
TEST_P(Engine, RelaysEveryTieAndItsNeighboursToBFloat16) {
  if (GetParam() != cpu::Isa::avx2) GTEST_SKIP() << "only AVX2 has relays";
  Dice dice(0);
  const std::vector<std::uint32_t> lower_halves{0, 1, 0x7FFF, 0x8000, 0x8001, 0xFFFF};
  std::vector<std::uint32_t> floats;
  for (std::uint32_t upper = 0; upper <= 0xFFFF; ++upper) {
    for (const std::uint32_t lower : lower_halves) floats.push_back(upper << 16 | lower);
  }
  const TensorView src(floats.data(), DType::float32, Layout::contiguous({512, 768}).transpose());
  const TensorView dst_layout(nullptr, DType::bfloat16, Layout::contiguous({768, 512}));
  const FencedMemory dst_memory(span_bytes(dst_layout), dice);
  const TensorView dst = dst_memory.place(dst_layout, dice);
  cpu::Tuning tuning = tuning_for_relays(dice);
  tuning.strips.widest_banded = tuning.strips.widest_crowded = {};
  const Job job(src, dst, {}, tuning);
  ASSERT_TRUE(job.schedule.strips && job.schedule.strips->relay != nullptr);
  EXPECT_TRUE(converts_each(src, dst, dst_memory, {}, tuning, src, src));
}

}  // namespace
}  // namespace restride::testing
