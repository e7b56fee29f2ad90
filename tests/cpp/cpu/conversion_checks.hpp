// The oracle for copies that convert.
#pragma once

#include <algorithm>
#include <cfenv>
#include <vector>

#include "convert/harness.hpp"
#include "cpu/converter.hpp"
#include "cpu/copy_checks.hpp"

namespace restride::testing {

/// Copies, and compares with the baseline's kernels for one element at a time, but for the payloads of NaNs.
inline bool converts_each(const TensorView& src, const TensorView& dst, const FencedMemory& dst_memory,
                          const CopyOptions& options, const cpu::Tuning& tuning, const TensorView& scale,
                          const TensorView& shift) {
  const cpu::Converter convert_one(Job(src, dst, options, tuning).problem.conversion, cpu::Isa::baseline);
  const auto make = [&](std::byte* out, const std::byte* in, const std::byte* factor, const std::byte* term) {
    convert_one(in, out, 1, {factor, true}, {term, true});
  };
  std::vector<std::byte> expected = expect_after(dst_memory, dst, make, src, scale, shift);
  // The caller's mode must make no difference.
  std::fesetround(FE_UPWARD);
  copy(src, dst, options, tuning);
  std::fesetround(FE_TONEAREST);

  const DType to = dst.dtype();
  const auto bits = [&](const std::byte* number) { return harness::unpack({number, number + to.size()}, to); };
  const auto excuse_nan = [&](const std::byte* made) {
    std::byte* const wanted = expected.data() + (made - dst_memory.begin());
    if (std::equal(made, made + to.size(), wanted)) return;
    if (harness::first_difference(bits(made), bits(wanted), to) == 1) std::copy_n(made, to.size(), wanted);
  };
  for_each_element(dst.shape(), excuse_nan, dst);
  return holds(dst_memory, expected);
}

/// Casts a matrix of `shape[1]` columns and `shape[2]` rows to its transpose, with both against fences.
inline void check_transposed_cast(Dice& dice, DType from, DType to, const Shape& shape, const cpu::Tuning& tuning,
                                  Coverage& coverage) {
  const TensorView src_layout = view_in_order(dice, from, shape, {0, 1, 2}, 0);
  const TensorView dst_layout = view_in_order(dice, to, shape, {0, 2, 1}, 0);
  const auto [src_memory, dst_memory, src, dst] = FencedOperands(src_layout, dst_layout, dice);
  const CopyOptions options{.threads = static_cast<int>(dice.between(1, 3))};
  coverage.add(report(Job(src, dst, options, tuning), src, dst, options));
  ASSERT_TRUE(converts_each(src, dst, dst_memory, options, tuning, src, src)) << from.name() << " to " << to.name();
}

}  // namespace restride::testing
