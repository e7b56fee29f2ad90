// What the engine's tests share: the oracle, and a count of the paths that they reach.
#pragma once

#include <gtest/gtest.h>

#include <cstring>
#include <map>
#include <string>
#include <vector>

#include "cpu/random_copies.hpp"
#include "explain.hpp"
#include "job.hpp"
#include "restride/restride.hpp"

namespace restride::testing {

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

inline std::vector<std::byte> expect_copy(const FencedMemory& memory, const TensorView& src, const TensorView& dst) {
  const auto width = static_cast<std::size_t>(src.dtype().size());
  return expect_after(memory, dst, [&](std::byte* to, const std::byte* from) { std::memcpy(to, from, width); }, src);
}

/// Compares all of the memory, so the bytes around and between the elements too.
inline bool holds(const FencedMemory& memory, const std::vector<std::byte>& expected) {
  return std::memcmp(memory.begin(), expected.data(), expected.size()) == 0;
}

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
inline void check_copy(Dice& dice, const TensorView& src_layout, const TensorView& dst_layout,
                       const cpu::Tuning& tuning, std::initializer_list<Coverage*> coverages, int threads = 0) {
  const auto [src_memory, dst_memory, src, dst] = FencedOperands(src_layout, dst_layout, dice);
  const std::vector<std::byte> expected = expect_copy(dst_memory, src, dst);
  const CopyOptions options{.threads = threads};
  const std::string plan = report(Job(src, dst, options, tuning), src, dst, options);
  for (Coverage* coverage : coverages) coverage->add(plan);
  copy(src, dst, options, tuning);
  ASSERT_TRUE(holds(dst_memory, expected)) << plan;
}

/// Its tests run once for each instruction set.
class Engine : public ::testing::TestWithParam<cpu::Isa> {};

}  // namespace restride::testing
