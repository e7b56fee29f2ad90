// Takes a group of columns from an exchange's buffer to the destination.
#pragma once

#include "cpu/kernels/exchange_programs.hpp"
#include "cpu/kernels/nest.hpp"
#include "cpu/kernels/strip_columns.hpp"

namespace restride::cpu::RESTRIDE_TARGET {

/// Takes a whole group, or a single column. The first one has the number `column`, and its top lane is at `lanes`.
using GroupKernel = void (*)(const Exchange& exchange, const std::byte* lanes, std::int64_t column,
                             std::int64_t count) noexcept;

/// Unless columns are whole lines, they are staged before a step's fill and written after it. A load that spans two
/// recent stores would wait for them, and they for the streaming stores before them.
struct GroupDrain {
  GroupKernel before_fill = nullptr;
  GroupKernel after_fill = nullptr;
};

/// Joins the lanes of a column, as far as the line that holds its end, and calls `put(offset, vector)` with them.
template <LegShape kLegs, int kPitch>
[[gnu::always_inline]] inline void join_column(const std::byte* lanes, std::int64_t length, const auto& put) noexcept {
#pragma GCC unroll 16
  for (int band = 0; band < kLegs.bands; band += kLanes) {
    const int at = band * kLaneBytes;
    if (at != 0 && at % kLine == 0 && at >= length) break;
    put(at, bytes::load_lanes<kLanes>([&](int i) { return lanes + (band + i) * kPitch; }));
  }
}

/// Calls `use(column, to)` in the order of their lanes. If columns are evenly spaced, no address waits for a load, so
/// its page is looked up sooner.
template <bool kAreEven>
[[gnu::always_inline]] inline void for_each_column(const Exchange& exchange, std::int64_t column, std::int64_t count,
                                                   const auto& use) noexcept {
  const std::int64_t pitch = exchange.waiting.pitch;
  std::byte* const base = exchange.waiting.base;
  const std::int64_t* const offsets = exchange.waiting.offsets;
  std::byte* to = kAreEven ? base + (offsets[0] + column * pitch) : nullptr;
  std::int64_t hop = exchange.reader.gap;
  std::int64_t hop_bytes = hop * pitch;
#pragma GCC unroll 1
  for (; count > 0; --count) {
    if constexpr (!kAreEven) to = base + offsets[column];
    use(column, bytes::settled(to));
    if constexpr (kAreEven) to += hop_bytes;
    column += hop;
    hop = 1 - hop;
    hop_bytes = pitch - hop_bytes;
  }
}

template <LegShape kLegs, int kPitch, bool kAreEven>
void stream_group(const Exchange& exchange, const std::byte* lanes, std::int64_t first, std::int64_t count) noexcept {
  const std::int64_t length = exchange.waiting.bytes;
  for_each_column<kAreEven>(exchange, first, count, [&](std::int64_t, std::byte* to) __attribute__((always_inline)) {
    join_column<kLegs, kPitch>(lanes, length, [to](int at, auto vector) { bytes::stream(to + at, vector); });
    lanes = bytes::settled(lanes + kLaneBytes);
  });
}

template <LegShape kLegs, int kPitch>
void stage_group(const Exchange& exchange, const std::byte* lanes, std::int64_t /*first*/,
                 std::int64_t count) noexcept {
  const std::int64_t length = exchange.waiting.bytes;
  std::byte* to = exchange.staged;
#pragma GCC unroll 1
  for (; count > 0; --count, lanes += kLaneBytes, to += kLegs.staged_pitch) {
    join_column<kLegs, kPitch>(lanes, length, [to](int at, auto vector) { bytes::store(to + at, vector); });
  }
}

inline void write_group(const Exchange& exchange, const std::byte* /*lanes*/, std::int64_t first,
                        std::int64_t count) noexcept {
  const std::byte* staged = exchange.staged;
  for_each_column<false>(exchange, first, count, [&](std::int64_t column, std::byte*) __attribute__((always_inline)) {
    write_column<StripColumns::Fit::ragged>(exchange.waiting, column, staged);
    staged += exchange.legs.staged_pitch;
  });
}

/// For continuations of the usual length, which unrolls the loops.
template <LegShape kLegs, bool kAreEven>
void continue_group(const Exchange& exchange, const std::byte* /*lanes*/, std::int64_t first,
                    std::int64_t count) noexcept {
  const std::byte* staged = exchange.staged;
  const PartialLines tails = exchange.waiting.slots.tails;
  for_each_column<kAreEven>(exchange, first, count,
                            [&](std::int64_t column, std::byte* to) __attribute__((always_inline)) {
                              stream_continuation(tails, column, staged, to, kLegs.column_bytes);
                              staged += kLegs.staged_pitch;
                            });
}

/// The same with no staging, if each column starts a lane of its line. Its lanes are rotated as they are loaded, so the
/// first line has both its head and its tail.
template <LegShape kLegs, int kPitch, bool kAreEven>
void rotate_group(const Exchange& exchange, const std::byte* lanes, std::int64_t first, std::int64_t count) noexcept {
  constexpr int kEnd = kLegs.bands * kPitch;
  static constexpr std::int64_t kAround[] = {kEnd - 3 * kPitch, kEnd - 2 * kPitch, kEnd - kPitch, 0, kPitch,
                                             2 * kPitch,        3 * kPitch,        4 * kPitch};
  const PartialLines tails = exchange.waiting.slots.tails;
  for_each_column<kAreEven>(
      exchange, first, count, [&](std::int64_t column, std::byte* to) __attribute__((always_inline)) {
        const std::int64_t place = place_in_line(to);
        const std::int64_t* const bands = bytes::settled(kAround + 3 - static_cast<std::uint64_t>(place) / kLaneBytes);
        const std::byte* const masks = bytes::settled(reinterpret_cast<const std::byte*>(kMasks) + kLine - place);
        std::byte* const line = bytes::settled(to - place);
        std::byte* const tail = tails.bytes + column * kLine;
#pragma GCC unroll 2
        for (int at = 0; at < kLine; at += kVectorBytes) {
          const auto ends = bytes::load_lanes<kLanes>([&](int i) { return lanes + bands[at / kLaneBytes + i]; });
          bytes::stream(line + at, bytes::select(bytes::load<kVectorBytes>(masks + at),
                                                 bytes::load<kVectorBytes>(tail + at), ends));
          bytes::store(tail + at, ends);
        }
        const std::byte* const rest = bytes::settled(lanes + bands[4]);
#pragma GCC unroll 14
        for (int band = 0; band < kLegs.bands - 4; band += kLanes) {
          bytes::stream(line + kLine + band * kLaneBytes,
                        bytes::load_lanes<kLanes>([&](int i) { return rest + (band + i) * kPitch; }));
        }
        leave_tail(tails, column, to + kLegs.column_bytes);
        lanes = bytes::settled(lanes + kLaneBytes);
      });
}

/// `kPitch` leads from band to band.
template <LegShape kLegs, int kPitch>
GroupDrain choose_drain(const StripColumns& columns) noexcept {
  using enum StripColumns::Fit;
  const bool are_even = columns.pitch != 0;
  if (columns.fit == whole_lines)
    return {are_even ? stream_group<kLegs, kPitch, true> : stream_group<kLegs, kPitch, false>};
  const GroupKernel stage = stage_group<kLegs, kPitch>;
  if (columns.fit != continuations || columns.bytes != kLegs.column_bytes) return {stage, write_group};
  if (columns.start_lanes) return {are_even ? rotate_group<kLegs, kPitch, true> : rotate_group<kLegs, kPitch, false>};
  return {stage, are_even ? continue_group<kLegs, true> : continue_group<kLegs, false>};
}

}  // namespace restride::cpu::RESTRIDE_TARGET
