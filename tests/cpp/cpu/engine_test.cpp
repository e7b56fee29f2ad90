#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <map>
#include <numeric>
#include <string>
#include <thread>

#include "convert/conversion.hpp"
#include "cpu/conversion_checks.hpp"
#include "cpu/converter.hpp"
#include "cpu/copy_checks.hpp"
#include "cpu/engine.hpp"
#include "cpu/kernel_tables.hpp"
#include "cpu/random_copies.hpp"
#include "cpu/tiny_copy.hpp"
#include "explain.hpp"
#include "job.hpp"
#include "restride/overlap.hpp"
#include "restride/restride.hpp"

namespace restride::testing {
namespace {

using cpu::Isa;

DType random_opaque(Dice& dice) {
  if (dice.one_in(40)) return DType::opaque(dice.between(60, 1500));
  return DType::opaque(dice.one_in(4) ? dice.between(1, 40) : dice.pick({1, 1, 2, 3, 4, 4, 8, 16}));
}

/// Two views of one type and shape, each in memory of its own.
struct RandomPair {
  RandomPair(Dice& dice, DType dtype, std::int64_t most_elements, std::int64_t most_bytes)
      : src(random_view(dice, dtype, random_shape(dice, std::min(most_elements, most_bytes / dtype.size())), true)),
        dst(random_view(dice, dtype, src.shape(), false)),
        src_memory(span_bytes(src), dice),
        dst_memory(span_bytes(dst), dice) {
    src = src_memory.place(src, dice);
    dst = dst_memory.place(dst, dice);
  }

