// Pixels of `uint8` that are cast into planes of floats in one pass.
#include <array>
#include <cstdlib>
#include <limits>
#include <vector>

#include "cpu/conversion_checks.hpp"
#include "cpu/copy_checks.hpp"
#include "cpu/kernel_tables.hpp"
#include "cpu/processors.hpp"

namespace restride::testing {
namespace {

/// Axes are images, channels and pixels. A pixel's channels may be flipped, have gaps after them, or be all the same.
TensorView random_pixels(Dice& dice) {
  const std::int64_t step = dice.pick({-1, 2, -2, 3, 3, -3, 4, -4});
  const Shape shape{dice.between(1, 2), dice.between(1, std::abs(step)), cpu::kLongPixelRow + dice.between(0, 700)};
  const std::int64_t pitch = step * (shape[2] + dice.pick({0, 5}));
  return TensorView::from_byte_strides(nullptr, DType::uint8, shape, {pitch, dice.pick({1, 1, -1, 0}), step});
}

/// Its tiles' rows are often cut short, even to less than the kernel takes.
cpu::Tuning tuning_for_pixels(Dice& dice, cpu::Isa isa) {
  cpu::Tuning tuning = cpu::tune(isa, dice.pick({kZen3, kZen5}));
  tuning.untiled_traffic = tuning.unstaged.shared_traffic = tuning.unstaged.widening_traffic = 0;
  tuning.bytes_per_thread = 1;
  tuning.cached.tile = dice.between(100, 4000);
  if (dice.one_in(2)) return tuning;
  tuning.prefetch_bytes = tuning.stream_plane_bytes = 0;
  tuning.unstaged.traffic = tuning.unstaged.sequential_traffic = 0;
  return tuning;
}

TEST_P(Engine, CastsPixelsIntoPlanes) {
  if (GetParam() == cpu::Isa::baseline) GTEST_SKIP() << "only AVX2 and AVX-512 have such kernels";
  Coverage coverage{"to 1 plane",     "to 2 planes", "to 3 planes",      "to 4 planes",
                    "from registers", "cached",      "scale, plus shift"};
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    Dice dice(seed);
    const TensorView src_layout = random_pixels(dice);
    const Shape& shape = src_layout.shape();
    const DType to = dice.pick<DType>({DType::float32, DType::float16, DType::bfloat16});
    const TensorView dst_layout = view_in_order(dice, to, shape, {2, 1, 0}, 0);
    const auto [src_memory, dst_memory, src, dst] = FencedOperands(src_layout, dst_layout, dice);

    std::array<float, 16> numbers{};
    for (float& number : numbers) number = static_cast<float>(dice.between(-3000, 3000)) / 7;
    numbers[dice.between(0, 15)] = dice.pick({-0.0F, 1e-42F, std::numeric_limits<float>::infinity()});
    const auto coefficient = [&](float* first) {
      return TensorView::from_byte_strides(first, DType::float32, shape, {dice.pick({0, 16}), dice.pick({0, 4}), 0});
    };
    const TensorView scale = coefficient(numbers.data());
    const TensorView shift = coefficient(numbers.data() + 8);
    CopyOptions options{.threads = static_cast<int>(dice.between(1, 3))};
    if (dice.one_in(2)) options.scale = scale;
    if (dice.one_in(2)) options.shift = shift;

    const cpu::Tuning tuning = tuning_for_pixels(dice, GetParam());
    const std::string plan = report(Job(src, dst, options, tuning), src, dst, options);
    if (plan.find("cast pixels") != std::string::npos) coverage.add(plan);
    ASSERT_TRUE(converts_each(src, dst, dst_memory, options, tuning, scale, shift)) << "seed " << seed << '\n' << plan;
  }
  coverage.expect_each(8);
}

// Each load takes in more than its pixels. In a tile that has a row's middle, that would go unseen.
TEST_P(Engine, ReadsNothingPastTheEndsOfAShortRowOfPixels) {
  if (GetParam() == cpu::Isa::baseline) GTEST_SKIP() << "only AVX2 and AVX-512 have such kernels";
  for (std::uint64_t seed = 0; seed < 2000; ++seed) {
    Dice dice(seed);
    const convert::Conversion conversion{.to = dice.pick<DType>({DType::float32, DType::float16, DType::bfloat16})};
    cpu::PixelRow row{.pixels = cpu::kShortestPixelRow + dice.between(0, 130),
                      .step = dice.pick({-1, 2, -2, 3, -3, 4, -4}),
                      .streams = dice.one_in(2)};
    const TensorView src_layout = TensorView::from_byte_strides(nullptr, DType::uint8, {row.pixels}, {row.step});
    const TensorView dst_layout(nullptr, conversion.to, Layout::contiguous({row.pixels}));
    const auto [src_memory, dst_memory, src, dst] = FencedOperands(src_layout, dst_layout, dice);
    const cpu::Converter convert_one(conversion, cpu::Isa::baseline);
    const std::vector<std::byte> expected =
        expect_after(dst_memory, dst, [&](std::byte* to, const std::byte* from) { convert_one(from, to, 1); }, src);
    row.planes[0] = {static_cast<const std::byte*>(src.data()), static_cast<std::byte*>(dst.data())};
    cpu::pixel_kernel(GetParam(), conversion)(row);
    ASSERT_TRUE(holds(dst_memory, expected)) << "seed " << seed;
  }
}

}  // namespace
}  // namespace restride::testing
