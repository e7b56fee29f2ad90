// Tiles that pass through a buffer before they are rearranged.
#include <algorithm>
#include <array>
#include <numeric>
#include <tuple>
#include <utility>
#include <vector>

#include "cpu/conversion_checks.hpp"
#include "cpu/copy_checks.hpp"
#include "cpu/kernel_tables.hpp"

namespace restride::testing {
namespace {

/// With line vectors, a weave takes many of these layouts in one pass.
cpu::Tuning without_weaves(cpu::Tuning tuning) {
  tuning.moves.weaves = false;
  return tuning;
}

TEST_P(Engine, PacksSteppedSourcesWhoseRowsCrowdL1) {
  cpu::Tuning tuning = without_weaves(cpu::default_tuning());
  tuning.isa = GetParam();
  tuning.untiled_bytes = 0;
  tuning.cached_strip_bytes = INT64_MAX;
  for (const std::int64_t width : {1, 2, 3, 4, 8}) {
    Coverage coverage{"pack the source"};
    for (std::uint64_t seed = 0; seed < 20; ++seed) {
      Dice dice(seed);
      const Shape shape{dice.between(20, 60), dice.between(20, 150)};
      const Strides strides{width * dice.between(3, 6), 4096};
      const TensorView src = TensorView::from_byte_strides(nullptr, DType::opaque(width), shape, strides);
      const TensorView dst(nullptr, src.dtype(), Layout::contiguous(shape));
      ASSERT_NO_FATAL_FAILURE(check_copy(dice, src, dst, tuning, {&coverage})) << "seed " << seed;
    }
    coverage.expect_each(15);
  }
}

TEST_P(Engine, PacksSteppedWordsOnlyForWholeVectorsOfTheResult) {
  if (GetParam() == cpu::Isa::avx512) GTEST_SKIP() << "padded squares take them";
  const cpu::Tuning tuning = cpu::tune(GetParam(), kZen3);
  Dice dice(0);
  const auto packs = [&](DType type, std::int64_t dst_step) {
    const Shape shape{35, 999};
    const std::int64_t width = type.size();
    const TensorView src = TensorView::from_byte_strides(nullptr, type, shape, {2 * width, 70 * width});
    const TensorView dst =
        TensorView::from_byte_strides(nullptr, type, shape, {shape[1] * dst_step * width, dst_step * width});
    check_copy(dice, src, dst, tuning, {});
    return Job(src, dst, {}, tuning).schedule.packs;
  };
  EXPECT_TRUE(packs(DType::float32, 1));
  EXPECT_FALSE(packs(DType::float32, 2));
  EXPECT_FALSE(packs(DType::float64, 1));

  const TensorView column = TensorView::from_byte_strides(nullptr, DType::float32, {100'000}, {16});
  EXPECT_FALSE(Job(column, {nullptr, column.dtype(), Layout::contiguous(column.shape())}, {}, tuning).schedule.packs);
}

// Such as the pixels of an image that is transposed, perhaps with their channels reversed or thinned out.
TEST_P(Engine, PacksCellsThatAreFlippedOrSteppedOrOddAndCrowded) {
  cpu::Tuning tuning = without_weaves(cpu::default_tuning());
  tuning.isa = GetParam();
  tuning.untiled_bytes = 0;
  tuning.cached_strip_bytes = INT64_MAX;
  Coverage coverage{"pack the source, then transpose", "pack the source"};
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    Dice dice(seed);
    const std::int64_t width = dice.pick({1, 1, 2, 4});
    const Shape shape{dice.between(20, 100), dice.between(20, 150), dice.between(2, 5)};
    const std::int64_t step = width * dice.pick({1, -1, 2});
    const Strides strides{dice.pick({-1, 1}) * shape[2] * std::abs(step), dice.pick({4096, -4096, 4000}), step};
    const TensorView src = TensorView::from_byte_strides(nullptr, DType::opaque(width), shape, strides);
    const TensorView dst(nullptr, src.dtype(), Layout::contiguous(shape));
    ASSERT_NO_FATAL_FAILURE(check_copy(dice, src, dst, tuning, {&coverage})) << "seed " << seed;
  }
  coverage.expect_each(30);
}

// Rows that are each a page apart, however many axes lead through them.
TEST_P(Engine, PacksForAShuffleThatWouldComeBackToEvictedLines) {
  cpu::Tuning tuning = without_weaves(cpu::tune(GetParam(), kZen2));
  tuning.untiled_bytes = 0;
  for (const std::int64_t pitch : {4096, 4400}) {
    for (std::uint64_t seed = 0; seed < 20; ++seed) {
      Dice dice(seed);
      const Shape shape{dice.between(40, 200), dice.between(4, 9), 2, 3};
      const TensorView src = TensorView::from_byte_strides(nullptr, DType::float32, shape, {8, 3 * pitch, 4, pitch});
      const TensorView dst(nullptr, src.dtype(), Layout::contiguous(shape));
      // Line vectors need more rows to gain.
      const bool has_enough = GetParam() != cpu::Isa::avx512 || shape[1] > 4;
      EXPECT_EQ(Job(src, dst, {}, tuning).schedule.packs, pitch == 4096 && has_enough) << "seed " << seed;
      ASSERT_NO_FATAL_FAILURE(check_copy(dice, src, dst, tuning, {})) << "seed " << seed;
    }
  }
}

/// Copies a dense source to its axes in another order, and returns the report.
std::string check_permutation(DType type, const Shape& shape, const Dims& order, cpu::Isa isa) {
  Dice dice(0);
  const cpu::Tuning tuning = without_weaves(cpu::tune(isa, kZen5));
  const TensorView src(nullptr, type, Layout::contiguous(shape).permute(order));
  const TensorView dst(nullptr, type, Layout::contiguous(src.shape()));
  check_copy(dice, src, dst, tuning, {}, 1);
  return report(Job(src, dst, {.threads = 1}, tuning), src, dst, {.threads = 1});
}

TEST_P(Engine, StagesATranspositionThatWouldWriteScrapsToCrowdedRows) {
  const auto stages = [](std::int64_t rows) {
    return check_permutation(DType::uint8, {16, rows, 32, 4}, {2, 1, 3, 0}, GetParam()).find(", then gather") !=
           std::string::npos;
  };
  EXPECT_TRUE(stages(128));
  EXPECT_FALSE(stages(131));
}

TEST_P(Engine, TakesNoShuffleOfManyWideLookUps) {
  if (GetParam() != cpu::Isa::avx512) GTEST_SKIP() << "wide lanes need line vectors";
  const auto has = [](const char* phrase, const Shape& shape, const Dims& order) {
    return check_permutation(DType::uint8, shape, order, GetParam()).find(phrase) != std::string::npos;
  };
  EXPECT_TRUE(has("3 look-ups per 32-byte", {250, 256, 2, 3}, {1, 0, 3, 2}));
  EXPECT_TRUE(has("1-byte elements in registers, then merge 4", {160, 768, 4, 2}, {1, 3, 0, 2})) << "by a pivot";
  EXPECT_TRUE(has("2 look-ups per 64-byte vector, then", {4, 8, 16, 640, 2}, {2, 3, 1, 4, 0})) << "by a shuffled one";
}

TEST_P(Engine, PacksNoSplitThatReadsWholeVectors) {
  if (cpu::move_kernels(GetParam()).move_few == nullptr) GTEST_SKIP() << "SSE2 has no kernels for a few channels";
  const std::string plan = check_permutation(DType::float16, {2, 64, 32, 16, 8}, {0, 2, 4, 1, 3}, GetParam());
  EXPECT_NE(plan.find("split 8 channels"), std::string::npos) << plan;
  EXPECT_EQ(plan.find("pack"), std::string::npos) << plan;
}

// In the buffer, the two axes between planes become one.
TEST_P(Engine, PacksPlanesInTheOrderOfTheirChannels) {
  if (GetParam() != cpu::Isa::avx2) GTEST_SKIP() << "other kernels take these cells otherwise";
  Coverage coverage{", then merge"};
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    Dice dice(seed);
    const Layout planes = Layout::contiguous({dice.between(2, 3), dice.between(3, 5), dice.between(6000, 9000)});
    const TensorView src(nullptr, DType::uint8, planes.transpose());
    const TensorView dst(nullptr, src.dtype(), Layout::contiguous(src.shape()));
    ASSERT_NO_FATAL_FAILURE(check_copy(dice, src, dst, cpu::tune(GetParam(), kZen2), {&coverage})) << "seed " << seed;
  }
  coverage.expect_each(20);
}

// A batch of tiny tensors, whose own axes are permuted. Tiles at the edges have a shorter pivot.
TEST_P(Engine, PivotsShortAxesOnALongOne) {
  int pivoted = 0;
  for (std::uint64_t seed = 0; seed < 400; ++seed) {
    Dice dice(seed);
    const Shape shape{dice.between(3, 9), dice.between(5, 14), dice.pick({1, 1, 3}), dice.between(17, 300)};
    std::vector<std::size_t> order{1, 0, 2, 3};
    if (dice.one_in(3)) dice.shuffle(order);
    const DType from = dice.pick({DType::uint8, DType::uint8, DType::int16});
    const DType to = dice.one_in(4) ? DType::float32 : from;
    const TensorView src_layout = view_in_order(dice, from, shape, {0, 1, 2, 3}, 0);
    const TensorView dst_layout = view_in_order(dice, to, shape, order, 0);
    const auto [src_memory, dst_memory, src, dst] = FencedOperands(src_layout, dst_layout, dice);
    cpu::Tuning tuning = tuning_for_memory(dice, GetParam());
    tuning.cached.tile = tuning.streamed.tile = dice.between(3000, 16'000);
    const Job job(src, dst, {}, tuning);
    pivoted += job.schedule.pivot ? 1 : 0;
    ASSERT_TRUE(converts_each(src, dst, dst_memory, {}, tuning, src, src)) << "seed " << seed << '\n'
                                                                           << report(job, src, dst, {});
  }
  EXPECT_TRUE(GetParam() == cpu::Isa::avx512 || pivoted >= 30) << pivoted;
}

// Each vector of the result has an element of every plane, which no look-up finds together.
TEST_P(Engine, PivotsPlanesOfShortCells) {
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    Dice dice(seed);
    const Shape shape{dice.between(9, 15), dice.between(700, 1500), dice.between(9, 15)};
    const TensorView src(nullptr, DType::uint8, Layout::column_major(shape));
    const TensorView dst(nullptr, DType::uint8, Layout::contiguous(shape));
    const cpu::Tuning tuning = without_weaves(cpu::tune(GetParam(), kProcessors[seed % kProcessors.size()]));
    EXPECT_TRUE(Job(src, dst, {}, tuning).schedule.pivot) << "seed " << seed;
    ASSERT_NO_FATAL_FAILURE(check_copy(dice, src, dst, tuning, {})) << "seed " << seed;
  }
}

TEST_P(Engine, StagesShortRowsOfAPaddedResult) {
  cpu::Tuning tuning = cpu::tune(GetParam(), kZen2);
  tuning.untiled_bytes = 0;
  for (const auto& [width, row, scatters] : {std::tuple{1, 2, true}, {1, 3, true}, {2, 5, true}, {4, 3, false}}) {
    Dice dice(row);
    const Shape shape{dice.between(500, 700), row};
    const TensorView src(nullptr, DType::opaque(width), Layout::contiguous({row, shape[0]}).transpose());
    const TensorView dst = TensorView::from_byte_strides(nullptr, src.dtype(), shape, {20, width});
    EXPECT_EQ(Job(src, dst, {}, tuning).schedule.scatters, scatters) << row << " of " << width << " bytes";
    ASSERT_NO_FATAL_FAILURE(check_copy(dice, src, dst, tuning, {}));
  }
}

TEST_P(Engine, JoinsShortRowsToConvertThem) {
  struct Case {
    DType from;
    DType to;
    std::int64_t row;
    const char* steps;
    const char* steps_by_lines;
  };
  constexpr const char* kAsTheyLie = "kernel       convert rows\n";
  for (const auto& [from, to, row, steps, steps_by_lines] : {
           Case{DType::uint8, DType::float32, 48, "48 bytes, then convert", kAsTheyLie},
           Case{DType::uint8, DType::float16, 48, "48 bytes, then convert", "48 bytes, then convert"},
           Case{DType::int16, DType::float32, 127, "254 bytes, then convert", kAsTheyLie},
           Case{DType::float32, DType::uint8, 40, "convert rows, then gather pieces of 40", "160 bytes, then convert"},
           Case{DType::int16, DType::float32, 128, kAsTheyLie, kAsTheyLie},
           Case{DType::float32, DType::float16, 63, "convert rows, then gather pieces of 126",
                "252 bytes, then convert"},
           Case{DType::float32, DType::float16, 111, kAsTheyLie, kAsTheyLie},
           Case{DType::int32, DType::float32, 64, kAsTheyLie, kAsTheyLie},
       }) {
    Dice dice(row);
    const TensorView src_layout(nullptr, from, Layout::contiguous({24, 32, row}).swap_axes(0, 1));
    const TensorView dst_layout(nullptr, to, Layout::contiguous(src_layout.shape()));
    const auto [src_memory, dst_memory, src, dst] = FencedOperands(src_layout, dst_layout, dice);
    const cpu::Tuning tuning = cpu::tune(GetParam(), kZen2);
    const std::string plan = report(Job(src, dst, {.threads = 1}, tuning), src, dst, {});
    const char* const expected = GetParam() == cpu::Isa::avx512 ? steps_by_lines : steps;
    EXPECT_NE(plan.find(expected), std::string::npos) << plan;
    ASSERT_TRUE(converts_each(src, dst, dst_memory, {}, tuning, src, src)) << plan;
  }
}

TEST_P(Engine, ConvertsShortRowsTogether) {
  const std::initializer_list<std::pair<DType, DType>> pairs{{DType::uint8, DType::float32},
                                                             {DType::bfloat16, DType::float32},
                                                             {DType::float32, DType::float16},
                                                             {DType::float32, DType::int8}};
  Coverage coverage{"kernel       convert rows\n", "scale, plus", "is prefetched"};
  for (std::uint64_t seed = 0; seed < 150; ++seed) {
    Dice dice(seed);
    const auto [from, to] = dice.pick(pairs);
    const Shape shape{dice.between(32, 300), dice.between(2, 9), dice.between(2, 9)};
    const TensorView src_layout = view_in_order(dice, from, shape, {0, 2, 1}, 0);
    const TensorView dst_layout = view_in_order(dice, to, shape, {0, 1, 2}, 0);
    const auto [src_memory, dst_memory, src, dst] = FencedOperands(src_layout, dst_layout, dice);
    std::array<float, 300> numbers{};
    for (float& number : numbers) number = static_cast<float>(dice.between(-40, 40)) / 7;
    const TensorView coefficient = TensorView::from_byte_strides(
        numbers.data(), DType::float32, shape, dice.pick<Strides>({{0, 0, 0}, {4, 0, 0}, {0, 4, 0}, {0, 0, 4}}));
    CopyOptions options;
    if (dice.one_in(2)) options.scale = options.shift = coefficient;
    const cpu::Tuning tuning = random_tuning(dice, GetParam());
    const std::string plan = report(Job(src, dst, options, tuning), src, dst, options);
    coverage.add(plan);
    ASSERT_TRUE(converts_each(src, dst, dst_memory, options, tuning, coefficient, coefficient))
        << "seed " << seed << '\n'
        << plan;
  }
  coverage.expect_each(20);
}

// Planes become cells that have gaps between them.
TEST_P(Engine, NarrowsFirstAndThenScattersShortRows) {
  cpu::Tuning tuning = cpu::default_tuning();
  tuning.isa = GetParam();
  tuning.untiled_bytes = tuning.untiled_traffic = 0;
  tuning.least_narrowed_row = 96;
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    Dice dice(seed);
    const Shape shape{dice.between(100, 600), dice.between(2, 7)};
    const TensorView src_layout = view_in_order(dice, DType::float32, shape, {0, 1}, 0);
    const DType to = dice.pick({DType::uint8, DType::float16});
    const auto dst_layout = TensorView::from_byte_strides(nullptr, to, shape, {12 * to.size(), to.size()});
    const auto [src_memory, dst_memory, src, dst] = FencedOperands(src_layout, dst_layout, dice);
    const Job job(src, dst, {}, tuning);
    ASSERT_TRUE(job.schedule.narrows_first) << "seed " << seed;
    EXPECT_TRUE(job.schedule.scatters) << "seed " << seed;
    ASSERT_TRUE(converts_each(src, dst, dst_memory, {}, tuning, src, src)) << "seed " << seed;
  }
}

}  // namespace
}  // namespace restride::testing
