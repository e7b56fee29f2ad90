// Converts a tile whose rows are contiguous on both sides.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "cpu/arena.hpp"
#include "cpu/coefficient_tile.hpp"
#include "cpu/converter.hpp"
#include "cpu/kernels/pump.hpp"
#include "cpu/schedule.hpp"
#include "plan/axes.hpp"
#include "plan/problem.hpp"

namespace restride::cpu {

class TileConversion {
 public:
  /// `tile` has the strides of whichever memory the conversion reads and writes, and the coefficients' own.
  TileConversion(plan::Axes tile, const plan::Problem& problem, const Schedule& schedule, Arena& arena) noexcept;

  /// The most of an arena that one takes, for these axes or shorter ones.
  [[nodiscard]] static std::int64_t room_for(std::span<const plan::Axis> tile, const plan::Problem& problem) noexcept;

  /// Reports a byte of work to `pump`, if there is one, per byte of the wider side. If that has an outlet, the result
  /// is streamed through it.
  void operator()(const plan::Pointers& tile, Pump* pump) noexcept;

  void forget_coefficients() noexcept {
    scale_.forget();
    shift_.forget();
  }

  [[nodiscard]] const char* describe() const noexcept {
    return planes_.empty() ? "convert rows" : "convert planes side by side";
  }

 private:
  /// For rows that need no turn of the pump along the way. It spends least between them.
  void convert_whole_rows(const plan::Pointers& tile, Pump* pump) const noexcept;
  /// For those that are short and have the same coefficients, if there is a `RowsKernel`; through the outlet, if there
  /// is one.
  void convert_rows_together(const plan::Pointers& tile, Pump* pump) const noexcept;
  void convert_side_by_side(const plan::Pointers& tile) const noexcept;
  void stream_in_pieces(const plan::Pointers& tile) const noexcept;

  const PumpKernels* pump_kernels_;
  Converter converter_;
  LineKernels line_kernels_;
  std::int64_t src_width_;
  std::int64_t dst_width_;
  /// See `StreamingKernel`.
  std::int64_t lead_ = 0;
  /// The bytes of work between turns of the pump.
  std::int64_t step_bytes_ = kConversionStep;
  /// In elements, or 0: see `Schedule::streams_in_pieces`.
  std::int64_t piece_ = 0;
  std::int64_t row_length_ = 1;
  bool streams_short_rows_ = false;
  std::span<const plan::Axis> between_rows_;
  /// The rows, if they are converted side by side.
  std::span<const plan::Offsets> planes_;
  CoefficientTile scale_;
  CoefficientTile shift_;
};

}  // namespace restride::cpu
