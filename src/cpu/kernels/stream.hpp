// Writes staged rows to memory with streaming stores, joining the partial lines at their ends.
#pragma once

#include "cpu/kernels/bytes.hpp"
#include "cpu/kernels/pump.hpp"
#include "cpu/kernels/stream_part.hpp"

namespace restride::cpu::RESTRIDE_TARGET {

/// A plain store to a line that is not in the cache holds up every store behind it, so its line is asked for this many
/// rows ahead.
inline constexpr std::int64_t kRowsAhead = 8;

/// A line's worth of set bytes, then one of clear ones: a window on it is a mask for a line's first bytes.
inline constexpr std::int64_t kMasks[16] = {-1, -1, -1, -1, -1, -1, -1, -1};  // NOLINT(modernize-avoid-c-arrays)

inline std::int64_t place_in_line(const std::byte* address) noexcept {
  return static_cast<std::int64_t>(reinterpret_cast<std::uintptr_t>(address) % kLine);
}

[[gnu::always_inline]] inline void stream_lines(const std::byte* from, std::byte* to, std::int64_t begin,
                                                std::int64_t end) noexcept {
#pragma GCC unroll 1
  for (; begin + kLine <= end; begin += kLine) {
    for (int i = 0; i < kLine; i += kWidestBytes)
      bytes::stream(to + begin + i, bytes::load<kWidestBytes>(from + begin + i));
  }
}

/// The same for a long run. An Intel core holds up a load until a recent store to the same place in any page is done,
/// and a streaming store takes long. So all the loads of a group come before its stores.
[[gnu::always_inline]] inline void stream_groups(const std::byte* from, std::byte* to, std::int64_t begin,
                                                 std::int64_t end) noexcept {
  constexpr int kGroup = 4;
#pragma GCC unroll 1
  for (; begin + kGroup * kWidestBytes <= end; begin += kGroup * kWidestBytes) {
    decltype(bytes::load<kWidestBytes>(from)) group[kGroup];  // NOLINT(modernize-avoid-c-arrays): see target.hpp
    for (int i = 0; i < kGroup; ++i) group[i] = bytes::load<kWidestBytes>(from + begin + i * kWidestBytes);
    for (int i = 0; i < kGroup; ++i) bytes::stream(to + begin + i * kWidestBytes, group[i]);
  }
  stream_lines(from, to, begin, end);
}

/// Streams the line around `seam`: the bytes before it from one image of the line, the others from another.
[[gnu::always_inline]] inline void stream_joined(std::byte* seam, const std::byte* before,
                                                 const std::byte* after) noexcept {
  const std::int64_t place = place_in_line(seam);
  const std::byte* const masks = bytes::settled(reinterpret_cast<const std::byte*>(kMasks) + kLine - place);
  std::byte* const line = bytes::settled(seam - place);
  for (int i = 0; i < kLine; i += kWidestBytes) {
    bytes::stream(line + i, bytes::select(bytes::load<kWidestBytes>(masks + i), bytes::load<kWidestBytes>(before + i),
                                          bytes::load<kWidestBytes>(after + i)));
  }
}

/// Writes any part that waits in a slot: a head starts at its seam, and a tail ends there.
template <bool kIsHead>
[[gnu::always_inline]] inline void empty_slot(const CarrySlots& slots, std::int64_t slot) noexcept {
  const PartialLines& parts = kIsHead ? slots.heads : slots.tails;
  std::byte* const seam = parts.seams[slot];
  if (seam == nullptr) return;
  const std::int64_t place = place_in_line(seam);
  const std::byte* const from = parts.bytes + slot * kLine + (kIsHead ? place : 0);
  std::byte* const to = kIsHead ? seam : seam - place;
  const std::int64_t count = kIsHead ? kLine - place : place;
  if (slots.streams_parts) {
    stream_part(from, to, count);
  } else {
    __builtin_prefetch(parts.seams[bytes::lesser(slot + kRowsAhead, slots.count - 1)], 1);
    __builtin_memcpy(to, from, count);
  }
  parts.seams[slot] = nullptr;
}

[[gnu::always_inline]] inline void store_any_head(const CarrySlots& slots, std::int64_t slot) noexcept {
  empty_slot<true>(slots, slot);
}

[[gnu::always_inline]] inline void store_any_tail(const CarrySlots& slots, std::int64_t slot) noexcept {
  empty_slot<false>(slots, slot);
}

/// Starts a row that does not complete the tail in its slot.
[[gnu::noinline]] inline void start_afresh(const CarrySlots& slots, std::int64_t slot, const std::byte* from,
                                           std::byte* to, std::int64_t length) noexcept {
  store_any_tail(slots, slot);
  const std::int64_t place = place_in_line(to);
  if (place == 0) return;
  if (place + length < kLine) {
    __builtin_memcpy(to, from, length);
    return;
  }
  store_any_head(slots, slot);
  bytes::copy_line(from - place, slots.heads.bytes + slot * kLine);
  slots.heads.seams[slot] = to;
}

/// Deals with the partial lines at both ends of a row, and returns where its whole lines begin.
[[gnu::always_inline]] inline std::int64_t mend_ends(const CarrySlots& slots, std::int64_t slot, const std::byte* from,
                                                     std::byte* to, std::int64_t length) noexcept {
  std::byte* const tail = slots.tails.bytes + slot * kLine;
  const std::int64_t head_bytes = -place_in_line(to) & (kLine - 1);
  if (slots.tails.seams[slot] == to && head_bytes <= length) {
    stream_joined(to, tail, from - place_in_line(to));
  } else {
    start_afresh(slots, slot, from, to, length);
    if (head_bytes > length) return length;
  }

  std::byte* seam = to + length;
  const std::byte* const last_line = from + length - place_in_line(seam);
  const std::int64_t next = slot + slots.to_next_row;
  if (place_in_line(seam) == 0) {
    seam = nullptr;
  } else if (next < slots.count && slots.heads.seams[next] == seam) {
    stream_joined(seam, last_line, slots.heads.bytes + next * kLine);
    seam = slots.heads.seams[next] = nullptr;
  } else {
    bytes::copy_line(last_line, tail);
  }
  slots.tails.seams[slot] = seam;
  return head_bytes;
}

/// Streams all of a row that no other continues, partial lines too.
[[gnu::always_inline]] inline void stream_lone_row(const std::byte* from, std::byte* to, std::int64_t length) noexcept {
  const std::int64_t head = bytes::lesser(-place_in_line(to) & (kLine - 1), length);
  const std::int64_t tail = (length - head) & (kLine - 1);
  stream_part(from, to, head);
  stream_lines(from, to, head, length);
  stream_part(from + length - tail, to + length - tail, tail);
}

/// Streams a row of whole lines. Most have one or two, which a loop would be slow to start.
[[gnu::always_inline]] inline void stream_row(const std::byte* from, std::byte* to, std::int64_t length) noexcept {
  stream_lines(from, to, 0, kLine);
  if (length != kLine) stream_lines(from, to, kLine, 2 * kLine);
  if (length > 2 * kLine) stream_lines(from, to, 2 * kLine, length);
}

#ifdef RESTRIDE_HAS_LINE_VECTORS
/// Streams the bytes of `tail` that are before `to`, and as much of some lines as makes whole ones. The rest is the new
/// tail.
///
/// Lines are loaded as they were stored, and then rotated. A load across two recent stores would wait for them, and
/// they for the streaming stores before them.
[[gnu::always_inline]] inline void stream_rotated(std::byte* tail, const std::byte* from, std::byte* to,
                                                  std::int64_t length) noexcept {
  const auto address = reinterpret_cast<std::uintptr_t>(to);
  const bytes::Line picks = bytes::kPlacesInLine - (bytes::Line{} + static_cast<std::uint8_t>(address)) % kLine;
  auto* const first = reinterpret_cast<std::byte*>(address / kLine * kLine);
  bytes::Line before = bytes::load<kLine>(tail);
#pragma GCC unroll 2
  for (std::int64_t at = 0; at < length; at += kLine) {
    const bytes::Line rotated = bytes::permute(bytes::load<kLine>(from + at), picks);
    bytes::stream(first + at, picks >= kLine ? before : rotated);
    before = rotated;
  }
  bytes::store(tail, before);
}
#endif

/// Notes that the tail in a slot stops at `end`.
[[gnu::always_inline]] inline void leave_tail(const PartialLines& tails, std::int64_t slot, std::byte* end) noexcept {
  tails.seams[slot] = place_in_line(end) != 0 ? end : nullptr;
}

/// Streams a row that is as long as some whole lines, and that starts where the last row in its slot ended.
[[gnu::always_inline]] inline void stream_continuation(const PartialLines& tails, std::int64_t slot,
                                                       const std::byte* from, std::byte* to,
                                                       std::int64_t length) noexcept {
  std::byte* const tail = tails.bytes + slot * kLine;
#ifdef RESTRIDE_HAS_LINE_VECTORS
  stream_rotated(tail, from, to, length);
#else
  const std::int64_t place = place_in_line(to);
  const std::byte* const lines = bytes::settled(from - place);
  stream_joined(to, tail, lines);
  if (length != kLine) stream_row(lines + kLine, bytes::settled(to - place) + kLine, length - kLine);
  bytes::copy_line(lines + length, tail);
#endif
  leave_tail(tails, slot, to + length);
}

}  // namespace restride::cpu::RESTRIDE_TARGET
