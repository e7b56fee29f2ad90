// Runs a converter on numbers given by their bits, and compares the result with what is expected.
#pragma once

#include <gtest/gtest.h>

#include <cstddef>
#include <cstdint>
#include <random>
#include <vector>

#include "convert/conversion.hpp"
#include "convert/oracle.hpp"
#include "cpu/converter.hpp"
#include "cpu/isa.hpp"

namespace restride::harness {

/// The bits of each real number; a complex one takes two entries.
using Numbers = std::vector<std::uint64_t>;

inline std::vector<Scalar> number_types() {
  std::vector<Scalar> types;
  types.reserve(static_cast<int>(Scalar::opaque));
  for (int type = 0; type < static_cast<int>(Scalar::opaque); ++type) types.push_back(static_cast<Scalar>(type));
  return types;
}

inline Scalar part_type(Scalar type) {
  if (type == Scalar::complex64) return Scalar::float32;
  return type == Scalar::complex128 ? Scalar::float64 : type;
}

inline int parts(Scalar type) { return part_type(type) == type ? 1 : 2; }

inline bool is_convertible(Scalar from, Scalar to) { return parts(from) <= parts(to) || to == Scalar::boolean; }

inline Numbers random_numbers(Scalar type, int count, std::mt19937_64& random) {
  Numbers numbers(static_cast<std::size_t>(count) * parts(type));
  for (auto& bits : numbers) bits = random() & oracle::all_ones(part_type(type));
  return numbers;
}

/// How far a number's bits are shifted for each of its bytes in memory.
inline int byte_shift(DType type, std::size_t byte, std::size_t size) {
  const bool little = (std::endian::native == std::endian::little) != type.is_swapped();
  return static_cast<int>(8 * (little ? byte : size - 1 - byte));
}

inline std::vector<std::byte> pack(const Numbers& numbers, DType type) {
  const auto size = static_cast<std::size_t>(DType(part_type(type.scalar())).size());
  std::vector<std::byte> bytes(numbers.size() * size);
  for (std::size_t byte = 0; byte < size; ++byte) {
    const int shift = byte_shift(type, byte, size);
    for (std::size_t i = 0; i < numbers.size(); ++i)
      bytes[i * size + byte] = static_cast<std::byte>(numbers[i] >> shift);
  }
  return bytes;
}

inline Numbers unpack(const std::vector<std::byte>& bytes, DType type) {
  const auto size = static_cast<std::size_t>(DType(part_type(type.scalar())).size());
  Numbers numbers(bytes.size() / size);
  for (std::size_t byte = 0; byte < size; ++byte) {
    const int shift = byte_shift(type, byte, size);
    for (std::size_t i = 0; i < numbers.size(); ++i)
      numbers[i] |= static_cast<std::uint64_t>(bytes[i * size + byte]) << shift;
  }
  return numbers;
}

/// What the oracle makes of a conversion without scale or shift.
inline Numbers expected_cast(const Numbers& input, DType from, DType to, bool saturate) {
  if (from == to) return input;
  const int from_parts = parts(from.scalar());
  const int to_parts = parts(to.scalar());
  const Scalar from_part = part_type(from.scalar());
  const Scalar to_part = part_type(to.scalar());
  Numbers output;
  for (std::size_t i = 0; i < input.size(); ++i) {
    const std::uint64_t bits = oracle::convert(input[i], from_part, to_part, saturate);
    if (from_parts > to_parts && i % 2 == 1) {
      output.back() |= bits;
    } else {
      output.push_back(bits);
    }
    if (from_parts < to_parts) output.push_back(0);
  }
  return output;
}

/// The size of `actual` if `expected` starts with it. Any NaN matches any other.
inline std::size_t first_difference(const Numbers& actual, const Numbers& expected, DType type) {
  const auto is_nan = [&](std::uint64_t bits) {
    return oracle::value_of(part_type(type.scalar()), bits).kind == oracle::Real::Kind::nan;
  };
  std::size_t i = 0;
  while (i < actual.size() && (actual[i] == expected[i] || (is_nan(actual[i]) && is_nan(expected[i])))) ++i;
  return i;
}

/// Whether every runnable instruction set gives the expected bits.
inline ::testing::AssertionResult converts(const convert::Conversion& conversion, const Numbers& input,
                                           const Numbers& expected, cpu::Coefficients scale = {},
                                           cpu::Coefficients shift = {}) {
  const std::vector<std::byte> src = pack(input, conversion.from);
  const auto count = static_cast<std::int64_t>(src.size()) / conversion.from.size();
  for (const cpu::Isa isa : cpu::runnable_isas()) {
    std::vector<std::byte> dst(count * conversion.to.size(), std::byte{0xA5});
    cpu::Converter(conversion, isa)(src.data(), dst.data(), count, scale, shift);
    if (conversion.is_identity() && dst != src) return ::testing::AssertionFailure() << "a plain move changed bits";
    const Numbers actual = unpack(dst, conversion.to);
    if (const std::size_t i = first_difference(actual, expected, conversion.to); i != expected.size()) {
      return ::testing::AssertionFailure()
             << (::testing::Message() << cpu::name(isa) << ": " << conversion.from.name() << " to "
                                      << conversion.to.name() << (conversion.saturate ? ", saturating" : "")
                                      << ": number " << i << std::hex << ", 0x"
                                      << input[i * input.size() / expected.size()] << ", gave 0x" << actual[i]
                                      << " and not 0x" << expected[i]);
    }
  }
  return ::testing::AssertionSuccess();
}

/// Whether a conversion agrees with the oracle, both with and without saturation.
inline ::testing::AssertionResult casts_exactly(const Numbers& input, DType from, DType to) {
  for (const bool saturate : {false, true}) {
    const auto conversion = convert::make_conversion(from, to, saturate, false, false);
    if (auto result = converts(conversion, input, expected_cast(input, from, to, saturate)); !result) return result;
  }
  return ::testing::AssertionSuccess();
}

}  // namespace restride::harness
