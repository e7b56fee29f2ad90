// Copies whose rows are a large power of two apart.
#include <string>
#include <vector>

#include "cpu/conversion_checks.hpp"
#include "cpu/copy_checks.hpp"

namespace restride::testing {
namespace {

constexpr std::int64_t kZen2Pitch = 64 << 10;

cpu::Schedule schedule_on(const cpu::Processor& processor, const TensorView& src) {
  const TensorView dst(nullptr, src.dtype(), Layout::contiguous(src.shape()));
  return Job(src, dst, {.threads = 2}, cpu::tune(cpu::Isa::baseline, processor)).schedule;
}

TensorView columns_of(DType dtype, std::int64_t rows, std::int64_t pitch) {
  return TensorView::from_byte_strides(nullptr, dtype, {pitch / dtype.size(), rows}, {dtype.size(), pitch});
}

TEST(L2Queues, PacksMoreRowsThanASetHoldsIfTheyStartNearOneAnother) {
  const auto packs = [](std::int64_t rows, std::int64_t pitch) {
    return schedule_on(kZen2, columns_of(DType::float32, rows, pitch)).packs;
  };
  EXPECT_FALSE(packs(8, kZen2Pitch));
  EXPECT_TRUE(packs(9, kZen2Pitch));
  EXPECT_TRUE(packs(24, 3 * kZen2Pitch - 16));
  EXPECT_FALSE(packs(24, kZen2Pitch + 64));
  EXPECT_FALSE(packs(16, kZen2Pitch / 2));
  EXPECT_TRUE(packs(32, kZen2Pitch / 2));
  EXPECT_FALSE(packs(32, kZen2Pitch / 4));
  EXPECT_FALSE(schedule_on(kSkylake, columns_of(DType::float32, 24, kZen2Pitch)).packs);
}

TEST(L2Queues, LeavesAloneRowsThatAreReadInOrder) {
  const auto crop = TensorView::from_byte_strides(nullptr, DType::float32, {8192, 12}, {kZen2Pitch, 4});
  EXPECT_FALSE(schedule_on(kZen2, crop).packs);
}

TEST(L2Queues, LeavesAloneLongRowsThatAreNarrowed) {
  const TensorView heads(nullptr, DType::float32, Layout::contiguous({16, 12, 1024, 64}).swap_axes(1, 2));
  const TensorView merged(nullptr, DType::float16, Layout::contiguous(heads.shape()));
  EXPECT_FALSE(Job(heads, merged, {.threads = 2}, cpu::tune(cpu::Isa::baseline, kZen3)).schedule.packs);
}

TEST(L2Queues, TakesBandsAndReadsTheirBytesARowAtATime) {
  const auto way = [](DType dtype, std::int64_t pitch) -> std::string {
    const auto strips = schedule_on(kZen2, columns_of(dtype, 1024, pitch)).strips;
    return !strips ? "tiles" : strips->buffers_pieces ? "pieces" : strips->is_banded ? "bands" : "prefetched";
  };
  EXPECT_EQ(way(DType::float64, kZen2Pitch), "bands");
  EXPECT_EQ(way(DType::float64, kZen2Pitch + 1024), "prefetched");
  EXPECT_EQ(way(DType::uint8, kZen2Pitch), "pieces");
  EXPECT_EQ(way(DType::uint8, kZen2Pitch + 1024), "bands");
  EXPECT_EQ(way(DType::opaque(12), 3 * kZen2Pitch), "tiles");
}

TEST(L2Queues, StagesAResultWhoseLinesWouldBeLeftUnfinished) {
  const auto scatters = [](std::int64_t columns, std::int64_t pitch) {
    return schedule_on(kZen2, columns_of(DType::uint8, pitch, columns)).scatters;
  };
  EXPECT_TRUE(scatters(16, kZen2Pitch));
  EXPECT_FALSE(scatters(16, kZen2Pitch + 1024));
  EXPECT_FALSE(scatters(8, kZen2Pitch));
  EXPECT_FALSE(scatters(64, kZen2Pitch));
}

// No memory has these strides, but `explain` takes them. A sanitiser would report an overflow.
TEST_P(Engine, PlansForStridesNearTheLimit) {
  constexpr std::int64_t kOne = 1;
  const auto is_divided = [](std::int64_t width, const Shape& shape, const Strides& from, const Strides& to) {
    const auto view = [&](const Strides& strides) {
      return TensorView::from_byte_strides(nullptr, DType::opaque(width), shape, strides);
    };
    return Job(view(from), view(to), {}, cpu::tune(GetParam(), kZen2)).schedule.is_divided();
  };
  EXPECT_TRUE(is_divided(3, {2, 2, 1 << 25, 4096}, {3, kOne << 62, kOne << 37, 6}, {3, 6, kOne << 37, -12}));
  EXPECT_TRUE(is_divided(4, {3, 1 << 30, 100'000}, {kOne << 60, 0, 4}, {4, 12, 12 * (kOne << 30)}));
  EXPECT_TRUE(is_divided(1, {1 << 30, 3, 40, 2}, {2, -4'611'510'096'566'878'208, kOne << 43, -1},
                         {5'242'880, 1, 131'072, 65'536}));
}

// Each column's last partial line is completed by the next column, wherever the result starts.
TEST_P(Engine, StreamsShortColumnsWholeFromBands) {
  if (GetParam() == cpu::Isa::avx512) GTEST_SKIP() << "rows queue only where there are no line vectors";
  int whole = 0;
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    Dice dice(seed);
    cpu::Tuning tuning = cpu::tune(GetParam(), kZen2);
    tuning.near_l3_bytes = tuning.stream_bytes = tuning.prefetch_bytes = tuning.untiled_traffic = 0;
    tuning.untiled_bytes = 0;
    tuning.bytes_per_thread = 1;
    tuning.unstaged = {};
    tuning.strips.exchanged = {};
    tuning.strips.queueing_pitch = 4096;
    const std::int64_t width = dice.pick({2, 4, 8});
    const Shape shape{dice.between(1, 2), dice.between(600, 4096) / width, 64 * dice.between(4, 12) / width};
    const Strides strides{shape[2] * 4096, width, 4096};
    const TensorView src = TensorView::from_byte_strides(nullptr, DType::opaque(width), shape, strides);
    const TensorView dst(nullptr, src.dtype(), Layout::contiguous(shape));
    const auto strips = Job(src, dst, {}, tuning).schedule.strips;
    whole += strips && strips->is_banded && strips->down == 1 ? 1 : 0;
    ASSERT_NO_FATAL_FAILURE(check_copy(dice, src, dst, tuning, {}, 2)) << "seed " << seed;
  }
  EXPECT_GE(whole, 30);
}

/// Its longer rows start on multiples of `pitch`, or drift a little from them.
TensorView queueing_view(Dice& dice, DType dtype, const Shape& shape, const std::vector<std::size_t>& order,
                         std::int64_t pitch) {
  Strides strides(shape.size(), 0);
  std::int64_t stride = dtype.size() * dice.pick({1, 1, 1, 1, 2});
  for (const std::size_t axis : order) {
    strides[axis] = dice.one_in(8) ? -stride : stride;
    stride *= shape[axis];
    if (stride > pitch / 8) stride = plan::round_up(stride, pitch) + dice.pick({0, 0, 0, 1, 12});
  }
  return TensorView::from_byte_strides(nullptr, dtype, shape, strides);
}

// A small pitch stands in for L2's.
TEST_P(Engine, CopiesRowsThatQueue) {
  constexpr std::int64_t kPitch = 1024;
  int packed = 0;
  int scattered = 0;
  int buffered = 0;
  for (std::uint64_t seed = 0; seed < 400; ++seed) {
    Dice dice(seed);
    cpu::Tuning tuning = dice.one_in(2) ? tuning_for_memory(dice, GetParam()) : cpu::tune(GetParam(), kZen2);
    tuning.queueing_pitch = tuning.moves.queueing_pitch = tuning.strips.queueing_pitch = kPitch;
    tuning.strips.least_column = 0;
    const auto side = [&] { return dice.pick({dice.between(9, 30), dice.between(64, 200), dice.between(512, 600)}); };
    const Shape shape{side(), side(), dice.pick({1, 1, 1, 3})};
    std::vector<std::size_t> src_order{0, 1, 2};
    std::vector<std::size_t> dst_order{1, 0, 2};
    if (dice.one_in(3)) dice.shuffle(src_order);
    if (dice.one_in(3)) dice.shuffle(dst_order);
    const DType from = dice.pick({DType::uint8, DType::uint8, DType::float16, DType::float32, DType::float64});
    const DType to = dice.one_in(5) ? dice.pick({DType::float16, DType::float32}) : from;
    const TensorView src_layout = queueing_view(dice, from, shape, src_order, kPitch);
    const TensorView dst_layout = queueing_view(dice, to, shape, dst_order, dice.pick({kPitch, std::int64_t{64}}));
    const auto [src_memory, dst_memory, src, dst] = FencedOperands(src_layout, dst_layout, dice);
    CanaryResource memory;
    const CopyOptions options{.threads = static_cast<int>(dice.between(1, 3)), .memory = &memory};
    const Job job(src, dst, options, tuning);
    packed += job.schedule.packs ? 1 : 0;
    scattered += job.schedule.scatters ? 1 : 0;
    buffered += from == to && job.schedule.strips && job.schedule.strips->buffers_pieces ? 1 : 0;
    ASSERT_TRUE(converts_each(src, dst, dst_memory, options, tuning, src, src)) << "seed " << seed << '\n'
                                                                                << report(job, src, dst, options);
  }
  EXPECT_GE(packed, 60);
  EXPECT_GE(scattered, 5);
  EXPECT_GE(buffered, 5);
}

}  // namespace
}  // namespace restride::testing
