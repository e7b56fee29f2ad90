// A copy that repeats an earlier one's layouts reuses its plan, and must still heed all that differs.
#include <gtest/gtest.h>

#include <functional>
#include <numeric>
#include <vector>

#include "cpu/converter.hpp"
#include "cpu/copy_checks.hpp"
#include "restride/restride.hpp"

namespace restride::testing {
namespace {

/// The last takes the tables that the one before it made.
constexpr int kRepeats = 3;

TEST(RepeatedCopy, FollowsItsOperandsToOtherAddresses) {
  const std::initializer_list<DType> types{DType::uint8, DType::int16, DType::int32, DType::int64};
  for (std::uint64_t seed = 0; seed < 150; ++seed) {
    Dice dice(seed);
    // Sometimes more than a thread keeps.
    std::vector<std::pair<TensorView, TensorView>> layouts;
    for (std::int64_t left = dice.between(1, 6); left > 0; --left) {
      const Shape shape = random_shape(dice, 6000);
      const DType from = dice.pick(types);
      const TensorView src = random_view(dice, from, shape, true);
      layouts.emplace_back(src, random_view(dice, dice.one_in(2) ? from : dice.pick(types), shape, false));
    }
    for (std::size_t turn = 0; turn < kRepeats * layouts.size(); ++turn) {
      const auto& [src_layout, dst_layout] = layouts[turn % layouts.size()];
      const auto [src_memory, dst_memory, src, dst] = FencedOperands(src_layout, dst_layout, dice);
      const cpu::Converter convert({.from = src.dtype(), .to = dst.dtype()}, cpu::Isa::baseline);
      const auto expected =
          expect_after(dst_memory, dst, [&](std::byte* to, const std::byte* from) { convert(from, to, 1); }, src);
      copy(src, dst);
      ASSERT_TRUE(holds(dst_memory, expected)) << "seed " << seed << ", turn " << turn;
    }
  }
}

// Each worker keeps the tables for its own part.
TEST(RepeatedCopy, FollowsThemOnSeveralThreadsAndInAPlan) {
  Coverage coverage{"threads      2", "threads      3"};
  for (std::uint64_t seed = 0; seed < 24; ++seed) {
    Dice dice(seed);
    const Shape shape{dice.between(20, 40), dice.between(2, 9), dice.between(200, 300)};
    const TensorView src_layout = random_view(dice, DType::int64, shape, true);
    const TensorView dst_layout = random_view(dice, DType::int64, shape, false);
    const CopyOptions options{.threads = static_cast<int>(1 + seed % 3)};
    const Plan plan(src_layout, dst_layout, options);
    coverage.add(plan.describe());
    for (int turn = 0; turn < 2 * kRepeats; ++turn) {
      const auto [src_memory, dst_memory, src, dst] = FencedOperands(src_layout, dst_layout, dice);
      const auto expected = expect_copy(dst_memory, src, dst);
      turn % 2 == 0 ? copy(src, dst, options) : plan.run(src.data(), dst.data());
      ASSERT_TRUE(holds(dst_memory, expected)) << "seed " << seed << ", turn " << turn;
    }
  }
  coverage.expect_each(3);
}

TEST(RepeatedCopy, HeedsItsTypesAndOptions) {
  std::vector<std::int16_t> in(600, 300);
  std::vector<std::uint8_t> out(in.size());
  const Layout layout = Layout::contiguous({600});
  const auto expect = [&](DType to, const CopyOptions& options, int wanted) {
    for (int i = 0; i < kRepeats; ++i) {
      out.back() = 1;
      copy({in.data(), layout}, {out.data(), to, layout}, options);
      EXPECT_EQ(out.back(), wanted);
    }
  };
  expect(DType::uint8, {}, 44);
  expect(DType::uint8, {.saturate = true}, 255);
  expect(DType::int8, {.saturate = true}, 127);
  expect(DType::uint8, {.scale = 0.5}, 150);
  expect(DType::uint8, {.scale = 0.25}, 75);
  expect(DType::uint8, {.shift = -100}, 200);
  expect(DType::uint8, {.scale = 0.5, .shift = -100}, 50);
}

TEST(RepeatedCopy, ReadsItsCoefficientsAfresh) {
  std::vector<float> in(600, 2);
  std::vector<float> out(in.size());
  std::vector<float> factors(in.size());
  const Layout planes = Layout::contiguous({3, 200});
  for (const Layout& source : {planes, Layout::column_major({3, 200})}) {
    for (const Layout& scale : {Layout::contiguous({3, 1}), Layout::contiguous({200})}) {
      for (int turn = 0; turn <= kRepeats; ++turn) {
        std::iota(factors.begin(), factors.end(), static_cast<float>(turn));
        copy({in.data(), source}, {out.data(), planes}, {.scale = TensorView(factors.data(), scale), .shift = turn});
        EXPECT_EQ(out.back(), 2 * factors[scale.size() - 1] + static_cast<float>(turn));
      }
    }
  }
}

class RepeatedTranspose : public ::testing::Test {
 protected:
  static constexpr std::int64_t kSide = 40;

  RepeatedTranspose() {
    std::iota(in.begin(), in.end(), 0);
    for (int i = 0; i < kRepeats; ++i) copy(src, dst);
  }

  std::vector<int> in = std::vector<int>(kSide * kSide);
  std::vector<int> out = in;
  const Layout rows = Layout::contiguous({kSide, kSide});
  const TensorView src{in.data(), rows.swap_axes(0, 1)};
  const TensorView dst{out.data(), rows};
};

TEST_F(RepeatedTranspose, NoticesAnOverlap) {
  copy(src, {in.data(), rows});
  EXPECT_EQ(in, out);
}

TEST_F(RepeatedTranspose, StillRefusesBadOperands) {
  EXPECT_THROW(copy(src, {static_cast<const int*>(out.data()), rows}), Error);
  EXPECT_THROW(copy(src, {nullptr, DType::int32, rows}), Error);
  EXPECT_THROW(copy({nullptr, DType::int32, rows.swap_axes(0, 1)}, dst), Error);
  for (int i = 0; i < kRepeats; ++i) EXPECT_THROW(copy(src, dst, {.threads = -1}), Error);
}

TEST(RepeatedCopy, OutlivesTheCopiesThatItsExecutorMakes) {
  std::vector<int> in(1 << 20);
  std::iota(in.begin(), in.end(), 0);
  std::vector<int> out(in.size());
  std::vector<int> other(in.size());
  const auto busy = [&](int count, const std::function<void(int)>& task) {
    for (std::int64_t side = 40; side < 50; ++side) {
      copy({in.data(), Layout::column_major({side, side})}, {other.data(), Layout::contiguous({side, side})});
    }
    for (int i = 0; i < count; ++i) task(i);
  };
  const Layout row = Layout::contiguous({std::ssize(in)});
  copy({in.data(), row}, {out.data(), row}, {.threads = 2, .executor = busy});
  EXPECT_EQ(out, in);
}

}  // namespace
}  // namespace restride::testing
