#include <gtest/gtest.h>

#include <bit>
#include <cmath>

#include "convert/harness.hpp"

namespace restride::harness {
namespace {

std::uint64_t bits_of(double value, Scalar type) {
  return oracle::convert(std::bit_cast<std::uint64_t>(value), Scalar::float64, type, false);
}

/// Scale or shift: absent if empty, uniform if it holds one number.
struct Operand {
  Operand(Numbers values, Scalar type) : numbers(std::move(values)), bytes(pack(numbers, type)) {
    bytes.insert(bytes.begin(), std::byte{});
  }
  [[nodiscard]] std::uint64_t at(std::size_t i) const { return numbers[i % numbers.size()]; }
  [[nodiscard]] cpu::Coefficients misaligned() const {
    return numbers.empty() ? cpu::Coefficients{} : cpu::Coefficients{bytes.data() + 1, numbers.size() == 1};
  }

  Numbers numbers;
  std::vector<std::byte> bytes;
};

template <class Float, class Bits>
std::uint64_t apply(std::uint64_t bits, const Operand& scale, const Operand& shift, std::size_t i) {
  const auto real = [](std::uint64_t number) { return std::bit_cast<Float>(static_cast<Bits>(number)); };
  volatile Float value = real(bits);
  if (!scale.numbers.empty()) value = value * real(scale.at(i));
  if (!shift.numbers.empty()) value = value + real(shift.at(i));
  return std::bit_cast<Bits>(Float{value});
}

Scalar compute_type(Scalar from, Scalar to) {
  const auto is_wide = [](Scalar type) { return DType(type).size() >= 4 && type != Scalar::float32; };
  return is_wide(from) || is_wide(to) ? Scalar::float64 : Scalar::float32;
}

::testing::AssertionResult scales_exactly(const Numbers& input, DType from, DType to, bool saturate,
                                          const Operand& scale, const Operand& shift) {
  const Scalar compute = compute_type(from.scalar(), to.scalar());
  const auto conversion = convert::make_conversion(from, to, saturate, !scale.numbers.empty(), !shift.numbers.empty());
  EXPECT_EQ(conversion.compute.scalar(), compute);
  Numbers expected;
  for (std::size_t i = 0; i < input.size(); ++i) {
    const std::uint64_t value = oracle::convert(input[i], from.scalar(), compute, false);
    const std::uint64_t result = compute == Scalar::float32 ? apply<float, std::uint32_t>(value, scale, shift, i)
                                                            : apply<double, std::uint64_t>(value, scale, shift, i);
    expected.push_back(oracle::convert(result, compute, to.scalar(), saturate, true));
  }
  return converts(conversion, input, expected, scale.misaligned(), shift.misaligned());
}

bool is_scalable(Scalar type) { return type != Scalar::boolean && parts(type) == 1; }

TEST(Affine, EveryPairOfTypesWithEveryKindOfCoefficient) {
  std::mt19937_64 random(5);
  const auto some_order = [&](DType type) { return random() % 4 == 0 ? type.swapped() : type; };
  for (const Scalar from : number_types()) {
    for (const Scalar to : number_types()) {
      if (!is_scalable(from) || !is_scalable(to)) continue;
      for (int kinds = 1; kinds < 9; ++kinds) {
        const int count = 2 + static_cast<int>(random() % (random() % 2 == 0 ? 70 : 1300));
        const auto operand = [&](int kind) {
          Numbers values(kind == 2 ? count : kind);
          for (auto& bits : values) bits = bits_of(std::normal_distribution(0.0, 3.0)(random), compute_type(from, to));
          return Operand(values, compute_type(from, to));
        };
        Numbers input = random_numbers(from, count, random);
        for (int i = 0; i < count; i += 2) input[i] = bits_of(std::normal_distribution(0.0, 50.0)(random), from);
        EXPECT_TRUE(scales_exactly(input, some_order(from), some_order(to), random() % 2 == 0, operand(kinds / 3),
                                   operand(kinds % 3)));
      }
    }
  }
}

TEST(Affine, RoundsIntoIntegersToNearestEvenAndClamps) {
  for (const Scalar from : {Scalar::float32, Scalar::float64}) {
    Numbers input{bits_of(INFINITY, from), bits_of(-INFINITY, from), bits_of(NAN, from)};
    for (int power = 0; power < 70; ++power) {
      for (int halves = -5; halves <= 5; ++halves) {
        for (const double sign : {1.0, -1.0}) {
          const std::uint64_t bits = bits_of(sign * (std::ldexp(1.0, power) + halves / 2.0), from);
          input.insert(input.end(), {(bits - 1) & oracle::all_ones(from), bits, bits + 1});
        }
      }
    }
    for (const Scalar to : oracle::kIntegers) {
      const Scalar compute = compute_type(from, to);
      EXPECT_TRUE(scales_exactly(input, from, to, false, {{bits_of(1, compute)}, compute}, {{}, compute}));
    }
  }
}

TEST(Affine, IsNotFused) {
  // The product is 1 + 2^-11 + 2^-24, whose last term a fused operation would keep.
  const float factor = 1 + 0x1p-12F;
  const float shift = -1 - 0x1p-11F;
  const auto conversion = convert::make_conversion(DType::float32, DType::float32, false, true, true);
  EXPECT_TRUE(converts(conversion, Numbers(100, bits_of(factor, Scalar::float32)), Numbers(100, 0), {&factor, true},
                       {&shift, true}));
}

TEST(Affine, KeepsNegativeZeroWithoutAShift) {
  const float two = 2;
  const Numbers zeros(100, 0x80000000);
  EXPECT_TRUE(converts(convert::make_conversion(DType::float32, DType::float32, false, true, false), zeros, zeros,
                       {&two, true}));
}

}  // namespace
}  // namespace restride::harness
