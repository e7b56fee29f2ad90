#include <algorithm>
#include <array>
#include <bit>

#include "cpu/move_programs.hpp"
#include "cpu/squares.hpp"
#include "cpu/tuning.hpp"
#include "plan/run.hpp"
#include "restride/error.hpp"

namespace restride::cpu {

using plan::Axes;
using plan::kDst;
using plan::kSrc;
using plan::Run;

namespace {

/// A box in which one side runs along the channels of a cell, and the other along the cells of a plane.
struct Cells {
  bool splits;
  Loop cells;
  Loop channels;
  Axes rest;
  plan::Offsets origin;

  /// From cell to cell, on the side that has them.
  [[nodiscard]] std::int64_t pitch() const noexcept { return splits ? cells.from : cells.to; }
};

std::optional<Cells> find_cells(const Box& box) noexcept {
  Axes rest = box.axes;
  plan::Offsets origin = box.origin;
  Run src(kSrc, box.width);
  Run dst(kDst, box.width);
  if (!dst.extend(rest, origin) || !src.extend(rest, origin)) return std::nullopt;
  const bool splits = src.bytes < dst.bytes;
  const auto loop = [](const Run& run) {
    return Loop{run.axes[0].extent, run.axes[0].stride[kSrc], run.axes[0].stride[kDst]};
  };
  return Cells{splits, loop(splits ? dst : src), loop(splits ? src : dst), rest, origin};
}

/// Whether each cell is the source's own, but for the order of its three channels.
bool reverses_three(const Box& box) noexcept {
  const auto steps = [&](std::size_t axis, std::int64_t from, std::int64_t to) {
    return box.axes[axis].stride[kSrc] == from * box.width && box.axes[axis].stride[kDst] == to * box.width;
  };
  return box.axes.size() >= 2 && box.axes[0].extent == 3 && steps(0, -1, 1) && steps(1, 3, 3);
}

bool is_power_of_two(std::int64_t number) noexcept { return std::has_single_bit(static_cast<std::uint64_t>(number)); }

bool fills_vector(const Box& box, std::int64_t elements) noexcept {
  return elements * box.width >= kMaxLanes * kLaneBytes;
}

/// A box as matrices, whose rows run along `src` in the source and along `dst` in the result.
struct Matrix {
  Matrix(const Box& box, std::int64_t src_step) noexcept
      : rest(box.axes), origin(box.origin), src(kSrc, src_step), dst(kDst, box.width) {
    // An axis may continue both rows, so the shorter one has first pick.
    for (bool grew = true; grew;) {
      const bool src_first = src.bytes * box.width < dst.bytes * src_step;
      grew = (src_first ? src : dst).extend(rest, origin) || (src_first ? dst : src).extend(rest, origin);
    }
  }

  /// Each element of a row on one side belongs to a row of its own on the other.
  [[nodiscard]] std::int64_t from_rows() const noexcept { return count_elements(dst.axes); }
  [[nodiscard]] std::int64_t to_rows() const noexcept { return count_elements(src.axes); }
  [[nodiscard]] bool can_list_rows() const noexcept { return from_rows() + to_rows() <= kMostTransposedRows; }
  [[nodiscard]] bool has_rows_of_lanes() const noexcept {
    return !src.axes.empty() && !dst.axes.empty() && src.bytes >= kLaneBytes && dst.bytes >= kLaneBytes;
  }
  /// Whether two pitches can take the place of the lists.
  [[nodiscard]] bool is_evenly_spaced(std::int64_t width) const noexcept {
    return src.axes.size() == 1 && dst.axes.size() == 1 && width != 3 && dst.bytes >= kMaxLanes * kLaneBytes;
  }

  /// As yet without its rows.
  Transposition start_program(Box& box, Arena& arena) const noexcept {
    box.origin = origin;
    return {
        .nest = keep_loops(rest, arena), .width = box.width, .from_row_count = from_rows(), .to_row_count = to_rows()};
  }

