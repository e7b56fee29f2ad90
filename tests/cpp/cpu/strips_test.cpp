// Large transpositions, with strips shrunk to a few lines.
#include <array>

#include "cpu/converter.hpp"
#include "cpu/copy_checks.hpp"
#include "cpu/engine.hpp"
#include "cpu/kernel_tables.hpp"
#include "cpu/planned_jobs.hpp"
#include "cpu/strip_wrap.hpp"

namespace restride::testing {
namespace {

// Random layouts seldom have long runs on both sides. Here axis 0 is a cell, 1 runs along the source and 2 along the
// destination; the others lengthen either run, or neither.
TEST_P(Engine, TransposesByStrips) {
  Coverage coverage{"strips of 1-byte",       "strips of 2-byte",       "strips of 4-byte",
                    "strips of 6-byte",       "strips of 8-byte",       "strips of 12-byte",
                    "strips of 16-byte",      "strips of 24-byte",      "strips of 48-byte",
                    "bands of 1-byte",        "bands of 2-byte",        "bands of 4-byte",
                    "bands of 8-byte",        "bands of 16-byte",       "then transpose bands",
                    "elements, then convert", "elements, then scatter", "convert rows, then scatter"};
  const std::initializer_list<DType> types{DType::uint8, DType::int16, DType::float32, DType::float64};
  for (std::uint64_t seed = 0; seed < 3000; ++seed) {
    Dice dice(seed);
    const DType from = dice.pick(types);
    const DType to = dice.one_in(2) ? from : dice.pick(types);
    const auto side = [&] { return dice.one_in(2) ? dice.between(2, 70) : 16 * dice.between(1, 4); };
    const Shape shape{dice.pick({1, 1, 1, 1, 2, 2, 3, 4, 6}), side(), side(), dice.between(1, 3), dice.between(1, 3)};
    const auto layout = [&](DType dtype, std::size_t along, std::size_t last, std::int64_t gap) {
      std::vector<std::size_t> order{3, 4};
      order.insert(order.begin() + dice.pick({0, 1, 2, 2}), last);
      order.insert(order.begin(), {0, along});
      return view_in_order(dice, dtype, shape, order, gap);
    };
    const TensorView src_layout = layout(from, 1, 2, dice.one_in(5) ? dice.pick<std::int64_t>({1, from.size()}) : 0);
    const TensorView dst_layout =
        layout(to, 2, 1, dice.one_in(3) ? dice.pick<std::int64_t>({1, to.size(), 3 * to.size(), 48}) : 0);
    if (std::max(span_bytes(src_layout), span_bytes(dst_layout)) > 1'000'000) continue;
    const auto [src_memory, dst_memory, src, dst] = FencedOperands(src_layout, dst_layout, dice);

    CanaryResource canaries;
    CopyOptions options{.threads = static_cast<int>(dice.between(1, 3)), .memory = &canaries};
    const std::array<float, 2> coefficients{0.5F, 3};
    if (from.size() <= 2 && dice.one_in(4)) {
      options.scale = coefficients[0];
      options.shift = coefficients[1];
    }
    const cpu::Tuning tuning = tuning_for_memory(dice, GetParam());
    const Job job(src, dst, options, tuning);
    const cpu::Converter convert_one(job.problem.conversion, GetParam());
    // Random floats would include NaNs, whose payloads may differ.
    if (from != to && from.size() > 2) {
      for (std::byte* byte = src_memory.begin(); byte != src_memory.end(); ++byte) *byte &= std::byte{0xDF};
    }
    const std::array<double, 2> wide{coefficients[0], coefficients[1]};
    const auto coefficient = [&](std::size_t i) {
      const bool is_wide = job.problem.conversion.compute == DType::float64;
      return cpu::Coefficients{is_wide ? static_cast<const void*>(&wide.at(i)) : &coefficients.at(i), true};
    };
    const std::vector<std::byte> expected = expect_after(
        dst_memory, dst,
        [&](std::byte* out, const std::byte* in) { convert_one(in, out, 1, coefficient(0), coefficient(1)); }, src);

    const std::string plan = report(job, src, dst, options);
    coverage.add(plan);
    copy(src, dst, options, tuning);
    ASSERT_TRUE(holds(dst_memory, expected)) << "seed " << seed << '\n' << plan;
  }
  coverage.expect_each(5);
}

// At these pitches a line of each row is set aside, and a strip's last line is not one of the source's own.
TEST_P(Engine, TransposesRowsThatCrowdTheCaches) {
  for (const std::int64_t width : {1, 2, 4, 8, 16}) {
    Coverage coverage{"transpose strips", "transpose bands", "then scatter", "streaming,"};
    for (std::uint64_t seed = 0; seed < 100; ++seed) {
      Dice dice(seed);
      const DType dtype = DType::opaque(width);
      const Shape shape{dice.between(64 / width, 1024 / width), dice.between(2, 100)};
      const std::int64_t step = width * dice.between(1, 2);
      const cpu::Tuning tuning = tuning_for_memory(dice, GetParam());
      ASSERT_NO_FATAL_FAILURE(check_copy(dice, TensorView::from_byte_strides(nullptr, dtype, shape, {width, 1024}),
                                         TensorView::from_byte_strides(nullptr, dtype, shape, {shape[1] * step, step}),
                                         tuning, {&coverage}))
          << "seed " << seed;
    }
    coverage.expect_each(5);
  }
}

// Gaps, and the bytes on either side, are compared too.
TEST_P(Engine, StreamsPartsOfLinesAtEveryPlace) {
  Coverage coverage{"then scatter", "streaming, from a staging buffer"};
  for (std::uint64_t seed = 0; seed < 600; ++seed) {
    Dice dice(seed);
    const std::int64_t width = dice.pick({1, 2, 4, 8, 16});
    const Shape shape{dice.between(64, 200) / width, dice.between(2, 300 / width + 2)};
    const std::int64_t step = dice.one_in(2) ? width : width + dice.between(1, 48);
    const TensorView src(nullptr, DType::opaque(width), Layout::column_major(shape));
    const auto dst =
        TensorView::from_byte_strides(nullptr, src.dtype(), shape, {shape[1] * step + dice.between(1, 70), step});
    cpu::Tuning tuning = tuning_for_memory(dice, GetParam());
    tuning.moves.streams_parts = tuning.strips.streams_parts = true;
    tuning.stream_row_bytes = tuning.strips.most_stored_span = 0;
    tuning.strips.streamed_apart = tuning.strips.stepped;
    tuning.strips.least_column = dice.pick({0, 9999});
    ASSERT_NO_FATAL_FAILURE(check_copy(dice, src, dst, tuning, {&coverage})) << "seed " << seed;
  }
  coverage.expect_each(50);
}

// Columns of whole lines follow each other from the middle of one. Axis 1 leads from a column to the next in the
// destination, and axes 0 and 2 lie on either side of it in the source's rows.
TEST_P(Engine, WrapsStripsOntoLines) {
  int wrapped = 0;
  int relayed = 0;
  int exchanged = 0;
  for (std::uint64_t seed = 0; seed < 1400; ++seed) {
    Dice dice(seed);
    const std::int64_t width = dice.pick({1, 2, 3, 4, 8, 12, 16, 32});
    const std::int64_t per_line = plan::steps_per_whole_lines(width);
    const Shape shape{dice.pick({1, 1, 2, 3}), dice.between(2, dice.pick({400, 1200}) / width + 4),
                      dice.pick({1, 1, 2, 3}), per_line * dice.between(1, 4), dice.between(1, 2)};
    const TensorView spaced =
        view_in_order(dice, DType::opaque(width * dice.pick({1, 1, 2})), shape, {0, 1, 2, 3, 4}, 0);
    const auto src_layout = TensorView::from_byte_strides(nullptr, DType::opaque(width), shape, spaced.byte_strides());
    const std::int64_t column = shape[3] * width;
    const std::int64_t plane = shape[1] * column + dice.pick({0, 64});
    const Strides dst_strides{plane, column, shape[0] * plane, width, shape[0] * shape[2] * plane};

    const FencedMemory src_memory(span_bytes(src_layout), dice);
    const FencedMemory dst_memory(shape[4] * dst_strides[4] + per_line * width, dice);
    const TensorView src = src_memory.place(src_layout, dice);
    const std::int64_t lead = dice.between(1, per_line - 1);
    const auto dst = TensorView::from_byte_strides(dst_memory.begin() + lead * width, src.dtype(), shape, dst_strides);
    cpu::Tuning tuning = tuning_for_memory(dice, GetParam());
    tuning.strips.widest_banded = tuning.strips.widest_crowded = {};
    tuning.strips.l2_crowding_rows = INT64_MAX;
    tuning.strips.least_column = 0;
    tuning.strips.src_run = dice.between(100, 3000);
    if (seed % 3 == 0) {
      tuning.strips.exchanged = {
          .leg_run = 1, .src_run = tuning.strips.src_run, .rows = dice.between(1, 200), .least_wide_side = 0};
    }
    const CopyOptions options{.threads = static_cast<int>(dice.between(1, 3))};
    const Job job(src, dst, options, tuning);
    if (job.schedule.strips && cpu::find_wrap(*job.schedule.strips, lead).rows != 0) {
      ++wrapped;
      relayed += job.schedule.strips->relay != nullptr ? 1 : 0;
      exchanged += job.schedule.strips->exchange != nullptr ? 1 : 0;
    }

    const std::vector<std::byte> expected = expect_copy(dst_memory, src, dst);
    copy(src, dst, options, tuning);
    ASSERT_TRUE(holds(dst_memory, expected)) << "seed " << seed << '\n' << report(job, src, dst, options);
  }
  EXPECT_GE(wrapped, 100);
  EXPECT_GE(relayed, GetParam() == cpu::Isa::avx2 ? 30 : 0);
  EXPECT_GE(exchanged, GetParam() == cpu::Isa::avx2 ? 30 : 0);
}

// Pixels are padded to four bytes in registers, but nothing past the last one may be read.
TEST_P(Engine, RotatesPixelsByBands) {
  if (cpu::move_kernels(GetParam()).shuffle == nullptr) GTEST_SKIP() << "bands of triples need byte look-ups";
  Coverage coverage{"bands of 3-byte"};
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    Dice dice(seed);
    const Shape shape{3, dice.between(22, 150), dice.one_in(2) ? dice.between(2, 200) : 64 * dice.between(1, 3), 1, 1};
    cpu::Tuning tuning = tuning_for_memory(dice, GetParam());
    tuning.strips.l2_crowding_rows = 1;
    const TensorView src = view_in_order(dice, DType::uint8, shape, {0, 1, 2}, 0);
    const TensorView dst = view_in_order(dice, DType::uint8, shape, {0, 2, 1}, 0);
    ASSERT_NO_FATAL_FAILURE(check_copy(dice, src, dst, tuning, {&coverage})) << "seed " << seed;
  }
  coverage.expect_each(150);
}

// The gaps and the bytes after the last cell are padding in registers, but must not be touched in memory.
TEST_P(Engine, PadsCellsOfEveryWidthAndStep) {
  if (!cpu::move_kernels(GetParam()).has_line_vectors) GTEST_SKIP() << "padded squares need line vectors";
  Coverage coverage{"transpose strips", "in padded squares"};
  std::uint64_t seed = 0;
  for (std::int64_t width = 1; width <= 16; ++width) {
    for (std::int64_t gap = 0; gap <= std::min(width, 16 - width); ++gap) {
      for (int round = 0; round < 12; ++round) {
        Dice dice(++seed);
        const Shape shape{1, dice.between(64 / width, 300 / width), dice.between(64 / width, 300 / width), 1, 1};
        cpu::Tuning tuning = dice.one_in(2) ? tuning_for_memory(dice, GetParam()) : random_tuning(dice, GetParam());
        tuning.strips.least_column = 0;
        const TensorView src = view_in_order(dice, DType::opaque(width), shape, {0, 1, 2}, gap);
        const TensorView dst = view_in_order(dice, DType::opaque(width), shape, {0, 2, 1}, 0);
        ASSERT_NO_FATAL_FAILURE(check_copy(dice, src, dst, tuning, {&coverage})) << "seed " << seed;
      }
    }
  }
  coverage.expect_each(150);
}

// Panels end within blocks, within periods of a wrap, and in the columns that the last strip shares with its neighbour.
TEST_P(Engine, JoinsStripsThatLieSideBySide) {
  if (!cpu::move_kernels(GetParam()).has_line_vectors) GTEST_SKIP() << "squares need line vectors";
  int joined = 0;
  for (std::uint64_t seed = 0; seed < 150; ++seed) {
    Dice dice(seed);
    const std::int64_t width = dice.pick({1, 2, 3, 4, 8, 16});
    const std::int64_t height = dice.one_in(2) ? dice.between(400, 600) : 64 * dice.between(6, 9);
    const Shape shape{dice.between(600, 1500) / width, dice.pick({1, 1, 3}), height / width, 5};
    const TensorView src = view_in_order(dice, DType::opaque(width), shape, {0, 1, 2, 3}, 0);
    const TensorView dst = view_in_order(dice, src.dtype(), shape, {2, 1, 0, 3}, 0);
    if (span_bytes(src) > 2'000'000) continue;
    cpu::Tuning tuning = cpu::tune(GetParam(), kZen5);
    tuning.bypasses_cache = true;
    tuning.lane_strips.reset();
    tuning.untiled_traffic = tuning.strips.least_read = 0;
    tuning.strips.src_run = tuning.strips.short_src_run = dice.between(128, 300);
    tuning.strips.joined_columns = dice.between(400, 5000) / width;
    const std::optional<cpu::Strips> strips = Job(src, dst, {.threads = 1}, tuning).schedule.strips;
    joined += strips && strips->breadth > 2 * strips->panel_breadth ? 1 : 0;
    ASSERT_NO_FATAL_FAILURE(check_copy(dice, src, dst, tuning, {}, 1)) << "seed " << seed;
  }
  EXPECT_GE(joined, 40);
}

TEST_P(Engine, JoinsStripsOnlyWhileWorkersHaveEnoughToShare) {
  if (!cpu::move_kernels(GetParam()).has_line_vectors) GTEST_SKIP() << "squares need line vectors";
  const auto breadth = [&](const cpu::Processor& processor, std::int64_t rows, int threads) {
    return transposition(rows, 8000, threads, cpu::tune(GetParam(), processor))
        .schedule.strips.value_or(cpu::Strips{})
        .breadth;
  };
  EXPECT_EQ(breadth(kZen5, 4016, 2), 4000);
  EXPECT_EQ(breadth(kZen5, 4016, 32), 1600);
  EXPECT_EQ(breadth(kZen5, 1008, 32), 1008);
  EXPECT_EQ(breadth(kZen4, 4016, 2), 1008);
}

TEST_P(Engine, LeavesMatricesOfAFewColumnsToTiles) {
  if (!cpu::move_kernels(GetParam()).has_line_vectors) GTEST_SKIP() << "only line vectors take rows so short";
  const auto takes_strips = [&](const cpu::Processor& processor, std::int64_t width, std::int64_t columns) {
    const TensorView src(nullptr, DType::opaque(width), Layout::contiguous({99, 4000, columns}).swap_axes(1, 2));
    const TensorView dst(nullptr, src.dtype(), Layout::contiguous(src.shape()));
    const cpu::Tuning tuning = cpu::tune(GetParam(), processor);
    return cpu::cut_strips(Job(src, dst, {}, tuning).problem, tuning.strips, GetParam()).has_value();
  };
  EXPECT_FALSE(takes_strips(kZen4, 64, 2));
  EXPECT_TRUE(takes_strips(kZen4, 16, 12));
  EXPECT_FALSE(takes_strips(kZen5, 16, 12));
  EXPECT_TRUE(takes_strips(kZen5, 16, 20));
  EXPECT_TRUE(takes_strips(kZen5, 64, 8));
}

TEST(Strips, LeaveVastStepsInTheSourceToTiles) {
  const Shape shape{2, 1 << 25};
  for (int bits = 7; bits < 62; ++bits) {
    const Job job(TensorView::from_byte_strides(nullptr, DType::uint8, shape, {std::int64_t{1} << bits, 0}),
                  {nullptr, DType::uint8, Layout::contiguous(shape)}, {}, cpu::default_tuning());
    EXPECT_EQ(job.schedule.method, cpu::Method::tiles) << bits;
  }
}

TEST(Strips, NeedNoMoreScratchThanTheManualPromises) {
  cpu::Tuning tuning = cpu::default_tuning();
  tuning.most_threads_storing_plainly = 0;
  // The largest that any processor gets.
  tuning.strips.src_run = 2 * cpu::kPageBytes;
  tuning.strips.prefetched = {.dst_run = 256, .ragged_dst_run = 256, .rows = 128, .bytes = INT32_MAX};
  tuning.strips.banded = {.dst_run = 256, .ragged_dst_run = 256, .rows = 256, .bytes = INT32_MAX};
  tuning.strips.stepped.bytes = INT32_MAX;
  tuning.strips.l2_way_bytes = 4096;
  tuning.strips.widest_banded = tuning.strips.widest_crowded = {.narrowed = 2, .far_apart = 4};
  int by_strips = 0;
  for (std::uint64_t seed = 0; seed < 1000; ++seed) {
    Dice dice(seed);
    const auto type = [&] { return dice.pick({DType::uint8, DType::int16, DType::float32, DType::float64}); };
    const Shape shape{dice.pick<std::int64_t>({dice.between(500, 13'000), 8192}),
                      dice.pick<std::int64_t>({8192, 50'001}), dice.pick({1, 1, 3, 5, 63})};
    const TensorView src(nullptr, type(), Layout::contiguous({shape[1], shape[0], shape[2]}).swap_axes(0, 1));
    const Layout dst = Layout::contiguous({shape[0], shape[1], shape[2] + dice.pick({0, 0, 1})}).slice(2, 0, shape[2]);
    const Job job(src, {nullptr, type(), dst}, {}, tuning);
    by_strips += job.schedule.strips ? 1 : 0;
    ASSERT_LE(cpu::scratch_bytes(job.problem, job.schedule), cpu::kMostScratchBytes) << "seed " << seed;
  }
  EXPECT_GE(by_strips, 300);

  // Odd steps make the last strip tallest, and a matrix that is not quite worth two strips makes it broadest.
  for (const DType to : {DType::uint8, DType::int16, DType::float32}) {
    for (const std::int64_t step : {5, 31, 32, 33, 62, 63}) {
      for (std::int64_t breadth = 1023; breadth < 12'400; breadth += 128) {
        const Shape shape{breadth, 20'000};
        const Job job(TensorView::from_byte_strides(nullptr, DType::uint8, shape, {1, 1 << 17}),
                      TensorView::from_byte_strides(nullptr, to, shape, {shape[1] * step, step}), {}, tuning);
        ASSERT_EQ(job.schedule.method, cpu::Method::strips);
        ASSERT_LE(cpu::scratch_bytes(job.problem, job.schedule), cpu::kMostScratchBytes) << step << ' ' << breadth;
      }
    }
  }
}

}  // namespace
}  // namespace restride::testing
