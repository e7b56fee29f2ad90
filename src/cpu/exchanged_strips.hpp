// Chooses and sizes the strips that go through an exchange: see `kernels/exchange_programs.hpp`.
//
// They are much larger than others, and are taken a leg at a time. Going down a few legs keeps the destination's pages
// in the TLB. Going across next uses the lines that the hardware prefetcher has read past each leg's rows.
#pragma once

#include <optional>

#include "convert/conversion.hpp"
#include "cpu/strips.hpp"

namespace restride::cpu {

/// Takes strips that have only their matrices, widths and phase. Gives nothing if another way is better.
[[nodiscard]] std::optional<Strips> cut_for_exchange(Strips strips, const convert::Conversion& conversion,
                                                     const StripGoals& goals, Isa isa) noexcept;

/// Makes them smaller, if need be, so that the workers finish together.
void share_out(Strips& strips, const StripGoals& goals, int workers) noexcept;

}  // namespace restride::cpu
