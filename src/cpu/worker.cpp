#include "cpu/worker.hpp"

#include <algorithm>
#include <utility>

#include "cpu/kernel_tables.hpp"
#include "cpu/staging.hpp"

namespace restride::cpu {

using plan::kDst;
using plan::kLineBytes;
using plan::kScale;
using plan::kShift;
using plan::kSrc;
using plan::Tile;

ScratchSizes::ScratchSizes(const plan::Problem& problem, const Schedule& schedule) noexcept {
  const plan::Axes tile = schedule.tiling.tile_axes(problem.axes);
  const std::size_t row_rank = count_contiguous(tile, kDst, problem.dst_width());
  const bool converts = !problem.conversion.is_identity();
  if (converts) unconverted = Staging(tile, row_rank, problem.src_width()).room();
  // The pump reads up to a line on either side of the rows.
  if (converts || schedule.streams) finished = Staging(tile, row_rank, problem.dst_width()).room() + 2 * kLineBytes;
  if (schedule.streams) {
    slots = count_elements(schedule.tiling.panel_axes(problem.axes)) / row_length(tile, kDst, problem.dst_width());
  }
  total = Arena::room_for<std::byte>(unconverted) + 2 * Arena::room_for<std::byte>(finished) +
          Arena::room_for<std::byte>(slots * kLineBytes) + Arena::room_for<std::byte*>(slots) +
          schedule.tiling.shapes() * TileProgram::room_for(tile, problem, schedule);
}

Worker::Worker(const plan::Problem& problem, const Schedule& schedule, const plan::Pointers& pointers,
               const ScratchSizes& sizes, void* scratch) noexcept
    : problem_(problem),
      schedule_(schedule),
      pump_kernels_(pump_kernels(schedule.isa)),
      pointers_(pointers),
      arena_(scratch, sizes.total),
      slot_count_(sizes.slots) {
  buffers_.unconverted = arena_.take<std::byte>(sizes.unconverted);
  if (sizes.finished != 0) buffers_.finished = arena_.take<std::byte>(sizes.finished) + kLineBytes;
  if (!schedule.streams) return;
  draining_ = arena_.take<std::byte>(sizes.finished) + kLineBytes;
  slots_ = {arena_.take<std::byte>(slot_count_ * kLineBytes), arena_.take<std::byte*>(slot_count_)};
  std::fill_n(slots_.ends, slot_count_, nullptr);
}

void Worker::run(std::int64_t first_panel, std::int64_t end_panel) noexcept {
  if (first_panel == end_panel) return;
  plan::TileWalk walk(problem_, schedule_.tiling, first_panel, end_panel);
  for (bool more = true; more;) {
    const Tile tile = walk.tile();
    TileProgram& program = program_for(tile);
    more = walk.next();
    if (!schedule_.prefetches) {
      program.run(locate(tile), buffers_, nullptr);
      continue;
    }
    if (more) queue_prefetch(walk.tile());
    pace(program.work());
    program.run(locate(tile), buffers_, &pump_);
    pump_kernels_.finish(pump_);
    if (schedule_.streams) queue_drain(tile);
  }
  if (schedule_.streams) {
    pump_kernels_.finish(pump_);
    pump_kernels_.flush(slots_, std::exchange(slots_used_, 0));
  }
}

TileProgram& Worker::program_for(const Tile& tile) noexcept {
  std::optional<TileProgram>& program = programs_[static_cast<std::size_t>(tile.shape)];
  if (!program) {
    program.emplace(schedule_.tiling.tile_axes(problem_.axes, tile.shape), problem_, schedule_,
                    problem_.spans_meet(pointers_) ? Gaps::forbidden : Gaps::readable, arena_);
  }
  return *program;
}

plan::Pointers Worker::locate(const Tile& tile) const noexcept {
  return {pointers_.src + tile.origin[kSrc], pointers_.dst + tile.origin[kDst], pointers_.scale + tile.origin[kScale],
          pointers_.shift + tile.origin[kShift]};
}

void Worker::queue_prefetch(const Tile& tile) noexcept {
  const TileProgram& program = program_for(tile);
  pump_.src = {pointers_.src + tile.origin[kSrc], program.src_lines().data(), std::ssize(program.src_lines())};
  pump_.dst = {pointers_.dst + tile.origin[kDst], program.dst_lines().data(), std::ssize(program.dst_lines())};
}

void Worker::queue_drain(const Tile& tile) noexcept {
  const StagedRows& rows = program_for(tile).staged_rows();
  const std::int64_t count = std::ssize(rows.offsets);
  std::byte* const dst = pointers_.dst + tile.origin[kDst];

  // A tile continues the rows of the one before it, or else of the one at its place in the panel before. A wrong guess
  // costs only speed.
  if (dst != first_row_end_) first_slot_ = tile.starts_panel ? 0 : end_slot_;
  if (first_slot_ + count > slot_count_) first_slot_ = 0;
  end_slot_ = first_slot_ + count;
  slots_used_ = std::max(slots_used_, end_slot_);
  first_row_end_ = dst + rows.bytes;

  std::swap(buffers_.finished, draining_);
  pump_.drain = {.staged = draining_,
                 .offsets = rows.offsets.data(),
                 .slots = {slots_.lines + first_slot_ * kLineBytes, slots_.ends + first_slot_},
                 .runs_left = count,
                 .dst = dst,
                 .run_bytes = rows.bytes,
                 .pitch = rows.pitch};
}

void Worker::pace(std::int64_t work) noexcept {
  const double per_byte = static_cast<double>(1 << kRateBits) / static_cast<double>(work);
  const auto rate = [&](std::int64_t amount) {
    return static_cast<std::int64_t>(static_cast<double>(amount) * per_byte);
  };
  pump_.progress = 0;
  pump_.src.rate = rate(pump_.src.count);
  pump_.dst.rate = rate(pump_.dst.count);
  pump_.drain.rate = rate(pump_.drain.runs_left * pump_.drain.run_bytes);
}

}  // namespace restride::cpu
