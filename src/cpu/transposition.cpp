#include <algorithm>

#include "cpu/cache_sets.hpp"
#include "cpu/move_programs.hpp"
#include "cpu/squares.hpp"
#include "cpu/tuning.hpp"
#include "plan/run.hpp"

namespace restride::cpu {

using plan::Axes;
using plan::kDst;
using plan::kSrc;
using plan::Run;

namespace {

/// A narrower matrix of wide elements spends longer on its loops than a shuffle or a gather does. Line vectors
/// need it for two channels.
constexpr std::int64_t kFewestZippedRows = 4;

/// A box as matrices, whose rows run along `src` in the source and along `dst` in the result.
struct Matrix {
  /// Rows take in no more axes once they have `enough` bytes.
  Matrix(const Box& box, std::int64_t src_step, std::int64_t enough = INT64_MAX) noexcept
      : rest(box.axes), origin(box.origin), src(kSrc, src_step), dst(kDst, box.width) {
    const auto extend = [&](Run& run) { return run.bytes < enough && run.extend(rest, origin); };
    // An axis may continue both rows, so the shorter one has first pick.
    for (bool grew = true; grew;) {
      const bool src_first = src.bytes * box.width < dst.bytes * src_step;
      grew = extend(src_first ? src : dst) || extend(src_first ? dst : src);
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
  [[nodiscard]] bool suits_zips(std::int64_t width, const MoveKernels& kernels) const noexcept {
    if (!kernels.has_line_vectors && std::min(from_rows(), to_rows()) < kFewestZippedRows) return false;
    return has_rows_of_lanes() && from_rows() * src.bytes >= kSmallestTransposition &&
           (is_evenly_spaced(width) || can_list_rows());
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

/// If there would be too many rows to list, it takes only the axes that make a line on each side.
Matrix matrix_to_zip(const Box& box) noexcept {
  const Matrix whole(box, box.width);
  const bool has_too_many = whole.has_rows_of_lanes() && !whole.can_list_rows() && !whole.is_evenly_spaced(box.width);
  return has_too_many ? Matrix(box, box.width, plan::kLineBytes) : whole;
}

bool has_kernel(std::int64_t width, const MoveKernels& kernels) noexcept {
  return width == 3 ? kernels.shuffle != nullptr : kLaneBytes % width == 0;
}

/// A partial transposition spends as long on each of its short rows, whatever their `row_bytes`; and twice as long if
/// the others have `long_bytes` for only one lane.
bool beats_shuffles(const Box& box, std::int64_t row_bytes, std::int64_t long_bytes,
                    const MoveKernels& kernels) noexcept {
  if (kernels.shuffle == nullptr) return row_bytes > 2 * box.width;
  if (row_bytes < kLeastPartialRow * box.width) return false;
  return !kernels.has_line_vectors || row_bytes * count_look_ups(box.axes, box.width, kWideLaneBytes) >=
                                          kLeastPartialLookUps * (long_bytes < kMaxLanes * kLaneBytes ? 2 : 1);
}

std::optional<Matrix> find_partial_matrix(const Box& box, const MoveKernels& kernels) noexcept {
  if (box.width > 2 || count_elements(box.axes) * box.width < kSmallestTransposition) return std::nullopt;
  const Matrix whole(box, box.width);
  const Matrix matrix = whole.can_list_rows() ? whole : Matrix(box, box.width, kLongRow);
  const auto [shorter, longer] = std::minmax(matrix.src.bytes, matrix.dst.bytes);
  if (shorter < kShortestPiece || shorter >= kLaneBytes || longer < kLaneBytes) return std::nullopt;
  if (!matrix.can_list_rows() || !beats_shuffles(box, shorter, longer, kernels)) return std::nullopt;
  return matrix;
}

std::optional<Matrix> find_padded_matrix(const Box& box) noexcept {
  const std::int64_t step = plan::find_step(box.axes, kSrc, box.width);
  if (!suits_squares(box.width, step) || (step == box.width && kLaneBytes % step == 0)) return std::nullopt;
  const Matrix matrix(box, step);
  if (std::min(matrix.from_rows(), matrix.to_rows()) < cells_per_line(step) || !matrix.can_list_rows())
    return std::nullopt;
  return matrix;
}

}  // namespace

bool suits_transposition(const Box& box, const MoveKernels& kernels) noexcept {
  return count_transposed_row_bytes(box, kernels) != 0;
}

std::int64_t count_transposed_row_bytes(const Box& box, const MoveKernels& kernels) noexcept {
  if (!has_kernel(box.width, kernels)) return 0;
  const Matrix matrix = matrix_to_zip(box);
  return matrix.suits_zips(box.width, kernels) ? std::min(matrix.src.bytes, matrix.dst.bytes) : 0;
}

std::optional<Transposition> make_transposition(Box& box, const MoveKernels& kernels, Arena& arena) noexcept {
  if (!has_kernel(box.width, kernels)) return std::nullopt;
  const Matrix matrix = matrix_to_zip(box);
  if (!matrix.suits_zips(box.width, kernels)) return std::nullopt;

  Transposition program = matrix.start_program(box, arena);
  if (matrix.is_evenly_spaced(box.width)) {
    program.from_pitch = matrix.dst.axes[0].stride[kSrc];
    program.to_pitch = matrix.src.axes[0].stride[kDst];
  } else {
    matrix.list_rows(program, arena);
  }
  return program;
}

bool suits_partial_transposition(const Box& box, const MoveKernels& kernels) noexcept {
  return find_partial_matrix(box, kernels).has_value();
}

std::optional<Transposition> make_partial_transposition(Box& box, const MoveKernels& kernels, Arena& arena) noexcept {
  const std::optional<Matrix> matrix = find_partial_matrix(box, kernels);
  if (!matrix) return std::nullopt;
  Transposition program = matrix->start_program(box, arena);
  program.is_partial = true;
  matrix->list_rows(program, arena);
  return program;
}

bool has_too_many_rows(const Box& box) noexcept {
  if (box.width > kLaneBytes) return false;
  const std::int64_t step = plan::find_step(box.axes, kSrc, box.width);
  const Matrix matrix(box, step);
  return matrix.has_rows_of_lanes() && !matrix.can_list_rows() &&
         (step != box.width || !matrix.is_evenly_spaced(box.width));
}

bool leaves_lines_unfinished(const Box& box) noexcept {
  const Matrix matrix = matrix_to_zip(box);
  if (matrix.to_rows() <= kCrowdingRows) return false;
  return matrix.src.bytes < kMaxLanes * kLaneBytes ||
         (matrix.has_rows_of_lanes() && matrix.dst.bytes < plan::kLineBytes);
}

bool writes_crowded_scraps(const Box& box) noexcept {
  if (kLaneBytes % box.width != 0) return false;
  const Matrix matrix = matrix_to_zip(box);
  if (!matrix.has_rows_of_lanes() || matrix.dst.bytes >= plan::kLineBytes) return false;
  // The rows of the first few columns may adjoin.
  const plan::Axis& first = matrix.src.axes[0];
  const std::int64_t scrap = matrix.dst.bytes * (std::abs(first.stride[kDst]) == matrix.dst.bytes ? first.extent : 1);
  return scrap <= plan::kLineBytes &&
         Rivalry{kPageBytes}.crowds(matrix.src.axes, kDst, kMostRowsCounted, kSpareScatteredRows);
}

bool suits_padded_transposition(const Box& box) noexcept { return find_padded_matrix(box).has_value(); }

std::optional<Transposition> make_padded_transposition(Box& box, Arena& arena) noexcept {
  const std::optional<Matrix> matrix = find_padded_matrix(box);
  if (!matrix) return std::nullopt;
  Transposition program = matrix->start_program(box, arena);
  program.padded_step = plan::find_step(box.axes, kSrc, box.width);
  matrix->list_rows(program, arena);
  return program;
}

bool suits_wide_cells(const Box& box) noexcept {
  if (box.width < plan::kLineBytes) return false;
  const Matrix matrix(box, box.width);
  if (matrix.to_rows() == 1 && box.width < kShortestLoneCell) return false;
  return matrix.can_list_rows() && matrix.dst.bytes >= kShortestWideColumn &&
         matrix.dst.bytes * matrix.to_rows() >= kSmallestWideMatrix;
}

std::optional<WideCells> make_wide_cells(Box& box, std::int64_t least_ungrouped, Arena& arena) noexcept {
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
                   .groups_rows = box.width < (rows_adjoin ? least_ungrouped : kLongRun) && matrix.to_rows() > 1};
}

std::optional<ShortColumns> find_short_columns(const Box& box) noexcept {
  if (kLaneBytes % box.width != 0) return std::nullopt;
  const Matrix matrix(box, box.width);
  const std::int64_t height = matrix.from_rows();
  const std::int64_t breadth = matrix.to_rows();
  if (!matrix.has_rows_of_lanes() || height > kTallestJoinedColumn || !matrix.can_list_rows()) return std::nullopt;
  const std::int64_t column = matrix.dst.bytes;
  if ((column < kShortestJoinedColumn && column != 2 * plan::kLineBytes) || column > kLongestJoinedColumn)
    return std::nullopt;
  const std::int64_t side = cells_per_line(box.width);
  if (plan::round_up(height, side) * plan::round_up(breadth, side) > 2 * height * breadth) return std::nullopt;
  std::int64_t run = column;
  for (const plan::Axis& axis : matrix.src.axes) {
    if (axis.stride[kDst] != run) break;
    run *= axis.extent;
  }
  return ShortColumns{column, run};
}

std::optional<Transposition> make_short_columns(Box& box, Arena& arena) noexcept {
  if (!find_short_columns(box)) return std::nullopt;
  const Matrix matrix(box, box.width);
  Transposition program = matrix.start_program(box, arena);
  matrix.list_rows(program, arena);
  return program;
}

}  // namespace restride::cpu
