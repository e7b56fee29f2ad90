#include "cpu/prefetch_list.hpp"

#include <algorithm>

#include "cpu/tuning.hpp"
#include "plan/footprint.hpp"

namespace restride::cpu {

using plan::Footprint;
using plan::kLineBytes;

namespace {

std::int64_t count_entries(const Footprint& footprint) noexcept { return footprint.runs() + footprint.lines(); }

}  // namespace

PrefetchList::PrefetchList(const plan::Axes& tile, const plan::Axes& full_tile, plan::Operand operand,
                           std::int64_t width, Arena& arena) noexcept {
  const Footprint footprint(tile, operand, width);
  if (count_entries(footprint) > count_entries(Footprint(full_tile, operand, width))) return;
  count_ = count_entries(footprint);
  runs_ = footprint.runs();
  run_bytes_ = footprint.run_bytes;

  auto* const starts = arena.take<std::int64_t>(count_);
  offsets_ = starts;
  std::int64_t* next = list_offsets(footprint.between_runs, operand, starts);
  for (std::int64_t run = 0; run < runs_; ++run) starts[run] += footprint.begin;
  for (std::int64_t first = 0; first < runs_; first += kPrefetchStreams) {
    for (std::int64_t along = kLineBytes; along < run_bytes_ + kLineBytes; along += kLineBytes) {
      for (std::int64_t run = first; run < std::min(first + kPrefetchStreams, runs_); ++run) {
        *next++ = starts[run] + std::min(along, run_bytes_) - 1;
      }
    }
  }
}

std::int64_t PrefetchList::room_for(const plan::Axes& full_tile, plan::Operand operand, std::int64_t width) noexcept {
  return Arena::room_for<std::int64_t>(count_entries(Footprint(full_tile, operand, width)));
}

}  // namespace restride::cpu
