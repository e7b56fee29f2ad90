#include "cpu/strip_worker.hpp"

#include <algorithm>
#include <array>
#include <span>
#include <utility>

#include "cpu/kernel_tables.hpp"
#include "cpu/move.hpp"
#include "cpu/panel_lines.hpp"

namespace restride::cpu {

using plan::kLineBytes;

namespace {

/// With room for whole groups.
std::int64_t most_prefetched_rows(const Strips& strips) noexcept { return strips.most_height + kPrefetchStreams; }

std::int64_t block_bytes(const Strips& strips, std::int64_t width) noexcept {
  return strips.most_height * strips.block_breadth * width;
}

std::int64_t finished_bytes(const Strips& strips) noexcept {
  return strips.relay != nullptr ? kRelayBytes : block_bytes(strips, strips.dst_width);
}

}  // namespace

StripWorker::StripWorker(const plan::Problem& problem, const Strips& strips, Isa isa, const plan::Pointers& pointers,
                         void* scratch) noexcept
    : strips_(strips),
      kernel_(strips.relay != nullptr ? strips.relay : move_kernels(isa).stream_strip),
      pump_kernels_(pump_kernels(isa)),
      conversion_(problem, pointers, strips.matrices.cell, isa),
      arena_(scratch, scratch_bytes(strips)),
      target_(strips, isa, pointers.dst, arena_),
      rows_(arena_.take<std::int64_t>(strips.most_height)),
      next_rows_(arena_.take<std::int64_t>(strips.most_height)),
      prefetched_rows_(arena_.take<std::int64_t>(most_prefetched_rows(strips))) {
  program_.width = strips.width;
  program_.step = strips.matrices.src_step;
  program_.may_read_gaps = gaps_of(problem, pointers) == Gaps::readable;
  program_.from = pointers.src;
  program_.by_squares = strips.by_squares;
  program_.squares = strips.squares;
  program_.transposed = program_.finished = arena_.take_staging(finished_bytes(strips));
  if (!problem.conversion.is_identity()) {
    program_.transposed = arena_.take<std::byte>(block_bytes(strips, strips.width));
    program_.converter = conversion_.for_kernels();
  }
  if (strips.crowds_l1) program_.lines = arena_.take<std::byte>(strips.most_height * kLineBytes);
}

std::int64_t StripWorker::scratch_bytes(const Strips& strips) noexcept {
  return StripTarget::room_for(strips) + 2 * Arena::room_for<std::int64_t>(strips.most_height) +
         Arena::room_for<std::int64_t>(most_prefetched_rows(strips)) + Arena::room_for_staging(finished_bytes(strips)) +
         Arena::room_for<std::byte>(block_bytes(strips, strips.width)) +
         Arena::room_for<std::byte>(strips.most_height * kLineBytes);
}

void StripWorker::run(Claim claim) noexcept {
  StripWalk walk = target_.walk(claim);
  Strip next = walk.next(next_rows_);
  list_prefetches(next);
  start_fetching(next.left - next.first_read, 1);
  const StripWrap& wrap = target_.wrap();
  while (next.height != 0) {
    const Strip strip = next;
    std::swap(rows_, next_rows_);
    aim(strip);
    const bool wraps = strip.top + strip.height > strips_.matrices.height;
    for (Bounds panel{0, strip.left - strip.first_read}; panel.end < strips_.breadth;) {
      panel = {panel.end, end_of_panel(panel.end)};
      const std::int64_t work = (panel.end - panel.begin) * program_.height * strips_.width;
      pump_kernels_.finish_panel(pump_);
      if (panel.end < strips_.breadth) {
        start_fetching(panel.end, work);
      } else {
        next = walk.next(next_rows_);
        list_prefetches(next);
        start_fetching(next.left - next.first_read, work);
      }
      if (wraps) {
        stream_in_each_period(strip, panel, wrap.followed());
      } else {
        stream(panel);
      }
    }
    if (wraps) stream_ends(strip);
  }
  target_.flush();
}

void StripWorker::aim(const Strip& strip) noexcept {
  program_.from_rows = rows_;
  program_.height = strips_.padded(strip.height);
  program_.column_pitch = program_.height * strips_.dst_width;
  program_.columns = target_.columns_of(strip);
}

void StripWorker::stream(Bounds columns) noexcept {
  program_.columns.begin = columns.begin;
  program_.columns.end = columns.end;
  kernel_(program_, pump_.src);
}

void StripWorker::stream_in_each_period(const Strip& strip, Bounds columns, Bounds places) noexcept {
  target_.wrap().for_each_period(strip.first_read, columns, places, [this](Bounds some) { stream(some); });
}

void StripWorker::stream_ends(Strip strip) noexcept {
  const StripWrap& wrap = target_.wrap();
  const std::int64_t bottom_rows = strip.height - wrap.rows;
  const auto stream_rows = [&](std::int64_t top, std::int64_t height, Bounds places) {
    strip.top = top;
    strip.height = height;
    strip.follows_above = false;
    aim(strip);
    std::fill(rows_ + height, rows_ + program_.height, rows_[height - 1]);
    stream_in_each_period(strip, {strip.left - strip.first_read, strips_.breadth}, places);
  };

  std::array<std::int64_t, kLineBytes> top_rows;
  std::ranges::transform(std::span(rows_ + bottom_rows, wrap.rows), top_rows.begin(),
                         [&](std::int64_t row) { return row - wrap.columns * strips_.matrices.src_step; });
  stream_rows(strip.top, bottom_rows, wrap.followed_by_none());
  std::copy_n(top_rows.begin(), wrap.rows, rows_);
  stream_rows(0, wrap.rows, wrap.following_none());
}

std::int64_t StripWorker::end_of_panel(std::int64_t column) const noexcept {
  return std::min(plan::round_up(column + 1, strips_.panel_breadth), strips_.breadth);
}

bool StripWorker::list_one_run(const Strip& strip) noexcept {
  piece_bytes_ = 0;
  const std::int64_t streams = strips_.prefetches.streams_per_run;
  const std::int64_t pitch = strips_.src_pitch();
  const std::int64_t gap = pitch - strips_.panel_breadth * strips_.matrices.src_step;
  if (streams == kPrefetchStreams || strip.height == 0 || gap < 0 || gap >= kLineBytes) return false;
  if (strips_.panel_breadth != strips_.matrices.breadth) return false;
  if (next_rows_[strip.height - 1] - next_rows_[0] != (strip.height - 1) * pitch) return false;
  piece_bytes_ = plan::ceil_div(strip.height * pitch, streams);
  prefetched_end_ = prefetched_rows_;
  for (std::int64_t piece = 0; piece < streams; ++piece) {
    for (std::int64_t line = 0; line < kPrefetchStreams / streams; ++line) {
      *prefetched_end_++ = next_rows_[0] + piece * piece_bytes_ + line * kLineBytes;
    }
  }
  return true;
}

void StripWorker::list_prefetches(const Strip& strip) noexcept {
  if (list_one_run(strip)) return;
  const std::int64_t groups = plan::ceil_div(strip.height, kPrefetchStreams);
  prefetched_end_ = prefetched_rows_;
  for (std::int64_t group = 0; group < groups; ++group) {
    for (std::int64_t stream = 0; stream < kPrefetchStreams; ++stream) {
      const std::int64_t row =
          strips_.interleaves_streams ? group * kPrefetchStreams + stream : stream * groups + group;
      *prefetched_end_++ = next_rows_[std::min(row, strip.height - 1)];
    }
  }
}

void StripWorker::start_fetching(std::int64_t column, std::int64_t work) noexcept {
  if (strips_.is_cached) return;
  pump_.src = {program_.from + column * strips_.matrices.src_step,
               prefetched_rows_,
               prefetched_end_,
               kLineBytes,
               (end_of_panel(column) - column) * strips_.matrices.src_step - 1,
               strips_.prefetches.fills_l1};
  if (piece_bytes_ != 0) {
    pump_.src.step = kPrefetchStreams / strips_.prefetches.streams_per_run * kLineBytes;
    pump_.src.reach = std::max<std::int64_t>(piece_bytes_ - 1 - (pump_.src.step - kLineBytes), 0);
  }
  pump_.src.rate = (count_steps(pump_.src) << kRateBits) / work + 1;
}

}  // namespace restride::cpu
