// Which small copies skip tiles. No data moves.
#include <gtest/gtest.h>

#include <string>

#include "cpu/planned_jobs.hpp"
#include "job.hpp"
#include "restride/restride.hpp"

namespace restride::testing {
namespace {

TEST(Schedule, TakesNoTilesForLittleTrafficUnlessItNeedsTheirBuffers) {
  cpu::Tuning tuning = cpu::default_tuning();
  tuning.untiled_bytes = 0;
  tuning.untiled_traffic = 1 << 18;
  EXPECT_EQ(transposition(180, 180, 2, tuning).schedule.method, cpu::Method::move);
  EXPECT_EQ(transposition(190, 190, 2, tuning).schedule.method, cpu::Method::tiles);
  const auto method = [&](std::int64_t src_step, DType to) {
    const TensorView src = TensorView::from_byte_strides(nullptr, DType::uint8, {100, 100}, {src_step, 400});
    return Job(src, {nullptr, to, Layout::contiguous({100, 100})}, {}, tuning).schedule.method;
  };
  EXPECT_EQ(method(1, DType::uint8), cpu::Method::move);
  EXPECT_EQ(method(3, DType::uint8), cpu::Method::tiles);
  EXPECT_EQ(method(1, DType::int16), cpu::Method::tiles);
}

TEST(Schedule, ConvertsLittleWithoutTilesUnlessShortRowsAreMany) {
  cpu::Tuning tuning = cpu::default_tuning();
  tuning.untiled_bytes = tuning.cached.tile = 1 << 14;
  const auto method = [&](std::int64_t rows, std::int64_t row, const CopyOptions& options = {}) {
    const TensorView src = TensorView::from_byte_strides(nullptr, DType::uint8, {rows, row}, {row + 1, 1});
    return Job(src, {nullptr, DType::float32, Layout::contiguous({rows, row})}, options, tuning).schedule.method;
  };
  EXPECT_EQ(method(10, 3), cpu::Method::convert);
  EXPECT_EQ(method(100, 3), cpu::Method::tiles);
  EXPECT_EQ(method(100, 32), cpu::Method::convert);
  EXPECT_EQ(method(10, 2000), cpu::Method::convert);
  EXPECT_EQ(method(100, 2000), cpu::Method::tiles);
  EXPECT_EQ(method(10, 2000, {.scale = 0.5}), cpu::Method::convert);
  EXPECT_EQ(method(10, 2000, {.scale = TensorView(nullptr, DType::float32, Layout::contiguous({2000}))}),
            cpu::Method::tiles);
}

TEST(Schedule, DividesLongRowsWithinL2OnlyForOtherThreads) {
  cpu::Tuning tuning = cpu::default_tuning();
  tuning.untiled_row_traffic = 1 << 18;
  tuning.lone_untiled_traffic = 1 << 19;
  const auto row = [](std::int64_t bytes) { return TensorView(nullptr, DType::uint8, Layout::contiguous({bytes})); };
  const auto is_divided = [&](std::int64_t bytes, int threads) {
    return Job(row(bytes), row(bytes), {.threads = threads}, tuning).schedule.is_divided();
  };
  EXPECT_FALSE(is_divided(100'000, 2));
  EXPECT_TRUE(is_divided(200'000, 2));
  EXPECT_FALSE(is_divided(200'000, 1));
  EXPECT_TRUE(is_divided(300'000, 1));
  // Its user may run the parts on several.
  EXPECT_NE(Plan(row(300'000), row(300'000), {.threads = 1}).describe().find("in panels of"), std::string::npos);
}

TEST(Schedule, TakesTilesForLittleTrafficIfOneKernelCannotListTheRows) {
  cpu::Tuning tuning = cpu::default_tuning();
  tuning.untiled_bytes = 0;
  tuning.untiled_traffic = 1 << 18;
  const auto method = [&](std::int64_t planes) {
    const TensorView src = TensorView::from_byte_strides(nullptr, DType::uint8, {24, planes, 50}, {1, 1216, 24});
    return Job(src, {nullptr, DType::uint8, Layout::contiguous({24, planes, 50})}, {}, tuning).schedule.method;
  };
  EXPECT_EQ(method(80), cpu::Method::move);
  EXPECT_EQ(method(90), cpu::Method::tiles);
}

}  // namespace
}  // namespace restride::testing
