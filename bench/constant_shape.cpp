// Times ConstantShape::index(flat) at rank 4 against the same arithmetic with / and % on run-time extents.
//
//   c++ -std=c++20 -O2 -Iinclude bench/constant_shape.cpp -o constant_shape && ./constant_shape
#include "restride/constant_shape.hpp"

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>

namespace {

constexpr int kRepeats = 15;

// Hides a value from the optimiser, so that each index is worked out alone and in full, as a GPU thread would.
template <class T>
T opaque(T value) {
  asm volatile("" : "+r"(value));
  return value;
}

// Three divisions, each of which also gives its remainder. The outermost axis needs none.
template <class Index>
Index index_by_division(const restride::ConstantShape<4, Index>& shape, Index flat) {
  const Index rows = flat / shape[3];
  const Index planes = rows / shape[2];
  return static_cast<Index>(shape.offset_) + (flat % shape[3] * shape.stride(3)) + (rows % shape[2] * shape.stride(2)) +
         (planes % shape[1] * shape.stride(1)) + (planes / shape[1] * shape.stride(0));
}

struct Timing {
  double nanoseconds = 1e9;
  std::uint64_t checksum = 0;
};

template <class Index, class Indexer>
[[gnu::noinline]] void time_once(restride::ConstantShape<4, Index> shape, Indexer indexer, Timing& best) {
  const auto count = static_cast<Index>(shape.elements());
  std::uint64_t sum = 0;
  const auto start = std::chrono::steady_clock::now();
  for (Index flat = 0; flat < count; ++flat) sum += opaque(indexer(shape, opaque(flat)));
  const std::chrono::duration<double, std::nano> elapsed = std::chrono::steady_clock::now() - start;
  best = {std::min(best.nanoseconds, elapsed.count() / static_cast<double>(count)), sum};
}

template <class Index>
bool compare(const restride::Shape& extents) {
  const restride::ConstantShape<4, Index> shape(restride::Layout::contiguous(extents).permute({0, 3, 1, 2}));
  Timing fast;
  Timing plain;
  for (int i = 0; i < kRepeats; ++i) {
    time_once(*opaque(&shape), [](const auto& s, Index flat) { return s.index(flat); }, fast);
    time_once(*opaque(&shape), [](const auto& s, Index flat) { return index_by_division(s, flat); }, plain);
  }
  std::printf("int%-3zu %-34s %10.2f %10.2f %7.2fx\n", 8 * sizeof(Index), shape.toString().c_str(), fast.nanoseconds,
              plain.nanoseconds, plain.nanoseconds / fast.nanoseconds);
  return fast.checksum == plain.checksum;
}

}  // namespace

int main() {
  std::printf("%-41s %10s %10s %8s\n", "nanoseconds per index", "index()", "/ and %", "speed-up");
  bool agree = true;
  for (const restride::Shape& extents : {restride::Shape{16, 224, 224, 3}, restride::Shape{37, 41, 43, 47}}) {
    agree &= compare<std::int32_t>(extents);
    agree &= compare<std::int64_t>(extents);
  }
  if (!agree) std::puts("the two disagree");
  return agree ? 0 : 1;
}
