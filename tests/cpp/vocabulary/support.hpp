// Random layouts, and the plain definitions that the vocabulary's tests take as their oracle.
#pragma once

#include <gmock/gmock.h>

#include <cstdint>
#include <random>
#include <string>
#include <vector>

#include "restride/layout.hpp"

/// The statement throws an Error with this code, whose message holds `text`.
#define EXPECT_ERROR(statement, error_code, text) \
  restride::test::expect_error([&] { static_cast<void>(statement); }, ErrorCode::error_code, text, __FILE__, __LINE__)

namespace restride::test {

using std::int64_t;

inline void expect_error(const std::function<void()>& body, ErrorCode code, const char* text, const char* file,
                         int line) {
  try {
    body();
    ADD_FAILURE_AT(file, line) << "no error";
  } catch (const Error& error) {
    if (error.code() != code || std::string(error.what()).find(text) == std::string::npos) {
      ADD_FAILURE_AT(file, line) << "code " << static_cast<int>(error.code()) << ": " << error.what();
    }
  }
}

constexpr int64_t power_of_two(int exponent) { return int64_t{1} << exponent; }

class Random {
 public:
  explicit Random(std::uint64_t seed) : engine_(seed) {}

  /// Both ends included.
  int64_t between(int64_t low, int64_t high) { return std::uniform_int_distribution<int64_t>(low, high)(engine_); }
  bool one_in(int64_t n) { return between(1, n) == 1; }

  Dims permutation(int64_t count) {
    Dims result;
    for (int64_t i = 0; i < count; ++i) result.insert(result.begin() + between(0, i), i);
    return result;
  }

  /// The same position, half the time counted from the end.
  int64_t respell(int64_t position, int64_t count) { return one_in(2) ? position : position - count; }

  /// Small, and sometimes empty. Its strides mostly nest, so that dense and mergeable layouts are common.
  Layout layout(int64_t least_rank = 0, int64_t most_rank = 4) {
    const int64_t rank = between(least_rank, most_rank);
    Shape shape(rank);
    Strides strides(rank);
    Dims order = permutation(rank);
    if (one_in(2)) std::sort(order.rbegin(), order.rend());
    int64_t stride = 1;
    for (const int64_t axis : order) {
      shape[axis] = one_in(25) ? 0 : between(1, 4);
      if (one_in(8)) stride = between(-9, 9);
      strides[axis] = one_in(8) ? -stride : stride;
      stride *= std::max<int64_t>(shape[axis], 1);
    }
    return {between(-20, 20), shape, strides};
  }

 private:
  std::mt19937_64 engine_;
};

/// Every coordinate, in row-major order.
inline std::vector<Dims> coordinates(const Shape& shape) {
  std::vector<Dims> result{Dims()};
  for (const int64_t extent : shape) {
    std::vector<Dims> longer;
    for (const Dims& prefix : result) {
      for (int64_t i = 0; i < extent; ++i) longer.emplace_back(prefix).push_back(i);
    }
    result = std::move(longer);
  }
  return result;
}

inline int64_t dot(const Dims& index, const Strides& strides) {
  int64_t sum = 0;
  for (std::size_t axis = 0; axis < index.size(); ++axis) sum += index[axis] * strides[axis];
  return sum;
}

/// Every element's offset, in row-major order.
inline std::vector<int64_t> offsets(const Layout& layout) {
  std::vector<int64_t> result;
  for (const Dims& index : coordinates(layout.shape()))
    result.push_back(layout.offset() + dot(index, layout.strides()));
  return result;
}

}  // namespace restride::test
