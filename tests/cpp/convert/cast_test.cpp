#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/mman.h>
#include <unistd.h>

#include <bit>
#include <cfenv>
#include <cmath>
#include <cstring>
#include <numeric>

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

#include "convert/harness.hpp"
#include "restride/error.hpp"

namespace restride::harness {
namespace {

using oracle::Real;

Numbers every_value(Scalar type) {
  Numbers numbers(oracle::all_ones(type) + 1);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

/// Adds the number of `type` that is nearest to plus or minus `value`, and those on either side of it.
void add_neighbourhood(Numbers& numbers, Scalar type, Real value) {
  const auto format = oracle::float_format(type);
  for (const bool negative : {false, true}) {
    value.negative = negative;
    const auto bits = format ? oracle::to_float(value, *format, false) : oracle::to_integer(value, type, true, false);
    for (const std::uint64_t near : {bits - 1, bits, bits + 1}) numbers.push_back(near & oracle::all_ones(type));
  }
}

/// Halfway from a float to the next one, or to where the next one would be.
Real midpoint_above(Scalar type, std::uint64_t bits) {
  const Real value = oracle::value_of(type, bits);
  return {.digits = 2 * value.digits + 1, .exponent = value.exponent - 1};
}

/// Zeros, infinities, NaNs and the surroundings of every power of two, where the integer types end.
Numbers boundaries(Scalar type) {
  Numbers numbers;
  add_neighbourhood(numbers, type, {});
  add_neighbourhood(numbers, type, {.kind = Real::Kind::infinite});
  add_neighbourhood(numbers, type, {.kind = Real::Kind::nan});
  for (int power = -152; power <= 130; ++power) add_neighbourhood(numbers, type, {.digits = 1, .exponent = power});
  for (int power = 1; power < 64; ++power) {
    for (const int halves : {-2, -1, 1, 2}) {
      add_neighbourhood(numbers, type, {.digits = (1ULL << power) + halves, .exponent = -1});
    }
  }
  return numbers;
}

constexpr std::array kWideReals{Scalar::float32, Scalar::float64, Scalar::int32,
                                Scalar::uint32,  Scalar::int64,   Scalar::uint64};

TEST(Oracle, AgreesWithTheProcessorWhereThatRoundsOnce) {
  std::mt19937_64 random(1);
  for (int i = 0; i < 20000; ++i) {
    const auto integer = static_cast<std::int64_t>(random()) >> (i % 64);
    EXPECT_EQ(oracle::convert(integer, Scalar::int64, Scalar::float64, false),
              std::bit_cast<std::uint64_t>(static_cast<double>(integer)));
    const double real = std::ldexp(static_cast<double>(integer), i % 400 - 250);
    EXPECT_EQ(oracle::convert(std::bit_cast<std::uint64_t>(real), Scalar::float64, Scalar::float32, false),
              std::bit_cast<std::uint32_t>(static_cast<float>(real)));
  }
}

TEST(ExhaustiveCast, EveryNarrowValueIntoEveryType) {
  for (const Scalar from : number_types()) {
    if (DType(from).size() > 2) continue;
    const Numbers input = every_value(from);
    for (const Scalar to : number_types()) EXPECT_TRUE(casts_exactly(input, from, to));
  }
}

TEST(ExhaustiveCast, EveryMidpointBetweenNarrowFloatsRoundsOnce) {
  for (const Scalar to : oracle::kNarrowFloats) {
    for (const Scalar from : kWideReals) {
      Numbers input;
      for (std::uint64_t bits = 0; bits <= oracle::float_format(to)->largest(); ++bits) {
        add_neighbourhood(input, from, midpoint_above(to, bits));
      }
      EXPECT_TRUE(casts_exactly(input, from, to));
    }
  }
}

TEST(Cast, MidpointsBetweenWideFloatsRoundOnce) {
  std::mt19937_64 random(2);
  for (const Scalar to : {Scalar::float32, Scalar::float64}) {
    const auto format = *oracle::float_format(to);
    for (const Scalar from : kWideReals) {
      Numbers input;
      add_neighbourhood(input, from, midpoint_above(to, format.largest()));
      for (int i = 0; i < 2000; ++i) {
        add_neighbourhood(input, from, midpoint_above(to, random() % format.largest()));
        add_neighbourhood(input, from,
                          midpoint_above(to, oracle::to_float({.digits = random() >> (i % 40)}, format, false)));
      }
      EXPECT_TRUE(casts_exactly(input, from, to));
    }
  }
}

TEST(Cast, EveryMagnitudeBetweenWideTypes) {
  std::mt19937_64 random(6);
  for (const Scalar from : kWideReals) {
    Numbers input;
    for (int i = 0; i < 1000; ++i) add_neighbourhood(input, from, {.digits = random(), .exponent = 2 - i % 70});
    for (const Scalar to : kWideReals) EXPECT_TRUE(casts_exactly(input, from, to));
    for (const Scalar to : {Scalar::complex64, Scalar::complex128}) EXPECT_TRUE(casts_exactly(input, from, to));
  }
}

TEST(Cast, OneBitAmongComplexZeros) {
  constexpr int kRun = 67;  // Prime to every block, so that each bit comes to each place of either part.
  for (const Scalar from : {Scalar::complex64, Scalar::complex128}) {
    Numbers input;
    for (int bit = 0; bit < 8 * DType(part_type(from)).size(); ++bit) {
      for (int i = 0; i < 64 * kRun; ++i) input.push_back(i % kRun == 0 ? 1ULL << bit : 0);
    }
    EXPECT_TRUE(casts_exactly(input, from, Scalar::boolean));
  }
}

TEST(Cast, OneLongIntegerAmongSmallOnes) {
  constexpr int kRun = 17;  // Prime to every block, so that the odd one out comes to each place.
  for (const Scalar from : {Scalar::int64, Scalar::uint64}) {
    Numbers input;
    for (const std::uint64_t odd_one : boundaries(from)) {
      for (int i = 1; i < kRun; ++i) input.push_back(from == Scalar::int64 ? 0x7FFF'FFC0 - i * 0x0F00'0041LL : i);
      input.push_back(odd_one);
    }
    EXPECT_TRUE(casts_exactly(input, from, Scalar::float32));
  }
}

TEST(Cast, BoundariesAndRandomBitsInEveryByteOrder) {
  std::mt19937_64 random(3);
  for (const Scalar from : number_types()) {
    Numbers input = random_numbers(from, 1000, random);
    const Numbers edges = boundaries(part_type(from));
    input.insert(input.end(), edges.begin(), edges.end());
    input.insert(input.end(), {0, 0, 0, 1, 1, 0});
    for (const Scalar to : number_types()) {
      if (!is_convertible(from, to)) continue;
      for (const DType source : {DType(from), DType(from).swapped()}) {
        for (const DType target : {DType(to), DType(to).swapped()}) EXPECT_TRUE(casts_exactly(input, source, target));
      }
    }
  }
}

TEST(Cast, KnownHardCases) {
  const auto gives = [](DType from, const Numbers& input, DType to, bool saturate, const Numbers& expected) {
    return converts(convert::make_conversion(from, to, saturate, false, false), input, expected);
  };
  const auto single = [](float value) -> std::uint64_t { return std::bit_cast<std::uint32_t>(value); };
  EXPECT_TRUE(gives(DType::float32, {0x7F800001}, DType::bfloat16, false, {0x7FC0}));
  EXPECT_TRUE(gives(DType::float32, {0x3E89CCD5}, DType::bfloat16, false, {single(0.26953125F) >> 16}));
  EXPECT_TRUE(
      gives(DType::float64, {std::bit_cast<std::uint64_t>(1 + 0x1p-11 + 0x1p-40)}, DType::float16, false, {0x3C01}));
  const Numbers large{single(464), single(465), single(1000)};
  EXPECT_TRUE(gives(DType::float32, large, DType::float8_e4m3fn, false, {0x7E, 0x7F, 0x7F}));
  EXPECT_TRUE(gives(DType::float32, large, DType::float8_e4m3fn, true, {0x7E, 0x7E, 0x7E}));
  EXPECT_TRUE(gives(DType::float8_e4m3fn, {0x7E}, DType::float32, false, {single(448)}));
  EXPECT_TRUE(gives(DType::float32, {single(-2)}, DType::uint8, false, {0}));
}

TEST(Cast, SwappingBytesKeepsNanPayloads) {
  const Numbers input(100, 0x7F800001);
  const DType swapped = DType::float32.swapped();
  for (const cpu::Isa isa : cpu::runnable_isas()) {
    std::vector<std::byte> dst(400);
    const cpu::Converter converter(convert::make_conversion(swapped, DType::float32, false, false, false), isa);
    converter(pack(input, swapped).data(), dst.data(), 100);
    EXPECT_EQ(unpack(dst, DType::float32), input);
  }
}

TEST(Cast, IgnoresTheThreadsFloatingPointModeAndRestoresIt) {
  std::fenv_t original;
  std::fegetenv(&original);
  std::fesetround(FE_UPWARD);
#ifdef __x86_64__
  constexpr unsigned kFlushToZero = 0x8040;
  _mm_setcsr(_mm_getcsr() | kFlushToZero);
#endif
  for (const Scalar from : {Scalar::float32, Scalar::float64, Scalar::int64}) {
    for (const Scalar to : number_types()) EXPECT_TRUE(casts_exactly(boundaries(from), from, to));
  }
  EXPECT_EQ(std::fegetround(), FE_UPWARD);
#ifdef __x86_64__
  EXPECT_EQ(_mm_getcsr() & kFlushToZero, kFlushToZero);
#endif
  std::fesetenv(&original);
}

/// One page between two that fault when touched.
class FencedPage {
 public:
  FencedPage() : mapping_(static_cast<std::byte*>(mmap(nullptr, 3 * size_, PROT_NONE, MAP_PRIVATE | MAP_ANON, -1, 0))) {
    EXPECT_EQ(mprotect(mapping_ + size_, size_, PROT_READ | PROT_WRITE), 0);
  }
  ~FencedPage() { munmap(mapping_, 3 * size_); }
  FencedPage(const FencedPage&) = delete;
  FencedPage& operator=(const FencedPage&) = delete;

  /// Room for `bytes` against the lower fence, against the upper one, or at an odd address.
  [[nodiscard]] std::byte* place(int where, std::size_t bytes) const {
    return mapping_ + size_ + (where == 0 ? 0 : where == 1 ? size_ - bytes : 1);
  }

 private:
  std::size_t size_ = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  std::byte* mapping_;
};

TEST(Cast, RunsOfAnyLengthAndAlignmentStayWithinBounds) {
  constexpr int kLongest = 140;
  std::mt19937_64 random(4);
  const FencedPage src_page;
  const FencedPage dst_page;
  for (const Scalar from_scalar : number_types()) {
    for (const Scalar to_scalar : number_types()) {
      if (!is_convertible(from_scalar, to_scalar)) continue;
      const DType from = random() % 4 == 0 ? DType(from_scalar).swapped() : from_scalar;
      const DType to = random() % 4 == 0 ? DType(to_scalar).swapped() : to_scalar;
      const auto conversion = convert::make_conversion(from, to, random() % 2 == 0, false, false);
      const Numbers input = random_numbers(from_scalar, kLongest, random);
      const Numbers expected = expected_cast(input, from, to, conversion.saturate);
      const std::vector<std::byte> bytes = pack(input, from);
      for (const cpu::Isa isa : cpu::runnable_isas()) {
        const cpu::Converter converter(conversion, isa);
        for (int count = 0; count <= kLongest; ++count) {
          std::byte* const src = src_page.place(count % 3, count * from.size());
          std::byte* const dst = dst_page.place(count % 3, count * to.size());
          std::memcpy(src, bytes.data(), count * from.size());
          std::memset(dst, 0xA5, count * to.size());
          converter(src, dst, count);
          const Numbers actual = unpack({dst, dst + count * to.size()}, to);
          ASSERT_EQ(first_difference(actual, expected, to), actual.size())
              << cpu::name(isa) << ": " << count << " of " << from.name() << " to " << to.name();
        }
      }
    }
  }
}

TEST(Conversion, RefusesWhatHasNoMeaning) {
  const auto refuses = [](DType from, DType to, bool scaled, bool shifted, const char* cause) {
    EXPECT_THAT([&] { (void)convert::make_conversion(from, to, false, scaled, shifted); },
                ::testing::ThrowsMessage<Error>(::testing::HasSubstr(cause)));
  };
  refuses(DType::complex64, DType::float32, false, false, "complex64 to float32");
  refuses(DType::complex128, DType::int8, false, false, "imaginary");
  refuses(DType::opaque(4), DType::float32, false, false, "moved but not converted");
  refuses(DType::opaque(3), DType::opaque(4), false, false, "moved but not converted");
  refuses(DType::opaque(4), DType::opaque(4), true, false, "scale and shift");
  refuses(DType::boolean, DType::float32, true, false, "not bool");
  refuses(DType::float32, DType::boolean, false, true, "not bool");
  refuses(DType::float32, DType::complex64, true, true, "not complex64");
}

TEST(Conversion, EqualTypesMoveUntouchedUnlessScaled) {
  EXPECT_TRUE(convert::make_conversion(DType::opaque(3), DType::opaque(3), true, false, false).is_identity());
  EXPECT_FALSE(convert::make_conversion(DType::uint8, DType::uint8, false, true, false).is_identity());
  EXPECT_FALSE(convert::make_conversion(DType::int16, DType::int16.swapped(), false, false, false).is_identity());
}

}  // namespace
}  // namespace restride::harness
