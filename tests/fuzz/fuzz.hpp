// What the fuzzers share: failing, hostile numbers, and the limits of a layout in arithmetic that cannot overflow.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <span>
#include <string_view>
#include <vector>

#include "restride/error.hpp"
#include "restride/tensor_view.hpp"
#include "support/dice.hpp"

#define REQUIRE(condition) ((condition) ? void() : ::restride::testing::give_up(#condition, __FILE__, __LINE__))

namespace restride::testing {

/// Each fuzzer defines it.
void fuzz(std::span<const std::uint8_t> input);

[[noreturn]] inline void give_up(const char* condition, const char* file, int line) {
  std::fprintf(stderr, "%s:%d: not true: %s\n", file, line, condition);
  std::abort();
}

/// False if `call` throws an `Error`, which must name an operation and a cause. Any other exception is a finding.
bool succeeds(const auto& call) {
  try {
    call();
    return true;
  } catch (const Error& error) {
    REQUIRE(std::string_view(error.what()).find(": ") != std::string_view::npos);
    return false;
  }
}

/// Mostly small, and otherwise near a power of two, or anything.
inline std::int64_t wild_number(Dice& dice) {
  if (!dice.one_in(4)) return dice.between(-2, 13);
  if (dice.one_in(4)) return dice.any();
  const std::uint64_t near = (std::uint64_t{1} << dice.between(0, 63)) + dice.between(-2, 2);
  return static_cast<std::int64_t>(dice.one_in(4) ? 0 - near : near);
}

inline std::int64_t wild_rank(Dice& dice) { return dice.one_in(16) ? dice.between(6, 66) : dice.between(0, 5); }

/// A long list is mostly ones, or its product would never fit.
inline Dims wild_numbers(Dice& dice, std::int64_t count) {
  Dims numbers;
  while (std::ssize(numbers) < count) numbers.push_back(count > 8 && !dice.one_in(8) ? 1 : wild_number(dice));
  return numbers;
}

using Wide = __int128;

inline bool fits(Wide value) { return value >= INT64_MIN && value <= INT64_MAX; }

/// Whether these make a layout whose size, bounds and span fit in 64 bits when each element counts `width`.
inline bool is_valid(std::int64_t offset, const Shape& shape, const Strides& strides, std::int64_t width = 1) {
  if (shape.size() != strides.size() || shape.size() > kMaxRank) return false;
  if (std::ranges::any_of(shape, [](std::int64_t extent) { return extent < 0; })) return false;
  if (std::ranges::count(shape, 0) != 0) return true;
  Wide size = 1;
  Wide begin = offset;
  Wide end = begin + 1;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    size *= shape[axis];
    (strides[axis] < 0 ? begin : end) += Wide{shape[axis] - 1} * strides[axis];
    if (!fits(size) || !fits(begin) || !fits(end)) return false;
  }
  return fits(size * width) && fits(begin * width) && fits(end * width) && fits((end - begin) * width);
}

/// A view on random bytes that fill exactly its span, so that AddressSanitizer sees any step outside it; or with `skew`
/// more of them in front, to misalign it.
struct Filled {
  Filled(const TensorView& layout, Dice& dice, std::int64_t skew = 0)
      : bytes(static_cast<std::size_t>(skew + layout.byte_bounds().end - layout.byte_bounds().begin)),
        view(TensorView::from_byte_strides(bytes.data() + skew - layout.byte_bounds().begin, layout.dtype(),
                                           layout.shape(), layout.byte_strides())) {
    dice.fill(bytes.data(), bytes.size());
  }
  Filled(const Filled&) = delete;

  std::vector<std::byte> bytes;
  TensorView view;
};

}  // namespace restride::testing

// NOLINTNEXTLINE(misc-definitions-in-headers): each fuzzer is one file
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  restride::testing::fuzz({data, size});
  return 0;
}
