// Copies that sweep through their source, and so need no pump on Zen 5.
#include <array>
#include <utility>

#include "cpu/conversion_checks.hpp"
#include "cpu/copy_checks.hpp"
#include "cpu/processors.hpp"
#include "cpu/shared_order.hpp"

namespace restride::testing {
namespace {

int direction_of_sweep(const Shape& shape, const Strides& strides) {
  const TensorView src = TensorView::from_byte_strides(nullptr, DType::float32, shape, strides);
  const TensorView dst(nullptr, src.dtype(), Layout::contiguous(shape));
  return cpu::find_sweep_direction(Job(src, dst, {}, cpu::default_tuning()).problem, 64 << 10);
}

TEST(Sweeps, GoOneWayAndSkipLittle) {
  EXPECT_EQ(direction_of_sweep({20'000}, {4}), 1);
  EXPECT_EQ(direction_of_sweep({20'000}, {-8}), -1);
  EXPECT_EQ(direction_of_sweep({10'000}, {4}), 0) << "too short";
  EXPECT_EQ(direction_of_sweep({900, 100}, {480, 4}), 1) << "a slight crop";
  EXPECT_EQ(direction_of_sweep({900, 100}, {800, 4}), 0) << "every second row";
  EXPECT_EQ(direction_of_sweep({900, 100}, {-400, 4}), 0) << "rows in falling order";
  EXPECT_EQ(direction_of_sweep({9, 20'000}, {-80'000, 4}), 1) << "each row is a sweep";
  EXPECT_EQ(direction_of_sweep({9000, 3}, {12, -4}), 1) << "flipped channels";
  EXPECT_EQ(direction_of_sweep({20'000, 4}, {4, 80'000}), 1) << "a few planes";
  EXPECT_EQ(direction_of_sweep({20'000, 5}, {4, 80'000}), 0) << "more planes";
  EXPECT_EQ(direction_of_sweep({3, 20'000}, {4, 12}), 0) << "a pass for each plane";
}

TEST_P(Engine, StreamsSweepsWithNoPump) {
  if (GetParam() != cpu::Isa::avx512) GTEST_SKIP() << "an outlet needs line vectors";
  const std::initializer_list<std::pair<DType, DType>> pairs{
      {DType::float32, DType::bfloat16}, {DType::float32, DType::int8}, {DType::uint8, DType::float32},
      {DType::int64, DType::int32},      {DType::uint8, DType::uint8},  {DType::float32, DType::float32}};
  Coverage coverage{"from registers; rows are prefetched", "a few lines at a time", "through an outlet", "scale, plus"};
  int backwards = 0;
  for (std::uint64_t seed = 0; seed < 400; ++seed) {
    Dice dice(seed);
    const auto [from, to] = dice.pick(pairs);
    const Shape shape{dice.between(2, 6), dice.between(500, 1500)};
    const std::int64_t step = from.size() * (from == to ? dice.pick({2, -1, -2}) : 1);
    const std::int64_t pitch = step * (shape[1] + dice.pick({0, 0, 3, 9}));
    const TensorView src_layout = TensorView::from_byte_strides(nullptr, from, shape, {pitch, step});
    const TensorView dst_layout = view_in_order(dice, to, shape, {1, 0}, 0);
    const auto [src_memory, dst_memory, src, dst] = FencedOperands(src_layout, dst_layout, dice);

    std::array<float, 1500> numbers{};
    for (float& number : numbers) number = static_cast<float>(dice.between(-40, 40)) / 7;
    const TensorView coefficient =
        TensorView::from_byte_strides(numbers.data(), DType::float32, shape, dice.pick<Strides>({{4, 0}, {0, 4}}));
    CopyOptions options{.threads = static_cast<int>(dice.between(1, 3))};
    if (from != to && from != DType::int64 && dice.one_in(2)) options.scale = options.shift = coefficient;
    cpu::Tuning tuning = cpu::tune(GetParam(), kZen5);
    tuning.untiled_bytes = tuning.untiled_traffic = tuning.untiled_row_traffic = tuning.lone_untiled_traffic = 0;
    tuning.prefetch_bytes = tuning.near_l3_bytes = tuning.unstaged.widening_traffic = 0;
    tuning.unstaged.traffic = tuning.unstaged.sequential_traffic = 0;
    tuning.bytes_per_thread = 1;
    tuning.unstaged.least_sweep = dice.between(300, 3000);
    const Job job(src, dst, options, tuning);
    backwards += job.schedule.lead < 0 ? 1 : 0;
    const std::string plan = report(job, src, dst, options);
    coverage.add(plan);
    ASSERT_TRUE(converts_each(src, dst, dst_memory, options, tuning, coefficient, coefficient))
        << "seed " << seed << '\n'
        << plan;
  }
  coverage.expect_each(20);
  EXPECT_GE(backwards, 20);
}

}  // namespace
}  // namespace restride::testing
