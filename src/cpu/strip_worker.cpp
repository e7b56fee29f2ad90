#include "cpu/strip_worker.hpp"

#include <algorithm>

#include "cpu/arena.hpp"
#include "cpu/carry_slots.hpp"
#include "cpu/kernel_tables.hpp"
#include "cpu/panel_lines.hpp"

namespace restride::cpu {

using plan::Axis;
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

/// From a column to the one that follows it in the destination, if there is one.
std::int64_t columns_to_next(const Strips& strips) noexcept {
  std::int64_t columns = 1;
  for (const Axis& axis : strips.matrices.across) {
    if (axis.stride[kDst] == strips.matrices.height * strips.dst_width) break;
    columns *= axis.extent;
  }
  return columns;
}

/// With room for whole groups.
std::int64_t most_prefetched_rows(const Strips& strips) noexcept { return strips.most_height + kPrefetchStreams; }

std::int64_t block_bytes(const Strips& strips, std::int64_t width) noexcept {
  return strips.most_height * strips.block_breadth * width;
}

}  // namespace

StripWorker::StripWorker(const plan::Problem& problem, const Strips& strips, Isa isa, const plan::Pointers& pointers,
                         void* scratch) noexcept
    : strips_(strips),
      move_kernels_(move_kernels(isa)),
      pump_kernels_(pump_kernels(isa)),
      pointers_(pointers),
      conversion_(problem, pointers, isa),
      lead_(strips.is_in_phase ? lead_onto_line(pointers.dst + strips.matrices.origin[kDst], strips.matrices.dst_step)
                               : 0) {
  Arena arena(scratch, scratch_bytes(strips));
  rows_ = arena.take<std::int64_t>(2 * strips.most_height);
  prefetched_rows_ = arena.take<std::int64_t>(most_prefetched_rows(strips));
  program_.width = strips.width;
  program_.by_squares = strips.by_squares;
  program_.transposed = program_.finished =
      arena.take<std::byte>(block_bytes(strips, strips.dst_width) + 2 * kLineBytes) + kLineBytes;
  if (!problem.conversion.is_identity() && !strips.converts_first) {
    program_.transposed = arena.take<std::byte>(block_bytes(strips, strips.width));
    program_.convert = &convert_block;
    program_.context = this;
  }
  if (strips.crowds_l1) program_.lines = arena.take<std::byte>(strips.most_height * kLineBytes);
  columns_ = arena.take<std::int64_t>(strips.breadth);
  pump_.drain.slots = program_.slots = take_slots(strips.breadth, columns_to_next(strips), arena);
  if (strips.converts_first) panel_converter_.emplace(strips, conversion_, isa, arena);
}

std::int64_t StripWorker::scratch_bytes(const Strips& strips) noexcept {
  return Arena::room_for<std::int64_t>(2 * strips.most_height) +
         Arena::room_for<std::int64_t>(most_prefetched_rows(strips)) +
         Arena::room_for<std::byte>(block_bytes(strips, strips.dst_width) + 2 * kLineBytes) +
         Arena::room_for<std::byte>(block_bytes(strips, strips.width)) +
         Arena::room_for<std::byte>(strips.most_height * kLineBytes) + Arena::room_for<std::int64_t>(strips.breadth) +
         room_for_slots(strips.breadth) + (strips.converts_first ? PanelConverter::room_for(strips) : 0);
}

void StripWorker::run(std::int64_t first_strip, std::int64_t end_strip) noexcept {
  StripWalk walk(strips_, lead_, first_strip, end_strip, rows_);
  if (!walk.next()) return;
  start_fetching(walk.panel(), 1);
  if (panel_converter_) panel_converter_->advance(1, 1, pump_);
  for (bool has_next = true; has_next;) {
    const StripPanel panel = walk.panel();
    pump_kernels_.finish_panel(pump_);
    aim(panel);
    has_next = walk.next();
    if (has_next) start_fetching(walk.panel(), (panel.right - panel.left) * program_.height * strips_.width);
    stream(panel, has_next && panel_converter_);
  }
  pump_kernels_.flush(pump_);
}

