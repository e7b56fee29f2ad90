#include "cpu/kernels/pump.hpp"

#include "cpu/kernels/bytes.hpp"

namespace restride::cpu::RESTRIDE_TARGET {
namespace {

using namespace bytes;

constexpr std::int64_t kLine = 64;
/// A plain store to a line that is not in the cache holds up every store behind it, so its line is asked for this many
/// runs ahead.
constexpr std::int64_t kRunsAhead = 8;

/// A line's worth of set bytes, then one of clear ones: a window on it is a mask for a line's first bytes.
constexpr std::int64_t kMasks[16] = {-1, -1, -1, -1, -1, -1, -1, -1};  // NOLINT(modernize-avoid-c-arrays)

std::int64_t place_in_line(const std::byte* address) noexcept {
  return static_cast<std::int64_t>(reinterpret_cast<std::uintptr_t>(address) % kLine);
}

[[gnu::always_inline]] inline void prefetch_until(Prefetch& lines, std::int64_t due) noexcept {
  due = lesser(due, lines.count);
  for (std::int64_t i = lines.done; i < due; ++i) __builtin_prefetch(lines.base + lines.offsets[i], 0, 2);
  if (due > lines.done) lines.done = due;
}

void empty_slot(const std::byte* line, std::byte*& end) noexcept {
  const std::int64_t held = place_in_line(end);
  __builtin_memcpy(end - held, line, held);
  end = nullptr;
}

/// Streams the line whose first `held` bytes are in `line` and whose others start `run`.
[[gnu::always_inline]] inline void complete_line(const std::byte* line, std::int64_t held, const std::byte* run,
                                                 std::byte* to) noexcept {
  for (int i = 0; i < kLine; i += kVectorBytes) {
    const auto mask = load<kVectorBytes>(reinterpret_cast<const std::byte*>(kMasks) + kLine - held + i);
    stream(to - held + i, (load<kVectorBytes>(line + i) & mask) | (load<kVectorBytes>(run - held + i) & ~mask));
  }
}

/// Deals with both ends of the next run, and leaves its whole lines to the caller.
[[gnu::always_inline]] inline void begin_run(Drain& drain) noexcept {
  const std::byte* from = drain.staged;
  std::byte* to = drain.dst + *drain.offsets;
  std::int64_t left = drain.run_bytes;
  std::byte* const line = drain.slots.lines;
  std::byte*& end = *drain.slots.ends;

  if (const std::int64_t place = place_in_line(to); place != 0 || left % kLine != 0) {
    const std::int64_t head = lesser(left, (kLine - place) % kLine);
    if (end == to && place + head == kLine) {
      complete_line(line, place, from, to);
      end = nullptr;
    } else {
      if (drain.runs_left > kRunsAhead) {
        if (head != 0) __builtin_prefetch(drain.dst + drain.offsets[kRunsAhead], 1);
        if (end != nullptr) __builtin_prefetch(drain.slots.ends[kRunsAhead], 1);
      }
      if (end != nullptr) empty_slot(line, end);
      if (head != 0) __builtin_memcpy(to, from, head);
    }
    from += head;
    to += head;
    left -= head;
    if (const std::int64_t tail = left % kLine; tail != 0) {
      for (int i = 0; i < kLine; i += kVectorBytes) store(line + i, load<kVectorBytes>(from + left - tail + i));
      end = to + left;
    }
  }

  drain.from = from;
  drain.to = to;
  drain.lines_left = left / kLine;
  drain.done += drain.run_bytes - drain.lines_left * kLine;
  drain.staged += drain.pitch;
  drain.slots.lines += kLine;
  ++drain.slots.ends;
  ++drain.offsets;
  --drain.runs_left;
}

[[gnu::always_inline]] inline void drain_until(Drain& state, std::int64_t due) noexcept {
  Drain drain = state;  // In registers, where the stores cannot alias it.
  while (drain.done < due) {
    if (drain.lines_left == 0) {
      if (drain.runs_left == 0) break;
      begin_run(drain);
    }
    for (; drain.lines_left > 0 && drain.done < due; --drain.lines_left) {
      for (int i = 0; i < kLine; i += kVectorBytes) stream(drain.to + i, load<kVectorBytes>(drain.from + i));
      drain.from += kLine;
      drain.to += kLine;
      drain.done += kLine;
    }
  }
  state = drain;
}

void advance(Pump& pump, std::int64_t bytes) noexcept {
  const std::int64_t progress = pump.progress += bytes;
  prefetch_until(pump.src, progress * pump.src.rate >> kRateBits);
  if (pump.drain.rate != 0) {
    drain_until(pump.drain, progress * pump.drain.rate >> kRateBits);
  } else {
    prefetch_until(pump.dst, progress * pump.dst.rate >> kRateBits);
  }
}

void finish(Pump& pump) noexcept {
  prefetch_until(pump.src, INT64_MAX);
  prefetch_until(pump.dst, INT64_MAX);
  drain_until(pump.drain, INT64_MAX);
}

void flush(CarrySlots slots, std::int64_t count) noexcept {
  for (std::int64_t i = 0; i < count; ++i) {
    if (slots.ends[i] != nullptr) empty_slot(slots.lines + i * kLine, slots.ends[i]);
  }
  fence_streams();
}

}  // namespace

const PumpKernels kPumpKernels{advance, finish, flush};

}  // namespace restride::cpu::RESTRIDE_TARGET
