#include "cpu/strip_target.hpp"

#include "cpu/carry_slots.hpp"
#include "cpu/kernel_tables.hpp"

namespace restride::cpu {

using plan::kDst;
using plan::kLineBytes;

namespace {

/// How many steps of `stride` bytes lead back from `first` to the start of a line; 0 if no whole number does.
std::int64_t lead_onto_line(const std::byte* first, std::int64_t stride) noexcept {
  const auto place = static_cast<std::int64_t>(reinterpret_cast<std::uintptr_t>(first) % kLineBytes);
  std::int64_t lead = plan::steps_per_whole_lines(stride) - 1;
  while (lead > 0 && lead * stride % kLineBytes != place) --lead;
  return lead;
}

}  // namespace

StripTarget::StripTarget(const Strips& strips, Isa isa, std::byte* dst, Arena& arena) noexcept
    : strips_(strips),
      pump_kernels_(pump_kernels(isa)),
      dst_(dst),
      lead_(strips.is_in_phase() ? lead_onto_line(dst + strips.matrices.origin[kDst], strips.matrices.dst_step) : 0),
      wrap_(find_wrap(strips, lead_)),
      slots_(take_slots(strips.breadth, wrap_.columns, strips.streams_parts, arena)),
      offsets_(arena.take<std::int64_t>(strips.breadth)) {}

std::int64_t StripTarget::room_for(const Strips& strips) noexcept {
  return room_for_slots(strips.breadth) + Arena::room_for<std::int64_t>(strips.breadth);
}

StripColumns StripTarget::columns_of(const Strip& strip) noexcept {
  if (first_listed_ != strip.first_read) {
    first_listed_ = strip.first_read;
    plan::Odometer(strips_.matrices.across, kDst, first_listed_).list({offsets_, offsets_ + strips_.breadth});
  }
  const std::int64_t step = strips_.matrices.dst_step;
  std::byte* const base = dst_ + strip.dst_origin + strip.top * step;
  return {.base = base,
          .offsets = offsets_,
          .pitch = strips_.matrices.across.size() == 1 ? strips_.matrices.across[0].stride[kDst] : 0,
          .start_lanes = strips_.phase >= kLaneBytes && reinterpret_cast<std::uintptr_t>(base) % kLaneBytes == 0,
          .begin = strip.left - strip.first_read,
          .end = strips_.breadth,
          .bytes = strip.height * strips_.dst_width,
          .fit = fit_of(strip, base),
          .slots = slots_,
          .shares_slot = strips_.is_banded && strips_.down == 1 && wrap_.columns == 1,
          .cells = {strip.height, strips_.dst_width, step},
          .prefetch_ahead = plan::ceil_div(kSteppedPrefetchBytes, strip.height * step),
          .streams_cells = strips_.streams_cells};
}

void StripTarget::flush() noexcept {
  Pump pump;
  pump.drain.slots = slots_;
  pump_kernels_.flush(pump);
}

StripColumns::Fit StripTarget::fit_of(const Strip& strip, const std::byte* base) const noexcept {
  using enum StripColumns::Fit;
  if (strips_.is_cached) return cached;
  if (strips_.is_stepped()) return stepped;
  if (strip.height * strips_.dst_width % kLineBytes != 0) return ragged;
  if (strips_.is_in_phase() && reinterpret_cast<std::uintptr_t>(base) % kLineBytes == 0) return whole_lines;
  // The last tail of a column may meet the first head of the next.
  return strip.follows_above && strip.top + strip.height < strips_.matrices.height ? continuations : ragged;
}

}  // namespace restride::cpu
