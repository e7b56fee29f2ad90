// The kernels that stream tiles and strips from registers.
#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "convert/route.hpp"
#include "cpu/conversion_checks.hpp"
#include "cpu/copy_checks.hpp"
#include "cpu/kernel_tables.hpp"

namespace restride::testing {
namespace {

cpu::Tuning tuning_for_registers(Dice& dice, cpu::Isa isa) {
  cpu::Tuning tuning = tuning_for_memory(dice, isa);
  tuning.unstaged.traffic = tuning.unstaged.sequential_traffic = 0;
  tuning.unstaged.least_wide_cell = 0;
  tuning.unstaged.least_joined_run = tuning.unstaged.least_run = 0;
  tuning.unstaged.most_converted = tuning.unstaged.most_rearranged = INT64_MAX;
  tuning.stream_plane_bytes = tuning.least_narrowed_row = INT64_MAX;
  return tuning;
}

cpu::Tuning tuning_for_unstaged_strips(Dice& dice, cpu::Isa isa, bool is_cached) {
  cpu::Tuning tuning = tuning_for_memory(dice, isa);
  tuning.unstaged = {};
  tuning.strips.avoids_staging = true;
  tuning.strips.least_column = 0;
  tuning.strips.widest_banded = tuning.strips.widest_crowded = {};
  tuning.strips.l2_crowding_rows = INT64_MAX;
  if (is_cached) {
    tuning.near_l3_bytes = tuning.stream_bytes = 1 << 30;
    tuning.cached_strip_bytes = 0;
  }
  return tuning;
}

// Columns take several strips, as those at their ends are often staged.
TEST_P(Engine, WritesSquaresFromRegisters) {
  if (!cpu::move_kernels(GetParam()).has_line_vectors) GTEST_SKIP() << "squares need line vectors";
  for (const std::int64_t width : {1, 2, 4, 8, 16}) {
    Coverage coverage{"streaming, from registers", "cached, from registers"};
    for (std::uint64_t seed = 0; seed < 120; ++seed) {
      Dice dice(seed);
      const auto side = [&] { return (dice.one_in(2) ? dice.between(64, 900) : 64 * dice.between(1, 14)) / width; };
      const Shape shape{1, side(), side()};
      const cpu::Tuning tuning = tuning_for_unstaged_strips(dice, GetParam(), seed % 2 == 1);
      const TensorView src = view_in_order(dice, DType::opaque(width), shape, {0, 1, 2}, 0);
      const TensorView dst = view_in_order(dice, DType::opaque(width), shape, {0, 2, 1}, 0);
      ASSERT_NO_FATAL_FAILURE(check_copy(dice, src, dst, tuning, {&coverage})) << "seed " << seed;
    }
    coverage.expect_each(10);
  }
}

// A source's last cell ends against a fence, so the gap after it may not be read.
TEST_P(Engine, WritesSquaresOfEverySecondCellFromRegisters) {
  if (!cpu::move_kernels(GetParam()).has_line_vectors) GTEST_SKIP() << "squares need line vectors";
  for (const std::int64_t width : {2, 4, 8}) {
    Coverage coverage{"streaming, from registers", "cached, from registers"};
    for (std::uint64_t seed = 0; seed < 120; ++seed) {
      Dice dice(seed);
      const auto side = [&] { return (dice.one_in(2) ? dice.between(64, 900) : 64 * dice.between(1, 14)) / width; };
      const Shape shape{1, side(), side()};
      const std::int64_t pitch = width * (2 * shape[1] + dice.pick({-1, 0, 0, 7}));
      const TensorView src = TensorView::from_byte_strides(nullptr, DType::opaque(width), shape, {0, 2 * width, pitch});
      const TensorView dst = view_in_order(dice, src.dtype(), shape, {0, 2, 1}, 0);
      const cpu::Tuning tuning = tuning_for_unstaged_strips(dice, GetParam(), seed % 2 == 1);
      ASSERT_NO_FATAL_FAILURE(check_copy(dice, src, dst, tuning, {&coverage})) << "seed " << seed;
    }
    coverage.expect_each(20);
  }
}

// Axis 0 is a cell. The last cells of rows end against a fence, so no seam may be read past them.
TEST_P(Engine, StreamsWideCellsInTheSourcesOrder) {
  Coverage coverage{" x 1 pieces", "pieces of 64 bytes", "threads      2"};
  Coverage all{"kernel       stream "};
  for (std::uint64_t seed = 0; seed < 500; ++seed) {
    Dice dice(seed);
    const auto cell = dice.pick<std::int64_t>(
        {64, 128, dice.between(65, 300), dice.between(301, 12'000), dice.between(33'000, 40'000)});
    const std::int64_t side = std::max<std::int64_t>(6000 / cell, 2);
    const Shape shape{cell, dice.pick<std::int64_t>({1, dice.between(2, side / 4 + 2)}), dice.between(side / 2, side),
                      dice.between(1, 3), dice.between(1, 2)};
    const std::vector<std::size_t> order =
        dice.one_in(2) ? std::vector<std::size_t>{0, 2, 3, 1, 4} : std::vector<std::size_t>{0, 2, 1, 4, 3};
    const TensorView src = view_in_order(dice, DType::uint8, shape, {0, 1, 2, 3, 4}, dice.pick({0, 0, 0, 5}));
    const TensorView dst = view_in_order(dice, DType::uint8, shape, order, 0);
    ASSERT_NO_FATAL_FAILURE(check_copy(dice, src, dst, tuning_for_registers(dice, GetParam()), {&coverage, &all}, 2))
        << "seed " << seed;
  }
  coverage.expect_each(10);
  all.expect_each(100);
}

// Axis 1 runs along the source, and axis 2 down a column. The source's last row ends against a fence.
TEST_P(Engine, JoinsShortColumnsThroughAnOutlet) {
  if (!cpu::move_kernels(GetParam()).has_line_vectors) GTEST_SKIP() << "an outlet needs line vectors";
  for (const std::int64_t width : {1, 2, 4, 8, 16}) {
    Coverage coverage{"in squares, through an outlet"};
    for (std::uint64_t seed = 0; seed < 80; ++seed) {
      Dice dice(seed);
      const std::int64_t most_rows = std::min(cpu::kTallestJoinedColumn, cpu::kLongestJoinedColumn / width);
      const Shape shape{1, dice.between(40, 400) / width,
                        dice.between(cpu::kShortestJoinedColumn / width, most_rows + 1), dice.between(1, 3)};
      cpu::Tuning tuning = tuning_for_registers(dice, GetParam());
      tuning.unstaged.columns.dst_run = cpu::kLongestJoinedColumn;
      const TensorView src = view_in_order(dice, DType::opaque(width), shape, {0, 1, 2, 3}, 0);
      const TensorView dst = view_in_order(dice, src.dtype(), shape, {0, 2, 1, 3}, 0);
      ASSERT_NO_FATAL_FAILURE(check_copy(dice, src, dst, tuning, {&coverage})) << "seed " << seed;
    }
    coverage.expect_each(25);
  }
}

TEST_P(Engine, JoinsColumnsOfWholeLinesOnZen5IfStripsWouldWrapOften) {
  if (!cpu::move_kernels(GetParam()).has_line_vectors) GTEST_SKIP() << "an outlet needs line vectors";
  Dice dice(1);
  const auto joins = [&](const cpu::Processor& processor, DType type, std::int64_t rows, std::int64_t columns) {
    cpu::Tuning tuning = cpu::tune(GetParam(), processor);
    tuning.untiled_bytes = tuning.untiled_traffic = tuning.prefetch_bytes = tuning.stream_bytes = 0;
    tuning.near_l3_bytes = tuning.unstaged.traffic = tuning.unstaged.sequential_traffic = 0;
    tuning.unstaged.shared_traffic = 0;
    const TensorView src(nullptr, type, Layout::contiguous({9, rows, columns}).swap_axes(1, 2));
    const TensorView dst(nullptr, type, Layout::contiguous(src.shape()));
    for (int placing = 0; placing < 8; ++placing) check_copy(dice, src, dst, tuning, {});
    return Job(src, dst, {}, tuning).schedule.has_outlet;
  };
  EXPECT_TRUE(joins(kZen5, DType::float32, 32, 200));
  EXPECT_TRUE(joins(kZen5, DType::float32, 96, 96));
  EXPECT_TRUE(joins(kZen5, DType::float16, 128, 64));
  EXPECT_TRUE(joins(kZen5, DType::float64, 128, 33));
  EXPECT_FALSE(joins(kZen5, DType::float32, 96, 608));
  EXPECT_FALSE(joins(kZen5, DType::float16, 64, 160));
  EXPECT_FALSE(joins(kZen4, DType::float32, 96, 96));
}

TEST_P(Engine, JoinsOnlyColumnsThatFollowEachOther) {
  if (!cpu::move_kernels(GetParam()).has_line_vectors) GTEST_SKIP() << "an outlet needs line vectors";
  cpu::Tuning tuning = cpu::default_tuning();
  tuning.isa = GetParam();
  tuning.unstaged.traffic = tuning.unstaged.sequential_traffic = 0;
  const auto has_outlet = [&](const std::vector<int>& axes) {
    const Layout layout = Layout::contiguous({57, 63, 59, 61}).permute(axes);
    const TensorView dst(nullptr, DType::float64, Layout::contiguous(layout.shape()));
    return Job({nullptr, DType::float64, layout}, dst, {}, tuning).schedule.has_outlet;
  };
  EXPECT_TRUE(has_outlet({1, 0, 3, 2}));
  EXPECT_FALSE(has_outlet({3, 2, 1, 0}));
}

// Axis 0 has the channels of a pixel, which are planes on either side or neither.
TEST_P(Engine, StreamsShufflesThroughAnOutlet) {
  if (!cpu::move_kernels(GetParam()).has_line_vectors) GTEST_SKIP() << "an outlet needs line vectors";
  Coverage coverage{"1 look-up ", "2 look-ups", "3 look-ups", "4 look-ups", "63-byte vector", "64-byte vector"};
  Coverage all{"through an outlet"};
  for (std::uint64_t seed = 0; seed < 600; ++seed) {
    Dice dice(seed);
    const DType dtype = DType::opaque(dice.pick({1, 1, 2, 3, 4, 8}));
    const Shape shape{dice.between(1, 4), dice.between(300, 1500) / dtype.size(), dice.between(1, 12)};
    const auto layout = [&](std::int64_t gap) {
      return dice.one_in(3) ? view_in_order(dice, dtype, shape, {1, 0, 2}, 0)
                            : view_in_order(dice, dtype, shape, {0, 1, 2}, gap);
    };
    const TensorView src = layout(dice.pick<std::int64_t>({0, dtype.size()}));
    const TensorView dst = layout(0);
    ASSERT_NO_FATAL_FAILURE(check_copy(dice, src, dst, tuning_for_registers(dice, GetParam()), {&coverage, &all}, 2))
        << "seed " << seed;
  }
  coverage.expect_each(10);
  all.expect_each(150);
}

TEST_P(Engine, CastsSquaresInRegisters) {
  if (!cpu::move_kernels(GetParam()).has_line_vectors) GTEST_SKIP() << "squares need line vectors";
  const std::vector<std::pair<DType, DType>> casts{
      {DType::float32, DType::float16},        {DType::float32, DType::bfloat16},
      {DType::float32, DType::float8_e4m3fn},  {DType::float32, DType::float8_e5m2},
      {DType::bfloat16, DType::float8_e4m3fn}, {DType::bfloat16, DType::float8_e5m2},
      {DType::uint8, DType::float32},          {DType::int16, DType::float32},
      {DType::float16, DType::float32},        {DType::bfloat16, DType::float32},
      {DType::float64, DType::float32}};
  for (const auto& [from, to] : casts) {
    // Tiles widen bytes within the cache.
    const bool may_cache = from != DType::uint8;
    Coverage coverage{"converting them in registers", "streaming, from registers",
                      may_cache ? "cached, from registers" : "strips"};
    for (std::uint64_t seed = 0; seed < 60; ++seed) {
      Dice dice(seed);
      const Shape shape{1, dice.between(32, 200), dice.one_in(2) ? dice.between(64, 450) : 64 * dice.between(1, 6)};
      const cpu::Tuning tuning = tuning_for_unstaged_strips(dice, GetParam(), may_cache && seed % 2 == 1);
      ASSERT_NO_FATAL_FAILURE(check_transposed_cast(dice, from, to, shape, tuning, coverage)) << "seed " << seed;
    }
    coverage.expect_each(5);
  }
}

TEST_P(Engine, StreamsConversionsThroughAnOutlet) {
  if (!cpu::move_kernels(GetParam()).has_line_vectors) GTEST_SKIP() << "an outlet needs line vectors";
  const std::vector<DType> types{DType::uint8,         DType::int8,       DType::uint16,  DType::int16,
                                 DType::float64,       DType::float32,    DType::float16, DType::bfloat16,
                                 DType::float8_e4m3fn, DType::float8_e5m2};
  std::uint64_t seed = 0;
  for (const DType from : types) {
    for (const DType to : types) {
      for (int round = 0; round < 8; ++round) {
        Dice dice(++seed);
        const Shape shape{dice.between(1, 3), dice.between(40, 400), dice.between(1, 3)};
        const std::vector<std::size_t> planes{1, 0, 2};
        const TensorView src_layout =
            view_in_order(dice, from, shape, dice.one_in(2) ? planes : std::vector<std::size_t>{0, 1, 2}, 0);
        const TensorView dst_layout = view_in_order(dice, to, shape, planes, 0);
        const auto [src_memory, dst_memory, src, dst] = FencedOperands(src_layout, dst_layout, dice);

        std::array<float, 400> numbers{};
        for (float& number : numbers) number = static_cast<float>(dice.between(-40, 40)) / 7;
        const auto coefficient = [&] {
          const Strides strides = dice.pick<Strides>({{0, 0, 0}, {4, 0, 0}, {0, 4, 0}});
          return TensorView::from_byte_strides(numbers.data(), DType::float32, shape, strides);
        };
        const TensorView scale = coefficient();
        const TensorView shift = coefficient();
        CopyOptions options{.threads = static_cast<int>(dice.between(1, 3)), .saturate = round >= 4};
        if (round % 2 == 1) options.scale = scale;
        if (round % 4 >= 2) options.shift = shift;
        const cpu::Tuning tuning = tuning_for_registers(dice, GetParam());
        const Job job(src, dst, options, tuning);
        if (job.problem.conversion.is_identity()) continue;

        const auto is_wide_float = [](DType type) {
          return type == DType::float32 || type == DType::float16 || type == DType::bfloat16;
        };
        const bool is_common = from != DType::float64 && to != DType::float64 &&
                               (is_wide_float(to) ? !options.saturate : is_wide_float(from));
        const std::string plan = report(job, src, dst, options);
        ASSERT_TRUE(job.schedule.has_outlet || !is_common) << plan;
        if (!job.schedule.has_outlet) continue;
        ASSERT_TRUE(converts_each(src, dst, dst_memory, options, tuning, scale, shift)) << "seed " << seed << '\n'
                                                                                        << plan;
      }
    }
  }
}

// Few heads take several groups of rows in a call, and many take several calls.
TEST_P(Engine, StreamsShortRowsOfACastAsTheyLie) {
  if (!cpu::move_kernels(GetParam()).has_line_vectors) GTEST_SKIP() << "an outlet needs line vectors";
  const std::vector<std::pair<DType, DType>> casts{{DType::float32, DType::bfloat16},
                                                   {DType::float16, DType::float32},
                                                   {DType::float64, DType::float32},
                                                   {DType::float32, DType::uint8}};
  for (std::uint64_t seed = 0; seed < 160; ++seed) {
    Dice dice(seed);
    const auto [from, to] = casts[seed % casts.size()];
    const std::int64_t row = to == DType::uint8 ? 64 : dice.pick<std::int64_t>({32, 64, dice.between(48, 120)});
    const Shape shape{dice.between(2, 30), dice.pick<std::int64_t>({2, 3, dice.between(4, 30)}), row};
    const TensorView src_layout(nullptr, from, Layout::contiguous({shape[1], shape[0], row}).swap_axes(0, 1));
    const std::int64_t pitch = row + dice.pick<std::int64_t>({0, 0, 5});
    const TensorView dst_layout(nullptr, to, Layout(0, shape, {shape[1] * pitch, pitch, 1}));
    const auto [src_memory, dst_memory, src, dst] = FencedOperands(src_layout, dst_layout, dice);

    float factor = 0.75F;
    const TensorView scale = TensorView::from_byte_strides(&factor, DType::float32, shape, {0, 0, 0});
    CopyOptions options{.threads = static_cast<int>(dice.between(1, 3))};
    if (from != DType::float64 && dice.one_in(2)) options.scale = scale;
    cpu::Tuning tuning = tuning_for_registers(dice, GetParam());
    tuning.unstaged.outlet.dst_run = tuning.unstaged.outlet.src_run = dice.between(2000, 8000);
    const Job job(src, dst, options, tuning);
    const std::string plan = report(job, src, dst, options);
    ASSERT_TRUE(job.schedule.has_outlet) << plan;
    ASSERT_EQ(plan.find("then convert rows"), std::string::npos) << plan;
    ASSERT_TRUE(converts_each(src, dst, dst_memory, options, tuning, scale, scale)) << "seed " << seed << '\n' << plan;
  }
}

TEST_P(Engine, StreamsConversionsInPieces) {
  const std::initializer_list<DType> types{DType::boolean, DType::uint8,   DType::int16,   DType::int32.swapped(),
                                           DType::int64,   DType::float16, DType::float32, DType::float64};
  Coverage coverage{"a few lines at a time", "scale, plus", "complex128", "threads      3"};
  for (std::uint64_t seed = 0; seed < 600; ++seed) {
    Dice dice(seed);
    const Shape shape{dice.between(2, dice.pick({40, 2500})), dice.between(1, 5)};
    const TensorView src_layout = view_in_order(dice, dice.pick(types), shape, {0, 1}, dice.pick({0, 8}));
    const DType to = dice.one_in(8) ? DType::complex128 : dice.pick(types);
    const TensorView dst_layout = view_in_order(dice, to, shape, {0, 1}, dice.pick({0, 0, 3, 16}));
    const auto [src_memory, dst_memory, src, dst] = FencedOperands(src_layout, dst_layout, dice);

    std::array<float, 5> numbers{0.5F, -3, 1e-3F, 7, 40};
    const TensorView per_row = TensorView::from_byte_strides(numbers.data(), DType::float32, shape, {0, 4});
    CopyOptions options{.threads = static_cast<int>(dice.between(1, 3)), .saturate = dice.one_in(3)};
    // The oracle reads coefficients in the type of the arithmetic.
    const auto suits_float32 = [](DType type) {
      return type != DType::boolean && convert::fits_float32(type.scalar());
    };
    if (suits_float32(src.dtype()) && suits_float32(to) && dice.one_in(2)) options.scale = options.shift = per_row;
    cpu::Tuning tuning = tuning_for_registers(dice, GetParam());
    tuning.unstaged.least_run = INT64_MAX;
    tuning.unstaged.least_pieced_row = tuning.unstaged.lead = 0;
    tuning.unstaged.pieces = {dice.between(1, 20'000), dice.between(1, 4000)};
    const Job job(src, dst, options, tuning);
    if (job.problem.conversion.is_identity()) continue;
    ASSERT_TRUE(job.schedule.streams_in_pieces) << "seed " << seed;
    const std::string plan = report(job, src, dst, options);
    coverage.add(plan);
    ASSERT_TRUE(converts_each(src, dst, dst_memory, options, tuning, per_row, per_row)) << "seed " << seed << '\n'
                                                                                        << plan;
  }
  coverage.expect_each(10);
}

}  // namespace
}  // namespace restride::testing
