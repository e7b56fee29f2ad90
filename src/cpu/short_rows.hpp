// Whether a conversion takes short rows as they lie, or joins them in a buffer first.
#pragma once

#include <cstdint>

#include "cpu/isa.hpp"
#include "plan/axes.hpp"
#include "plan/problem.hpp"

namespace restride::cpu {

/// Whether an operand's own rows are long enough to convert in place of a buffer's.
[[nodiscard]] bool has_rows_to_convert(const plan::Axes& tile, plan::Operand operand, std::int64_t width) noexcept;

/// Whether the source's rows take less time to join into the destination's than to convert with a call each.
[[nodiscard]] bool has_rows_to_join(const plan::Axes& tile, const plan::Problem& problem, Isa isa) noexcept;

/// Whether a `RowsKernel` beats joining rows that go through no outlet. Narrower results than
/// `float32` would have too many partial lines.
[[nodiscard]] bool widens_rows_together(const plan::Problem& problem, Isa isa) noexcept;

/// Whether a kernel with an outlet takes the rows of the source as they lie. One call then does many short ones.
[[nodiscard]] bool has_rows_to_stream(const plan::Axes& tile, const plan::Problem& problem, Isa isa) noexcept;

/// Whether a `RowsKernel` beats joining rows that are in the cache, if it takes them in the order of one side.
[[nodiscard]] bool suits_rows_kernel(const plan::Problem& problem, Isa isa) noexcept;

/// Whether long rows go straight from the source to the destination, with no coefficient spelt out along them.
[[nodiscard]] bool has_unbuffered_rows(const plan::Problem& problem, Isa isa) noexcept;

}  // namespace restride::cpu
