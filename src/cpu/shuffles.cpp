// Any vector of the destination is some bytes of the source, which a few windows of one lane each can cover. Sliding
// the vector along the destination by whole steps of one axis slides the windows along the source, and picks the same
// bytes from them. So one table, worked out here byte by byte, serves a whole tile, whatever the layout.
#include <algorithm>
#include <array>
#include <cstdlib>
#include <limits>

#include "cpu/move_programs.hpp"
#include "cpu/tuning.hpp"
#include "plan/odometer.hpp"
#include "restride/detail/geometry.hpp"
#include "restride/error.hpp"

namespace restride::cpu {

using plan::Axes;
using plan::Axis;
using plan::kDst;
using plan::kSrc;

namespace {

/// A contiguous row of the destination: `axis.extent` cells, each smaller than a vector.
struct Row {
  /// The source offset of each byte of the first cell.
  std::array<std::int64_t, kWideLaneBytes> cell{};
  std::int64_t cell_bytes = 0;
  Axis axis{};

  [[nodiscard]] std::int64_t bytes() const noexcept { return cell_bytes * axis.extent; }

  /// The source bytes that the first `cells` cells lie in.
  [[nodiscard]] Bounds bounds(std::int64_t cells) const noexcept {
    const auto [low, high] = std::minmax_element(cell.begin(), cell.begin() + cell_bytes);
    const std::int64_t last = (cells - 1) * axis.stride[kSrc];
    return {*low + std::min<std::int64_t>(last, 0), *high + 1 + std::max<std::int64_t>(last, 0)};
  }
};

/// Takes the first axes into the cell until the next makes a row of at least a vector; returns how many are used up.
std::size_t find_row(const Box& box, std::int64_t vector_bytes, Row& row) noexcept {
  for (row.cell_bytes = 0; row.cell_bytes < box.width; ++row.cell_bytes) row.cell[row.cell_bytes] = row.cell_bytes;
  for (std::size_t used = 1;; ++used) {
    row.axis = box.axes[used - 1];
    if (row.bytes() >= vector_bytes) return used;
    for (std::int64_t i = row.cell_bytes; i < row.bytes(); ++i) {
      row.cell[i] = row.cell[i - row.cell_bytes] + row.axis.stride[kSrc];
    }
    row.cell_bytes = row.bytes();
  }
}

/// How much of each lane the bulk of a row uses: the cells that one look-up finds, if they nearly fill it, or else all.
int choose_lane_bytes(const Row& row, int window_bytes) noexcept {
  const int least_bytes = window_bytes / kLaneBytes * kLeastLaneUse;
  for (std::int64_t cells = window_bytes / row.cell_bytes; cells * row.cell_bytes >= least_bytes; --cells) {
    const Bounds bounds = row.bounds(cells);
    if (bounds.end - bounds.begin <= window_bytes) return static_cast<int>(cells * row.cell_bytes);
  }
  return window_bytes;
}

/// The shuffle, as yet without loops, for a vector that starts with some `bytes` of the row; nothing if it takes more
/// than `most_terms`.
template <int kWindow>
std::optional<Shuffle> make_shuffle(const Row& row, Bounds bytes, int lanes, int lane_bytes, int most_terms,
                                    Bounds readable, Arena& arena) noexcept {
  constexpr std::int64_t kCovered = std::numeric_limits<std::int64_t>::max();
  ShuffleTerm blank{};
  std::ranges::fill(blank.picks, ShuffleTerm::kNone);
  std::ranges::fill(blank.windows, readable.begin);

  auto* const terms = arena.take<ShuffleTerm>(kMaxShuffleTerms);
  int term_count = 0;
  std::int64_t within_cell = bytes.begin % row.cell_bytes;
  std::int64_t cell_offset = bytes.begin / row.cell_bytes * row.axis.stride[kSrc];
  for (int lane = 0; lane < lanes; ++lane) {
    std::array<std::int64_t, kWindow> wanted{};
    wanted.fill(kCovered);
    const std::int64_t count = std::clamp<std::int64_t>(bytes.end - bytes.begin - lane * lane_bytes, 0, lane_bytes);
    for (std::int64_t& offset : std::span(wanted).first(static_cast<std::size_t>(count))) {
      if (within_cell == row.cell_bytes) {
        within_cell = 0;
        cell_offset += row.axis.stride[kSrc];
      }
      offset = cell_offset + row.cell[within_cell++];
    }
    // Starting each window at the lowest byte still wanted takes the fewest.
    for (int term = 0; std::ranges::min(wanted) != kCovered; ++term) {
      if (term == most_terms) return std::nullopt;
      if (term == term_count) terms[term_count++] = blank;
      const std::int64_t window = std::min(std::ranges::min(wanted), readable.end - kWindow);
      terms[term].windows[lane] = window;
      for (int i = 0; i < kWindow; ++i) {
        if (wanted[i] >= window + kWindow) continue;
        terms[term].picks[lane * kWindow + i] = static_cast<std::uint8_t>(wanted[i] - window);
        wanted[i] = kCovered;
      }
    }
  }
  return Shuffle{{}, bytes.begin, lanes, kWindow, lane_bytes, term_count, terms};
}

/// How one shuffle steps along the bulk of a row.
struct Bulk {
  Row row;
  int lane_bytes = 0;
  std::int64_t step_bytes = 0;
  /// The source bytes that the windows of its first step may cover.
  Bounds readable;
  /// The steps, and then the axes between rows.
  Axes axes;

