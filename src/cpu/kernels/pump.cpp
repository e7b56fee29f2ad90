#include "cpu/kernels/pump.hpp"

#include "cpu/kernels/outlet_writer.hpp"
#include "cpu/kernels/prefetch.hpp"
#include "cpu/kernels/stream.hpp"

namespace restride::cpu::RESTRIDE_TARGET {
namespace {

using namespace bytes;

[[gnu::always_inline]] inline bool is_ragged(const std::byte* to, std::int64_t bytes) noexcept {
  return (place_in_line(to) | (bytes & (kLine - 1))) != 0;
}

[[gnu::noinline]] void drain_rows(Drain& drain, std::int64_t due) noexcept {
  const std::int64_t first = drain.done;
  drain.done = due = lesser(due, drain.count);
  const std::int64_t bytes = drain.row_bytes;
  if (drain.is_whole_lines) {
    // In locals, which the stores cannot change.
    std::byte* const dst = drain.dst;
    const std::int64_t* const offsets = drain.offsets;
    const std::byte* from = drain.staged + first * bytes;
    for (std::int64_t row = first; row < due; ++row, from += bytes) stream_row(from, dst + offsets[row], bytes);
    return;
  }
  if (drain.has_lone_rows) {
    for (std::int64_t row = first; row < due; ++row) {
      stream_lone_row(drain.staged + row * drain.pitch, drain.dst + drain.offsets[row], bytes);
    }
    return;
  }
  for (std::int64_t row = first; row < due; ++row) {
    const std::byte* const from = drain.staged + row * drain.pitch;
    std::byte* const to = drain.dst + drain.offsets[row];
    stream_lines(from, to, is_ragged(to, bytes) ? mend_ends(drain.slots, drain.first_slot + row, from, to, bytes) : 0,
                 bytes);
  }
}

[[gnu::noinline]] void drain_across_rows(Drain& drain, std::int64_t due) noexcept {
  for (due = lesser(due, drain.count); drain.done < due;) {
    OpenRow& row = drain.row;
    if (drain.done == row.end) {
      row.from = drain.staged + row.next * drain.pitch;
      row.to = drain.dst + drain.offsets[row.next];
      row.at = is_ragged(row.to, drain.row_bytes)
                   ? mend_ends(drain.slots, drain.first_slot + row.next, row.from, row.to, drain.row_bytes)
                   : 0;
      row.end += drain.pieces;
      ++row.next;
    }
    const std::int64_t stop = lesser(due, row.end);
    const std::int64_t begin = row.at;
    row.at = stop == row.end ? drain.row_bytes : begin + (stop - drain.done) * kDrainPiece;
    drain.done = stop;
    stream_groups(row.from, row.to, begin, row.at);
  }
}

/// Most turns stay within a row, and take few instructions.
[[gnu::always_inline]] inline void drain_pieces(Drain& drain, std::int64_t due) noexcept {
  OpenRow& row = drain.row;
  if (due >= row.end) return drain_across_rows(drain, due);
  const std::byte* from = row.from + row.at;
  std::byte* to = row.to + row.at;
  std::int64_t left = due - drain.done;
  row.at += left * kDrainPiece;
  drain.done = due;
#pragma GCC unroll 1
  for (; left > 0; --left, from += kDrainPiece, to += kDrainPiece) {
    for (int at = 0; at < kDrainPiece; at += 4 * kWidestBytes) stream_groups(from + at, to + at, 0, 4 * kWidestBytes);
  }
}

[[gnu::always_inline]] inline void drain_until(Drain& drain, std::int64_t due) noexcept {
  drain.pieces > 1 ? drain_pieces(drain, due) : drain_rows(drain, due);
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
    store_any_head(slots, slot);
    store_any_tail(slots, slot);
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
