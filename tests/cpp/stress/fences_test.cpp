// Operands that begin or end exactly at an unmapped page. The engine's own tests do this for small random copies.
#include <gtest/gtest.h>

#include "inplace/permute.hpp"
#include "job.hpp"
#include "stress/jobs.hpp"

namespace restride::testing {
namespace {

/// A dense row at the start or the end of `memory`.
TensorView row_in(const FencedMemory& memory, bool at_end, DType dtype, std::int64_t count) {
  return {at_end ? memory.end() - count * dtype.size() : memory.begin(), dtype, Layout::contiguous({count})};
}

// Each kernel ends a row in its own way, which depends on the row's length.
TEST(Fences, HoldForEveryConversionWithScaleAndShift) {
  constexpr std::int64_t kLongest = 70;
  constexpr int kTypes = static_cast<int>(Scalar::opaque);
  Dice dice(1);
  const FencedMemory src(16 * kLongest, dice);
  const FencedMemory dst(16 * kLongest, dice);
  const FencedMemory coefficients(16 * kLongest, dice);
  // Small numbers in every type and byte order, and so no NaN, whose payload is free.
  for (const FencedMemory* memory : {&src, &coefficients}) {
    for (std::byte& byte : std::span(memory->begin(), memory->end())) byte &= std::byte{0x33};
  }
  const auto is_complex = [](DType type) { return type.scalar() >= Scalar::complex64; };
  const auto is_real = [&](DType type) { return type != DType::boolean && !is_complex(type); };
  const auto in_any_order = [&](DType type) { return dice.one_in(4) ? type.swapped() : type; };

  for (int pair = 0; pair < kTypes * kTypes; ++pair) {
    for (int round = 0; round < 24; ++round) {
      const DType from = in_any_order(static_cast<Scalar>(pair / kTypes));
      const DType to = in_any_order(static_cast<Scalar>(pair % kTypes));
      if (is_complex(from) && is_real(to)) continue;
      const bool at_end = round % 3 != 0;
      const std::int64_t count = dice.between(1, kLongest);
      CopyOptions options{.saturate = dice.one_in(2)};
      for (Coefficient* coefficient : {&options.scale, &options.shift}) {
        const DType type = dice.pick({DType::uint8, DType::float16, DType::float32, DType::float64});
        if (is_real(from) && is_real(to) && dice.one_in(2)) *coefficient = row_in(coefficients, at_end, type, count);
      }
      const TensorView in = row_in(src, at_end, from, count);
      const TensorView out = row_in(dst, at_end, to, count);
      std::vector<std::byte> expected(dst.begin(), dst.end());
      copy(in, {&expected[static_cast<std::byte*>(out.data()) - dst.begin()], to, out.layout()}, options);

      cpu::Tuning tuning = cpu::default_tuning();
      tuning.isa = cpu::runnable_isas()[round % cpu::runnable_isas().size()];
      copy(in, out, options, tuning);
      ASSERT_EQ(std::memcmp(dst.begin(), expected.data(), expected.size()), 0) << explain(in, out, options);
    }
  }
}

TEST(LargeFences, HoldForCopiesThatPrefetchAndStream) {
  Dice dice(2);
  for (const auto& [width, shape] : {std::pair{4, Shape{1601, 1607}}, {16, {83, 89, 97}}, {3, {1201, 1021, 3}}}) {
    const Transposition job(DType::opaque(width), shape, dice);
    EXPECT_TRUE(job.is_done_by([](const auto& src, const auto& dst) { copy(src, dst, {.threads = 3}); })) << shape;
  }
}

// With budgets so small that every kind of pass runs, on the pool's threads.
TEST(Fences, HoldForPermutationsInPlace) {
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    Dice dice(seed);
    const DType dtype = DType::opaque(dice.pick({1, 2, 3, 4, 8, 37}));
    const Shape shape = random_shape(dice, 3000);
    std::vector<std::size_t> axes(shape.size());
    std::iota(axes.begin(), axes.end(), 0);
    dice.shuffle(axes);
    const Permutation job(dtype, shape, axes, dice);

    inplace::Axes source;
    for (const std::size_t axis : axes) source.push_back({shape[axis], job.array.view.byte_strides()[axis]});
    const inplace::Tuning tuning{.base_scratch_bytes = std::int64_t{16} << dice.between(0, 12),
                                 .cached_slab_bytes = dice.between(16, 512),
                                 .small_array_bytes = dice.one_in(8) ? INT64_MAX : 0,
                                 .least_chunk_bytes = dice.between(1, 16),
                                 .most_chunk_bytes = dice.between(4, 200),
                                 .bytes_per_thread = dice.between(1, 64),
                                 .chunk_overhead_bytes = 10,
                                 .slab_overhead_bytes = 10};
    CanaryResource canaries;
    inplace::permute(static_cast<std::byte*>(job.array.view.data()), {0, source, dtype.size()},
                     {.threads = 3, .memory = &canaries}, tuning);
    ASSERT_TRUE(job.array.holds(job.expected)) << "seed " << seed;
  }
}

}  // namespace
}  // namespace restride::testing
