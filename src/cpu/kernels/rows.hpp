// The two ways in which a transposition finds the rows of a matrix. Even spacing takes a third fewer instructions.
#pragma once

#include <cstdint>

#include "cpu/kernels/target.hpp"

namespace restride::cpu::RESTRIDE_TARGET {

template <class Byte>
struct ListedRows {
  Byte* base;
  const std::int64_t* offsets;

  /// The matrix that starts `bytes` into row number `row`.
  [[gnu::always_inline, nodiscard]] ListedRows at(std::int64_t row, std::int64_t bytes) const noexcept {
    return {base + bytes, offsets + row};
  }

  /// Returns the first row, and drops it.
  [[gnu::always_inline]] Byte* take() noexcept { return base + *offsets++; }
};

template <class Byte>
struct SpacedRows {
  Byte* base;
  std::int64_t pitch;

  [[gnu::always_inline, nodiscard]] SpacedRows at(std::int64_t row, std::int64_t bytes) const noexcept {
    return {base + (row * pitch + bytes), pitch};
  }

  [[gnu::always_inline]] Byte* take() noexcept {
    Byte* const row = base;
    // In integers, as the row after the last may be far outside the tensor.
    auto next = reinterpret_cast<std::uintptr_t>(row) + static_cast<std::uintptr_t>(pitch);
    asm("" : "+r"(next));  // Or the compiler keeps every multiple of the pitch, on the stack.
    base = reinterpret_cast<Byte*>(next);
    return row;
  }
};

}  // namespace restride::cpu::RESTRIDE_TARGET