void StripWorker::convert_block(const void* worker) noexcept {
  const auto& self = *static_cast<const StripWorker*>(worker);
  self.conversion_(self.program_.transposed, self.program_.finished, self.block_elements_);
}

const std::byte* StripWorker::first_read(const StripPanel& panel) const noexcept {
  return pointers_.src + panel.src_origin + panel.first_read * strips_.src_width;
}

StripProgram::Fit StripWorker::fit_of(const StripPanel& panel) const noexcept {
  using enum StripProgram::Fit;
  if (strips_.is_stepped()) return stepped;
  if (program_.column_bytes % kLineBytes != 0) return ragged;
  if (strips_.is_in_phase && reinterpret_cast<std::uintptr_t>(program_.to) % kLineBytes == 0) return whole_lines;
  // The last tail of a column may meet the first head of the next.
  return panel.follows_above && panel.top + panel.height < strips_.matrices.height ? continuations : ragged;
}

void StripWorker::aim(const StripPanel& panel) noexcept {
  if (first_listed_ != panel.strip_first_read) {
    first_listed_ = panel.strip_first_read;
    plan::Odometer(strips_.matrices.across, kDst, first_listed_).list({columns_, columns_ + strips_.breadth});
  }
  program_.from = panel_converter_ ? panel_converter_->buffer() : first_read(panel);
  program_.from_rows = panel_converter_ ? panel_converter_->rows() : panel.rows;
  program_.height = strips_.padded(panel.height);
  block_elements_ = program_.height * strips_.block_breadth * strips_.matrices.cell;
  program_.column_pitch = program_.height * strips_.dst_width;
  program_.to = pointers_.dst + panel.dst_origin + panel.top * strips_.matrices.dst_step;
  program_.first_slot = panel.first_read - first_listed_;
  program_.to_columns = columns_ + program_.first_slot;
  program_.column_bytes = panel.height * strips_.dst_width;
  program_.fit = fit_of(panel);
  if (!strips_.is_stepped()) return;
  program_.cells = {panel.height, strips_.dst_width, strips_.matrices.dst_step};
  program_.columns_ahead = plan::ceil_div(kSteppedPrefetchBytes, panel.height * strips_.matrices.dst_step);
  program_.last_column = strips_.panel_breadth - 1;
}

void StripWorker::start_fetching(const StripPanel& panel, std::int64_t work) noexcept {
  // The converter takes rows in order. Otherwise each stream has neighbouring rows, which often adjoin in memory.
  const std::int64_t groups = plan::ceil_div(panel.height, kPrefetchStreams);
  std::int64_t* end = prefetched_rows_;
  for (std::int64_t group = 0; group < groups; ++group) {
    for (std::int64_t stream = 0; stream < kPrefetchStreams; ++stream) {
      const std::int64_t row = panel_converter_ ? group * kPrefetchStreams + stream : stream * groups + group;
      *end++ = panel.rows[std::min(row, panel.height - 1)];
    }
  }
  const std::int64_t row_bytes = strips_.panel_breadth * strips_.src_width;
  pump_.src = {first_read(panel), prefetched_rows_, end, kLineBytes, row_bytes - 1};
  if (panel_converter_) {
    panel_converter_->start(first_read(panel), panel);
    work += panel.height * row_bytes;
    // The prefetches keep a piece ahead of it.
    pump_.src.owed = plan::ceil_div(strips_.piece_breadth * strips_.src_width, kLineBytes) << kRateBits;
  }
  pump_.src.rate = (count_steps(pump_.src) << kRateBits) / work + 1;
}

void StripWorker::stream(const StripPanel& panel, bool converts_next) noexcept {
  const std::int64_t begin = panel.left - panel.first_read;
  const std::int64_t end = strips_.panel_breadth;
  const std::int64_t step = converts_next ? strips_.between_pieces : end;
  for (std::int64_t left = begin, right = 0; left < end; left = right) {
    right = std::min(left + step, end);
    move_kernels_.stream_strip(program_, left, right, pump_.src);
    if (converts_next) panel_converter_->advance(right - begin, end - begin, pump_);
  }
}

}  // namespace restride::cpu
