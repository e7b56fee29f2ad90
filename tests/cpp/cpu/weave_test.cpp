// The kernel for short axes, and when it is chosen.
#include "cpu/weave.hpp"

#include "cpu/copy_checks.hpp"
#include "cpu/kernel_tables.hpp"
#include "cpu/processors.hpp"

namespace restride::testing {
namespace {

class Weaves : public ::testing::Test {
 protected:
  void SetUp() override {
    if (cpu::runnable_isas().back() != cpu::Isa::avx512) GTEST_SKIP() << "a weave needs line vectors";
  }

  static Shape short_axes(Dice& dice, std::int64_t most_elements) {
    Shape shape;
    for (std::int64_t room = most_elements; room > 1 && shape.size() < 12; room /= shape.back()) {
      const auto wanted = dice.pick<std::int64_t>({2, 2, 4, 8, dice.between(2, 20), dice.between(2, 300)});
      shape.push_back(std::min(wanted, room));
    }
    return shape;
  }

  static std::string kernel_for(DType dtype, const Shape& shape, const std::vector<std::int64_t>& axes) {
    const TensorView src(nullptr, dtype, Layout::contiguous(shape).permute(axes));
    const TensorView dst(nullptr, dtype, Layout::contiguous(src.shape()));
    const CopyOptions options{.threads = 1};
    const std::string plan = report(Job(src, dst, options, cpu::tune(cpu::Isa::avx512, kZen5)), src, dst, options);
    const std::size_t start = plan.find_first_not_of(' ', plan.find("\nkernel") + 7);
    return plan.substr(start, plan.find('\n', start) - start);
  }
};

// Whether or not it would be quick. Operands may be flipped, stepped or padded, and a source may overlap itself.
TEST_F(Weaves, MoveAnyBoxOfNarrowElements) {
  Coverage coverage{"1 round", "2 rounds", "3 rounds", "4 rounds"};
  std::vector<std::byte> room(cpu::kRoomForWeave);
  for (std::uint64_t seed = 0; seed < 1500; ++seed) {
    Dice dice(seed);
    const Shape shape = short_axes(dice, dice.pick({30, 1000, 6000}));
    const DType dtype = DType::opaque(dice.pick<std::int64_t>({1, 1, 2, 4, 8, dice.between(1, 16)}));
    const TensorView src_layout = random_view(dice, dtype, shape, true);
    const auto [src_memory, dst_memory, src, dst] =
        FencedOperands(src_layout, random_view(dice, dtype, shape, false), dice);
    plan::Axes axes;
    for (std::size_t i = 0; i < shape.size(); ++i) {
      axes.push_back({shape[i], {src.byte_strides()[i], dst.byte_strides()[i]}});
    }
    const cpu::Box box = cpu::make_box(axes, dtype.size());
    if (box.width > cpu::kLaneBytes) continue;

    const std::vector<std::byte> expected = expect_copy(dst_memory, src, dst);
    cpu::Arena arena(room.data(), std::ssize(room));
    const cpu::Weave& weave = *cpu::make_weave(box, cpu::WeaveBlock(box), arena);
    coverage.add(describe(weave));
    cpu::move_kernels(cpu::Isa::avx512)
        .weave(weave, static_cast<const std::byte*>(src.data()) + box.origin[plan::kSrc],
               static_cast<std::byte*>(dst.data()) + box.origin[plan::kDst], nullptr);
    ASSERT_TRUE(holds(dst_memory, expected)) << "seed " << seed;
  }
  coverage.expect_each(100);
}

TEST_F(Weaves, TakeTilesWithAnyKindOfStore) {
  Coverage cached{"weave"};
  Coverage from_memory{"weave"};
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    Dice dice(seed);
    const Shape shape = short_axes(dice, 20'000);
    const DType dtype = DType::opaque(dice.pick({1, 2, 4, 8}));
    const TensorView src = random_view(dice, dtype, shape, true);
    const TensorView dst = random_view(dice, dtype, shape, false);
    const bool is_cached = seed % 2 == 0;
    const cpu::Tuning tuning = (is_cached ? random_tuning : tuning_for_memory)(dice, cpu::Isa::avx512);
    ASSERT_NO_FATAL_FAILURE(check_copy(dice, src, dst, tuning, {is_cached ? &cached : &from_memory}))
        << "seed " << seed;
  }
  cached.expect_each(10);
  from_memory.expect_each(10);
}

TEST_F(Weaves, ReplaceShortTranspositionsAndSecondPasses) {
  EXPECT_EQ(kernel_for(DType::uint8, {2048, 16, 16}, {0, 2, 1}), "weave 256 bytes at a time, in 2 rounds");
  EXPECT_EQ(kernel_for(DType::uint8, {8, 1024, 7, 3}, {1, 3, 2, 0}), "weave 336 bytes at a time, in 3 rounds");
  EXPECT_EQ(kernel_for(DType::float16, {128, 4, 512, 4}, {2, 0, 3, 1}), "weave 512 bytes at a time, in 3 rounds");
}

TEST_F(Weaves, LeaveLongRowsSparseBlocksAndCrowdedStoresToOthers) {
  const auto is_woven = [](DType dtype, const Shape& shape, const std::vector<std::int64_t>& axes) {
    return kernel_for(dtype, shape, axes).starts_with("weave");
  };
  EXPECT_FALSE(is_woven(DType::float32, {300, 300}, {1, 0}));
  EXPECT_FALSE(is_woven(DType::uint8, {50'000, 4}, {1, 0}));
  EXPECT_FALSE(is_woven(DType::uint8, {5000, 40}, {1, 0}));
  EXPECT_FALSE(is_woven(DType::uint8, {16, 1024, 16}, {2, 1, 0}));
  EXPECT_TRUE(is_woven(DType::uint8, {16, 1000, 16}, {2, 1, 0}));
}

}  // namespace
}  // namespace restride::testing
