// Rearranging short axes by two transpositions, where one shuffle would take a look-up for every few bytes.
//
// The first makes a long axis, the pivot, the fastest in a buffer. The second makes the destination's rows from there.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "cpu/isa.hpp"
#include "plan/axes.hpp"

namespace restride::cpu {

/// The number of that axis, if the tile gains by one. `is_packed` says whether it would otherwise be packed first.
[[nodiscard]] std::optional<std::size_t> find_pivot(const plan::Axes& tile, std::int64_t src_width,
                                                    std::int64_t dst_width, bool is_packed, Isa isa) noexcept;

}  // namespace restride::cpu
