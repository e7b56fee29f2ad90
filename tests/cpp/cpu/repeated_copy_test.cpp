// Which copies keep their tables, and what a small one then does differently.
#include "cpu/repeated_copy.hpp"

#include <gtest/gtest.h>

#include <map>
#include <utility>

#include "cpu/converter.hpp"
#include "cpu/copy_checks.hpp"
#include "cpu/planned_jobs.hpp"
#include "cpu/processors.hpp"

namespace restride::testing {
namespace {

using cpu::Method;

/// Of the first run, and of the later ones.
std::pair<Method, Method> methods_of(const Job& job, const cpu::Tuning& tuning) {
  return {job.schedule.method,
          cpu::find_prepared_schedule(job.problem, job.schedule, tuning).value_or(job.schedule).method};
}

/// Few random layouts would take two passes.
TensorView stepped_columns(Dice& dice) {
  const Shape shape{dice.between(20, 90), dice.between(20, 90)};
  return TensorView::from_byte_strides(nullptr, DType::uint8, shape, {2, 2 * shape[0]});
}

TEST_P(Engine, RepeatedTranspositionsKeepTheirTablesOnlyWithinTheCaches) {
  for (const cpu::Processor& processor : kProcessors) {
    const cpu::Tuning tuning = cpu::tune(GetParam(), processor);
    const auto keeps_tables = [&](std::int64_t side) {
      const Job job = transposition(side, side, 1, tuning);
      return cpu::repays_keeping_tables(job.problem, job.schedule);
    };
    EXPECT_TRUE(keeps_tables(50));
    EXPECT_TRUE(keeps_tables(300));
    EXPECT_TRUE(keeps_tables(400));
    EXPECT_FALSE(keeps_tables(4000));
  }
}

TEST_P(Engine, SmallCopiesPrepareMoreWhenRepeated) {
  const cpu::Tuning tuning = cpu::tune(GetParam(), kZen3);
  const auto methods = [&](DType from, const Shape& shape, const Strides& strides, DType to) {
    const TensorView src = TensorView::from_byte_strides(nullptr, from, shape, strides);
    return methods_of(Job(src, {nullptr, to, Layout::contiguous(shape)}, {}, tuning), tuning);
  };
  const DType floats = DType::float32;
  EXPECT_EQ(methods(floats, {4, 4}, {4, 16}, floats), std::pair(Method::gather, Method::gather));
  EXPECT_EQ(methods(floats, {16, 16}, {4, 64}, floats), std::pair(Method::gather, Method::move));
  EXPECT_EQ(methods(floats, {16, 16, 4}, {16, 256, 4}, floats), std::pair(Method::gather, Method::gather));
  EXPECT_EQ(methods(floats, {8, 10}, {64, 4}, DType::float16), std::pair(Method::convert, Method::convert));
  EXPECT_EQ(methods(floats, {40, 10}, {64, 4}, DType::float16), std::pair(Method::convert, Method::tiles));
  EXPECT_EQ(methods(DType::uint8, {100, 40}, {1, 100}, DType::uint8), std::pair(Method::move, Method::move));
  EXPECT_EQ(methods(DType::uint8, {100, 40}, {2, 200}, DType::uint8),
            std::pair(Method::move, GetParam() == cpu::Isa::avx512 ? Method::move : Method::tiles));
}

TEST_P(Engine, SmallCopiesGiveTheSameResultWhenRepeated) {
  const cpu::Tuning tuning = cpu::tune(GetParam(), kZen3);
  const std::initializer_list<DType> types{DType::uint8, DType::uint8, DType::int16, DType::int32, DType::int64};
  std::map<std::pair<Method, Method>, int> counts;
  for (std::uint64_t seed = 0; seed < 1000; ++seed) {
    Dice dice(seed);
    const Shape shape = random_shape(dice, dice.pick({100, 500, 5000}));
    const DType type = dice.pick(types);
    const TensorView src_layout = dice.one_in(8) ? stepped_columns(dice) : random_view(dice, type, shape, true);
    const DType from = src_layout.dtype();
    const TensorView dst_layout =
        random_view(dice, dice.one_in(3) ? dice.pick(types) : from, src_layout.shape(), false);
    const Job job(src_layout, dst_layout, {}, tuning);
    const auto methods = methods_of(job, tuning);
    if (methods.first == methods.second) continue;
    ++counts[methods];

    const cpu::Converter convert({.from = from, .to = dst_layout.dtype()}, cpu::Isa::baseline);
    cpu::RepeatedCopy repeated(job.problem, job.schedule, tuning);
    for (int run = 0; run < 3; ++run) {
      const auto [src_memory, dst_memory, src, dst] = FencedOperands(src_layout, dst_layout, dice);
      const auto expected =
          expect_after(dst_memory, dst, [&](std::byte* out, const std::byte* in) { convert(in, out, 1); }, src);
      repeated.run(plan::make_pointers(src.data(), dst.data(), {}), {});
      ASSERT_TRUE(holds(dst_memory, expected)) << "seed " << seed << ", run " << run;
    }
  }
  EXPECT_GE((counts[{Method::gather, Method::move}]), 50);
  EXPECT_GE((counts[{Method::convert, Method::tiles}]), 10);
  EXPECT_GE((counts[{Method::move, Method::tiles}]), GetParam() == cpu::Isa::avx512 ? 0 : 10);
}

TEST(RepeatedCopy, IsReportedOnlyIfItsPlanIsKept) {
  const auto mentions_repeats = [](std::int64_t side, bool is_plan) {
    const TensorView src(nullptr, DType::float32, Layout::contiguous({side, side}).transpose());
    const TensorView dst(nullptr, DType::float32, Layout::contiguous({side, side}));
    return (is_plan ? Plan(src, dst).describe() : explain(src, dst)).find("if repeated") != std::string::npos;
  };
  EXPECT_TRUE(mentions_repeats(16, true));
  EXPECT_FALSE(mentions_repeats(16, false));
  EXPECT_FALSE(mentions_repeats(4, true));
}

}  // namespace
}  // namespace restride::testing
