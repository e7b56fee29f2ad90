#include "cpu/tile_worker.hpp"

#include <algorithm>
#include <memory>
#include <utility>

#include "cpu/carry_slots.hpp"
#include "cpu/kernel_tables.hpp"
#include "cpu/kernels/outlet.hpp"

namespace restride::cpu {

using plan::kDst;
using plan::kLineBytes;
using plan::kSrc;
using plan::Tile;

TileWorker::TileWorker(const plan::Problem& problem, const Schedule& schedule, const plan::Pointers& pointers,
                       void* scratch, Uses runs) noexcept
    : problem_(problem),
      schedule_(schedule),
      pump_kernels_(pump_kernels(schedule.isa)),
      runs_(runs),
      pointers_(pointers),
      tiles_(problem, schedule.tiling),
      arena_(scratch, schedule.scratch.total) {
  const ScratchSizes& sizes = schedule.scratch;
  buffers_.packed = arena_.take<std::byte>(sizes.packed);
  buffers_.unconverted = arena_.take<std::byte>(sizes.unconverted);
  if (sizes.finished != 0) buffers_.finished = arena_.take_staging(sizes.finished);
  pump_.step = schedule.pump_step;
  if (schedule.has_outlet) pump_.outlet = std::construct_at(arena_.take<Outlet>(1));
  if (!schedule.prefetches) return;

  const plan::Axes panel = schedule.tiling.panel_axes(problem.axes);
  src_lines_.emplace(panel, kSrc, problem.src_width(), schedule.moves.prefetches, arena_);
  if (schedule.has_outlet) return;
  if (!schedule.streams) {
    dst_lines_.emplace(panel, kDst, problem.dst_width(), schedule.moves.prefetches, arena_);
    return;
  }
  draining_ = arena_.take_staging(sizes.finished);
  slots_ = take_slots(sizes.slots, std::max<std::int64_t>(tiles_.tracks_to_next_row() * sizes.slots_per_track, 1),
                      schedule.moves.streams_parts, arena_);
  if (slots_.streams_parts) lone_row_bytes_ = row_length(problem.axes, kDst, problem.dst_width()) * problem.dst_width();
}

void TileWorker::aim(const plan::Pointers& pointers) noexcept {
  pointers_ = pointers;
  if (!problem_.conversion.is_affine()) return;
  for (TileProgram* const program : programs_) {
    if (program != nullptr) program->forget_coefficients();
  }
}

void TileWorker::run(Claim claim) noexcept {
  plan::PanelWalk panels(problem_, schedule_.tiling, claim.first());
  queue_prefetch(panels.panel());
  for (std::int64_t panel = claim.first(); claim.reaches(panel); ++panel) {
    tiles_.enter(panels.panel());
    const std::int64_t elements = count_elements(panels.panel().axes);
    panels.next();
    if (schedule_.prefetches) {
      pump_kernels_.finish_panel(pump_);
      if (claim.reaches(panel + 1)) queue_prefetch(panels.panel());
    }
    do {
      const Tile& tile = tiles_.tile();
      if (schedule_.prefetches) {
        run_pumped(tile, elements);
      } else {
        program_for(tile).run(pointers_.advanced(tile.origin), buffers_, schedule_.has_outlet ? &pump_ : nullptr);
      }
    } while (tiles_.next());
  }
  if (schedule_.is_streamed()) {
    pump_kernels_.flush(pump_);
    pump_.drain = {};
  }
}

void TileWorker::run_pumped(const Tile& tile, std::int64_t panel_elements) noexcept {
  TileProgram& program = program_for(tile);
  // The drain is spread over the tile's work, and the prefetches over the panel's.
  const double per_byte = static_cast<double>(1 << kRateBits) / static_cast<double>(program.work());
  const double share = static_cast<double>(program.elements()) / static_cast<double>(panel_elements);
  const auto rate = [&](std::int64_t amount, double part) {
    return static_cast<std::int64_t>(static_cast<double>(amount) * part * per_byte) + 1;
  };
  pump_.progress = 0;
  pump_.src.rate = rate(src_steps_, share);
  pump_.dst.rate = rate(dst_steps_, share);
  pump_.drain.rate = rate(pump_.drain.count, 1);

  program.run(pointers_.advanced(tile.origin), buffers_, &pump_);
  pump_kernels_.finish_tile(pump_, program.work());
  if (schedule_.streams) queue_drain(tile, program.staged_rows());
}

TileProgram& TileWorker::program_for(const Tile& tile) noexcept {
  TileProgram*& program = programs_[static_cast<std::size_t>(tile.shape)];
  if (program == nullptr) {
    program = std::construct_at(arena_.take<TileProgram>(1), schedule_.tiling.tile_axes(problem_.axes, tile.shape),
                                problem_, schedule_, gaps_of(problem_, pointers_), arena_, runs_);
  }
  return *program;
}

void TileWorker::queue_prefetch(const plan::Panel& panel) noexcept {
  if (src_lines_) pump_.src = src_lines_->of(panel, pointers_.src);
  if (dst_lines_) pump_.dst = dst_lines_->of(panel, pointers_.dst);
  src_steps_ = count_steps(pump_.src);
  dst_steps_ = count_steps(pump_.dst);
}

void TileWorker::queue_drain(const Tile& tile, const StagedRows& rows) noexcept {
  std::swap(buffers_.finished, draining_);
  std::byte* const dst = pointers_.dst + tile.origin[kDst];
  pump_.drain = {.staged = draining_,
                 .pitch = rows.pitch,
                 .dst = dst,
                 .offsets = rows.offsets.data(),
                 .row_bytes = rows.bytes,
                 .is_whole_lines = rows.is_whole_lines && reinterpret_cast<std::uintptr_t>(dst) % kLineBytes == 0,
                 .has_lone_rows = rows.bytes == lone_row_bytes_,
                 .slots = slots_,
                 .first_slot = tile.track * schedule_.scratch.slots_per_track,
                 .pieces = rows.pieces,
                 .count = std::ssize(rows.offsets) * rows.pieces};
}

}  // namespace restride::cpu
