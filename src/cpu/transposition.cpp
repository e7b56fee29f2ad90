#include "cpu/move_programs.hpp"
#include "cpu/tuning.hpp"
#include "plan/run.hpp"

namespace restride::cpu {

using plan::Axes;
using plan::Axis;
using plan::kDst;
using plan::kSrc;
using plan::Run;

std::optional<Transposition> make_transposition(Box& box, Arena& arena) noexcept {
  Axes rest = box.axes;
  plan::Offsets origin = box.origin;
  Run src{kSrc, box.width};
  Run dst{kDst, box.width};
  // An axis may continue both rows, so the shorter one has first pick.
  for (bool grew = true; grew;) {
    const bool src_first = src.bytes < dst.bytes;
    grew = (src_first ? src : dst).extend(rest, origin) || (src_first ? dst : src).extend(rest, origin);
  }
  if (src.axes.empty() || dst.axes.empty() || src.bytes < kLaneBytes || dst.bytes < kLaneBytes) return std::nullopt;

  const std::int64_t from_rows = count_elements(dst.axes);
  const std::int64_t to_rows = count_elements(src.axes);
  if (from_rows * src.bytes < kSmallestTransposition) return std::nullopt;
  const bool is_evenly_spaced =
      src.axes.size() == 1 && dst.axes.size() == 1 && box.width != 3 && dst.bytes >= kMaxLanes * kLaneBytes;
  if (!is_evenly_spaced && from_rows + to_rows > kMostTransposedRows) return std::nullopt;

  // Each element of a row on one side belongs to a row of its own on the other.
  box.origin = origin;
  Transposition program{
      .nest = keep_loops(rest, arena), .width = box.width, .from_row_count = from_rows, .to_row_count = to_rows};
  if (is_evenly_spaced) {
    program.from_pitch = dst.axes[0].stride[kSrc];
    program.to_pitch = src.axes[0].stride[kDst];
    return program;
  }
  auto* const from_table = arena.take<std::int64_t>(from_rows + to_rows);
  std::int64_t* const to_table = list_offsets(dst.axes, kSrc, from_table);
  list_offsets(src.axes, kDst, to_table);
  program.from_rows = from_table;
  program.to_rows = to_table;
  return program;
}

std::optional<ThinTransposition> make_thin_transposition(Box& box, bool may_read_gaps, Arena& arena) noexcept {
  const std::int64_t width = box.width;
  Axes rest = box.axes;
  plan::Offsets origin = box.origin;
  Run src{kSrc, width};
  Run dst{kDst, width};
  if (width > 2 || !dst.extend(rest, origin) || !src.extend(rest, origin)) return std::nullopt;

  const bool splits = src.bytes < dst.bytes;
  const Axis& channels = (splits ? src : dst).axes[0];
  const Axis& cells = (splits ? dst : src).axes[0];
  const std::int64_t cell_bytes = channels.extent * width;
  const std::int64_t pitch = cells.stride[splits ? kSrc : kDst];
  if (cell_bytes >= kLaneBytes || channels.extent < kLeastThinChannels) return std::nullopt;
  if (pitch != cell_bytes && !(splits && may_read_gaps && pitch > cell_bytes)) return std::nullopt;
  const std::int64_t last_cells = plan::ceil_div(kLaneBytes - cell_bytes, pitch);
  if ((cells.extent - last_cells) * width < kMaxLanes * kLaneBytes) return std::nullopt;

  box.origin = origin;
  const auto loop = [](const Axis& axis) { return Loop{axis.extent, axis.stride[kSrc], axis.stride[kDst]}; };
  return ThinTransposition{keep_loops(rest, arena), splits, width, loop(cells), last_cells, loop(channels)};
}

}  // namespace restride::cpu
