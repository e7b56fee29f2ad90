// How the planner's choices follow the processor. No data moves.
#include "cpu/tuning.hpp"

#include <gtest/gtest.h>

#include "cpu/processors.hpp"
#include "job.hpp"
#include "plan/footprint.hpp"
#include "restride/restride.hpp"

namespace restride::testing {
namespace {

Job job_on(const cpu::Processor& processor, DType type, const Layout& src, const Layout& dst, int threads = 2) {
  return {{nullptr, type, src}, {nullptr, type, dst}, {.threads = threads}, cpu::tune(cpu::Isa::baseline, processor)};
}

TEST(Tuning, CountsOnAnotherL3OnlyForAWholeClusterOfThreads) {
  const auto streams = [](int cluster_threads, int all_threads, int threads, std::int64_t mebibytes) {
    cpu::Processor processor = kZen3;
    processor.cluster_threads = cluster_threads;
    processor.threads = all_threads;
    const Layout src = Layout::contiguous({mebibytes * 64, 2048}).swap_axes(0, 1);
    return job_on(processor, DType::float32, src, Layout::contiguous(src.shape()), threads).schedule.is_streamed();
  };
  EXPECT_TRUE(streams(16, 128, 31, 20));
  EXPECT_FALSE(streams(16, 128, 32, 20));
  EXPECT_FALSE(streams(16, 128, 128, 70));
  EXPECT_TRUE(streams(16, 128, 128, 80));
  EXPECT_TRUE(streams(16, 16, 32, 20)) << "more threads than the machine has";
  EXPECT_TRUE(streams(1, 16, 16, 20)) << "a virtual machine that claims an L3 for each thread";
}

TEST(Tuning, TilesShortRowsAndRaggedColumnsThatAdjoinOnZen2) {
  const auto takes_strips = [](const cpu::Processor& processor, std::int64_t rows, std::int64_t columns) {
    const Layout src = Layout::contiguous({2000, rows, columns}).swap_axes(1, 2);
    return job_on(processor, DType::float64, src, Layout::contiguous(src.shape())).schedule.strips.has_value();
  };
  EXPECT_TRUE(takes_strips(kZen3, 999, 40));
  EXPECT_FALSE(takes_strips(kZen2, 999, 40));
  EXPECT_TRUE(takes_strips(kZen2, 999, 70));
  EXPECT_TRUE(takes_strips(kZen3, 63, 999));
  EXPECT_FALSE(takes_strips(kZen2, 63, 999));
  EXPECT_TRUE(takes_strips(kZen2, 64, 999));
}

TEST(Tuning, BandsAConversionOnZen2OnlyIfItsRowsCrowdL1OrNarrowToBytes) {
  const auto takes_bands = [](const cpu::Processor& processor, DType to, std::int64_t columns) {
    const Layout src = Layout::contiguous({4000, columns}).transpose();
    const Job job({nullptr, DType::int32, src}, {nullptr, to, Layout::contiguous(src.shape())}, {.threads = 2},
                  cpu::tune(cpu::Isa::baseline, processor));
    return job.schedule.strips.value().is_banded;
  };
  EXPECT_TRUE(takes_bands(kZen3, DType::int16, 5001));
  EXPECT_FALSE(takes_bands(kZen2, DType::int16, 5001));
  EXPECT_TRUE(takes_bands(kZen2, DType::int16, 5120));
  EXPECT_TRUE(takes_bands(kZen2, DType::uint8, 5001));
}

TEST(Tuning, TilesCellsThatWidenToOverALineOnZen2) {
  const auto takes_strips = [](const cpu::Processor& processor, std::int64_t cell) {
    const Layout src = Layout::contiguous({1001, 1001, cell}).swap_axes(0, 1);
    const Job job({nullptr, DType::uint8, src}, {nullptr, DType::float32, Layout::contiguous(src.shape())},
                  {.threads = 2}, cpu::tune(cpu::Isa::baseline, processor));
    return job.schedule.strips.has_value();
  };
  EXPECT_TRUE(takes_strips(kZen3, 48));
  EXPECT_FALSE(takes_strips(kZen2, 48));
  EXPECT_TRUE(takes_strips(kZen2, 16));
}

TEST(Tuning, ReadsLongerRunsIntoAPaddedDestinationOnZen2) {
  const Layout src = Layout::contiguous({32, 500, 32, 32}).permute({3, 1, 2, 0});
  const Layout dst = Layout::contiguous({32, 500, 32, 37}).slice(3, 0, 32);
  const auto source_run = [&](const cpu::Tuning& tuning) {
    const Job job({nullptr, DType::float32, src}, {nullptr, DType::float32, dst}, {.threads = 2}, tuning);
    return plan::Footprint(job.schedule.tiling.panel_axes(job.problem.axes), plan::kSrc, 4).run_bytes;
  };
  cpu::Tuning tuning = cpu::tune(cpu::Isa::baseline, kZen2);
  const std::int64_t lengthened = source_run(tuning);
  tuning.lengthens_reads = false;
  EXPECT_GE(lengthened, 2 * source_run(tuning));
}

}  // namespace
}  // namespace restride::testing
