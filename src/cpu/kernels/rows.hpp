// The two ways in which a transposition finds the rows of a matrix. Even spacing takes a third fewer instructions.
#pragma once

#include <cstdint>

#include "cpu/kernels/target.hpp"

namespace restride::cpu::RESTRIDE_TARGET {

/// Along a shorter row, the further block that it takes to reach a line costs more than it saves.
inline constexpr std::int64_t kLeastAlignedRow = 6 * kLine;

template <class Byte>
struct ListedRows {
  Byte* base;
  const std::int64_t* offsets;

  /// The matrix that starts `bytes` into row number `row`.
  [[gnu::always_inline, nodiscard]] ListedRows at(std::int64_t row, std::int64_t bytes) const noexcept {
    return {base + bytes, offsets + row};
  }

  /// From the start of each row to a cache line, if that is the same for all and they are long enough to care; or 0.
  [[gnu::always_inline, nodiscard]] std::int64_t bytes_to_line(std::int64_t /*row_bytes*/) const noexcept { return 0; }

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

  [[gnu::always_inline, nodiscard]] std::int64_t bytes_to_line(std::int64_t row_bytes) const noexcept {
    if (pitch % kLine != 0 || row_bytes < kLeastAlignedRow) return 0;
    return static_cast<std::int64_t>(-reinterpret_cast<std::uintptr_t>(base) % kLine);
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
