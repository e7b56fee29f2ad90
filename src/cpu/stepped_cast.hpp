// Casts a tile one element at a time, wherever the elements lie. It is the one step that needs no contiguous rows.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "cpu/arena.hpp"
#include "cpu/isa.hpp"
#include "cpu/kernels/move.hpp"
#include "cpu/kernels/pump.hpp"
#include "plan/axes.hpp"
#include "plan/problem.hpp"

namespace restride::cpu {

class SteppedCast {
 public:
  /// Whether one pass beats gathering, converting and scattering in turn.
  [[nodiscard]] static bool is_worthwhile(const plan::Axes& tile, const plan::Problem& problem, Isa isa) noexcept;

  /// `tile` has the strides of whichever memory the cast reads and writes. It takes no more of `arena` than a
  /// `TileConversion` would.
  SteppedCast(const plan::Axes& tile, const plan::Problem& problem, Isa isa, Arena& arena) noexcept;

  /// Reports a byte of work to `pump`, if there is one, per byte of the wider side.
  void operator()(const std::byte* from, std::byte* to, Pump* pump) const noexcept;

  using Kernel = void (*)(Loop row, const std::byte* from, std::byte* to) noexcept;

 private:
  Kernel kernel_;
  const PumpKernels* pump_kernels_;
  std::int64_t width_;
  Loop row_;
  std::span<const plan::Axis> between_rows_;
};

}  // namespace restride::cpu
