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

[[gnu::always_inline]] inline void prefetch_until(Prefetch& lines, std::int64_t due) noexcept {
  const std::byte* const base = lines.base;
  const std::int64_t* const offsets = lines.offsets;
  std::int64_t done = lines.done;
  due = lesser(due, lines.count);
  for (; done + 4 <= due; done += 4) {
    for (int i = 0; i < 4; ++i) __builtin_prefetch(base + offsets[done + i], 0, 2);
  }
  lines.done = done;
}

void prefetch_rest(Prefetch& lines) noexcept {
  for (std::int64_t i = lines.done; i < lines.count; ++i) __builtin_prefetch(lines.base + lines.offsets[i], 0, 2);
  lines.done = lines.count;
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

/// Slots are emptied in rising order, so that a head has had its chance to meet the tail before it.
[[gnu::always_inline]] inline void empty_slot(const CarrySlots& slots, std::int64_t slot) noexcept {
  if (std::byte* const seam = slots.heads.seams[slot]) {
    const std::int64_t place = place_in_line(seam);
    __builtin_memcpy(seam, slots.heads.bytes + slot * kLine + place, kLine - place);
    slots.heads.seams[slot] = nullptr;
  }
  if (std::byte* const seam = slots.tails.seams[slot]) {
    const std::byte* const tail = slots.tails.bytes + slot * kLine;
    if (slots.heads.seams[slot + 1] == seam) {
      stream_joined(seam, tail, slots.heads.bytes + (slot + 1) * kLine);
      slots.heads.seams[slot + 1] = nullptr;
    } else {
      __builtin_memcpy(seam - place_in_line(seam), tail, place_in_line(seam));
    }
    slots.tails.seams[slot] = nullptr;
  }
}

/// Starts a row that does not complete the tail in its slot.
[[gnu::noinline]] void start_afresh(const Drain& drain, std::int64_t row) noexcept {
  const CarrySlots& slots = drain.slots;
  const std::int64_t slot = drain.first_slot + row;
  if (row + kRowsAhead < drain.count >> drain.piece_bits) {
    if (const std::int64_t later = slot + kRowsAhead; slots.tails.seams[later] != slots.heads.seams[later + 1]) {
      __builtin_prefetch(slots.tails.seams[later], 1);
      __builtin_prefetch(slots.heads.seams[later + 1], 1);
    }
  }
  empty_slot(slots, slot);

  const std::byte* const from = drain.staged + row * drain.pitch;
  std::byte* const to = drain.dst + drain.offsets[row];
  const std::int64_t place = place_in_line(to);
  if (place == 0) return;
  if (place + drain.row_bytes < kLine) {
    __builtin_memcpy(to, from, drain.row_bytes);
  } else {
    copy_line(from - place, slots.heads.bytes + slot * kLine);
    slots.heads.seams[slot] = to;
  }
}

/// Deals with the partial lines at both ends of a row, and returns where its whole lines begin.
[[gnu::always_inline]] inline std::int64_t mend_ends(const Drain& drain, std::int64_t row, const std::byte* from,
                                                     std::byte* to, std::int64_t bytes) noexcept {
  std::byte* const tail = drain.slots.tails.bytes + (drain.first_slot + row) * kLine;
  std::byte*& seam = drain.slots.tails.seams[drain.first_slot + row];
  const std::int64_t head_bytes = -place_in_line(to) & (kLine - 1);
  if (seam == to && head_bytes <= bytes) {
    stream_joined(to, tail, from - place_in_line(to));
  } else {
    start_afresh(drain, row);
    if (head_bytes > bytes) return bytes;
  }
  const std::int64_t tail_bytes = place_in_line(to + bytes);
  copy_line(from + bytes - tail_bytes, tail);
  seam = tail_bytes != 0 ? to + bytes : nullptr;
  return head_bytes;
}

[[gnu::always_inline]] inline void drain_until(Drain& drain, std::int64_t due) noexcept {
  const std::int64_t first = drain.done;
  drain.done = due = lesser(due, drain.count);
  const std::int64_t bytes = drain.row_bytes;
  const auto is_ragged = [bytes](const std::byte* to) { return (place_in_line(to) | (bytes & (kLine - 1))) != 0; };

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
  const std::int64_t progress = pump.progress += bytes;
  prefetch_until(pump.src, progress * pump.src.rate >> kRateBits);
  if (pump.drain.count != 0) {
    drain_until(pump.drain, progress * pump.drain.rate >> kRateBits);
  } else {
    prefetch_until(pump.dst, progress * pump.dst.rate >> kRateBits);
  }
}

void finish(Pump& pump) noexcept {
  prefetch_rest(pump.src);
  prefetch_rest(pump.dst);
  drain_until(pump.drain, INT64_MAX);
}

void flush(const CarrySlots& slots, std::int64_t count) noexcept {
  for (std::int64_t slot = 0; slot < count; ++slot) empty_slot(slots, slot);
  fence_streams();
}

}  // namespace

const PumpKernels kPumpKernels{advance, finish, flush};

}  // namespace restride::cpu::RESTRIDE_TARGET
