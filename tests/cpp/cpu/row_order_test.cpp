// Shared rows that change places within the caches.
#include "cpu/row_order.hpp"

#include <gtest/gtest.h>

#include "cpu/conversion_checks.hpp"

namespace restride::testing {
namespace {

using cpu::RowOrder;

cpu::Tuning tuning_for_ordered_rows(cpu::Isa isa) {
  cpu::Tuning tuning = cpu::tune(isa, kZen5);
  tuning.ordered_rows = cpu::tune(cpu::Isa::avx512, kZen5).ordered_rows;
  return tuning;
}

/// For `float32` whose two middle axes change places.
RowOrder order_of_rows(const Shape& shape, int threads) {
  const Layout src = Layout::contiguous(shape).swap_axes(1, 2);
  const Job job({nullptr, DType::float32, src}, {nullptr, DType::float32, Layout::contiguous(src.shape())},
                {.threads = threads}, tuning_for_ordered_rows(cpu::Isa::baseline));
  return job.schedule.moves.row_order;
}

TEST(RowOrder, LeavesTheFewerRunsToTheOtherSide) {
  EXPECT_EQ(order_of_rows({16, 12, 197, 16}, 1), RowOrder::destination);
  EXPECT_EQ(order_of_rows({16, 197, 12, 16}, 1), RowOrder::source);
  EXPECT_EQ(order_of_rows({2, 121, 131, 16}, 1), RowOrder::destination) << "too many planes to write";
  EXPECT_EQ(order_of_rows({1, 301, 301, 8}, 1), RowOrder::any) << "too many to read, too";
}

TEST(RowOrder, AvoidsRunsThatEvictEachOther) {
  EXPECT_EQ(order_of_rows({16, 12, 192, 16}, 1), RowOrder::any);
  EXPECT_EQ(order_of_rows({4, 1024, 8, 16}, 1), RowOrder::any);
  EXPECT_EQ(order_of_rows({4, 1024, 6, 16}, 1), RowOrder::source);
}

TEST(RowOrder, KeepsPrefetchesOutOfOtherWorkersPlanes) {
  EXPECT_EQ(order_of_rows({4, 3001, 4, 16}, 1), RowOrder::source);
  EXPECT_EQ(order_of_rows({4, 3001, 4, 16}, 2), RowOrder::any);
  EXPECT_EQ(order_of_rows({1, 12001, 4, 16}, 2), RowOrder::source);
  EXPECT_EQ(order_of_rows({240, 49, 4, 16}, 2), RowOrder::source);
  EXPECT_EQ(order_of_rows({1, 4, 12001, 16}, 1), RowOrder::destination);
  EXPECT_EQ(order_of_rows({1, 4, 12001, 16}, 2), RowOrder::any);
}

TEST(RowOrder, IsForShortRowsInL2OnlyIfWorkersShareThem) {
  EXPECT_EQ(order_of_rows({4, 12, 197, 16}, 2), RowOrder::destination);
  EXPECT_EQ(order_of_rows({1, 12, 197, 64}, 2), RowOrder::any);
  EXPECT_EQ(order_of_rows({2, 12, 197, 16}, 1), RowOrder::any);
}

TEST(RowOrder, NeedsEnoughRowsOfOverALaneInTheCaches) {
  EXPECT_EQ(order_of_rows({2000, 3, 7, 16}, 1), RowOrder::any);
  EXPECT_EQ(order_of_rows({64, 12, 197, 4}, 1), RowOrder::any);
  EXPECT_EQ(order_of_rows({999, 12, 197, 16}, 1), RowOrder::any);
}

TEST_P(Engine, MovesAndCastsRowsInTheOrderOfEitherSide) {
  std::map<RowOrder, int> reached;
  for (int seed = 0; seed < 240; ++seed) {
    Dice dice(seed);
    cpu::Tuning tuning = tuning_for_ordered_rows(GetParam());
    tuning.untiled_bytes = tuning.untiled_traffic = tuning.untiled_row_traffic = tuning.lone_untiled_traffic = 0;
    tuning.prefetch_bytes = 0;
    tuning.bytes_per_thread = 1;
    tuning.ordered_rows.run = dice.pick({500, 5000, 96 << 10});
    const bool converts = seed % 4 == 0;
    const DType from = converts ? dice.pick({DType::float32, DType::int16}) : DType::uint8;
    const DType to = converts ? dice.pick({DType::float16, DType::float32}) : from;
    const Shape shape{dice.between(converts ? 32 : 17, converts ? 140 : 300), dice.between(2, 5), dice.between(9, 30),
                      dice.between(1, 3)};
    std::vector<std::size_t> cells{0, 1, 2, 3};
    std::vector<std::size_t> planes{0, 2, 1, 3};
    if (dice.one_in(2)) cells.swap(planes);
    const auto [src_memory, dst_memory, src, dst] = FencedOperands(
        view_in_order(dice, from, shape, cells, 0), view_in_order(dice, to, shape, planes, dice.pick({0, 0, 8})), dice);

    // A value for each step along one axis, or for none.
    std::vector<float> factors(140);
    std::iota(factors.begin(), factors.end(), 0.5F);
    Strides steps(shape.size(), 0);
    if (dice.one_in(2)) steps[dice.between(0, 3)] = sizeof(float);
    const TensorView scale = TensorView::from_byte_strides(factors.data(), DType::float32, shape, steps);
    CopyOptions options{.threads = static_cast<int>(dice.between(1, 3))};
    if (converts && dice.one_in(2)) options.scale = scale;

    ++reached[Job(src, dst, options, tuning).schedule.moves.row_order];
    ASSERT_TRUE(converts_each(src, dst, dst_memory, options, tuning, scale, scale)) << "seed " << seed;
  }
  EXPECT_GE(reached[RowOrder::destination], 30);
  EXPECT_GE(reached[RowOrder::source], 30);
}

}  // namespace
}  // namespace restride::testing
