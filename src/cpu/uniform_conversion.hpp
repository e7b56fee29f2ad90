// Converts runs of cells, for a problem whose scale and shift, if it has them, are single numbers.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "cpu/converter.hpp"
#include "cpu/kernels/strip_programs.hpp"
#include "plan/problem.hpp"

namespace restride::cpu {

/// Belongs to the thread that made it.
class UniformConversion {
 public:
  /// A cell has `cell` elements.
  UniformConversion(const plan::Problem& problem, const plan::Pointers& pointers, std::int64_t cell, Isa isa) noexcept
      : converter_(problem.conversion, isa), cell_(cell) {
    const auto read = [&](const std::byte* number, DType type, Number& computed) {
      Converter({.from = type, .to = problem.conversion.compute}, isa)(number, computed.data(), 1);
      return computed.data();
    };
    if (problem.conversion.scaled) affine_.scale.values = read(pointers.scale, problem.scale_type, scale_);
    if (problem.conversion.shifted) affine_.shift.values = read(pointers.shift, problem.shift_type, shift_);
  }

  [[nodiscard]] CellConverter for_kernels() const noexcept { return {&convert, this}; }

 private:
  static void convert(const void* context, const std::byte* from, std::byte* to, std::int64_t cells) noexcept {
    const auto& self = *static_cast<const UniformConversion*>(context);
    self.converter_(self.mode_, from, to, cells * self.cell_, self.affine_);
  }

  using Number = std::array<std::byte, sizeof(double)>;

  StandardFloatMode mode_;
  Converter converter_;
  std::int64_t cell_;
  Number scale_{};
  Number shift_{};
  Affine affine_;
};

}  // namespace restride::cpu