  [[nodiscard]] std::int64_t bytes() const noexcept { return axes[0].extent * step_bytes; }
};

std::optional<Bulk> find_bulk(const Box& box, int lanes, int window_bytes) noexcept {
  const std::int64_t vector_bytes = std::int64_t{lanes} * window_bytes;
  Bulk bulk;
  const Row& row = bulk.row;
  const std::span<const Axis> outer = std::span(box.axes).subspan(find_row(box, vector_bytes, bulk.row));

  bulk.lane_bytes = choose_lane_bytes(row, window_bytes);
  // A further part of a cell could double the look-ups, and the next step would store over it.
  const std::int64_t cells_per_step = std::int64_t{lanes} * bulk.lane_bytes / row.cell_bytes;
  bulk.step_bytes = cells_per_step * row.cell_bytes;

  // Windows must lie among the source bytes of cells that exist. A vector's own cells are enough, unless they repeat
  // a few bytes by broadcasting.
  std::int64_t cells_read = plan::ceil_div(vector_bytes, row.cell_bytes);
  for (bulk.readable = row.bounds(cells_read); bulk.readable.end - bulk.readable.begin < window_bytes;
       bulk.readable = row.bounds(cells_read)) {
    if (row.axis.stride[kSrc] == 0 || ++cells_read > row.axis.extent) return std::nullopt;
  }

  Axis steps{(row.axis.extent - cells_read) / cells_per_step + 1, {}};
  if (steps.extent > 1) plan::advance(steps.stride, row.axis, cells_per_step);
  bulk.axes = Axes(outer.begin(), outer.end());
  bulk.axes.insert(bulk.axes.begin(), steps);
  return bulk;
}

std::int64_t count_contiguous_bytes(const Box& box) noexcept {
  return box.width * row_length(box.axes, kDst, box.width);
}

template <int kWindow>
std::span<const Shuffle> make_shuffles_by(const Box& box, int max_lanes, int most_terms, Arena& arena) noexcept {
  const int lanes = static_cast<int>(std::min<std::int64_t>(max_lanes, count_contiguous_bytes(box) / kWindow));
  const std::optional<Bulk> bulk = lanes != 0 ? find_bulk(box, lanes, kWindow) : std::nullopt;
  if (!bulk) return {};
  const Row& row = bulk->row;
  const std::int64_t vector_bytes = lanes * kWindow;
  const std::int64_t count = 1 + plan::ceil_div(row.bytes() - bulk->bytes(), vector_bytes);
  if (count > kMaxShuffles) return {};

  auto* const shuffles = arena.take<Shuffle>(count);
  for (std::int64_t i = 0; i < count; ++i) {
    const std::int64_t start = std::max<std::int64_t>(row.bytes() - i * vector_bytes, 0);
    const std::optional<Shuffle> shuffle =
        i == 0 ? make_shuffle<kWindow>(row, {0, bulk->step_bytes}, lanes, bulk->lane_bytes, most_terms, bulk->readable,
                                       arena)
               : make_shuffle<kWindow>(row, {start, start + vector_bytes}, lanes, kWindow, kMaxShuffleTerms,
                                       row.bounds(row.axis.extent), arena);
    if (!shuffle) return {};
    shuffles[i] = *shuffle;
    shuffles[i].nest = keep_loops(std::span(bulk->axes).subspan(i == 0 ? 0 : 1), arena);
  }
  return {shuffles, static_cast<std::size_t>(count)};
}

}  // namespace

std::span<const Shuffle> make_shuffles(const Box& box, ShuffleForms forms, Arena& arena) noexcept {
  if (forms.lanes == 0 || forms.most_terms == 0 || box.width >= kLaneBytes) return {};
  if (forms.wide && count_elements(box.axes) * box.width >= kSmallestWideShuffle) {
    // Narrow lanes take two vectors for each line, but may need far fewer look-ups for each.
    const int most_terms = std::max(std::min(kMaxShuffleTerms / static_cast<int>(box.width),
                                             2 * count_look_ups(box.axes, box.width, kLaneBytes) - 1),
                                    kMostWideTerms);
    Arena trial = arena;
    if (const auto wide = make_shuffles_by<kWideLaneBytes>(box, 1, most_terms, trial); !wide.empty()) {
      arena = trial;
      return wide;
    }
  }
  return make_shuffles_by<kLaneBytes>(box, forms.lanes, forms.most_terms, arena);
}

std::optional<StreamedShuffles> make_streamed_shuffles(const Box& box, Arena& arena) noexcept {
  if (box.width >= kLaneBytes || count_contiguous_bytes(box) < kWideLaneBytes) return std::nullopt;
  const std::optional<Bulk> bulk = find_bulk(box, 1, kWideLaneBytes);
  if (!bulk || bulk->axes[0].extent < kLeastStreamedSteps) return std::nullopt;
  const Row& row = bulk->row;
  const std::int64_t count = 1 + plan::ceil_div(row.bytes() - bulk->bytes(), kWideLaneBytes);
  if (count > kMaxShuffles) return std::nullopt;

  Arena trial = arena;
  auto* const shuffles = trial.take<Shuffle>(count);
  for (std::int64_t i = 0; i < count; ++i) {
    const std::int64_t start = i == 0 ? 0 : bulk->bytes() + (i - 1) * kWideLaneBytes;
    const std::int64_t end = i == 0 ? bulk->step_bytes : std::min(start + kWideLaneBytes, row.bytes());
    const std::optional<Shuffle> shuffle = make_shuffle<kWideLaneBytes>(
        row, {start, end}, 1, static_cast<int>(end - start), i == 0 ? kMostStreamedTerms : kMaxShuffleTerms,
        i == 0 ? bulk->readable : row.bounds(row.axis.extent), trial);
    if (!shuffle) return std::nullopt;
    shuffles[i] = *shuffle;
  }
  shuffles[0].nest = keep_loops(bulk->axes, trial, LoopOrder::fixed);
  arena = trial;
  return StreamedShuffles{shuffles, static_cast<int>(count), count_elements(box.axes) * box.width};
}

int count_look_ups(const Axes& axes, std::int64_t width, std::int64_t lane) noexcept {
  std::array<std::int64_t, kWideLaneBytes> room;
  const std::span offsets(room.data(), std::min(lane / width, count_elements(axes)));
  plan::Odometer(axes, kSrc, 0).list(offsets);
  std::ranges::sort(offsets);
  int count = 0;
  for (auto next = offsets.begin(); next != offsets.end(); ++count) {
    next = std::upper_bound(next, offsets.end(), *next + lane - width);
  }
  return count;
}

std::string describe(const Shuffle& bulk) {
  return detail::concat("shuffle bytes, ", bulk.term_count, bulk.term_count == 1 ? " look-up" : " look-ups", " per ",
                        bulk.lanes * bulk.lane_bytes, "-byte vector");
}

}  // namespace restride::cpu
