// How the planner cuts a copy into tiles or strips. No data moves.
#include "cpu/schedule.hpp"

#include <gtest/gtest.h>

#include "cpu/kernel_tables.hpp"
#include "cpu/planned_jobs.hpp"
#include "cpu/processors.hpp"
#include "job.hpp"
#include "restride/restride.hpp"

namespace restride::testing {
namespace {

/// Planning for an instruction set asks its own code for kernels.
bool runs_avx512() { return cpu::runnable_isas().back() == cpu::Isa::avx512; }

// Cutting such rows to a line would leave a partial line at each end of every piece.
TEST(Schedule, KeepsShortRaggedRowsOfTheDestinationWhole) {
  cpu::Tuning tuning = cpu::default_tuning();
  tuning.most_threads_storing_plainly = 0;
  for (const std::int64_t rows : {100, 110, 120}) {
    const TensorView src(nullptr, DType::uint8, Layout::contiguous({rows, 1 << 20}).swap_axes(0, 1));
    const Job job(src, {nullptr, DType::uint8, Layout::contiguous({1 << 20, rows})}, {}, tuning);
    ASSERT_TRUE(job.schedule.streams);
    EXPECT_EQ(job.schedule.tiling.tile_axes(job.problem.axes)[0].extent, rows);
  }
}

// A last piece of under a line cannot complete the partial line that waits for it.
TEST(Schedule, LeavesNoSliverAtTheEndOfARaggedColumn) {
  int tiled = 0;
  int stripped = 0;
  for (const cpu::Processor& processor : kProcessors) {
    for (std::int64_t rows = 801; rows < 2200; rows += 14) {
      for (const std::int64_t columns : {64, 5000}) {
        const TensorView src(nullptr, DType::uint8, Layout::contiguous({1000, rows, columns}).swap_axes(1, 2));
        const TensorView dst(nullptr, DType::uint8, Layout::contiguous(src.shape()));
        const Job job(src, dst, {.threads = 2}, cpu::tune(cpu::Isa::baseline, processor));
        const std::optional<cpu::Strips>& strips = job.schedule.strips;
        if (strips && strips->exchange != nullptr) continue;
        const std::int64_t tile = strips ? strips->height : job.schedule.tiling.cuts[0].tile;
        if (tile < 256 && !strips) continue;
        ++(strips ? stripped : tiled);
        EXPECT_GE(strips ? rows - (strips->down - 1) * tile : (rows - 1) % tile + 1, 64) << rows << " x " << columns;
      }
    }
  }
  EXPECT_GT(std::min(tiled, stripped), 100);
}

TEST(Schedule, StreamsALineToEachSliceOfZen3sL3) {
  const auto tile_rows = [](std::int64_t rows) {
    const TensorView src(nullptr, DType::float16, Layout::contiguous({64, rows, 32}).swap_axes(1, 2));
    const TensorView dst(nullptr, DType::float16, Layout::contiguous(src.shape()));
    const Job job(src, dst, {.threads = 2}, cpu::tune(cpu::Isa::baseline, kZen3));
    return job.schedule.tiling.tile_axes(job.problem.axes)[0].extent;
  };
  EXPECT_EQ(tile_rows(16'384), 256);
  EXPECT_EQ(tile_rows(16'512), 128);
}

// Three rows of two tiles would have both workers write to the middle rows of the result.
TEST(Schedule, GivesWorkersWholeRowsOfASmallResult) {
  const Job job = transposition(400, 300, 2, cpu::tune(cpu::Isa::baseline, kZen2));
  ASSERT_EQ(job.schedule.workers, 2);
  EXPECT_EQ(job.schedule.tiling.cuts[0].panels, 2);
  EXPECT_EQ(job.schedule.tiling.cuts[1].panels, 4);
}

TEST(Schedule, ShortensTheRowsOfStripsOnlyForColumnsThatAreRaggedAndShortOrCanBeInPhase) {
  cpu::Tuning tuning = cpu::default_tuning();
  tuning.most_threads_storing_plainly = 0;
  tuning.strips.short_src_run = 256;
  tuning.strips.src_run = 4096;
  const auto breadth = [&](std::int64_t side) {
    const Layout cube = Layout::contiguous({side, side, side});
    const Job job({nullptr, DType::float32, cube.permute({2, 1, 0})}, {nullptr, DType::float32, cube}, {}, tuning);
    return job.schedule.strips ? job.schedule.strips->matrices.breadth : 0;
  };
  EXPECT_EQ(breadth(301), 301);
  EXPECT_EQ(breadth(304), 304 * 304);
  EXPECT_EQ(breadth(600), 600);
  EXPECT_EQ(breadth(601), 601 * 601);
}

TEST(Schedule, TakesBandsWhereRowsCrowdASetOfL2) {
  cpu::Tuning tuning = cpu::default_tuning();
  tuning.most_threads_storing_plainly = 0;
  tuning.strips.prefetched = {.dst_run = 128, .ragged_dst_run = 128, .rows = 32, .bytes = 1 << 18};
  tuning.strips.relayed_bytes = 0;
  tuning.strips.exchanged = {};
  tuning.lane_strips.reset();
  tuning.strips.widest_banded = tuning.strips.widest_crowded = {};
  tuning.strips.src_run = 4096;
  tuning.strips.l2_way_bytes = 1 << 17;
  tuning.strips.l2_crowding_rows = 8;
  const auto is_banded = [&](std::int64_t pitch) {
    const Shape shape{4096, 4096};
    const Job job(TensorView::from_byte_strides(nullptr, DType::float32, shape, {4, pitch}),
                  {nullptr, DType::float32, Layout::contiguous(shape)}, {}, tuning);
    return job.schedule.strips && job.schedule.strips->is_banded;
  };
  EXPECT_FALSE(is_banded(1 << 14));
  EXPECT_TRUE(is_banded(1 << 15));
  EXPECT_TRUE(is_banded(-(3 << 15)));
  EXPECT_TRUE(is_banded((1 << 17) + 64));
  EXPECT_FALSE(is_banded((1 << 17) + 4096));
}

TEST(Schedule, TakesStripsWithShortColumnsOnlyIfTheyAreLargeAndCanWrap) {
  cpu::Tuning tuning = tuning_for_far_l3();
  tuning.strips.least_row = tuning.strips.least_wrapped_column = tuning.strips.least_wrapped_row = 128;
  tuning.strips.widest_banded = tuning.strips.widest_crowded = {};
  tuning.strips.relayed_bytes = 192 << 10;
  const auto takes_strips = [&](std::int64_t rows, std::int64_t columns) {
    const Layout src = Layout::contiguous({(1 << 24) / rows / columns, rows, columns}).swap_axes(1, 2);
    const Job job({nullptr, DType::float32, src}, {nullptr, DType::float32, Layout::contiguous(src.shape())}, {},
                  tuning);
    return job.schedule.strips.has_value();
  };
  // They need line vectors, or a relay.
  EXPECT_EQ(takes_strips(32, 1000), tuning.isa != cpu::Isa::baseline);
  EXPECT_FALSE(takes_strips(33, 1000));
  EXPECT_FALSE(takes_strips(16, 1000));
  EXPECT_FALSE(takes_strips(32, 64));
}

TEST(Schedule, JoinsTheTilesOfALongCastUnlessCoefficientsVaryAlongItsRows) {
  cpu::Tuning tuning = cpu::default_tuning();
  tuning.prefetch_bytes = 1 << 30;
  tuning.cached.tile = 16 << 10;
  tuning.most_converted_tiles_joined = 8;
  const auto tile = [&](const Layout& source, const CopyOptions& options) {
    const Job job({nullptr, DType::uint8, source}, {nullptr, DType::float32, Layout::contiguous(source.shape())},
                  options, tuning);
    return plan::count_elements(job.schedule.tiling.tile_axes(job.problem.axes));
  };
  const Layout image = Layout::contiguous({1 << 20, 4});
  const TensorView scale(nullptr, DType::float32, Layout::contiguous({4}));
  const std::int64_t usual = tile(image, {.threads = 2, .scale = scale});
  EXPECT_EQ(tile(image, {.threads = 2}), 8 * usual);
  EXPECT_EQ(tile(image.slice(0, 0, 1 << 15), {.threads = 2}), 8 * usual);
  EXPECT_EQ(tile(image.flip(1), {.threads = 2}), 8 * usual);
  EXPECT_EQ(tile(image.slice(0, 0, 1 << 15).flip(1), {.threads = 2}), usual) << "its buffer is repaid only later";
}

TEST(Schedule, TakesLongCachedRowsInTheDestinationsOrderOnAmd) {
  const auto count_runs_written = [](std::int64_t row, const cpu::Processor& processor) {
    const Layout heads = Layout::contiguous({512, 12, row}).swap_axes(0, 1);
    const Job job({nullptr, DType::float32, heads}, {nullptr, DType::float32, Layout::contiguous(heads.shape())},
                  {.threads = 2}, cpu::tune(cpu::Isa::baseline, processor));
    return plan::Footprint(job.schedule.tiling.tile_axes(job.problem.axes), plan::kDst, 4).runs();
  };
  EXPECT_EQ(count_runs_written(64, kZen5), 1);
  EXPECT_GT(count_runs_written(32, kZen5), 1);
  EXPECT_GT(count_runs_written(64, kIceLake), 1);
}

TEST(Schedule, CastsShortCachedRowsAsTheyLieIfTheyMakeTwoLines) {
  if (!runs_avx512()) GTEST_SKIP() << "such calls need line vectors";
  const auto keeps_rows = [](std::int64_t heads, std::int64_t row) {
    const Layout src = Layout::contiguous({heads, 6000 / heads, row}).swap_axes(0, 1);
    const Job job({nullptr, DType::float32, src}, {nullptr, DType::bfloat16, Layout::contiguous(src.shape())},
                  {.threads = 1}, cpu::tune(cpu::Isa::avx512, kZen5));
    return job.schedule.keeps_short_rows && !job.schedule.narrows_first;
  };
  EXPECT_TRUE(keeps_rows(12, 64));
  EXPECT_FALSE(keeps_rows(12, 48));
  EXPECT_TRUE(keeps_rows(6, 64));
}

TEST(Schedule, StagesACastFromMemoryIfItsShortRowsAreBetterNarrowedFirst) {
  if (!runs_avx512()) GTEST_SKIP() << "an outlet needs line vectors";
  const auto has_outlet = [](std::int64_t row, DType from, DType to) {
    const Layout src = Layout::contiguous({200'000, 4, row}).swap_axes(0, 1);
    const Job job({nullptr, from, src}, {nullptr, to, Layout::contiguous(src.shape())}, {.threads = 1},
                  cpu::tune(cpu::Isa::avx512, kZen5));
    return job.schedule.has_outlet;
  };
  EXPECT_FALSE(has_outlet(24, DType::float32, DType::float16));
  EXPECT_TRUE(has_outlet(32, DType::float32, DType::float16));
  EXPECT_TRUE(has_outlet(24, DType::float16, DType::float32));
}

TEST(Schedule, DoesNotShrinkTilesForTheGapsOfABroadcastColumn) {
  const TensorView src = TensorView::from_byte_strides(nullptr, DType::uint8, {700, 700}, {700, 0});
  const Job job(src, {nullptr, DType::uint8, Layout::contiguous({700, 700})}, {}, cpu::default_tuning());
  EXPECT_GE(2 * count_elements(job.schedule.tiling.tile_axes(job.problem.axes)), cpu::default_tuning().cached.tile);
}

TEST(Schedule, KeepsATileInL1IfItsRowsTakeSeveralPasses) {
  const cpu::Tuning tuning = cpu::tune(cpu::Isa::baseline, kZen3);
  const auto tile_bytes = [&](std::int64_t row) {
    const Layout dst = Layout::contiguous({3'000'000 / row, row});
    const Job job({nullptr, DType::uint8, dst.flip(1)}, {nullptr, DType::uint8, dst}, {.threads = 1}, tuning);
    return count_elements(job.schedule.tiling.tile_axes(job.problem.axes));
  };
  EXPECT_GT(tile_bytes(40), tuning.l1_bytes);
  EXPECT_LT(tile_bytes(164), tuning.l1_bytes);
  EXPECT_GT(tile_bytes(500), tuning.l1_bytes);
}

TEST(Schedule, SharesTheTilesOfASmallCopyEvenly) {
  cpu::Tuning tuning = cpu::default_tuning();
  tuning.prefetch_bytes = 1 << 20;
  EXPECT_EQ(transposition(187, 191, 2, tuning).schedule.workers, 2);
  for (const int threads : {2, 3, 4}) {
    for (std::int64_t side = 260; side < 500; side += 17) {
      const Job job = transposition(side, side, threads, tuning);
      const std::int64_t tile = count_elements(job.schedule.tiling.tile_axes(job.problem.axes));
      EXPECT_EQ(job.schedule.workers, threads);
      EXPECT_LE(plan::ceil_div(job.schedule.units, threads) * tile, side * side / threads * 3 / 2) << side;
    }
  }
}

/// For a transposition from memory of a batch of matrices, whose cells are `float32` numbers.
Job transpose_cells_on_zen5(std::int64_t rows, std::int64_t columns, std::int64_t numbers) {
  const Layout src = Layout::contiguous({(1 << 24) / rows / columns / numbers, rows, columns, numbers}).swap_axes(1, 2);
  return {{nullptr, DType::float32, src},
          {nullptr, DType::float32, Layout::contiguous(src.shape())},
          {.threads = 1},
          cpu::tune(cpu::Isa::avx512, kZen5)};
}

TEST(Schedule, KeepsZen5sStripsOfShortRowsInL1) {
  if (!runs_avx512()) GTEST_SKIP() << "Zen 5 has line vectors";
  const auto height = [](std::int64_t columns) {
    return transpose_cells_on_zen5(672, columns, 8).schedule.strips.value().height;
  };
  EXPECT_EQ(height(16), 32);
  EXPECT_EQ(height(1000), cpu::kLeastSingleRows);
}

TEST(Schedule, LeavesAFewPlanesOfWideCellsToZen5sPump) {
  if (!runs_avx512()) GTEST_SKIP() << "Zen 5 has line vectors";
  const auto is_pumped = [](std::int64_t rows, std::int64_t columns, std::int64_t numbers) {
    const Job job = transpose_cells_on_zen5(rows, columns, numbers);
    return job.schedule.method == cpu::Method::tiles && job.schedule.streams;
  };
  EXPECT_TRUE(is_pumped(2, 5000, 16));
  EXPECT_TRUE(is_pumped(16, 5000, 8));
  EXPECT_FALSE(is_pumped(64, 5000, 8));
  EXPECT_TRUE(is_pumped(3, 5000, 96));
  EXPECT_TRUE(is_pumped(5001, 2, 32));
  EXPECT_FALSE(is_pumped(5001, 12, 96));
}

TEST(Schedule, SuitsZen5sCachedSquaresToThePitchesOfACast) {
  if (!runs_avx512()) GTEST_SKIP() << "squares need line vectors";
  const auto rows_of_strip = [](DType from, DType to, std::int64_t rows, std::int64_t columns) {
    const Job job({nullptr, from, Layout::contiguous({rows, columns}).swap_axes(0, 1)},
                  {nullptr, to, Layout::contiguous({columns, rows})}, {.threads = 1},
                  cpu::tune(cpu::Isa::avx512, kZen5));
    return job.schedule.strips ? job.schedule.strips->height : 0;
  };
  EXPECT_EQ(rows_of_strip(DType::float64, DType::float32, 1040, 784), 16);
  EXPECT_EQ(rows_of_strip(DType::float64, DType::float32, 1024, 784), 64) << "columns alias";
  EXPECT_EQ(rows_of_strip(DType::float16, DType::float32, 1024, 784), 0) << "the wider side crowds L1";
  EXPECT_EQ(rows_of_strip(DType::float32, DType::float16, 784, 1024), 0) << "the wider side crowds L1";
}

}  // namespace
}  // namespace restride::testing
