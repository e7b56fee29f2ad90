// What the planner chooses for a copy. No data moves.
#include "cpu/schedule.hpp"

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "cpu/kernel_tables.hpp"
#include "cpu/move_programs.hpp"
#include "cpu/processors.hpp"
#include "cpu/square_order.hpp"
#include "job.hpp"
#include "restride/restride.hpp"

namespace restride::testing {
namespace {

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

TEST(Schedule, LeavesMoreToANearL3WhereRunsAreFew) {
  cpu::Tuning tuning = cpu::default_tuning();
  tuning.most_threads_storing_plainly = 0;
  tuning.stream_bytes = 16 << 20;
  tuning.unstaged = {};
  const auto aid = [&](std::int64_t l3_mib, const Layout& src, DType to) -> std::string {
    tuning.near_l3_bytes = l3_mib << 20;
    const Job job({nullptr, DType::uint8, src}, {nullptr, to, Layout::contiguous(src.shape())}, {.threads = 1}, tuning);
    return job.schedule.is_streamed() ? "streams" : job.schedule.prefetches ? "prefetches" : "none";
  };
  const auto pixels = [](std::int64_t rows) { return Layout::contiguous({rows, 1 << 14, 3}); };

  const Layout planes = pixels(256).permute({2, 0, 1});  // 24 MiB of traffic
  EXPECT_EQ(aid(0, planes, DType::uint8), "streams");
  EXPECT_EQ(aid(32, planes, DType::uint8), "none");
  EXPECT_EQ(aid(32, Layout::contiguous({4096, 3072}).swap_axes(0, 1), DType::uint8), "streams");
  EXPECT_EQ(aid(32, planes, DType::float32), "none");
  EXPECT_EQ(aid(32, pixels(512).permute({2, 0, 1}), DType::uint8), "streams");
  EXPECT_EQ(aid(32, pixels(512).flip(2), DType::uint8), "none");
  EXPECT_EQ(aid(32, pixels(1024).flip(2), DType::uint8), "streams");
}

Job transposition(std::int64_t rows, std::int64_t columns, int threads, const cpu::Tuning& tuning) {
  return {{nullptr, DType::float32, Layout::contiguous({rows, columns}).swap_axes(0, 1)},
          {nullptr, DType::float32, Layout::contiguous({columns, rows})},
          {.threads = threads},
          tuning};
}

// Three rows of two tiles would have both workers write to the middle rows of the result.
TEST(Schedule, GivesWorkersWholeRowsOfASmallResult) {
  const Job job = transposition(400, 300, 2, cpu::tune(cpu::Isa::baseline, kZen2));
  ASSERT_EQ(job.schedule.workers, 2);
  EXPECT_EQ(job.schedule.tiling.cuts[0].panels, 2);
  EXPECT_EQ(job.schedule.tiling.cuts[1].panels, 4);
}

cpu::Tuning tuning_for_far_l3() {
  cpu::Tuning tuning = cpu::default_tuning();
  tuning.most_threads_storing_plainly = 0;
  tuning.near_l3_bytes = tuning.ragged_stream_bytes = 0;
  tuning.unstaged = {};
  tuning.prefetch_bytes = 1 << 20;
  tuning.stream_bytes = 16 << 20;
  return tuning;
}

TEST(Schedule, LeavesFewRunsToTheSureShareOfAFarL3AndStreamsOnlyMergesFromMemory) {
  cpu::Tuning tuning = tuning_for_far_l3();
  tuning.sure_l3_bytes = 8 << 20;
  tuning.stream_plane_bytes = 0;
  tuning.streams_only_from_planes = true;
  const auto schedule = [&](const Layout& src) {
    const TensorView dst(nullptr, DType::uint8, Layout::contiguous(src.shape()));
    return Job({nullptr, DType::uint8, src}, dst, {.threads = 1}, tuning).schedule;
  };
  const auto split = [](std::int64_t cells) { return Layout::contiguous({cells, 3}).swap_axes(0, 1); };
  EXPECT_FALSE(schedule(split(1'000'000)).prefetches);
  EXPECT_TRUE(schedule(split(2'000'000)).prefetches);
  EXPECT_FALSE(schedule(split(4'000'000)).streams_from_registers);
  const bool has_kernel = cpu::move_kernels(tuning.isa).move_few != nullptr;
  EXPECT_EQ(schedule(Layout::contiguous({3, 4'000'000}).swap_axes(0, 1)).streams_from_registers, has_kernel);

  tuning.unstaged.sequential_traffic = 10 << 20;
  EXPECT_FALSE(schedule(split(1'000'000)).streams_from_registers);
  EXPECT_EQ(schedule(split(2'000'000)).streams_from_registers, has_kernel);
}

TEST(Schedule, KeepsMoreInL3OnSeveralThreadsAndIfItWidens) {
  cpu::Tuning tuning = cpu::default_tuning();
  if (!cpu::move_kernels(tuning.isa).has_line_vectors) GTEST_SKIP() << "an outlet needs line vectors";
  tuning.near_l3_bytes = 32 << 20;
  tuning.unstaged.sequential_traffic = 24 << 20;
  tuning.unstaged.shared_traffic = 8 << 20;
  tuning.unstaged.widening_traffic = 16 << 20;
  const auto streams = [&](DType from, DType to, std::int64_t mebibytes, int threads) {
    const Layout row = Layout::contiguous({(mebibytes << 20) / (from.size() + to.size())});
    return Job({nullptr, from, row}, {nullptr, to, row}, {.threads = threads}, tuning).schedule.streams_from_registers;
  };
  EXPECT_TRUE(streams(DType::float32, DType::float16, 28, 1));
  EXPECT_FALSE(streams(DType::float32, DType::float16, 28, 2));
  EXPECT_TRUE(streams(DType::float32, DType::float16, 36, 2));
  EXPECT_FALSE(streams(DType::float16, DType::float32, 36, 1));
  EXPECT_TRUE(streams(DType::float16, DType::float32, 44, 1));
  EXPECT_FALSE(streams(DType::float16, DType::float32, 44, 2));
}

TEST(Schedule, StreamsInPiecesOnlyLongSharedRowsWithUniformCoefficients) {
  cpu::Tuning tuning = cpu::default_tuning();
  tuning.isa = cpu::Isa::baseline;
  tuning.unstaged = {.traffic = 0, .sequential_traffic = 0, .least_pieced_row = 2048};
  const auto has_pieces = [&](std::int64_t row, std::int64_t step, const CopyOptions& options = {}) {
    const TensorView src = TensorView::from_byte_strides(nullptr, DType::uint8, {100'000, row}, {2000, step});
    const TensorView dst(nullptr, DType::float32, Layout::contiguous(src.shape()));
    return Job(src, dst, options, tuning).schedule.streams_in_pieces;
  };
  const auto scales = [](const Shape& shape) { return TensorView(nullptr, DType::float32, Layout::contiguous(shape)); };
  EXPECT_TRUE(has_pieces(512, 1));
  EXPECT_FALSE(has_pieces(511, 1));
  EXPECT_FALSE(has_pieces(512, 2));
  EXPECT_TRUE(has_pieces(512, 1, {.scale = scales({100'000, 1})}));
  EXPECT_FALSE(has_pieces(512, 1, {.scale = scales({512})}));
}

TEST(Schedule, LeavesOneSteppedRunToTheHardwareOnlyWithANearL3) {
  cpu::Tuning tuning = tuning_for_far_l3();
  tuning.isa = cpu::Isa::baseline;
  tuning.follows_strides = false;
  const auto prefetches = [&](std::int64_t planes) {
    const Layout src = Layout::contiguous({planes, 1 << 24}).swap_axes(0, 1);
    const TensorView dst = TensorView::from_byte_strides(nullptr, DType::float32, src.shape(), {8 * planes, 8});
    return Job({nullptr, DType::float32, src}, dst, {.threads = 1}, tuning).schedule.prefetches;
  };
  EXPECT_TRUE(prefetches(1));
  tuning.near_l3_bytes = 32 << 20;
  EXPECT_FALSE(prefetches(1));
  EXPECT_TRUE(prefetches(3));
}

TEST(Schedule, StreamsSoonerPastAFarL3) {
  cpu::Tuning tuning = tuning_for_far_l3();
  tuning.lone_stream_bytes = 6 << 20;
  tuning.thread_strip_bytes = 4 << 20;
  EXPECT_TRUE(transposition(1024, 1024, 2, tuning).schedule.streams);
  EXPECT_FALSE(transposition(1024, 1024, 4, tuning).schedule.streams);
  EXPECT_FALSE(transposition(1001, 1500, 2, tuning).schedule.streams);
  EXPECT_TRUE(transposition(1001, 1500, 1, tuning).schedule.streams);
}

TEST(Schedule, StreamsASmallResultThatIsToBypassTheCache) {
  cpu::Tuning tuning = tuning_for_far_l3();
  tuning.untiled_row_traffic = tuning.lone_untiled_traffic = 256 << 10;
  const TensorView block(nullptr, DType::uint8, Layout::contiguous({200'000}));
  EXPECT_FALSE(Job(block, block, {}, tuning).schedule.streams);
  tuning.bypasses_cache = true;
  EXPECT_TRUE(Job(block, block, {}, tuning).schedule.streams);
}

TEST(Schedule, PutsOffStreamingForRaggedColumnsOnSeveralThreads) {
  cpu::Tuning tuning = tuning_for_far_l3();
  tuning.ragged_stream_bytes = 28 << 20;
  EXPECT_FALSE(transposition(1501, 2000, 2, tuning).schedule.streams);
  EXPECT_TRUE(transposition(1501, 2000, 2, tuning).schedule.prefetches);
  EXPECT_TRUE(transposition(1504, 2000, 2, tuning).schedule.streams);
  EXPECT_TRUE(transposition(1501, 2000, 1, tuning).schedule.streams);
  EXPECT_TRUE(transposition(1501, 2500, 2, tuning).schedule.streams);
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
  const auto tile = [&](std::int64_t pixels, const CopyOptions& options) {
    const Layout image = Layout::contiguous({pixels, 4});
    const Job job({nullptr, DType::uint8, image}, {nullptr, DType::float32, image}, options, tuning);
    return plan::count_elements(job.schedule.tiling.tile_axes(job.problem.axes));
  };
  const std::int64_t usual = tile(1 << 15, {.threads = 2});
  EXPECT_EQ(tile(1 << 20, {.threads = 2}), 8 * usual);
  const TensorView scale(nullptr, DType::float32, Layout::contiguous({4}));
  EXPECT_EQ(tile(1 << 20, {.threads = 2, .scale = scale}), usual);
}

TEST(Schedule, LeavesOneRunToANearL3OnlyIfItIsReadInOrder) {
  cpu::Tuning tuning = cpu::default_tuning();
  tuning.follows_strides = false;
  tuning.near_l3_bytes = 32 << 20;
  tuning.stream_bytes = 16 << 20;
  tuning.unstaged = {};
  const auto prefetches = [&](const Layout& src) {
    const Layout dst = Layout::contiguous(src.shape());
    return Job({nullptr, DType::float32, src}, {nullptr, DType::float32, dst}, {.threads = 1}, tuning)
        .schedule.prefetches;
  };
  EXPECT_FALSE(prefetches(Layout::contiguous({1 << 20, 2, 2}).swap_axes(1, 2)));
  EXPECT_TRUE(prefetches(Layout::contiguous({1 << 10, 64, 64}).swap_axes(1, 2)));
  EXPECT_FALSE(prefetches(Layout::contiguous({1 << 8, 1 << 14}).flip(0)));
  EXPECT_TRUE(prefetches(Layout::contiguous({1 << 15, 1 << 7}).flip(0)));
}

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

TEST(Schedule, DoesNotShrinkTilesForTheGapsOfABroadcastColumn) {
  const TensorView src = TensorView::from_byte_strides(nullptr, DType::uint8, {700, 700}, {700, 0});
  const Job job(src, {nullptr, DType::uint8, Layout::contiguous({700, 700})}, {}, cpu::default_tuning());
  EXPECT_GE(2 * count_elements(job.schedule.tiling.tile_axes(job.problem.axes)), cpu::default_tuning().cached.tile);
}

TEST(Schedule, LeavesASparseSourceThatIsReadInOrderToTheHardware) {
  cpu::Tuning tuning = cpu::default_tuning();
  tuning.follows_strides = true;
  const auto prefetches = [&](std::int64_t row_stride, std::int64_t column_stride) {
    const TensorView src =
        TensorView::from_byte_strides(nullptr, DType::uint8, {8000, 8000}, {row_stride, column_stride});
    return Job(src, {nullptr, DType::uint8, Layout::contiguous({8000, 8000})}, {}, tuning).schedule.prefetches;
  };
  EXPECT_FALSE(prefetches(70'000, 8));
  EXPECT_FALSE(prefetches(8000 * 256, 256));
  EXPECT_TRUE(prefetches(70'000, 5));
  EXPECT_TRUE(prefetches(8, 70'000));
  tuning.follows_crops = false;
  EXPECT_TRUE(prefetches(8000 * 200, 200));
  tuning.follows_crops = true;
  EXPECT_FALSE(prefetches(8000 * 200, 200));
}

TEST(Schedule, LeavesShortRowsThatAreWrittenInOrderToTheHardware) {
  cpu::Tuning tuning = cpu::default_tuning();
  const auto prefetches = [&](bool follows_strides, std::int64_t pitch) {
    tuning.follows_strides = follows_strides;
    const TensorView dst = TensorView::from_byte_strides(nullptr, DType::float32, {1 << 24, 2}, {pitch, 4});
    return Job({nullptr, DType::float32, Layout::contiguous({1 << 24, 2})}, dst, {}, tuning).schedule.prefetches;
  };
  EXPECT_FALSE(prefetches(true, 40));
  EXPECT_TRUE(prefetches(true, 12));
  EXPECT_TRUE(prefetches(false, 40));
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

TEST(SquareOrder, HasFewerAbreastAndThenStagesAsRowsCrowdL1) {
  std::vector<std::byte> room(1 << 16);
  const auto order = [&](std::int64_t width, std::int64_t pitch) {
    cpu::Arena arena(room.data(), std::ssize(room));
    const cpu::SquareOrder result = cpu::order_squares(
        {.nest = {}, .width = width, .from_row_count = 256, .to_row_count = 256, .to_pitch = pitch},
        {.is_always = true, .most_abreast = 4, .most_rows = 64, .most_in_set = 8, .most_unstaged_in_set = 12}, arena);
    return result.staging != nullptr ? 0 : result.abreast;
  };
  EXPECT_EQ(order(4, 1088), 4);
  EXPECT_EQ(order(4, 1024), 2);
  EXPECT_EQ(order(4, -2048), 1);
  EXPECT_EQ(order(4, 4096), 0);
  EXPECT_EQ(order(4, 4097), 0);
  EXPECT_EQ(order(8, 4096), 1);
  EXPECT_EQ(order(1, 1088), 1);
  EXPECT_EQ(order(1, 2048), 0);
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

TEST(Loops, GoAlongTheSourcesLinesEarlyIfAnyOrderWillDo) {
  const std::vector<plan::Axis> axes{{20, {4000, 4}}, {10, {400, 80}}, {5, {0, 800}}, {9, {-8, 4000}}};
  const auto counts = [&](cpu::LoopOrder order) {
    std::vector<std::int64_t> result;
    for (const cpu::Loop& loop : cpu::make_loops(axes, order)) result.push_back(loop.count);
    return result;
  };
  EXPECT_EQ(counts(cpu::LoopOrder::any), (std::vector<std::int64_t>{20, 9, 10, 5}));
  EXPECT_EQ(counts(cpu::LoopOrder::fixed), (std::vector<std::int64_t>{20, 10, 5, 9}));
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

}  // namespace
}  // namespace restride::testing
