#include "cpu/prefetch_list.hpp"

#include <algorithm>
#include <array>

#include "cpu/tuning.hpp"
#include "plan/footprint.hpp"

namespace restride::cpu {

using plan::Footprint;
using plan::kLineBytes;

namespace {

/// A run that does not start on a line touches one more, so its last byte is listed too.
std::int64_t count_entries(const Footprint& footprint) noexcept { return footprint.lines() + footprint.runs(); }

}  // namespace

std::span<const std::int64_t> list_lines(const plan::Axes& tile, const plan::Axes& full_tile, plan::Operand operand,
                                         std::int64_t width, Arena& arena) noexcept {
  const Footprint footprint(tile, operand, width);
  const std::int64_t capacity = count_entries(Footprint(full_tile, operand, width));
  auto* const lines = arena.take<std::int64_t>(capacity);
  std::int64_t count = 0;

  std::array<std::int64_t, kPrefetchStreams> starts{};
  std::size_t waiting = 0;
  const auto list_waiting = [&] {
    for (std::int64_t along = 0; along < footprint.run_bytes + kLineBytes; along += kLineBytes) {
      for (std::size_t run = 0; run < waiting && count < capacity; ++run) {
        lines[count++] = starts[run] + std::min(along, footprint.run_bytes - 1);
      }
    }
    waiting = 0;
  };
  for_each_offset(footprint.between_runs, {}, [&](const plan::Offsets& run) {
    starts[waiting++] = footprint.begin + run[operand];
    if (waiting == starts.size()) list_waiting();
  });
  list_waiting();
  return {lines, lines + count};
}

std::int64_t room_for_lines(const plan::Axes& full_tile, plan::Operand operand, std::int64_t width) noexcept {
  return Arena::room_for<std::int64_t>(count_entries(Footprint(full_tile, operand, width)));
}

}  // namespace restride::cpu
