// Finds room for the partial lines that wait to be streamed.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "cpu/arena.hpp"
#include "cpu/kernels/pump.hpp"

namespace restride::cpu {

[[nodiscard]] inline std::int64_t room_for_slots(std::int64_t count) noexcept {
  return 2 * (Arena::room_for<std::byte>(count * plan::kLineBytes) + Arena::room_for<std::byte*>(count));
}

/// All empty.
[[nodiscard]] inline CarrySlots take_slots(std::int64_t count, std::int64_t to_next_row, bool streams_parts,
                                           Arena& arena) noexcept {
  CarrySlots slots{
      .tails = {}, .heads = {}, .count = count, .to_next_row = to_next_row, .streams_parts = streams_parts};
  for (PartialLines* lines : {&slots.tails, &slots.heads}) {
    *lines = {arena.take<std::byte>(count * plan::kLineBytes), arena.take<std::byte*>(count)};
    std::fill_n(lines->seams, count, nullptr);
  }
  return slots;
}

}  // namespace restride::cpu