  TensorView src;
  TensorView dst;
  FencedMemory src_memory;
  FencedMemory dst_memory;
};

TEST_P(Engine, MatchesAnIndexLoop) {
  Coverage coverage{" 1-byte el",    " 2-byte el",       " 4-byte el",    " 8-byte el",      " 16-byte el",
                    "gather pieces", "no tables",        "too small",     "pack the source", "streaming,",
                    "cached\n",      "cached; the next", "threads      3"};
  Coverage shuffles{"1 look-up ",  "2 look-ups",     "3 look-ups", "4 look-ups",
                    "16 look-ups", "16-byte vector", " 3-byte el"};
  for (std::uint64_t seed = 0; seed < 4000; ++seed) {
    Dice dice(seed);
    const auto [src, dst, src_memory, dst_memory] = RandomPair(dice, random_opaque(dice), 12'000, 100'000);
    const std::vector<std::byte> expected = expect_copy(dst_memory, src, dst);

    CanaryResource canaries;
    const cpu::Tuning tuning = random_tuning(dice, GetParam());
    const CopyOptions options{.threads = static_cast<int>(dice.between(1, 3)),
                              .memory = dice.one_in(2) ? &canaries : nullptr};
    const std::string plan = report(Job(src, dst, options, tuning), src, dst, options);
    coverage.add(plan);
    shuffles.add(plan);
    copy(src, dst, options, tuning);
    ASSERT_TRUE(holds(dst_memory, expected)) << "seed " << seed << '\n' << plan;
  }
  coverage.expect_each(5);
  if (name(GetParam()) != "baseline") shuffles.expect_each(5);
}

TEST_P(Engine, NarrowsLongRowsBeforeRearrangingThem) {
  Coverage coverage{"kernel       convert rows, then", "streaming,", "scale, plus"};
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    Dice dice(seed);
    const Shape shape{dice.between(2, 9), dice.between(400, 900), dice.between(1, 3)};
    std::vector<std::size_t> cells{0, 1, 2};
    std::vector<std::size_t> planes{1, 0, 2};
    if (dice.one_in(2)) std::swap(cells, planes);
    const TensorView src_layout = view_in_order(dice, DType::float32, shape, cells, 0);
    const TensorView dst_layout =
        view_in_order(dice, dice.pick({DType::uint8, DType::bfloat16}), shape, planes, dice.pick({0, 0, 2}));
    const auto [src_memory, dst_memory, src, dst] = FencedOperands(src_layout, dst_layout, dice);

    std::array<float, 900> numbers{};
    for (float& number : numbers) number = static_cast<float>(dice.between(-400, 400)) / 7;
    const auto coefficient = [&] {
      const Strides strides = dice.pick<Strides>({{0, 0, 0}, {4, 0, 0}, {0, 4, 0}});
      return TensorView::from_byte_strides(numbers.data(), DType::float32, shape, strides);
    };
    const TensorView scale = coefficient();
    const TensorView shift = coefficient();
    CanaryResource canaries;
    CopyOptions options{.threads = static_cast<int>(dice.between(1, 3)), .memory = &canaries};
    if (dice.one_in(2)) options.scale = scale;
    if (dice.one_in(2)) options.shift = shift;
    cpu::Tuning tuning = random_tuning(dice, GetParam());
    tuning.cached = tuning.streamed = {.src_run = 4096, .dst_run = 4096, .tile = dice.between(8000, 40'000)};
    const Job job(src, dst, options, tuning);
    if (!job.schedule.narrows_first) continue;
    coverage.add(report(job, src, dst, options));
    ASSERT_TRUE(converts_each(src, dst, dst_memory, options, tuning, scale, shift)) << "seed " << seed;
  }
  coverage.expect_each(5);
}

TEST_P(Engine, CastsSteppedNumbersOnTheirWay) {
  if (cpu::move_kernels(GetParam()).has_line_vectors) GTEST_SKIP() << "line vectors move several at a time";
  const std::initializer_list<DType> types{DType::int8,  DType::uint16, DType::int32,   DType::uint32,
                                           DType::int64, DType::uint64, DType::float32, DType::float64};
  Coverage coverage{"cast one element at a time", "streaming,", "cached; the next", "threads      3"};
  for (std::uint64_t seed = 0; seed < 1000; ++seed) {
    Dice dice(seed);
    const Shape shape{dice.between(1, 3), dice.between(32, 400)};
    const auto stepped = [&](DType dtype) {
      const std::int64_t step = dtype.size() * dice.pick({1, 2, -2, 5}) + (dice.one_in(8) ? 17 * dtype.size() + 1 : 0);
      return TensorView::from_byte_strides(nullptr, dtype, shape,
                                           {std::abs(step) * (shape[1] + dice.between(0, 1)), step});
    };
    const TensorView src_layout = stepped(dice.pick(types));
    const TensorView dst_layout = stepped(dice.pick(types));
    const auto [src_memory, dst_memory, src, dst] = FencedOperands(src_layout, dst_layout, dice);
    const CopyOptions options{.threads = static_cast<int>(dice.between(1, 3)), .saturate = dice.one_in(8)};
    cpu::Tuning tuning = random_tuning(dice, GetParam());
    tuning.cached = tuning.streamed = {.tile = dice.between(500, 4000)};
    const std::string plan = report(Job(src, dst, options, tuning), src, dst, options);
    if (plan.find("cast one") != std::string::npos) coverage.add(plan);
    ASSERT_TRUE(converts_each(src, dst, dst_memory, options, tuning, src, src)) << "seed " << seed << '\n' << plan;
  }
  coverage.expect_each(5);
}

TEST_P(Engine, GathersThreeChannelsBetweenGaps) {
  Coverage coverage{"gather pieces", "cached; the next"};
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    Dice dice(seed);
    const DType dtype = DType::opaque(dice.pick({1, 2, 4, 8, 16}));
    const Shape shape{dice.between(1, 3), dice.between(8, 500), 3};
    const std::int64_t step = dtype.size() * dice.between(1, 2);
    const std::int64_t cell = 3 * step + dice.between(1, 20);
    const TensorView dst = TensorView::from_byte_strides(nullptr, dtype, shape, {cell * 501, cell, step});
    const TensorView src = random_view(dice, dtype, shape, true);
    ASSERT_NO_FATAL_FAILURE(check_copy(dice, src, dst, random_tuning(dice, GetParam()), {&coverage}))
        << "seed " << seed;
  }
  coverage.expect_each(10);
}

TEST_P(Engine, ConvertsAsIfElementByElement) {
  const std::initializer_list<DType> types{DType::uint8,   DType::int16,    DType::int32,   DType::int64,
                                           DType::float16, DType::bfloat16, DType::float32, DType::float64};
  Coverage coverage{"kernel       convert rows",
                    ", then convert rows",
                    "convert rows, then",
                    "streaming,",
                    "scale, plus",
                    "side by side"};
  for (std::uint64_t seed = 0; seed < 1500; ++seed) {
    Dice dice(seed);
    // Only a few long planes, with a near L3, are converted side by side.
    const bool has_planes = seed % 4 == 0;
    const Shape shape = has_planes ? Shape{dice.between(2, 4), dice.between(300, 900)} : random_shape(dice, 4000);
    // NaN payloads may differ between a kernel's vectors and its tail, so the numbers are small integers.
    std::vector<std::unique_ptr<FencedMemory>> memories;
    const auto make_input = [&](bool sparse) {
      const DType dtype = dice.one_in(6) ? dice.pick(types).swapped() : dice.pick(types);
      Strides strides = random_view(dice, dtype, shape, true).byte_strides();
      for (std::int64_t& stride : strides) stride = sparse && dice.one_in(2) ? 0 : stride - stride % dtype.size();
      const TensorView layout = TensorView::from_byte_strides(nullptr, dtype, shape, strides);
      const TensorView view =
          memories.emplace_back(std::make_unique<FencedMemory>(span_bytes(layout), dice))->place(layout, dice);
      const cpu::Converter from_byte(convert::make_conversion(DType::uint8, dtype, false, false, false), Isa::baseline);
      std::vector<std::byte> bytes(static_cast<std::size_t>(span_bytes(view) / dtype.size()));
      dice.fill(bytes.data(), bytes.size());
      from_byte(bytes.data(), static_cast<std::byte*>(view.data()) + view.byte_bounds().begin, std::ssize(bytes));
      return view;
    };
    const TensorView src = make_input(false);
    const TensorView scale = make_input(true);
    const TensorView shift = make_input(true);
    const TensorView dst_layout = random_view(dice, dice.pick(types), shape, false);
    const FencedMemory dst_memory(span_bytes(dst_layout), dice);
    const TensorView dst = dst_memory.place(dst_layout, dice);

    CanaryResource canaries;
    CopyOptions options{
        .threads = static_cast<int>(dice.between(1, 3)), .saturate = dice.one_in(2), .memory = &canaries};
    if (dice.one_in(2)) options.scale = scale;
    if (dice.one_in(2)) options.shift = shift;
    cpu::Tuning tuning = random_tuning(dice, GetParam());
    if (has_planes) {
      tuning.near_l3_bytes = 1 << 20;
      tuning.stream_bytes = 0;
    }
    const Job job(src, dst, options, tuning);

    const DType compute = job.problem.conversion.compute;
    const cpu::Converter convert_one(job.problem.conversion, Isa::baseline);
    const cpu::Converter read_scale(convert::make_conversion(scale.dtype(), compute, false, false, false),
                                    Isa::baseline);
    const cpu::Converter read_shift(convert::make_conversion(shift.dtype(), compute, false, false, false),
                                    Isa::baseline);
    const auto make = [&](std::byte* to, const std::byte* from, const std::byte* factor, const std::byte* term) {
      std::array<std::byte, 16> coefficients{};
      read_scale(factor, &coefficients[0], 1);
      read_shift(term, &coefficients[8], 1);
      convert_one(from, to, 1, {&coefficients[0], true}, {&coefficients[8], true});
    };
    const std::vector<std::byte> expected = expect_after(dst_memory, dst, make, src, scale, shift);

    const std::string plan = report(job, src, dst, options);
    coverage.add(plan);
    copy(src, dst, options, tuning);
    ASSERT_TRUE(holds(dst_memory, expected)) << "seed " << seed << '\n' << plan;
  }
  coverage.expect_each(10);
}

TEST_P(Engine, CopiesWithinOneBufferAsIfFromASnapshot) {
  std::map<Overlap, int> seen;
  for (std::uint64_t seed = 0; seed < 1000; ++seed) {
    Dice dice(seed);
    const DType dtype = random_opaque(dice);
    const Shape shape = random_shape(dice, std::min<std::int64_t>(2000, 20'000 / dtype.size()));
    const TensorView src_layout = random_view(dice, dtype, shape, true);
    const TensorView dst_layout = dice.one_in(3) && self_overlaps(src_layout) == Overlap::no
                                      ? src_layout
                                      : random_view(dice, dtype, shape, false);
    const FencedMemory memory(std::max(span_bytes(src_layout), span_bytes(dst_layout)), dice);
    const TensorView src = memory.place(src_layout, dice);
    const TensorView dst = memory.place(dst_layout, dice);
    const std::vector<std::byte> expected = expect_copy(memory, src, dst);
    ++seen[overlaps(src, dst)];
    copy(src, dst, {.threads = static_cast<int>(dice.between(1, 3))}, random_tuning(dice, GetParam()));
    ASSERT_TRUE(holds(memory, expected)) << "seed " << seed << '\n' << explain(src, dst);
  }
  EXPECT_GE(seen[Overlap::yes], 100);
  EXPECT_GE(seen[Overlap::no], 100);
}

TEST_P(Engine, PartsInAnyOrderMakeTheWhole) {
  for (std::uint64_t seed = 0; seed < 500; ++seed) {
    Dice dice(seed);
    const auto [src, dst, src_memory, dst_memory] = RandomPair(dice, random_opaque(dice), 8000, 50'000);
    const std::vector<std::byte> expected = expect_copy(dst_memory, src, dst);

    const CopyOptions options;
    const Job job(src, dst, options, random_tuning(dice, GetParam()));
    const std::int64_t bytes = cpu::scratch_bytes(job.problem, job.schedule);
    const FencedMemory scratch(bytes, dice);
    std::vector<std::size_t> parts(static_cast<std::size_t>(dice.between(1, 9)));
    std::iota(parts.begin(), parts.end(), 0);
    dice.shuffle(parts);
    for (const std::size_t part : parts) {
      cpu::run_part(job.problem, job.schedule, plan::make_pointers(src.data(), dst.data(), options),
                    static_cast<int>(part), static_cast<int>(parts.size()), scratch.end() - bytes);
    }
    ASSERT_TRUE(holds(dst_memory, expected)) << "seed " << seed << '\n' << report(job, src, dst, options);
  }
}

// A store that rewrote a gap with the value it had read would undo the other thread's work.
TEST_P(Engine, TwoThreadsFillInterleavedHalves) {
  constexpr std::int64_t kRows = 300;
  constexpr std::int64_t kColumns = 200;
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    Dice dice(seed);
    const auto piece = dice.pick<std::int64_t>({1, 3, 20, 100});
    const FencedMemory src(2 * kRows * kColumns, dice);
    const FencedMemory dst(2 * kRows * kColumns, dice);
    const cpu::Tuning tuning = random_tuning(dice, GetParam());
    const Shape shape{kRows, kColumns / piece, piece};
    const auto half_of = [&](const FencedMemory& memory, std::int64_t half) {
      return TensorView::from_byte_strides(memory.begin() + half * piece, DType::uint8, shape,
                                           {2 * kColumns, 2 * piece, 1});
    };
    std::thread other([&] { copy(half_of(src, 0), half_of(dst, 0), {}, tuning); });
    copy(half_of(src, 1), half_of(dst, 1), {}, tuning);
    other.join();
    for (const std::int64_t half : {0, 1}) {
      for_each_element(
          shape, [](const std::byte* from, const std::byte* to) { ASSERT_EQ(*from, *to); }, half_of(src, half),
          half_of(dst, half));
    }
  }
}

// The same for transpositions, whose tiles and strips are staged.
TEST_P(Engine, TwoThreadsTransposeIntoInterleavedHalves) {
  Coverage coverage{"then scatter", "in registers, then gather"};
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    Dice dice(seed);
    const std::int64_t width = dice.pick({1, 2, 4});
    const Shape shape{1024 / width, 100};
    const FencedMemory src_memory(1024 * shape[1], dice);
    const FencedMemory dst_memory(2 * 1024 * shape[1], dice);
    const TensorView src =
        TensorView::from_byte_strides(src_memory.begin(), DType::opaque(width), shape, {width, 1024});
    const auto half = [&](std::int64_t number) {
      return TensorView::from_byte_strides(dst_memory.begin() + number * width, src.dtype(), shape,
                                           {2 * width * shape[1], 2 * width});
    };
    const cpu::Tuning tuning = random_tuning(dice, GetParam());
    coverage.add(report(Job(src, half(0), {}, tuning), src, half(0), {}));
    std::thread other([&] { copy(src, half(0), {}, tuning); });
    copy(src, half(1), {}, tuning);
    other.join();
    for (const std::int64_t number : {0, 1}) {
      const std::vector<std::byte> expected = expect_copy(dst_memory, src, half(number));
      ASSERT_TRUE(holds(dst_memory, expected)) << "seed " << seed;
    }
  }
  coverage.expect_each(5);
}

TEST(TinyCopy, MatchesAnIndexLoopOrLeavesAllToThePlanner) {
  std::map<bool, int> seen;
  for (std::uint64_t seed = 0; seed < 2000; ++seed) {
    Dice dice(seed);
    const DType dtype = random_opaque(dice);
    const Shape shape = random_shape(dice, std::min<std::int64_t>(150, 4000 / dtype.size()));
    const TensorView src_layout = random_view(dice, dtype, shape, true);
    const TensorView dst_layout = random_view(dice, dtype, shape, dice.one_in(4));
    // In one memory, so that the two often overlap.
    const FencedMemory memory(std::max(span_bytes(src_layout), span_bytes(dst_layout)), dice);
    const TensorView src = memory.place(src_layout, dice);
    const TensorView dst = memory.place(dst_layout, dice);
    const std::vector<std::byte> before(memory.begin(), memory.end());
    const std::vector<std::byte> after = expect_copy(memory, src, dst);

    const bool copied = cpu::try_tiny_copy(src, dst, {});
    ++seen[copied];
    ASSERT_TRUE(holds(memory, copied ? after : before)) << "seed " << seed;
    ASSERT_TRUE(!copied || self_overlaps(dst) == Overlap::no) << "seed " << seed;
  }
  EXPECT_GE(seen[true], 100);
  EXPECT_GE(seen[false], 200);
}

INSTANTIATE_TEST_SUITE_P(, Engine, ::testing::ValuesIn(cpu::runnable_isas().begin(), cpu::runnable_isas().end()),
                         [](const auto& test) { return std::string(name(test.param)); });

}  // namespace
}  // namespace restride::testing
