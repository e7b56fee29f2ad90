#include "cpu/crowding.hpp"

#include <algorithm>
#include <cstdlib>

#include "cpu/cache_sets.hpp"
#include "cpu/squares.hpp"

namespace restride::cpu {

using plan::ceil_div;
using plan::kLineBytes;

namespace {

constexpr std::int64_t kMostBands = kLongestBandedRun / kLaneBytes;
constexpr std::int64_t kRoomForBlock = kBandedBlockBytes + kMostBands * kLineBytes;
constexpr std::int64_t kBlocksInTallOne = 2;

/// One side of a matrix.
struct Rows {
  const std::int64_t* table;
  std::int64_t pitch;
  std::int64_t count;

  [[nodiscard]] std::int64_t from_first_to(std::int64_t row) const noexcept {
    return table != nullptr ? table[row] - table[0] : row * pitch;
  }

  /// Whether more of a square's rows share a set with its first than the set can hold.
  [[nodiscard]] bool crowd(Rivalry rivalry, std::int64_t width) const noexcept {
    // Counting would cost a small copy a tenth of its time.
    if (rivalry.way == 0 || (table == nullptr && std::abs(pitch) <= kAliasingPitch)) return false;
    const std::int64_t side = std::min(std::max<std::int64_t>(cells_per_line(width), 2 * kCrowdingRows), count);
    int rivals = 0;
    for (std::int64_t row = 1; row < side; ++row) {
      if (rivalry.holds_at(from_first_to(row))) ++rivals;
    }
    return rivals >= kCrowdingRows;
  }

  /// Whether rows are one element over a large power of two apart. If that holds on both sides, as in a square of 513,
  /// many elements keep their place in a page. Loads then wait for stores that only seem to share their address.
  [[nodiscard]] bool advance_by_one_element(std::int64_t width) const noexcept {
    // A block of such elements has fewer rows to meet in that way.
    const std::int64_t period = width == 8 ? 2 * kCrowdingPitch : kCrowdingPitch;
    return count >= 2 * kCrowdingRows && (from_first_to(1) - width) % period == 0;
  }
};

Rows source_of(const Transposition& program) noexcept {
  return {program.from_rows, program.from_pitch, program.from_row_count};
}

Rows result_of(const Transposition& program) noexcept {
  return {program.to_rows, program.to_pitch, program.to_row_count};
}

bool fits_bands(const Rows& source, const Rows& result, std::int64_t width) noexcept {
  return width != 3 && width != kLaneBytes && std::min(source.count, result.count) * width >= kMaxLanes * kLaneBytes;
}

/// A line of narrow elements goes to over eight rows, in stores that mostly straddle two lines if the rows drift.
bool crowds_stores(const Rows& result, std::int64_t width, const MoveGoals& goals) noexcept {
  if (width > 4) return result.crowd({kPageBytes}, width);
  return result.crowd({kPageBytes, 3 * kLineBytes / 2}, width) ||
         result.crowd({goals.queueing_pitch, kQueueingReach}, width);
}

bool gains_by_bands(const Rows& source, const Rows& result, std::int64_t width, bool is_source_crowded,
                    const MoveGoals& goals) noexcept {
  if (!fits_bands(source, result, width)) return false;
  // Bytes start two columns at a time, and lose most without bands.
  const bool has_long_columns = width == 1 || source.count >= kShortestBandedColumn;
  return (is_source_crowded && has_long_columns) || crowds_stores(result, width, goals) ||
         (source.advance_by_one_element(width) && result.advance_by_one_element(width));
}

/// Zen 5 gains by longer columns of bytes if they are whole pages apart, though the blocks then outgrow L1.
bool gains_by_tall_blocks(const Rows& result, std::int64_t width, const MoveGoals& goals) noexcept {
  return goals.borrows_lane_kernels && width == 1 && result.from_first_to(1) % kPageBytes == 0;
}

/// The size of the fewest equal parts of `all` elements that have up to `most`, in whole lines.
std::int64_t share_of(std::int64_t all, std::int64_t most, std::int64_t width) noexcept {
  const std::int64_t per_line = cells_per_line(width);
  const std::int64_t lines = ceil_div(all, per_line);
  return ceil_div(lines, ceil_div(lines, most / per_line)) * per_line;
}

}  // namespace

std::int64_t room_for_bands(const MoveGoals& goals) noexcept {
  return goals.takes_bands
             ? Arena::room_for<std::byte>((goals.borrows_lane_kernels ? kBlocksInTallOne : 1) * kRoomForBlock)
             : 0;
}

bool bands_beat_squares(const Transposition& program, const MoveGoals& goals) noexcept {
  const std::int64_t width = program.width;
  const Rows source = source_of(program);
  const Rows result = result_of(program);
  if (!goals.takes_bands || !goals.borrows_lane_kernels || !fits_bands(source, result, width)) return false;
  if (source.advance_by_one_element(width) && result.advance_by_one_element(width)) return true;
  // A square of wide elements has few enough rows for a set, unless its stores straddle lines or its loads join them.
  return crowds_stores(result, width, goals) &&
         (width <= 4 || result.from_first_to(1) % kLineBytes != 0 || source.crowd({kPageBytes}, width));
}

void avoid_crowding(Transposition& program, const MoveGoals& goals, Arena& arena) noexcept {
  const std::int64_t width = program.width;
  if (width == 3 || width == kLaneBytes) return;
  const Rows source = source_of(program);
  const Rows result = result_of(program);
  program.is_uncrowded = !source.crowd({kPageBytes}, width);
  if (!goals.takes_bands || !gains_by_bands(source, result, width, !program.is_uncrowded, goals)) return;
  const std::int64_t scale = gains_by_tall_blocks(result, width, goals) ? kBlocksInTallOne : 1;
  const std::int64_t height = share_of(source.count, scale * kMostBands * rows_in_band(width), width);
  program.blocks = {.room = arena.take<std::byte>(scale * kRoomForBlock),
                    .height = height,
                    .breadth = share_of(result.count, scale * kBandedBlockBytes / (height * width), width)};
}

bool merges_along_source(const FewChannels& few, std::span<const plan::Axis> rest) noexcept {
  const std::int64_t plane_bytes = few.cells * few.width;
  if (few.change != FewChannels::Change::merge || plane_bytes > 2 * kLineBytes || rest.size() < 2) return false;
  plan::Axes planes{plan::Axis{few.channels, {few.plane_pitch}}};
  for (const plan::Axis& axis : axes_before_return(rest, plan::kSrc)) planes.push_back(axis);
  const plan::Axes by_source = in_source_order(rest);
  const Rivalry l1{kPageBytes};
  const std::int64_t reads = l1.count_rivals(planes, plan::kSrc, kMostRowsCounted);
  const std::int64_t writes = l1.count_rivals(axes_before_return(by_source, plan::kDst), plan::kDst, kMostRowsCounted);
  // A line that is written in parts costs more to lose than one that is read.
  return (few.channels * plane_bytes < kLineBytes ? 2 : 1) * writes <= reads;
}

}  // namespace restride::cpu
