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
  if (schedule.packs) packed = count_elements(tile) * problem.src_width();
  if (converts) unconverted = Staging(tile, row_rank, problem.src_width()).room();
  // The pump reads up to a line on either side of the rows.
  if (converts || schedule.streams) finished = Staging(tile, row_rank, problem.dst_width()).room() + 2 * kLineBytes;
  if (schedule.streams) {
    slots_per_track = count_elements(std::span(tile).subspan(row_rank));
    slots = slots_per_track * schedule.tiling.count_tracks(problem);
  }
  total = Arena::room_for<std::byte>(packed) + Arena::room_for<std::byte>(unconverted) +
          (schedule.streams ? 2 : 1) * Arena::room_for<std::byte>(finished) +
          2 * (Arena::room_for<std::byte>(slots * kLineBytes) + Arena::room_for<std::byte*>(slots + 1)) +
          schedule.tiling.shapes() * TileProgram::room_for(tile, problem, schedule);
}

Worker::Worker(const plan::Problem& problem, const Schedule& schedule, const plan::Pointers& pointers,
               const ScratchSizes& sizes, void* scratch) noexcept
    : problem_(problem),
      schedule_(schedule),
      pump_kernels_(pump_kernels(schedule.isa)),
      pointers_(pointers),
      arena_(scratch, sizes.total),
      slots_per_track_(sizes.slots_per_track),
      slot_count_(sizes.slots) {
  buffers_.packed = arena_.take<std::byte>(sizes.packed);
  buffers_.unconverted = arena_.take<std::byte>(sizes.unconverted);
  if (sizes.finished != 0) buffers_.finished = arena_.take<std::byte>(sizes.finished) + kLineBytes;
  if (!schedule.streams) return;
  draining_ = arena_.take<std::byte>(sizes.finished) + kLineBytes;
  for (PartialLines* lines : {&slots_.tails, &slots_.heads}) {
    *lines = {arena_.take<std::byte>(slot_count_ * kLineBytes), arena_.take<std::byte*>(slot_count_ + 1)};
    std::fill_n(lines->seams, slot_count_ + 1, nullptr);
  }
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
    if (more) queue_prefetch(walk.tile(), tile);
    pace(program.work());
    program.run(locate(tile), buffers_, &pump_);
    pump_kernels_.finish(pump_);
    if (schedule_.streams) queue_drain(tile, program.staged_rows());
  }
  if (schedule_.streams) {
    pump_kernels_.finish(pump_);
    pump_kernels_.flush(slots_, slot_count_);
    pump_.drain = {};
  }
}

TileProgram& Worker::program_for(const Tile& tile) noexcept {
  std::optional<TileProgram>& program = programs_[static_cast<std::size_t>(tile.shape)];
  if (!program) {
    program.emplace(schedule_.tiling.tile_axes(problem_.axes, tile.shape), problem_, schedule_,
                    gaps_of(problem_, pointers_), arena_);
  }
  return *program;
}

plan::Pointers Worker::locate(const Tile& tile) const noexcept {
  return {pointers_.src + tile.origin[kSrc], pointers_.dst + tile.origin[kDst], pointers_.scale + tile.origin[kScale],
          pointers_.shift + tile.origin[kShift]};
}

void Worker::queue_prefetch(const Tile& tile, const Tile& before) noexcept {
  const TileProgram& program = program_for(tile);
  pump_.src = program.src_lines().at(pointers_.src + tile.origin[kSrc], tile.origin[kSrc] - before.origin[kSrc]);
  pump_.dst = program.dst_lines().at(pointers_.dst + tile.origin[kDst], tile.origin[kDst] - before.origin[kDst]);
}

void Worker::queue_drain(const Tile& tile, const StagedRows& rows) noexcept {
  std::swap(buffers_.finished, draining_);
  pump_.drain = {.staged = draining_,
                 .pitch = rows.pitch,
                 .dst = pointers_.dst + tile.origin[kDst],
                 .offsets = rows.offsets.data(),
                 .row_bytes = rows.bytes,
                 .slots = slots_,
                 .first_slot = tile.track * slots_per_track_,
                 .piece_bits = rows.piece_bits,
                 .piece_bytes = rows.piece_bytes,
                 .count = std::ssize(rows.offsets) << rows.piece_bits};
}

void Worker::pace(std::int64_t work) noexcept {
  const double per_byte = static_cast<double>(1 << kRateBits) / static_cast<double>(work);
  const auto rate = [&](std::int64_t amount) {
    return static_cast<std::int64_t>(static_cast<double>(amount) * per_byte) + 1;
  };
  pump_.progress = 0;
  pump_.src.rate = rate(pump_.src.count);
  pump_.dst.rate = rate(pump_.dst.count);
  pump_.drain.rate = rate(pump_.drain.count);
}

}  // namespace restride::cpu
