// Casts a tile of `uint8` pixels into planes of floats, as the input of a model mostly is, with no buffer between.
#pragma once

#include <span>
#include <string>

#include "cpu/arena.hpp"
#include "cpu/coefficient_tile.hpp"
#include "cpu/kernels/pixel_rows.hpp"
#include "cpu/schedule.hpp"
#include "plan/axes.hpp"
#include "plan/problem.hpp"

namespace restride::cpu {

class PixelCast {
 public:
  /// Whether it can do a tile of the problem. It reads the gaps between pixels, and takes no pump.
  [[nodiscard]] static bool can_do(const plan::Axes& tile, const plan::Problem& problem, Isa isa) noexcept;
  /// Whether it can do the whole problem, and has rows long enough to repay their ends.
  [[nodiscard]] static bool suits(const plan::Problem& problem, Isa isa) noexcept;

  /// It takes no more of `arena` than a `TileConversion` would.
  PixelCast(plan::Axes tile, const plan::Problem& problem, const Schedule& schedule, Arena& arena) noexcept;

  void operator()(const plan::Pointers& tile) noexcept;

  void forget_coefficients() noexcept {
    scale_.forget();
    shift_.forget();
  }

  [[nodiscard]] std::string describe() const;

 private:
  PixelKernel kernel_;
  PixelRow program_;
  /// From each plane to the next.
  plan::Axis channels_{1, {}};
  /// Those that the kernel does not go along.
  std::span<const plan::Axis> outer_axes_;
  CoefficientTile scale_;
  CoefficientTile shift_;
};

}  // namespace restride::cpu
