#include "cpu/kernels/pump.hpp"

#include "cpu/kernels/outlet_writer.hpp"
#include "cpu/kernels/prefetch.hpp"
#include "cpu/kernels/stream.hpp"

namespace restride::cpu::RESTRIDE_TARGET {
namespace {

using namespace bytes;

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
    for (std::int64_t row = first; row < due; ++row, from += bytes) stream_row(from, dst + offsets[row], bytes);
    return;
  }
  if (drain.piece_bits == 0) {
    for (std::int64_t row = first; row < due; ++row) {
      const std::byte* const from = drain.staged + row * drain.pitch;
      std::byte* const to = drain.dst + drain.offsets[row];
      stream_lines(from, to, is_ragged(to) ? mend_ends(drain.slots, drain.first_slot + row, from, to, bytes) : 0,
                   bytes);
    }
    return;
  }
  for (std::int64_t piece = first; piece < due; ++piece) {
    const std::int64_t row = piece >> drain.piece_bits;
    const std::int64_t skipped = (piece - (row << drain.piece_bits)) * drain.piece_bytes;
    const std::byte* const from = drain.staged + row * drain.pitch;
    std::byte* const to = drain.dst + drain.offsets[row];
    if (skipped == 0 && is_ragged(to)) mend_ends(drain.slots, drain.first_slot + row, from, to, bytes);
    const std::int64_t begin = skipped + (-place_in_line(to) & (kLine - 1));
    stream_groups(from, to, begin, lesser(begin + drain.piece_bytes, bytes));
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
#ifdef RESTRIDE_HAS_LINE_VECTORS
  if (pump.outlet != nullptr) close(*pump.outlet);
#endif
  fence_streams();
}

void stream_now(const std::byte* from, std::byte* to, std::int64_t bytes) noexcept {
  stream_groups(from, to, 0, bytes);
}

}  // namespace

const PumpKernels kPumpKernels{advance, finish_tile, finish_panel, flush, stream_now};

}  // namespace restride::cpu::RESTRIDE_TARGET
