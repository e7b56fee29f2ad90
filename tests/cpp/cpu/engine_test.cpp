#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <map>
#include <numeric>
#include <string>
#include <thread>

#include "convert/conversion.hpp"
#include "cpu/converter.hpp"
#include "cpu/engine.hpp"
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

/// What `memory` should hold once `make(from, to)` has filled each element of `dst`, which lies in it.
template <class Make, class... Inputs>
std::vector<std::byte> expect_after(const FencedMemory& memory, const TensorView& dst, const Make& make,
                                    const Inputs&... inputs) {
  std::vector<std::byte> expected(memory.begin(), memory.end());
  for_each_element(
      dst.shape(), [&](std::byte* to, auto... from) { make(expected.data() + (to - memory.begin()), from...); }, dst,
      inputs...);
  return expected;
}

std::vector<std::byte> expect_copy(const FencedMemory& memory, const TensorView& src, const TensorView& dst) {
  const auto width = static_cast<std::size_t>(src.dtype().size());
  return expect_after(memory, dst, [&](std::byte* to, const std::byte* from) { std::memcpy(to, from, width); }, src);
}

/// Compares all of the memory, so the bytes around and between the elements too.
bool holds(const FencedMemory& memory, const std::vector<std::byte>& expected) {
  return std::memcmp(memory.begin(), expected.data(), expected.size()) == 0;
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

/// Counts the cases that take each path, so that a test can tell that it reached them all.
class Coverage {
 public:
  explicit Coverage(std::initializer_list<const char*> phrases) {
    for (const char* phrase : phrases) counts_[phrase] = 0;
  }
  void add(const std::string& report) {
    for (auto& [phrase, count] : counts_) count += report.find(phrase) != std::string::npos ? 1 : 0;
  }
  void expect_each(int least) const {
    for (const auto& [phrase, count] : counts_) EXPECT_GE(count, least) << phrase;
  }

 private:
  std::map<std::string, int> counts_;
};

/// Places two layouts against fences, and copies the one to the other.
void check_copy(Dice& dice, const TensorView& src_layout, const TensorView& dst_layout, const cpu::Tuning& tuning,
                std::initializer_list<Coverage*> coverages) {
  const FencedMemory src_memory(span_bytes(src_layout), dice);
  const FencedMemory dst_memory(span_bytes(dst_layout), dice);
  const TensorView src = src_memory.place(src_layout, dice);
  const TensorView dst = dst_memory.place(dst_layout, dice);
  const std::vector<std::byte> expected = expect_copy(dst_memory, src, dst);
  const std::string plan = report(Job(src, dst, {}, tuning), src, dst, {});
  for (Coverage* coverage : coverages) coverage->add(plan);
  copy(src, dst, {}, tuning);
  ASSERT_TRUE(holds(dst_memory, expected)) << plan;
}

class Engine : public ::testing::TestWithParam<Isa> {};

TEST_P(Engine, MatchesAnIndexLoop) {
  Coverage coverage{" 1-byte el",    " 2-byte el",       " 4-byte el",    " 8-byte el",      " 16-byte el",
                    "gather pieces", "no tables",        "fits in L1",    "pack the source", "streaming,",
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
  Coverage coverage{"split ", "merge "};
  Coverage three{"split 3 ", "merge 3 "};
  for (std::uint64_t seed = 0; seed < 900; ++seed) {
    Dice dice(seed);
    const bool has_three = seed % 3 == 0;
    const DType dtype = DType::opaque(has_three ? dice.pick({1, 2, 4, 8}) : dice.between(1, 2));
    const Shape shape{dice.between(1, 2), dice.between(16, 150), has_three ? 3 : dice.between(2, 17 / dtype.size())};
    const std::int64_t padding = dice.pick({0, 0, 1, 20});
    const Layout cells = Layout::contiguous({shape[0], shape[1], shape[2] + padding}).slice(2, 0, shape[2]);
    const Layout planes = Layout::contiguous({shape[0], shape[2], shape[1]}).swap_axes(1, 2);
    TensorView src(nullptr, dtype, dice.one_in(4) ? cells.flip(static_cast<int>(dice.between(1, 2))) : cells);
    TensorView dst(nullptr, dtype, planes);
    if (dice.one_in(2)) std::swap(src, dst);
    ASSERT_NO_FATAL_FAILURE(check_copy(dice, src, dst, random_tuning(dice, GetParam()), {&coverage, &three}))
        << "seed " << seed;
  }
  coverage.expect_each(20);
  if (name(GetParam()) != "baseline") three.expect_each(20);
}

// A lane that holds whole cells has a surplus, which must not reach the gap after a row.
TEST_P(Engine, ReversesAndDropsChannels) {
  Coverage coverage = GetParam() == Isa::avx2
                          ? Coverage{"15-byte vector", "24-byte vector", "28-byte vector", "30-byte vector"}
                          : Coverage{"12-byte vector", "14-byte vector", "15-byte vector"};
  for (std::uint64_t seed = 0; seed < 1000; ++seed) {
    Dice dice(seed);
    const DType dtype = DType::opaque(dice.pick({1, 1, 2, 4}));
    const Shape shape{dice.between(1, 12), dice.between(1, 12) * dice.pick({1, 9}), dice.pick({3, 3, 5, 7})};
    Layout cells = Layout::contiguous({shape[0], shape[1], shape[2] + dice.pick({0, 0, 1})}).slice(2, 0, shape[2]);
    for (const int axis : {1, 2}) cells = dice.one_in(2) ? cells.flip(axis) : cells;
    const Layout rows = Layout::contiguous({shape[0], shape[1] + dice.pick({0, 1}), shape[2]}).slice(1, 0, shape[1]);
    cpu::Tuning tuning = random_tuning(dice, GetParam());
    tuning.most_gathered_pieces = 0;
    ASSERT_NO_FATAL_FAILURE(check_copy(dice, {nullptr, dtype, cells}, {nullptr, dtype, rows}, tuning, {&coverage}))
        << "seed " << seed;
  }
  if (name(GetParam()) != "baseline") coverage.expect_each(5);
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

/// Dense but for some padding, with its axes in `order`, fastest first, and some of them flipped.
TensorView view_in_order(Dice& dice, DType dtype, const Shape& shape, const std::vector<std::size_t>& order) {
  Strides strides(shape.size(), 0);
  std::int64_t stride = dtype.size();
  for (const std::size_t axis : order) {
    strides[axis] = axis != 0 && dice.one_in(6) ? -stride : stride;
    stride *= shape[axis];
    if (axis != 0 && dice.one_in(4)) stride = plan::round_up(stride, dice.pick({1, 7, 64, 64, 1024, 8192}));
  }
  return TensorView::from_byte_strides(nullptr, dtype, shape, strides);
}

// Random layouts seldom have long runs on both sides. Here axis 0 is a cell, 1 runs along the source and 2 along the
// destination; the others lengthen either run, or neither.
TEST_P(Engine, TransposesByStrips) {
  Coverage coverage{"strips of 1-byte",  "strips of 2-byte",      "strips of 4-byte",      "strips of 6-byte",
                    "strips of 8-byte",  "strips of 12-byte",     "strips of 16-byte",     "strips of 24-byte",
                    "strips of 48-byte", "then transpose strips", "elements, then convert"};
  const std::initializer_list<DType> types{DType::uint8, DType::int16, DType::float32, DType::float64};
  for (std::uint64_t seed = 0; seed < 1000; ++seed) {
    Dice dice(seed);
    const DType from = dice.pick(types);
    const DType to = dice.one_in(2) ? from : dice.pick(types);
    const auto side = [&] { return dice.one_in(2) ? dice.between(2, 70) : 16 * dice.between(1, 4); };
    const Shape shape{dice.pick({1, 1, 1, 1, 2, 3, 6}), side(), side(), dice.between(1, 3), dice.between(1, 3)};
    const auto layout = [&](DType dtype, std::size_t along, std::size_t last) {
      std::vector<std::size_t> order{3, 4};
      order.insert(order.begin() + dice.pick({0, 1, 2, 2}), last);
      order.insert(order.begin(), {0, along});
      return view_in_order(dice, dtype, shape, order);
    };
    const TensorView src_layout = layout(from, 1, 2);
    const TensorView dst_layout = layout(to, 2, 1);
    if (std::max(span_bytes(src_layout), span_bytes(dst_layout)) > 1'000'000) continue;
    const FencedMemory src_memory(span_bytes(src_layout), dice);
    const FencedMemory dst_memory(span_bytes(dst_layout), dice);
    const TensorView src = src_memory.place(src_layout, dice);
    const TensorView dst = dst_memory.place(dst_layout, dice);

    CanaryResource canaries;
    CopyOptions options{.threads = static_cast<int>(dice.between(1, 3)), .memory = &canaries};
    const std::array<float, 2> coefficients{0.5F, 3};
    if (from.size() <= 2 && dice.one_in(4)) {
      options.scale = coefficients[0];
      options.shift = coefficients[1];
    }
    cpu::Tuning tuning = random_tuning(dice, GetParam());
    tuning.untiled_bytes = tuning.prefetch_bytes = tuning.stream_bytes = tuning.strips.least_row = 0;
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

TEST_P(Engine, ConvertsAsIfElementByElement) {
  const std::initializer_list<DType> types{DType::uint8,   DType::int16,    DType::int32,   DType::int64,
                                           DType::float16, DType::bfloat16, DType::float32, DType::float64};
  Coverage coverage{"kernel       convert rows", ", then convert rows", "convert rows, then", "streaming,",
                    "scale, plus"};
  for (std::uint64_t seed = 0; seed < 1500; ++seed) {
    Dice dice(seed);
    const Shape shape = random_shape(dice, 4000);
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
    const cpu::Tuning tuning = random_tuning(dice, GetParam());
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
  coverage.expect_each(20);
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

TEST(Strips, NeedNoMoreScratchThanTheManualPromises) {
  cpu::Tuning tuning = cpu::default_tuning();
  tuning.most_threads_storing_plainly = 0;
  tuning.strips.panel = INT32_MAX;
  int by_strips = 0;
  for (std::uint64_t seed = 0; seed < 1000; ++seed) {
    Dice dice(seed);
    const auto type = [&] { return dice.pick({DType::uint8, DType::int16, DType::float32, DType::float64}); };
    const Shape shape{dice.between(500, 13'000), dice.pick<std::int64_t>({8192, 50'001}), dice.pick({1, 1, 5, 63})};
    const TensorView src(nullptr, type(), Layout::contiguous({shape[1], shape[0], shape[2]}).swap_axes(0, 1));
    const Job job(src, {nullptr, type(), Layout::contiguous(shape)}, {}, tuning);
    by_strips += job.schedule.strips ? 1 : 0;
    ASSERT_LE(cpu::scratch_bytes(job.problem, job.schedule), cpu::kMostScratchBytes) << "seed " << seed;
  }
  EXPECT_GE(by_strips, 300);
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
