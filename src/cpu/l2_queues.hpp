// Rows that queue at one set of L2.
//
// In huge pages, rows that are a large power of two apart share a set. Zen 2 serves the misses of a set one at a time,
// some 50 ns each, so a kernel that goes down more such rows than the set holds can take a hundred times as long.
// Along a row, misses fall in different sets and overlap as usual.
#pragma once

#include <cstdint>

#include "cpu/tuning.hpp"
#include "plan/axes.hpp"
#include "plan/problem.hpp"

namespace restride::cpu {

/// Whether the first of so many `rows` do. `down` leads from one to the next. See `Tuning::queueing_pitch`.
[[nodiscard]] bool rows_queue(const plan::Axes& down, plan::Operand operand, std::int64_t rows,
                              std::int64_t pitch) noexcept;

/// Whether a box's rows in the source do, and are not copied a long piece at a time.
[[nodiscard]] bool reads_queue(const plan::Axes& box, const plan::Problem& problem, const Tuning& tuning) noexcept;
/// The same for the destination.
[[nodiscard]] bool writes_queue(const plan::Axes& box, const plan::Problem& problem, const Tuning& tuning) noexcept;

/// Whether its kernel would also come back to the destination's lines, having gone down those rows.
[[nodiscard]] bool rewrites_queue(const plan::Axes& box, const plan::Problem& problem, const Tuning& tuning) noexcept;

}  // namespace restride::cpu
