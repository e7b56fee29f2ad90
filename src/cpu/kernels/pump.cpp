#include "cpu/kernels/pump.hpp"

#include "cpu/kernels/bytes.hpp"

namespace restride::cpu::RESTRIDE_TARGET {
namespace {

using namespace bytes;

/// A plain store to a line that is not in the cache holds up every store behind it, so its line is asked for this many
/// rows ahead.
constexpr std::int64_t kRowsAhead = 8;

/// A line's worth of set bytes, then one of clear ones: a window on it is a mask for a line's first bytes.
constexpr std::int64_t kMasks[16] = {-1, -1, -1, -1, -1, -1, -1, -1};  // NOLINT(modernize-avoid-c-arrays)

std::int64_t place_in_line(const std::byte* address) noexcept {
  return static_cast<std::int64_t>(reinterpret_cast<std::uintptr_t>(address) % kLine);
}

[[gnu::always_inline]] inline void prefetch(Prefetch& lines, std::int64_t newly_owed) noexcept {
  std::int64_t owed = lines.owed + newly_owed;
  for (; owed > 0 && lines.group != lines.end; owed -= 1 << kRateBits) {
    const std::int64_t along = lines.along;
    const std::byte* const base = lines.base + lesser(along, lines.reach);
    const std::int64_t* const group = lines.group;
#pragma GCC unroll 8
    for (int i = 0; i < kPrefetchStreams; ++i) __builtin_prefetch(base + group[i], 0, 2);
    lines.along = along < lines.reach ? along + lines.step : 0;
    if (along >= lines.reach) lines.group += kPrefetchStreams;
  }
  lines.owed = owed;
}

[[gnu::always_inline]] inline void stream_lines(const std::byte* from, std::byte* to, std::int64_t begin,
                                                std::int64_t end) noexcept {
#pragma GCC unroll 1
  for (; begin + kLine <= end; begin += kLine) {
    for (int i = 0; i < kLine; i += kVectorBytes) stream(to + begin + i, load<kVectorBytes>(from + begin + i));
  }
}

/// Streams the line around `seam`: the bytes before it from one image of the line, the others from another.
[[gnu::always_inline]] inline void stream_joined(std::byte* seam, const std::byte* before,
                                                 const std::byte* after) noexcept {
  const std::int64_t place = place_in_line(seam);
  for (int i = 0; i < kLine; i += kVectorBytes) {
    const auto mask = load<kVectorBytes>(reinterpret_cast<const std::byte*>(kMasks) + kLine - place + i);
    stream(seam - place + i, select(mask, load<kVectorBytes>(before + i), load<kVectorBytes>(after + i)));
  }
}

void store_head(const PartialLines& heads, std::int64_t slot) noexcept {
  const std::int64_t place = place_in_line(heads.seams[slot]);
  __builtin_memcpy(heads.seams[slot], heads.bytes + slot * kLine + place, kLine - place);
  heads.seams[slot] = nullptr;
}

void store_tail(const PartialLines& tails, std::int64_t slot) noexcept {
  const std::int64_t place = place_in_line(tails.seams[slot]);
  __builtin_memcpy(tails.seams[slot] - place, tails.bytes + slot * kLine, place);
  tails.seams[slot] = nullptr;
}

/// Starts a row that does not complete the tail in its slot.
[[gnu::noinline]] void start_afresh(const Drain& drain, std::int64_t row) noexcept {
  const CarrySlots& slots = drain.slots;
  const std::int64_t slot = drain.first_slot + row;
  const std::int64_t later = lesser(slot + kRowsAhead, slots.count - 1);
  if (slots.tails.seams[slot] != nullptr) {
    __builtin_prefetch(slots.tails.seams[later], 1);
    store_tail(slots.tails, slot);
  }

  const std::byte* const from = drain.staged + row * drain.pitch;
  std::byte* const to = drain.dst + drain.offsets[row];
  const std::int64_t place = place_in_line(to);
  if (place == 0) return;
  if (place + drain.row_bytes < kLine) {
    __builtin_memcpy(to, from, drain.row_bytes);
    return;
  }
  if (slots.heads.seams[slot] != nullptr) {
    __builtin_prefetch(slots.heads.seams[later], 1);
    store_head(slots.heads, slot);
  }
  copy_line(from - place, slots.heads.bytes + slot * kLine);
  slots.heads.seams[slot] = to;
}

/// Deals with the partial lines at both ends of a row, and returns where its whole lines begin.
[[gnu::always_inline]] inline std::int64_t mend_ends(const Drain& drain, std::int64_t row, const std::byte* from,
                                                     std::byte* to, std::int64_t bytes) noexcept {
  const CarrySlots& slots = drain.slots;
  const std::int64_t slot = drain.first_slot + row;
  std::byte* const tail = slots.tails.bytes + slot * kLine;
  const std::int64_t head_bytes = -place_in_line(to) & (kLine - 1);
  if (slots.tails.seams[slot] == to && head_bytes <= bytes) {
    stream_joined(to, tail, from - place_in_line(to));
  } else {
    start_afresh(drain, row);
    if (head_bytes > bytes) return bytes;
  }

  std::byte* seam = to + bytes;
  const std::byte* const last_line = from + bytes - place_in_line(seam);
  const std::int64_t next = slot + slots.to_next_row;
  if (place_in_line(seam) == 0) {
    seam = nullptr;
  } else if (next < slots.count && slots.heads.seams[next] == seam) {
    stream_joined(seam, last_line, slots.heads.bytes + next * kLine);
    seam = slots.heads.seams[next] = nullptr;
  } else {
    copy_line(last_line, tail);
  }
  slots.tails.seams[slot] = seam;
  return head_bytes;
}

[[gnu::always_inline]] inline void drain_until(Drain& drain, std::int64_t due) noexcept {
  const std::int64_t first = drain.done;
  drain.done = due = lesser(due, drain.count);
  const std::int64_t bytes = drain.row_bytes;
  const auto is_ragged = [bytes](const std::byte* to) { return (place_in_line(to) | (bytes & (kLine - 1))) != 0; };

  if (drain.is_whole_lines) {
    // In locals, which the stores cannot change.
    std::byte* const dst = drain.dst;
    const std::int64_t* const offsets = drain.offsets;
    const std::byte* from = drain.staged + first * bytes;
    for (std::int64_t row = first; row < due; ++row, from += bytes) {
      std::byte* const to = dst + offsets[row];
      stream_lines(from, to, 0, kLine);
      if (bytes != kLine) stream_lines(from, to, kLine, 2 * kLine);
      if (bytes > 2 * kLine) stream_lines(from, to, 2 * kLine, bytes);
    }
    return;
  }
  if (drain.piece_bits == 0) {
    for (std::int64_t row = first; row < due; ++row) {
      const std::byte* const from = drain.staged + row * drain.pitch;
      std::byte* const to = drain.dst + drain.offsets[row];
      stream_lines(from, to, is_ragged(to) ? mend_ends(drain, row, from, to, bytes) : 0, bytes);
    }
    return;
  }
  for (std::int64_t piece = first; piece < due; ++piece) {
    const std::int64_t row = piece >> drain.piece_bits;
    const std::int64_t skipped = (piece - (row << drain.piece_bits)) * drain.piece_bytes;
    const std::byte* const from = drain.staged + row * drain.pitch;
    std::byte* const to = drain.dst + drain.offsets[row];
    if (skipped == 0 && is_ragged(to)) mend_ends(drain, row, from, to, bytes);
    const std::int64_t begin = skipped + (-place_in_line(to) & (kLine - 1));
    stream_lines(from, to, begin, lesser(begin + drain.piece_bytes, bytes));
  }
}

void advance(Pump& pump, std::int64_t bytes) noexcept {
  pump.progress += bytes;
  prefetch(pump.src, bytes * pump.src.rate);
  if (pump.drain.count != 0) {
    drain_until(pump.drain, pump.progress * pump.drain.rate >> kRateBits);
  } else {
    prefetch(pump.dst, bytes * pump.dst.rate);
  }
}

void finish_tile(Pump& pump, std::int64_t work) noexcept {
  if (pump.progress < work) advance(pump, work - pump.progress);
  drain_until(pump.drain, INT64_MAX);
}

void finish_panel(Pump& pump) noexcept {
  prefetch(pump.src, INT64_MAX / 2);
  prefetch(pump.dst, INT64_MAX / 2);
  pump.src = pump.dst = {};
}

void flush(Pump& pump) noexcept {
  drain_until(pump.drain, INT64_MAX);
  const CarrySlots& slots = pump.drain.slots;
  for (std::int64_t slot = 0; slot < slots.count; ++slot) {
    const std::int64_t later = lesser(slot + kRowsAhead, slots.count - 1);
    if (slots.heads.seams[slot] != nullptr) {
      __builtin_prefetch(slots.heads.seams[later], 1);
      store_head(slots.heads, slot);
    }
    if (slots.tails.seams[slot] != nullptr) {
      __builtin_prefetch(slots.tails.seams[later], 1);
      store_tail(slots.tails, slot);
    }
  }
  fence_streams();
}

}  // namespace

const PumpKernels kPumpKernels{advance, finish_tile, finish_panel, flush};

}  // namespace restride::cpu::RESTRIDE_TARGET
