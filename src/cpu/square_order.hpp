// Keeps the squares of a transposition from writing to too many lines of one set of L1 at once.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstdlib>
#include <span>

#include "cpu/arena.hpp"
#include "cpu/kernels/move.hpp"
#include "cpu/tuning.hpp"

namespace restride::cpu {

[[nodiscard]] inline std::int64_t room_for_squares(const SquareGoals& goals) noexcept {
  return goals.is_always ? Arena::room_for<std::byte>(kWideLaneBytes * kStagedSquarePitch) : 0;
}

/// The bit for the set of L1 that a row at this offset starts in.
[[nodiscard]] inline std::uint64_t set_of(std::int64_t offset) noexcept {
  return std::uint64_t{1} << (offset & (kPageBytes - 1)) / plan::kLineBytes;
}

inline void stage_if_crowded(ChannelSquares& program, const SquareGoals& goals, Arena& arena) noexcept {
  if (!goals.is_always || !program.splits || program.cells.count * program.cells.to < 2 * plan::kLineBytes) return;
  std::uint64_t sets = 0;
  for (const std::int64_t plane : std::span(program.planes, program.channels)) sets |= set_of(plane);
  if (program.channels <= goals.most_unstaged_in_set * std::popcount(sets)) return;
  program.staging = arena.take<std::byte>(program.channels * kStagedSquarePitch);
}

/// For a program that is not padded, where `MoveKernels::has_line_vectors`.
[[nodiscard]] inline SquareOrder order_squares(const Transposition& program, const SquareGoals& goals,
                                               Arena& arena) noexcept {
  if (!goals.is_always) return {};
  const std::int64_t side = kWideLaneBytes / program.width;
  const int most_abreast = static_cast<int>(std::clamp<std::int64_t>(goals.most_rows / side, 1, goals.most_abreast));
  // Counting would cost a small copy a tenth of its time.
  const bool are_close = program.to_rows == nullptr && std::abs(program.to_pitch) <= kAliasingPitch;
  if (are_close) return {.is_always = true, .abreast = most_abreast};

  std::uint64_t sets = 0;
  std::int64_t rows = 0;
  const auto add_square = [&] {
    for (const std::int64_t end = std::min(rows + side, program.to_row_count); rows < end; ++rows) {
      sets |= set_of(program.to_rows != nullptr ? program.to_rows[rows] : rows * program.to_pitch);
    }
  };
  const auto fit = [&](std::int64_t per_set) { return rows <= per_set * std::popcount(sets); };

  SquareOrder order{.is_always = true};
  add_square();
  if (program.width <= 4 && !fit(goals.most_unstaged_in_set) && program.from_row_count >= 2 * side) {
    order.staging = arena.take<std::byte>(side * kStagedSquarePitch);
    return order;
  }
  for (; order.abreast < most_abreast; ++order.abreast) {
    add_square();
    if (!fit(goals.most_in_set)) break;
  }
  return order;
}

}  // namespace restride::cpu
