// Random jobs on fenced memory, each with the result that a plain loop gives.
#pragma once

#include <cstring>
#include <vector>

#include "cpu/random_copies.hpp"
#include "restride/restride.hpp"

namespace restride::testing {

/// A view on random bytes of its own, placed against an unmapped page.
struct Fenced {
  Fenced(const TensorView& layout, Dice& dice) : memory(span_bytes(layout), dice), view(memory.place(layout, dice)) {}

  [[nodiscard]] std::vector<std::byte> bytes() const { return {memory.begin(), memory.end()}; }
  [[nodiscard]] bool holds(const std::vector<std::byte>& expected) const {
    return std::memcmp(memory.begin(), expected.data(), expected.size()) == 0;
  }

  /// All of the memory as it should be once `dst`, which lies in it, has the elements of `src`.
  [[nodiscard]] std::vector<std::byte> after_move(const TensorView& src, const TensorView& dst) const {
    std::vector<std::byte> expected = bytes();
    const auto move = [&, width = dst.dtype().size()](const std::byte* from, const std::byte* to) {
      std::memcpy(&expected[to - memory.begin()], from, width);
    };
    for_each_element(dst.shape(), move, src, dst);
    return expected;
  }

  FencedMemory memory;
  TensorView view;
};

inline TensorView unplaced(DType dtype, const Layout& layout) { return {nullptr, dtype, layout}; }

/// A column-major source and a row-major destination.
struct Transposition {
  Transposition(DType dtype, const Shape& shape, Dice& dice)
      : src(unplaced(dtype, Layout::column_major(shape)), dice),
        dst(unplaced(dtype, Layout::contiguous(shape)), dice),
        expected(dst.after_move(src.view, dst.view)) {}

  /// Whether `call(src, dst)` gives the right bytes. The destination is then cleared for the next call.
  bool is_done_by(const auto& call) const {
    call(src.view, dst.view);
    const bool right = dst.holds(expected);
    std::memset(dst.view.data(), 0, span_bytes(dst.view));
    return right;
  }

  Fenced src;
  Fenced dst;
  std::vector<std::byte> expected;
};

/// A row-major array whose axes are to be permuted in place.
struct Permutation {
  Permutation(DType dtype, const Shape& shape, Dims order, Dice& dice)
      : array(unplaced(dtype, Layout::contiguous(shape)), dice), axes(std::move(order)) {
    const Layout permuted = Layout::contiguous(shape).permute(axes);
    expected = array.after_move({array.view.data(), dtype, permuted},
                                {array.view.data(), dtype, Layout::contiguous(permuted.shape())});
  }

  [[nodiscard]] bool is_done_with(const CopyOptions& options) const {
    permute_inplace(array.view, axes, options);
    return array.holds(expected);
  }

  Fenced array;
  Dims axes;
  std::vector<std::byte> expected;
};

}  // namespace restride::testing
