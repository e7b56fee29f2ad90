#include "cpu/tile_program.hpp"

#include <algorithm>
#include <cassert>

#include "cpu/packing.hpp"
#include "cpu/short_rows.hpp"
#include "cpu/staging.hpp"
#include "cpu/tuning.hpp"

namespace restride::cpu {

using plan::Axes;
using plan::kDst;
using plan::kSrc;
using plan::Problem;

namespace {

StagedRows list_rows(const Axes& tile, const Staging& staging, Arena& arena) noexcept {
  auto* const offsets = arena.take<std::int64_t>(staging.rows);
  list_offsets(std::span(tile).subspan(staging.row_rank), kDst, offsets);
  const std::int64_t pieces = staging.row_bytes > kLongestWholeRow ? staging.row_bytes / kDrainPiece : 1;
  const auto on_line = [](std::int64_t offset) { return offset % plan::kLineBytes == 0; };
  return {{offsets, offsets + staging.rows},
          staging.row_bytes,
          staging.pitch,
          pieces,
          pieces == 1 && staging.pitch == staging.row_bytes && on_line(staging.row_bytes) &&
              std::all_of(offsets, offsets + staging.rows, on_line)};
}

}  // namespace

TileProgram::TileProgram(const Axes& tile, const Problem& problem, const Schedule& schedule, Gaps gaps, Arena& arena,
                         Uses runs) noexcept
    : elements_(count_elements(tile)), pivots_(schedule.pivot.has_value()) {
  const std::int64_t src_width = problem.src_width();
  const std::int64_t dst_width = problem.dst_width();
  const bool converts = !problem.conversion.is_identity() && !schedule.narrows_first;
  const bool casts_in_steps = SteppedCast::is_worthwhile(tile, problem, schedule.isa);
  const bool lacks_rows = converts && !schedule.is_streamed() && !has_rows_to_convert(tile, kDst, dst_width);
  const bool scatters = !casts_in_steps && (schedule.scatters || lacks_rows);
  stages_result_ = schedule.streams || scatters;

  const Uses uses = !problem.conversion.is_identity() && elements_ == problem.elements ? runs : Uses::many;

  const std::size_t row_rank = count_contiguous(tile, kDst, dst_width);
  const Staging finished(tile, row_rank, dst_width);
  // The strides from wherever the tile has got to, to its result.
  Axes rest = stages_result_ ? finished.replace(tile, kDst) : tile;

  if (schedule.streams) staged_rows_ = list_rows(tile, finished, arena);
  if (casts_in_steps) {
    stepped_cast_.emplace(rest, problem, schedule.isa, arena);
    work_ = elements_ * std::max(src_width, dst_width);
    return;
  }
  if (schedule.casts_pixels && gaps == Gaps::readable && PixelCast::can_do(tile, problem, schedule.isa)) {
    assert(!schedule.prefetches && !schedule.streams);
    pixel_cast_.emplace(tile, problem, schedule, arena);
    return;
  }

  const std::int64_t moved_width = schedule.narrows_first ? dst_width : src_width;
  if (schedule.narrows_first) {
    narrow_.emplace(in_source_order(replace_with_packed(tile, kDst, dst_width)), problem, schedule, arena);
    rest = replace_with_packed(rest, kSrc, dst_width);
    gaps = Gaps::readable;
  } else if (schedule.packs) {
    pack_.emplace(replace_with_packed(tile, kDst, src_width, schedule.pivot), src_width, gaps, schedule.isa, arena,
                  uses);
    rest = replace_with_packed(rest, kSrc, src_width, schedule.pivot);
    gaps = Gaps::readable;
  }
  if (!converts) {
    if (schedule.streams_from_registers) {
      streamed_ = StreamedMove::make(rest, src_width, gaps, schedule, arena);
    }
    if (!streamed_) rearrange_.emplace(rest, moved_width, gaps, schedule.isa, arena, uses, schedule.moves);
  } else {
    const bool may_join = schedule.has_outlet
                              ? !has_rows_to_stream(rest, problem, schedule.isa)
                              : !schedule.keeps_short_rows && !widens_rows_together(problem, schedule.isa);
    if (!has_rows_to_convert(rest, kSrc, src_width) || (may_join && has_rows_to_join(rest, problem, schedule.isa))) {
      const Staging unconverted(tile, row_rank, src_width);
      rearrange_.emplace(unconverted.replace(rest, kDst), src_width, gaps, schedule.isa, arena, uses, schedule.moves);
      rest = unconverted.replace(rest, kSrc);
    }
    convert_.emplace(rest, problem, schedule, arena);
  }
  if (scatters) scatter_.emplace(finished.replace(tile, kSrc), dst_width, Gaps::readable, schedule.isa, arena);
  const auto step = [&](bool present, std::int64_t width) { return present ? elements_ * width : 0; };
  work_ = step(pack_ || narrow_, src_width) + step(rearrange_ || streamed_, moved_width) +
          step(convert_.has_value(), std::max(src_width, dst_width)) + step(scatter_.has_value(), dst_width);
}

std::int64_t TileProgram::room_for(const Axes& tile, const Problem& problem, const Schedule& schedule) noexcept {
  const std::int64_t dst_width = problem.dst_width();
  std::int64_t room = Move::room_for(tile, schedule.moves) + (schedule.packs ? Move::room_for(tile) : 0);
  const bool converts = !problem.conversion.is_identity();
  if (converts) room += TileConversion::room_for(tile, problem);
  if (converts || schedule.scatters) room += Move::room_for(tile);
  if (schedule.streams) room += Arena::room_for<std::int64_t>(count_elements(tile) / row_length(tile, kDst, dst_width));
  return room;
}

void TileProgram::run(const plan::Pointers& tile, const TileBuffers& buffers, Pump* pump) noexcept {
  if (streamed_) return (*streamed_)(tile.src, tile.dst, pump);
  std::byte* const result = stages_result_ ? buffers.finished : tile.dst;
  if (stepped_cast_) return (*stepped_cast_)(tile.src, result, pump);
  if (pixel_cast_) return (*pixel_cast_)(tile);
  const std::byte* from = tile.src;
  if (pack_) (*pack_)(from, buffers.packed, pump);
  if (narrow_) (*narrow_)({from, buffers.packed, tile.scale, tile.shift}, pump);
  if (pack_ || narrow_) from = buffers.packed;
  if (rearrange_) {
    (*rearrange_)(from, convert_ ? buffers.unconverted : result, pump);
    from = buffers.unconverted;
  }
  if (convert_) (*convert_)({from, result, tile.scale, tile.shift}, pump);
  if (scatter_) (*scatter_)(result, tile.dst, pump);
}

std::string TileProgram::describe() const {
  if (streamed_) return streamed_->describe();
  if (stepped_cast_) return "cast one element at a time";
  if (pixel_cast_) return pixel_cast_->describe();
  std::string steps;
  const auto add = [&](const std::string& step) { steps += steps.empty() ? step : ", then " + step; };
  if (pack_) add(pivots_ ? pack_->describe() : "pack the source");
  if (narrow_) add(narrow_->describe());
  if (rearrange_) add(rearrange_->describe());
  if (convert_) add(convert_->describe());
  if (scatter_) add(scatter_->describe());
  return steps;
}

}  // namespace restride::cpu
