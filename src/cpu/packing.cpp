#include "cpu/packing.hpp"

#include <algorithm>
#include <cstdlib>
#include <span>

#include "cpu/cache_sets.hpp"
#include "cpu/kernel_tables.hpp"
#include "cpu/kernels/move.hpp"
#include "cpu/lane_kernels.hpp"
#include "cpu/move_programs.hpp"
#include "cpu/short_rows.hpp"
#include "cpu/staging.hpp"
#include "cpu/tuning.hpp"
#include "plan/footprint.hpp"

namespace restride::cpu {

using plan::Axes;
using plan::Axis;
using plan::kSrc;

namespace {

constexpr std::int64_t kWidestNarrow = 2;
constexpr std::int64_t kLongestStep = 4;
/// In bytes, and twice as many with line vectors. Wider ones take few look-ups as they lie.
constexpr std::int64_t kWidestPackedCell = 4;
/// With line vectors, a shuffle gains by packing only if a set has this many more rows than it holds.
constexpr int kSpareShuffledRows = 6;

std::int64_t step_of(const Axis& axis) noexcept { return std::abs(axis.stride[kSrc]); }

/// The bytes of the source that adjoin, in any order and direction.
std::int64_t count_dense_bytes(const Axes& tile, std::int64_t width) noexcept {
  for (const std::size_t axis : order_by_stride(tile, kSrc)) {
    if (step_of(tile[axis]) == width) width *= tile[axis].extent;
  }
  return width;
}

/// Whether a transposition would fill whole vectors with a look-up for each element of four bytes. Line vectors have
/// padded squares for those.
bool looks_up_each_word(const Axes& tile, std::int64_t width, const MoveKernels& kernels) noexcept {
  if (width != 4 || kernels.has_line_vectors || order_by_stride(tile, kSrc)[0] == 0) return false;
  return row_length(tile, plan::kDst, width) * width >= kMaxLanes * kLaneBytes &&
         count_look_ups(tile, width, kLaneBytes) * width == kLaneBytes && !is_zipped(tile, width, kernels);
}

/// The destination's neighbours lie far apart in the source, and the source's own have gaps between them. Either the
/// gaps are small and the elements slow to pick out, or the rows would evict each other from L1 between the look-ups
/// that share a line.
bool has_costly_gaps(const Axes& tile, std::int64_t width, const MoveKernels& kernels) noexcept {
  if (width >= kLaneBytes || step_of(tile[0]) < kLaneBytes || count_dense_bytes(tile, width) >= kLaneBytes)
    return false;
  const bool is_crowded = step_of(tile[0]) % kAliasingPitch == 0 && tile[0].extent > 2 * kCrowdingRows;
  if (width > kWidestNarrow && !is_crowded && !looks_up_each_word(tile, width, kernels)) return false;

  const plan::Footprint source(tile, kSrc, width);
  const std::int64_t spanned = source.runs() * source.run_bytes;
  const std::int64_t used = count_elements(tile) * width;
  // Padded squares read each line only once.
  if (width > kWidestNarrow && kernels.has_line_vectors && spanned <= 2 * used) return false;
  return spanned > used && (is_crowded || spanned <= kLongestStep * used);
}

/// The tile is a matrix of cells that no kernel takes a line at a time: they have an odd width, are flipped or stepped,
/// or make very short rows. Either packing leaves small plain cells, or the rows would evict each other from L1.
bool has_costly_cells(const Axes& tile, std::int64_t width, bool has_line_vectors) noexcept {
  const auto steps_by_up_to = [](std::int64_t most) {
    return [most](const Axis& axis) { return step_of(axis) != 0 && step_of(axis) <= most; };
  };
  const auto down = std::ranges::find_if_not(tile, steps_by_up_to(kLaneBytes));
  if (down == tile.end() || step_of(*down) < plan::kLineBytes) return false;
  const auto has_step_across = [&](std::int64_t most) { return std::any_of(down, tile.end(), steps_by_up_to(most)); };
  if (!has_step_across(2 * kLaneBytes)) return false;

  const std::span<const Axis> cell(tile.begin(), down);
  const std::int64_t cell_bytes = count_elements(cell) * width;
  const bool is_plain = cell.empty() || (cell.size() == 1 && cell[0].stride[kSrc] == width);
  if (!is_plain && cell.size() == 1 && cell_bytes <= (has_line_vectors ? 2 : 1) * kWidestPackedCell) return true;
  const bool suits_zips =
      (cell_bytes == 3 || kLaneBytes % cell_bytes == 0) && count_dense_bytes(tile, width) >= kMaxLanes * kLaneBytes;
  const bool is_padded = has_line_vectors && cell_bytes <= kLaneBytes &&
                         has_step_across(std::min<std::int64_t>(2 * cell_bytes, kLaneBytes));
  if ((is_plain && (suits_zips || is_padded)) || cell_bytes >= plan::kLineBytes) return false;
  return overfills_set(down->extent, step_of(*down),
                       has_step_across(kLaneBytes / 2 - 1) ? kMostNarrowGatheredInSet : kMostGatheredInSet);
}

/// A shuffle or a gather goes down more rows than a set of L1 holds before it comes back to their lines.
bool rereads_evicted_lines(const Axes& tile, std::int64_t width, const MoveKernels& kernels) noexcept {
  const auto leaves_line = [](const Axis& axis) { return step_of(axis) >= plan::kLineBytes; };
  const auto first_down = std::ranges::find_if(tile, leaves_line);
  Axes down;
  std::size_t before_return = 0;
  for (const Axis& axis : std::span(first_down, tile.end())) {
    if (leaves_line(axis)) {
      down.push_back(axis);
    } else if (step_of(axis) != 0) {
      before_return = down.size();
    }
  }
  const auto between_visits = std::span(down).first(before_return);
  if (count_elements(between_visits) <= kCrowdingRows) return false;
  const plan::Footprint visit(std::span(tile.begin(), first_down), kSrc, width);
  if (visit.run_bytes >= plan::kLineBytes) return false;
  // With line vectors, padded squares take odd or spaced cells, and a gather of wider ones loses little.
  const bool is_shuffled = kLaneBytes % visit.run_bytes == 0 && count_dense_bytes(tile, width) >= plan::kLineBytes;
  if (kernels.has_line_vectors && !is_shuffled) return false;
  const int spare = kernels.has_line_vectors ? kSpareShuffledRows : 0;
  return Rivalry{kPageBytes}.crowds(between_visits, kSrc, kMostRowsCounted, spare) &&
         !is_zipped(Staging(tile, tile.size(), width).replace(tile, plan::kDst), width, kernels);
}

/// Whether a kernel splits a vector or more of cells at a time, and so comes back to few lines.
bool splits_vectors(const Axes& tile, std::int64_t width, const Tuning& tuning) noexcept {
  Box box = make_box(Staging(tile, tile.size(), width).replace(tile, plan::kDst), width);
  const auto few = find_few_channels(box, false, kernels_for_move(box, tuning.isa, tuning.moves));
  return few && few->change == FewChannels::Change::split &&
         few->cells * few->channels * few->width >= kMaxLanes * kLaneBytes;
}

}  // namespace

bool is_worth_packing(const Axes& tile, std::int64_t width, const Tuning& tuning, bool is_streamed) noexcept {
  if (tile.empty()) return false;
  const MoveKernels& kernels = move_kernels(tuning.isa);
  const bool has_line_vectors = kernels.has_line_vectors;
  return has_costly_gaps(tile, width, kernels) ||
         (has_costly_cells(tile, width, has_line_vectors) && !splits_vectors(tile, width, tuning)) ||
         (!(has_line_vectors && is_streamed) && rereads_evicted_lines(tile, width, kernels));
}

bool is_worth_narrowing_first(const Axes& tile, const plan::Problem& problem, const Tuning& tuning) noexcept {
  const std::int64_t width = problem.src_width();
  if (problem.dst_width() >= width) return false;
  return (row_length(tile, kSrc, width) < kShortConversion || has_rows_to_join(tile, problem, tuning.isa)) &&
         row_length(in_source_order(tile), kSrc, width) >= tuning.least_narrowed_row;
}

Axes replace_with_packed(Axes tile, plan::Operand operand, std::int64_t width,
                         std::optional<std::size_t> pivot) noexcept {
  plan::PerAxis<std::size_t> order = order_by_stride(tile, kSrc);
  std::size_t* between_runs = order.begin();
  for (std::int64_t run = 0; between_runs != order.end() && run < kLongRun; ++between_runs) {
    const Axis& axis = tile[*between_runs];
    if (step_of(axis) >= run + 2 * plan::kLineBytes) break;
    run += step_of(axis) * (axis.extent - 1);
  }
  std::sort(between_runs, order.end());
  if (pivot) {
    std::size_t* const place = std::ranges::find(order, *pivot);
    std::rotate(order.begin(), place, place + 1);
  }
  const std::size_t* const first_padded = pivot ? order.begin() + 1 : between_runs;
  for (const std::size_t& axis : order) {
    // Or the rows would crowd L1 here too.
    if (&axis == first_padded && width % kAliasingPitch == 0) width += plan::kLineBytes;
    tile[axis].stride[operand] = width;
    width *= tile[axis].extent;
  }
  return tile;
}

}  // namespace restride::cpu
