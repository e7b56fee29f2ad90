// Splits and merges rows of cells that have up to `kMostBlockChannels` channels.
#pragma once

#include "cpu/kernels/move.hpp"
#include "cpu/kernels/target.hpp"

namespace restride::cpu::RESTRIDE_TARGET {

/// Only where bytes can be looked up, and there are no line vectors.
void move_channel_rows(const FewChannels& program, const std::byte* from, std::byte* to, Pump* pump) noexcept;

}  // namespace restride::cpu::RESTRIDE_TARGET
