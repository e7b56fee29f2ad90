// The tiles of copies that outgrow Zen 3's caches.
#include <gtest/gtest.h>

#include "cpu/conversion_checks.hpp"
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

TEST(TileGoals, CopyOrCastEveryElementAndNoGap) {
  int reshaped = 0;
  for (std::uint64_t seed = 0; seed < 150; ++seed) {
    Dice dice(seed);
    cpu::Tuning tuning = cpu::tune(cpu::runnable_isas().size() > 1 ? cpu::Isa::avx2 : cpu::Isa::baseline, kZen3);
    tuning.untiled_bytes = tuning.untiled_traffic = tuning.prefetch_bytes = tuning.stream_bytes = 0;
    tuning.bytes_per_thread = tuning.near_l3_bytes = 1;
    const DType from = dice.pick({DType::uint8, DType::float32, DType::float64});
    const DType to = dice.one_in(5) ? DType::float32 : from;
    const Shape shape{dice.between(1, 3), dice.between(100, 500), dice.between(17, 500) / to.size() + 2};
    const std::int64_t step = dice.one_in(4) ? 2 : 1;
    const Layout padded = Layout::contiguous({shape[0], shape[1], shape[2] * step + dice.pick({0, 1, 5})});
    const auto [src_memory, dst_memory, src, dst] =
        FencedOperands({nullptr, from, Layout::contiguous({shape[0], shape[2], shape[1]}).swap_axes(1, 2)},
                       {nullptr, to, padded.slice(2, 0, shape[2] * step, step)}, dice);
    const CopyOptions options{.threads = 2};
    const std::string plan = report(Job(src, dst, options, tuning), src, dst, options);
    ASSERT_TRUE(converts_each(src, dst, dst_memory, options, tuning, src, src)) << "seed " << seed << '\n' << plan;
    tuning.lengthens_writes = tuning.fits_moves_in_page = false;
    reshaped += plan != report(Job(src, dst, options, tuning), src, dst, options) ? 1 : 0;
  }
  EXPECT_GE(reshaped, 30);
}

}  // namespace
}  // namespace restride::testing
