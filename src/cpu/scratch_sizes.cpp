#include "cpu/scratch_sizes.hpp"

#include "cpu/arena.hpp"
#include "cpu/carry_slots.hpp"
#include "cpu/kernels/outlet.hpp"
#include "cpu/packing.hpp"
#include "cpu/panel_lines.hpp"
#include "cpu/schedule.hpp"
#include "cpu/staging.hpp"
#include "cpu/tile_program.hpp"

namespace restride::cpu {

using plan::kDst;
using plan::kSrc;

ScratchSizes::ScratchSizes(const plan::Problem& problem, const Schedule& schedule) noexcept {
  const plan::Axes tile = schedule.tiling.tile_axes(problem.axes);
  const std::size_t row_rank = count_contiguous(tile, kDst, problem.dst_width());
  const bool converts = !problem.conversion.is_identity();
  if (schedule.packs) packed = room_for_packed(tile, problem.src_width());
  if (schedule.narrows_first) packed = room_for_packed(tile, problem.dst_width());
  if (converts && !schedule.narrows_first) unconverted = Staging(tile, row_rank, problem.src_width()).room();
  if (converts || schedule.streams || schedule.scatters) finished = Staging(tile, row_rank, problem.dst_width()).room();
  if (schedule.streams) {
    slots_per_track = count_elements(std::span(tile).subspan(row_rank));
    slots = slots_per_track * schedule.tiling.count_tracks(problem);
  }
  const std::int64_t staging_room = finished != 0 ? Arena::room_for_staging(finished) : 0;
  total = Arena::room_for<std::byte>(packed) + Arena::room_for<std::byte>(unconverted) +
          (schedule.streams ? 2 : 1) * staging_room + room_for_slots(slots) +
          schedule.tiling.count_shapes() *
              (Arena::room_for<TileProgram>(1) + TileProgram::room_for(tile, problem, schedule));
  if (schedule.has_outlet) total += Arena::room_for<Outlet>(1);
  if (schedule.prefetches) {
    const plan::Axes panel = schedule.tiling.panel_axes(problem.axes);
    total += PanelLines::room_for(panel, kSrc, problem.src_width());
    if (!schedule.is_streamed()) total += PanelLines::room_for(panel, kDst, problem.dst_width());
  }
}

}  // namespace restride::cpu
