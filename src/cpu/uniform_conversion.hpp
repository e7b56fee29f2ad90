// Converts runs of a problem whose scale and shift, if it has them, are single numbers.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "cpu/converter.hpp"
#include "plan/problem.hpp"

namespace restride::cpu {

/// Belongs to the thread that made it.
class UniformConversion {
 public:
  UniformConversion(const plan::Problem& problem, const plan::Pointers& pointers, Isa isa) noexcept
      : converter_(problem.conversion, isa) {
    const auto read = [&](const std::byte* number, DType type, Number& computed) {
      Converter({.from = type, .to = problem.conversion.compute}, isa)(number, computed.data(), 1);
    };
    if (problem.conversion.scaled) read(pointers.scale, problem.scale_type, scale_);
    if (problem.conversion.shifted) read(pointers.shift, problem.shift_type, shift_);
  }

  void operator()(const std::byte* from, std::byte* to, std::int64_t count) const noexcept {
    converter_(mode_, from, to, count, affine_);
  }

 private:
  using Number = std::array<std::byte, sizeof(double)>;

  StandardFloatMode mode_;
  Converter converter_;
  Number scale_{};
  Number shift_{};
  Affine affine_{{scale_.data(), true}, {shift_.data(), true}};
};

}  // namespace restride::cpu
