// The tiles of copies that outgrow Zen 3's caches.
#include <gtest/gtest.h>

#include "cpu/copy_checks.hpp"
#include "cpu/processors.hpp"

namespace restride::testing {
namespace {

struct GappedTransposition {
  /// Each row of the result has elements `step` apart, and `padding` more after them.
  GappedTransposition(DType dtype, std::int64_t rows, std::int64_t columns, std::int64_t padding = 0,
                      std::int64_t step = 1)
      : src(nullptr, dtype, Layout::contiguous({rows, columns}).transpose()),
        dst(nullptr, dtype, Layout::contiguous({columns, rows * step + padding}).slice(1, 0, rows * step, step)) {}

  [[nodiscard]] cpu::Schedule schedule_on(const cpu::Processor& processor) const {
    return Job(src, dst, {.threads = 2}, cpu::tune(cpu::Isa::baseline, processor)).schedule;
  }

  TensorView src;
  TensorView dst;
};

constexpr std::int64_t kManyColumns = 1'000'003;

std::int64_t count_tile_elements(const cpu::Schedule& schedule) {
  return schedule.tiling.cuts[0].tile * schedule.tiling.cuts[1].tile;
}

TEST(TileGoals, FitRowsOfOddLengthsInAPage) {
  for (std::int64_t rows = 17; rows < 64; rows += 2) {
    for (const DType dtype : {DType::uint8, DType::float32}) {
      const cpu::Schedule schedule = GappedTransposition(dtype, rows, kManyColumns).schedule_on(kZen3);
      ASSERT_TRUE(schedule.streams && !schedule.strips) << rows;
      EXPECT_LE(count_tile_elements(schedule) * dtype.size(), 4096) << rows;
      EXPECT_GT(count_tile_elements(schedule) * dtype.size(), 2048) << rows;
    }
  }
}

TEST(TileGoals, LeaveRowsOfWholeVectorsTheirLongReads) {
  const cpu::Schedule schedule = GappedTransposition(DType::float32, 40, kManyColumns).schedule_on(kZen3);
  EXPECT_EQ(schedule.tiling.cuts[1].tile, 64);
}

TEST(TileGoals, TakeShortRowsWholeIfTheirGapsAreSmall) {
  const auto bytes_in_row = [](std::int64_t padding) {
    return GappedTransposition(DType::uint8, 230, kManyColumns, padding).schedule_on(kZen3).tiling.cuts[0].tile;
  };
  EXPECT_EQ(bytes_in_row(5), 230);
  EXPECT_LT(bytes_in_row(200), 230);

  EXPECT_FALSE(GappedTransposition(DType::float64, 58, kManyColumns, 5).schedule_on(kZen3).is_streamed());
  EXPECT_TRUE(GappedTransposition(DType::float64, 108, kManyColumns, 5).schedule_on(kZen3).strips);
}

TEST(TileGoals, TakeWideNumbersFromStripsIfTheDestinationIsStepped) {
  EXPECT_FALSE(GappedTransposition(DType::complex128, 3001, 3001, 0, 2).schedule_on(kZen3).strips);
  EXPECT_TRUE(GappedTransposition(DType::complex128, 3001, 3001, 0, 2).schedule_on(kZen2).strips);
}

TEST(TileGoals, CopyEveryElementAndNoGap) {
  Dice dice(61);
  Coverage coverage{"streaming, from a staging buffer", "cached; the next panel"};
  for (const cpu::Isa isa : cpu::runnable_isas()) {
    cpu::Tuning tuning = cpu::tune(isa, kZen3);
    tuning.untiled_bytes = tuning.untiled_traffic = tuning.prefetch_bytes = tuning.stream_bytes = 0;
    tuning.bytes_per_thread = 1;
    tuning.near_l3_bytes = 1;
    for (int i = 0; i < 60; ++i) {
      const DType dtype = dice.pick<DType>({DType::uint8, DType::float32, DType::float64});
      const GappedTransposition copy(dtype, dice.between(17, 500) / dtype.size() + 2, dice.between(100, 700),
                                     dice.pick({0, 0, 1, 5}), dice.one_in(5) ? 2 : 1);
      ASSERT_NO_FATAL_FAILURE(check_copy(dice, copy.src, copy.dst, tuning, {&coverage}));
    }
  }
  coverage.expect_each(10);
}

}  // namespace
}  // namespace restride::testing
