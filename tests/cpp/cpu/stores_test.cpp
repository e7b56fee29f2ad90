// When the planner prefetches or streams, and when it leaves a copy to the caches. No data moves.
#include <gtest/gtest.h>

#include <string>

#include "cpu/kernel_tables.hpp"
#include "cpu/planned_jobs.hpp"
#include "job.hpp"
#include "restride/restride.hpp"

namespace restride::testing {
namespace {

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

}  // namespace
}  // namespace restride::testing
