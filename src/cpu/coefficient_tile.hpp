// The values of scale, or of shift, that one tile needs, laid out for its rows and in the type they are applied in.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "cpu/arena.hpp"
#include "cpu/converter.hpp"
#include "cpu/move.hpp"
#include "plan/axes.hpp"

namespace restride::cpu {

/// A value that is constant along a row is held once, and so is a row that is the same throughout the tile. Most
/// coefficients are small, so the next tile usually needs the same values, and they are kept.
class CoefficientTile {
 public:
  /// For a coefficient that is absent.
  CoefficientTile() = default;
  /// Gives `tile`, whose first `row_rank` axes make a row, this buffer's strides in place of the operand's.
  CoefficientTile(std::span<plan::Axis> tile, std::size_t row_rank, plan::Operand operand, DType type, DType compute,
                  Isa isa, Arena& arena) noexcept;

  /// The most of an arena that one takes, for these axes or shorter ones.
  [[nodiscard]] static std::int64_t room_for(std::span<const plan::Axis> tile, plan::Operand operand,
                                             DType compute) noexcept;

  /// `first` is the coefficient of the tile's first element.
  void load(const std::byte* first) noexcept;
  /// Has the next `load` read them again, even from the same address.
  void forget() noexcept { loaded_ = nullptr; }

  /// The values for a row at `offset` in this buffer, from its element number `skipped` on.
  [[nodiscard]] Coefficients at(std::int64_t offset, std::int64_t skipped) const noexcept {
    return {values_ + offset + skipped * step_, step_ == 0};
  }

 private:
  Move gather_;
  Converter converter_;
  std::byte* gathered_ = nullptr;
  std::byte* values_ = nullptr;
  /// The values repeat after this many, as a row of pixels does its channels'. Only those are gathered and converted.
  std::int64_t period_ = 0;
  std::int64_t period_bytes_ = 0;
  std::int64_t bytes_ = 0;
  std::int64_t step_ = 0;
  const std::byte* loaded_ = nullptr;
};

}  // namespace restride::cpu