  void list_rows(Transposition& program, Arena& arena) const noexcept {
    auto* const from_table = arena.take<std::int64_t>(from_rows() + to_rows());
    std::int64_t* const to_table = list_offsets(dst.axes, kSrc, from_table);
    list_offsets(src.axes, kDst, to_table);
    program.from_rows = from_table;
    program.to_rows = to_table;
  }

  Axes rest;
  plan::Offsets origin;
  Run src;
  Run dst;
};

}  // namespace

std::optional<Transposition> make_transposition(Box& box, Arena& arena) noexcept {
  const Matrix matrix(box, box.width);
  const Run& src = matrix.src;
  const Run& dst = matrix.dst;
  if (!matrix.has_rows_of_lanes() || matrix.from_rows() * src.bytes < kSmallestTransposition) return std::nullopt;
  const bool is_evenly_spaced = matrix.is_evenly_spaced(box.width);
  if (!is_evenly_spaced && !matrix.can_list_rows()) return std::nullopt;

  Transposition program = matrix.start_program(box, arena);
  if (is_evenly_spaced) {
    program.from_pitch = dst.axes[0].stride[kSrc];
    program.to_pitch = src.axes[0].stride[kDst];
  } else {
    matrix.list_rows(program, arena);
  }
  return program;
}

bool has_too_many_rows(const Box& box) noexcept {
  if (box.width > kLaneBytes) return false;
  const std::int64_t step = plan::find_step(box.axes, kSrc, box.width);
  const Matrix matrix(box, step);
  return matrix.has_rows_of_lanes() && !matrix.can_list_rows() &&
         (step != box.width || !matrix.is_evenly_spaced(box.width));
}

std::optional<Transposition> make_padded_transposition(Box& box, Arena& arena) noexcept {
  const std::int64_t step = plan::find_step(box.axes, kSrc, box.width);
  if (!suits_squares(box.width, step) || (step == box.width && kLaneBytes % step == 0)) return std::nullopt;
  const Matrix matrix(box, step);
  if (std::min(matrix.from_rows(), matrix.to_rows()) < cells_per_line(step) || !matrix.can_list_rows())
    return std::nullopt;

  Transposition program = matrix.start_program(box, arena);
  program.padded_step = step;
  matrix.list_rows(program, arena);
  return program;
}

bool suits_wide_cells(const Box& box) noexcept {
  if (box.width < plan::kLineBytes) return false;
  const Matrix matrix(box, box.width);
  if (matrix.to_rows() == 1 && box.width < kShortestLoneCell) return false;
  return matrix.can_list_rows() && matrix.dst.bytes >= kShortestWideColumn &&
         matrix.dst.bytes * matrix.to_rows() >= kSmallestWideMatrix;
}

std::optional<WideCells> make_wide_cells(Box& box, Arena& arena) noexcept {
  if (!suits_wide_cells(box)) return std::nullopt;
  const Matrix matrix(box, box.width);
  Transposition listed = matrix.start_program(box, arena);
  matrix.list_rows(listed, arena);
  const bool rows_adjoin = listed.from_row_count > 1 && listed.from_rows[1] - listed.from_rows[0] == matrix.src.bytes;
  return WideCells{.nest = listed.nest,
                   .width = box.width,
                   .rows = listed.from_rows,
                   .height = listed.from_row_count,
                   .columns = listed.to_rows,
                   .breadth = listed.to_row_count,
                   .groups_rows = box.width < (rows_adjoin ? kLongStreamedPiece : kLongRun) && matrix.to_rows() > 1};
}

std::int64_t run_of_short_columns(const Box& box) noexcept {
  if (kLaneBytes % box.width != 0) return 0;
  const Matrix matrix(box, box.width);
  const std::int64_t height = matrix.from_rows();
  const std::int64_t breadth = matrix.to_rows();
  if (!matrix.has_rows_of_lanes() || height > kTallestJoinedColumn || !matrix.can_list_rows()) return 0;
  // Strips take columns of whole lines from registers.
  const std::int64_t column = matrix.dst.bytes;
  if (column < kShortestJoinedColumn || column > kLongestJoinedColumn || column % plan::kLineBytes == 0) return 0;
  const std::int64_t side = cells_per_line(box.width);
  if (plan::round_up(height, side) * plan::round_up(breadth, side) > 2 * height * breadth) return 0;
  std::int64_t run = column;
  for (const plan::Axis& axis : matrix.src.axes) {
    if (axis.stride[kDst] != run) break;
    run *= axis.extent;
  }
  return run;
}

std::optional<Transposition> make_short_columns(Box& box, Arena& arena) noexcept {
  if (run_of_short_columns(box) == 0) return std::nullopt;
  const Matrix matrix(box, box.width);
  Transposition program = matrix.start_program(box, arena);
  matrix.list_rows(program, arena);
  return program;
}

std::optional<FewChannels> find_few_channels(Box& box, const MoveKernels& kernels) noexcept {
  using enum FewChannels::Change;
  if (kernels.move_few == nullptr || box.width > 8 || !is_power_of_two(box.width)) return std::nullopt;
  const auto has_kernel = [&](std::int64_t channels) {
    return channels == 3 || (!kernels.has_line_vectors && channels <= kMostZippedChannels &&
                             is_power_of_two(channels) && channels * box.width <= kLaneBytes);
  };
  if (std::ranges::none_of(box.axes, has_kernel, &plan::Axis::extent)) return std::nullopt;
  if (reverses_three(box) && fills_vector(box, box.axes[1].extent)) {
    box.origin[kSrc] -= 2 * box.width;
    const std::int64_t cells = box.axes[1].extent;
    box.axes = Axes(box.axes.begin() + 2, box.axes.end());
    return FewChannels{{}, reverse, 3, box.width, cells};
  }
  const std::optional<Cells> found = find_cells(box);
  if (!found) return std::nullopt;
  const std::int64_t channels = found->channels.count;
  if (!has_kernel(channels) || found->pitch() != channels * box.width) return std::nullopt;
  // A lone vector of each of two planes is quicker to shuffle.
  if (!fills_vector(box, found->cells.count - (channels == 2 ? 1 : 0))) return std::nullopt;
  box.origin = found->origin;
  box.axes = found->rest;
  return FewChannels{.nest = {},
                     .change = found->splits ? split : merge,
                     .channels = static_cast<int>(channels),
                     .width = box.width,
                     .cells = found->cells.count,
                     .plane_pitch = found->splits ? found->channels.to : found->channels.from};
}

std::optional<FewChannels> find_streamed_few_channels(Box& box, const MoveKernels& kernels) noexcept {
  std::optional<FewChannels> few = find_few_channels(box, kernels);
  if (!few) return std::nullopt;
  few->streams = true;
  // Planes that are whole pages apart would compete for the buffers that gather the parts of streamed lines.
  const bool suits_split =
      few->plane_pitch % plan::kLineBytes == 0 && (kernels.has_line_vectors || few->plane_pitch % kPageBytes != 0);
  return few->change != FewChannels::Change::split || suits_split ? few : std::nullopt;
}

std::string describe(const FewChannels& few) {
  constexpr std::array kVerbs{"split ", "merge ", "reverse "};
  return detail::concat(kVerbs[static_cast<std::size_t>(few.change)], few.channels, " channels in registers");
}

std::optional<ThinTransposition> make_thin_transposition(Box& box, bool may_read_gaps, Arena& arena) noexcept {
  const std::optional<Cells> cells = box.width <= 2 ? find_cells(box) : std::nullopt;
  if (!cells) return std::nullopt;
  const std::int64_t cell_bytes = cells->channels.count * box.width;
  const std::int64_t pitch = cells->pitch();
  if (cell_bytes >= kLaneBytes || cells->channels.count < kLeastThinChannels) return std::nullopt;
  if (pitch != cell_bytes && !(cells->splits && may_read_gaps && pitch > cell_bytes)) return std::nullopt;
  const std::int64_t last_cells = plan::ceil_div(kLaneBytes - cell_bytes, pitch);
  if (!fills_vector(box, cells->cells.count - last_cells)) return std::nullopt;
  box.origin = cells->origin;
  return ThinTransposition{
      keep_loops(cells->rest, arena), cells->splits, box.width, cells->cells, last_cells, cells->channels};
}

}  // namespace restride::cpu
