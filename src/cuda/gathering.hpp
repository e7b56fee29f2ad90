// Deals the cells of a copy to the threads of the gather kernel.
#pragma once

#include "cuda/kernels/arguments.hpp"
#include "plan/axes.hpp"

namespace restride::cuda {

/// Fills in the grid, its digits and `within_thread`. `axes` step from cell to cell, in the destination's order. A
/// thread has at least two cells.
void deal_cells(plan::Axes axes, int cells_per_thread, Geometry& geometry) noexcept;

}  // namespace restride::cuda
