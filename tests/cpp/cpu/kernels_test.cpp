// Layouts that random ones seldom are, each aimed at the edges of one move kernel.
#include <algorithm>
#include <numeric>

#include "cpu/copy_checks.hpp"

namespace restride::testing {
namespace {

// Random pitches seldom are whole lines, and only then are blocks and strips shifted onto them.
TEST_P(Engine, MatchesAnIndexLoopWherePitchesAreWholeLines) {
  for (std::uint64_t seed = 0; seed < 400; ++seed) {
    Dice dice(seed);
    const DType dtype = DType::opaque(dice.pick({1, 2, 3, 4, 8, 16}));
    const auto side = [&] { return 64 / std::gcd(dtype.size(), 64) * dice.pick({1, 2, 3, 7}); };
    const Shape shape{side(), dice.pick({1, 1, 2}), side()};
    const auto padded = [&](const Shape& extents) {
      const std::int64_t pitch = extents[2] * dtype.size() + 64 * dice.pick({0, 0, 1});
      return TensorView::from_byte_strides(nullptr, dtype, extents, {pitch * extents[1], pitch, dtype.size()});
    };
    const TensorView dst_layout = padded(shape);
    Strides reversed = padded({shape[2], shape[1], shape[0]}).byte_strides();
    std::ranges::reverse(reversed);
    const TensorView src_layout = TensorView::from_byte_strides(nullptr, dtype, shape, reversed);
    const FencedMemory src_memory(span_bytes(src_layout) + 64, dice);
    const FencedMemory dst_memory(span_bytes(dst_layout) + 64, dice);
    const auto place = [&](const FencedMemory& memory, const TensorView& view) {
      const std::int64_t skew = dice.between(0, 64 / dtype.size()) * dtype.size();
      return TensorView::from_byte_strides(memory.begin() + skew, dtype, shape, view.byte_strides());
    };
    const TensorView src = place(src_memory, src_layout);
    const TensorView dst = place(dst_memory, dst_layout);
    const std::vector<std::byte> expected = expect_copy(dst_memory, src, dst);

    CanaryResource canaries;
    const cpu::Tuning tuning = random_tuning(dice, GetParam());
    const CopyOptions options{.threads = static_cast<int>(dice.between(1, 3)), .memory = &canaries};
    copy(src, dst, options, tuning);
    ASSERT_TRUE(holds(dst_memory, expected)) << "seed " << seed << '\n' << explain(src, dst);
  }
}

// Whole lanes are read from these cells and written to them, so the last ones lie against the fence.
TEST_P(Engine, SplitsAndMergesEveryNumberOfNarrowChannels) {
  Coverage thin{"split thin", "merge thin"};
  Coverage three{"split 3 ", "merge 3 "};
  Coverage few_thin{"split thin cells of 2 ", "split thin cells of 3 ", "merge thin cells of 4 "};
  for (std::uint64_t seed = 0; seed < 2000; ++seed) {
    Dice dice(seed);
    const bool has_few = seed % 2 == 0;
    const DType dtype = DType::opaque(has_few ? dice.pick({1, 1, 2, 4, 8}) : dice.between(1, 2));
    const Shape shape{dice.between(1, 2), dice.between(16, 150),
                      has_few ? dice.pick({2, 3, 3, 4}) : dice.between(5, 17 / dtype.size())};
    const std::int64_t padding = dice.pick({0, 0, 0, 1, 3, 20});
    Layout cells = Layout::contiguous({shape[0], shape[1], shape[2] + padding}).slice(2, 0, shape[2]);
    for (const int axis : {1, 2}) cells = dice.one_in(3) ? cells.flip(axis) : cells;
    const Layout planes = Layout::contiguous({shape[0], shape[2], shape[1]}).swap_axes(1, 2);
    TensorView src(nullptr, dtype, cells);
    TensorView dst(nullptr, dtype, planes);
    if (dice.one_in(2)) std::swap(src, dst);
    ASSERT_NO_FATAL_FAILURE(check_copy(dice, src, dst, random_tuning(dice, GetParam()), {&thin, &three, &few_thin}))
        << "seed " << seed;
  }
  thin.expect_each(10);
  if (name(GetParam()) != "baseline") three.expect_each(20);
  if (GetParam() == cpu::Isa::avx2) few_thin.expect_each(5);
}

// Only masks keep these off the gaps within a cell, between cells and at the fences.
TEST_P(Engine, SplitsAndMergesChannelsInSquares) {
  if (GetParam() != cpu::Isa::avx512) GTEST_SKIP() << "squares need line vectors";
  for (const std::int64_t width : {1, 2, 4, 8, 16}) {
    Coverage coverage{"channels in squares"};
    for (std::uint64_t seed = 0; seed < 200; ++seed) {
      Dice dice(seed);
      const std::int64_t slots = dice.between(3, std::min<std::int64_t>(64 / width, 32));
      const std::int64_t groups = slots >= 4 && dice.one_in(4) ? 2 : 1;
      const std::int64_t step = slots / groups >= 4 && dice.one_in(4) ? 2 : 1;
      const std::int64_t most = slots / groups / step;
      const Shape shape{dice.between(1, 2), dice.between(64, 400) / width, groups, dice.between(most / 2 + 1, most)};
      const std::int64_t pitch = slots * width - (dice.one_in(5) && shape[3] < most ? 1 : 0);
      const Strides cells{(shape[1] + 1) * pitch, dice.pick({1, 1, -1}) * pitch, slots / groups * width,
                          dice.pick({1, 1, -1}) * step * width};
      const std::int64_t plane = (shape[1] + dice.between(0, 1)) * width;
      const Strides planes{plane * groups * shape[3], width, plane, dice.pick({1, 1, -1}) * plane * groups};
      TensorView src = TensorView::from_byte_strides(nullptr, DType::opaque(width), shape, cells);
      TensorView dst = TensorView::from_byte_strides(nullptr, DType::opaque(width), shape, planes);
      if (dice.one_in(2)) std::swap(src, dst);
      ASSERT_NO_FATAL_FAILURE(check_copy(dice, src, dst, random_tuning(dice, GetParam()), {&coverage}))
          << "width " << width << ", seed " << seed;
    }
    coverage.expect_each(30);
  }
}

// The middle of a long row is streamed, once its stores are aligned. The ends overlap that.
TEST_P(Engine, StreamsFewChannelsFromRegisters) {
  Coverage coverage{"split 3 ", "merge 3 ", "reverse 3 ", "streaming, from registers"};
  Coverage zipped{"split 2 ", "merge 2 ", "split 4 ", "merge 4 ", "split 8 ", "merge 8 "};
  for (std::uint64_t seed = 0; seed < 1000; ++seed) {
    Dice dice(seed);
    const DType dtype = DType::opaque(dice.pick({1, 2, 4, 8}));
    const std::int64_t channels = dice.pick({2, 3, 3, 4, 8});
    const Shape shape{dice.between(1, 3), dice.between(32, 1500) / dtype.size(), channels};
    const std::int64_t pitch = plan::round_up(shape[1] + dice.between(0, 1), dice.pick({1, 64, 4096}));
    const Layout cells = Layout::contiguous({shape[0], pitch, channels}).slice(1, 0, shape[1]);
    const Layout planes = Layout::contiguous({shape[0], channels, pitch}).slice(2, 0, shape[1]).swap_axes(1, 2);
    TensorView src(nullptr, dtype, dice.pick({planes, planes.flip(2), cells.flip(2)}));
    TensorView dst(nullptr, dtype, cells);
    if (dice.one_in(2)) std::swap(src, dst);
    cpu::Tuning tuning = tuning_for_memory(dice, GetParam());
    tuning.stream_plane_bytes = 0;
    ASSERT_NO_FATAL_FAILURE(check_copy(dice, src, dst, tuning, {&coverage, &zipped})) << "seed " << seed;
  }
  if (name(GetParam()) != "baseline") coverage.expect_each(30);
  if (GetParam() == cpu::Isa::avx2) zipped.expect_each(20);
}

// Lengths cover each place at which a plane can end in its ring.
TEST_P(Engine, StaggersPlanesThatStartAtOnePlaceInAPage) {
  if (GetParam() != cpu::Isa::avx2) GTEST_SKIP() << "only AMD's processors with AVX2 alone do";
  Coverage coverage{"streaming, from registers"};
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    Dice dice(seed);
    const DType dtype = DType::opaque(dice.pick({1, 2, 4, 8}));
    const Shape shape{dice.between(2, 16), dice.between(64, 4000) / dtype.size()};
    const std::int64_t pitch = 4096 + dice.pick({0, 0, -16, 8});
    const TensorView src =
        TensorView::from_byte_strides(nullptr, dtype, shape, {dtype.size(), shape[0] * dtype.size()});
    const TensorView dst = TensorView::from_byte_strides(nullptr, dtype, shape, {pitch, dtype.size()});
    cpu::Tuning tuning = tuning_for_memory(dice, GetParam());
    tuning.cached = cpu::tune(GetParam(), kZen3).cached;
    tuning.stream_plane_bytes = 0;
    tuning.moves.minds_slices = true;
    ASSERT_NO_FATAL_FAILURE(check_copy(dice, src, dst, tuning, {&coverage})) << "seed " << seed;
  }
  coverage.expect_each(100);
}

// The last cell of a source has no room after it, and lies against the fence.
TEST_P(Engine, MirrorsAndClosesUpThreeChannels) {
  if (name(GetParam()) == "baseline") GTEST_SKIP() << "gathers do these";
  Coverage coverage{"mirror 3 ", "close up 3 ", "close up and reverse 3 ", "streaming, from registers"};
  for (std::uint64_t seed = 0; seed < 600; ++seed) {
    Dice dice(seed);
    const DType dtype = DType::opaque(dice.pick({1, 2, 4, 8}));
    const Shape shape{dice.between(1, 3), dice.between(24, dice.pick({100, 1500})) / dtype.size(), 3};
    const auto rows = [&](std::int64_t slots) {
      return Layout::contiguous({shape[0], shape[1] + dice.between(0, 1), slots}).slice(1, 0, shape[1]).slice(2, 0, 3);
    };
    const TensorView src(nullptr, dtype, dice.pick({rows(3).flip(1), rows(4), rows(4).flip(2)}));
    const TensorView dst(nullptr, dtype, rows(3));
    cpu::Tuning tuning = dice.one_in(2) ? tuning_for_memory(dice, GetParam()) : random_tuning(dice, GetParam());
    tuning.stream_plane_bytes = 0;
    ASSERT_NO_FATAL_FAILURE(check_copy(dice, src, dst, tuning, {&coverage})) << "seed " << seed;
  }
  coverage.expect_each(30);
}

// A lane that holds whole cells has a surplus, which must not reach the gap after a row.
TEST_P(Engine, ReversesAndDropsChannels) {
  Coverage wide{"48-byte vector", "56-byte vector", "60-byte vector", "63-byte vector"};
  Coverage coverage = GetParam() != cpu::Isa::baseline
                          ? Coverage{"15-byte vector", "24-byte vector", "28-byte vector", "30-byte vector"}
                          : Coverage{"12-byte vector", "14-byte vector", "15-byte vector"};
  for (std::uint64_t seed = 0; seed < 1000; ++seed) {
    Dice dice(seed);
    const DType dtype = DType::opaque(dice.pick({1, 1, 2, 4}));
    const Shape shape{dice.between(1, 12), dice.between(1, 12) * dice.pick({1, 9, 30}), dice.pick({3, 3, 5, 7})};
    Layout cells = Layout::contiguous({shape[0], shape[1], shape[2] + dice.pick({0, 0, 1})}).slice(2, 0, shape[2]);
    for (const int axis : {1, 2}) cells = dice.one_in(2) ? cells.flip(axis) : cells;
    const Layout rows = Layout::contiguous({shape[0], shape[1] + dice.pick({0, 1}), shape[2]}).slice(1, 0, shape[1]);
    cpu::Tuning tuning = random_tuning(dice, GetParam());
    tuning.most_gathered_pieces = 0;
    ASSERT_NO_FATAL_FAILURE(
        check_copy(dice, {nullptr, dtype, cells}, {nullptr, dtype, rows}, tuning, {&coverage, &wide}))
        << "seed " << seed;
  }
  if (name(GetParam()) != "baseline") coverage.expect_each(5);
  if (GetParam() == cpu::Isa::avx512) wide.expect_each(5);
}

// Wide lanes lose where their tables are used once, or where each finds few elements.
TEST_P(Engine, ShufflesWideLanesOnlyWhereTheyPay) {
  const auto is_wide = [&](DType dtype, std::int64_t step, std::int64_t result_bytes) {
    const std::int64_t count = result_bytes / dtype.size();
    const TensorView src = TensorView::from_byte_strides(nullptr, dtype, {count}, {step * dtype.size()});
    const TensorView dst(nullptr, dtype, Layout::contiguous({count}));
    cpu::Tuning tuning = cpu::default_tuning();
    tuning.isa = GetParam();
    return report(Job(src, dst, {}, tuning), src, dst, {}).find("64-byte vector") != std::string::npos;
  };
  const bool has_wide_lanes = GetParam() == cpu::Isa::avx512;
  EXPECT_EQ(is_wide(DType::float32, 2, 1 << 20), has_wide_lanes);
  EXPECT_EQ(is_wide(DType::uint8, 6, 1 << 20), has_wide_lanes);
  EXPECT_EQ(is_wide(DType::int16, 8, 1 << 20), has_wide_lanes);
  EXPECT_FALSE(is_wide(DType::float32, 2, 4096));
  EXPECT_FALSE(is_wide(DType::float32, 8, 1 << 20));
}

// With line vectors these move many at a time, and only masks protect the gaps and the fences.
TEST_P(Engine, ChangesTheSpacingOfNarrowElements) {
  std::uint64_t seed = 0;
  for (std::int64_t width = 1; width < 16; ++width) {
    for (std::int64_t from = width; from <= 17; ++from) {
      for (std::int64_t to = width + 1; to <= 17; ++to) {
        Dice dice(++seed);
        const Shape shape{dice.between(16, 200)};
        const auto spaced = [&](std::int64_t step) {
          return TensorView::from_byte_strides(nullptr, DType::opaque(width), shape, {step});
        };
        ASSERT_NO_FATAL_FAILURE(check_copy(dice, spaced(from), spaced(to), random_tuning(dice, GetParam()), {}))
            << "seed " << seed;
      }
    }
  }
}

// A stepped destination has no room for a vector, so some tiles are staged for it.
TEST_P(Engine, ScattersWhatItHasTransposed) {
  Coverage coverage{"in registers, then gather"};
  for (std::uint64_t seed = 0; seed < 400; ++seed) {
    Dice dice(seed);
    const std::int64_t width = dice.pick({1, 2, 4, 8});
    const Shape shape{dice.between(16, 40), dice.between(4, 12), dice.between(2, 16)};
    const std::int64_t pitch = dice.pick<std::int64_t>({1024, shape[0] * width});
    const std::int64_t step = width + dice.pick<std::int64_t>({1, width, 70});
    cpu::Tuning tuning = random_tuning(dice, GetParam());
    tuning.untiled_bytes = 0;
    tuning.strips.least_row = INT32_MAX;
    const auto view = [&](const Strides& strides) {
      return TensorView::from_byte_strides(nullptr, DType::opaque(width), shape, strides);
    };
    ASSERT_NO_FATAL_FAILURE(check_copy(dice, view({width, pitch, pitch * shape[1]}),
                                       view({step * shape[2] * shape[1], step * shape[2], step}), tuning, {&coverage}))
        << "seed " << seed;
  }
  coverage.expect_each(30);
}

// The surplus of each block's lanes falls on the next block, and never on the gap after a row.
TEST_P(Engine, TransposesTriplesOfEverySmallSize) {
  Dice dice(0);
  cpu::Tuning tuning = cpu::default_tuning();
  tuning.isa = GetParam();
  tuning.most_gathered_pieces = 0;
  Coverage coverage{" 3-byte el"};
  for (std::int64_t rows = 6; rows <= 20; ++rows) {
    for (std::int64_t columns = 6; columns <= 30; ++columns) {
      const Layout src = Layout::contiguous({columns, rows}).swap_axes(0, 1);
      const Layout dst = Layout::contiguous({rows, columns + 1}).slice(1, 0, columns);
      ASSERT_NO_FATAL_FAILURE(
          check_copy(dice, {nullptr, DType::opaque(3), src}, {nullptr, DType::opaque(3), dst}, tuning, {&coverage}));
    }
  }
  if (name(GetParam()) != "baseline") coverage.expect_each(300);
}

// The source's rows would take in both axes, and the result's are padded.
TEST_P(Engine, TransposesATileWithTooManyRowsToListInParts) {
  Dice dice(0);
  cpu::Tuning tuning = cpu::default_tuning();
  tuning.isa = GetParam();
  tuning.untiled_traffic = 0;
  tuning.cached.tile = 1 << 22;
  Coverage coverage{"transpose 40 x 512 1-byte"};
  const Shape shape{512, 9, 40};
  const TensorView src = TensorView::from_byte_strides(nullptr, DType::uint8, shape, {1, 512, 512 * 9 + 100});
  const TensorView dst = TensorView::from_byte_strides(nullptr, DType::uint8, shape, {45 * 9, 45, 1});
  ASSERT_NO_FATAL_FAILURE(check_copy(dice, src, dst, tuning, {&coverage}, 1));
  coverage.expect_each(1);
}

TEST_P(Engine, FillsRowsOfEveryLengthWithOneElementEach) {
  Coverage coverage{"too small to repay tiles", "streaming,", "cached; the next panel is prefetched"};
  for (std::uint64_t seed = 0; seed < 400; ++seed) {
    Dice dice(seed);
    const std::int64_t width = dice.pick({1, 2, 4, 8, 16});
    const Shape shape{dice.between(1, 2), dice.between(1, 9), dice.between(16, dice.pick({140, 600, 5000})) / width};
    const Strides strides{dice.pick({0, 999}), dice.pick<std::int64_t>({width, -width, 100}), 0};
    const TensorView src = TensorView::from_byte_strides(nullptr, DType::opaque(width), shape, strides);
    const std::int64_t pitch = shape[2] * width + dice.pick({0, 0, 3, 64});
    const TensorView dst = TensorView::from_byte_strides(nullptr, src.dtype(), shape, {pitch * shape[1], pitch, width});
    ASSERT_NO_FATAL_FAILURE(check_copy(dice, src, dst, random_tuning(dice, GetParam()), {&coverage}))
        << "seed " << seed;
  }
  coverage.expect_each(3);
}

// Repeated channels span few bytes of the source, so a vector's windows need more cells than it holds.
TEST_P(Engine, RepeatsChannelsAlongRowsOfEveryLength) {
  Dice dice(0);
  cpu::Tuning tuning = cpu::default_tuning();
  tuning.isa = GetParam();
  tuning.most_gathered_pieces = 0;
  for (std::int64_t width = 1; width <= 4; ++width) {
    for (const std::int64_t channels : {2, 3, 5, 6, 7}) {
      for (std::int64_t length = 1; length <= 50; ++length) {
        const DType dtype = DType::opaque(width);
        const Shape shape{2, length, channels};
        const Strides strides{(length + 1) * width, dice.one_in(4) ? -width : width, 0};
        ASSERT_NO_FATAL_FAILURE(check_copy(dice, TensorView::from_byte_strides(nullptr, dtype, shape, strides),
                                           {nullptr, dtype, Layout::contiguous(shape)}, tuning, {}));
      }
    }
  }
}

}  // namespace
}  // namespace restride::testing
