// The programs that move between planes and small cells of channels.
#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <utility>

#include "cpu/cache_sets.hpp"
#include "cpu/move_programs.hpp"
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

bool is_power_of_two(std::int64_t number) noexcept { return std::has_single_bit(static_cast<std::uint64_t>(number)); }

bool suits_few_channels(std::int64_t width) noexcept { return width <= 8 && is_power_of_two(width); }

bool fills_vector(std::int64_t bytes) noexcept { return bytes >= std::int64_t{kMaxLanes} * kLaneBytes; }

/// Both sides have cells of three channels, which differ only as one of the kernel's changes says.
std::optional<FewChannels> find_rows_of_three(Box& box, bool may_read_gaps) noexcept {
  using enum FewChannels::Change;
  // Channels in the same order have become part of the element.
  const bool are_reversed = box.axes.size() >= 2 && box.axes[0].extent == 3 && box.axes[0].stride[kSrc] == -box.width &&
                            box.axes[0].stride[kDst] == box.width;
  if (box.axes.empty() || (!are_reversed && box.width % 3 != 0)) return std::nullopt;
  const std::int64_t width = are_reversed ? box.width : box.width / 3;
  const plan::Axis* const row = box.axes.begin() + (are_reversed ? 1 : 0);
  if (!suits_few_channels(width) || row->stride[kDst] != 3 * width || !fills_vector(row->extent * width)) {
    return std::nullopt;
  }

  FewChannels few{
      .nest = {}, .change = are_reversed ? reverse : mirror, .channels = 3, .width = width, .cells = row->extent};
  if (row->stride[kSrc] == 4 * width && 4 * width <= kLaneBytes && may_read_gaps) {
    few.change = are_reversed ? close_up_reversed : close_up;
  } else if (row->stride[kSrc] != (are_reversed ? 3 : -3) * width) {
    return std::nullopt;
  }
  if (are_reversed) box.origin[kSrc] -= 2 * width;
  box.axes = Axes(row + 1, std::as_const(box.axes).end());
  return few;
}

/// One plane too many for a set costs less than a buffer does, unless prefetches compete for it too.
bool crowd_l1(std::int64_t planes, std::int64_t pitch, bool streams) noexcept {
  const std::array down{plan::Axis{planes, {pitch}}};
  return planes > kCrowdingRows &&
         Rivalry{kPageBytes, plan::kLineBytes / 2}.crowds(down, kSrc, planes, streams ? 0 : 1);
}

/// As many as fit, in a power of two.
std::int64_t count_cells_in_lane(const Cells& cells, std::int64_t width) noexcept {
  std::int64_t count = kLaneBytes / kLeastThinSide / width;
  const std::int64_t distance = std::min<std::int64_t>(std::abs(cells.pitch()), kLaneBytes);
  while ((count - 1) * distance + cells.channels.count * width > kLaneBytes) count /= 2;
  return count;
}

/// Whether byte shuffles would be slower.
bool is_worth_thinning(const Cells& cells, const ThinTransposition& thin, const MoveKernels& kernels) noexcept {
  if (cells.channels.count >= kLeastThinChannels) return true;
  const std::int64_t terms = std::min<std::int64_t>(std::abs(cells.pitch()), kLaneBytes) / thin.width;
  const std::int64_t least_look_ups = (cells.splits ? kLookUpsPerThinSplit : kLookUpsPerThinMerge) * thin.side;
  return !kernels.has_line_vectors && cells.channels.count * terms >= least_look_ups &&
         cells.cells.count * thin.width >= kShortestThinPlane;
}

const std::uint8_t* list_picks(const Cells& cells, const ThinTransposition& thin, Arena& arena) noexcept {
  const std::int64_t width = thin.width;
  const std::int64_t chunk = kLaneBytes / thin.side;
  auto* const picks = arena.take<std::uint8_t>(kLaneBytes);
  std::fill_n(picks, kLaneBytes, 0);
  for (std::int64_t channel = 0; channel < cells.channels.count; ++channel) {
    for (std::int64_t byte = 0; byte < chunk; ++byte) {
      const std::int64_t in_cells = byte / width * cells.pitch() + channel * width + byte % width - thin.lane_offset;
      const std::int64_t in_chunks = channel * chunk + byte;
      picks[cells.splits ? in_chunks : in_cells] = static_cast<std::uint8_t>(cells.splits ? in_cells : in_chunks);
    }
  }
  return picks;
}

/// Cells of a whole lane are transposed instead.
bool suits_short_planes(std::int64_t channels, std::int64_t width) noexcept {
  return channels * width < kLaneBytes && is_power_of_two(channels);
}

bool has_short_planes(const Cells& cells, std::int64_t width) noexcept {
  const std::int64_t plane = cells.cells.count * width;
  if (!suits_short_planes(cells.channels.count, width) || plane > plan::kLineBytes) return false;
  // With half a lane of each, shuffles are about as quick for a split, and for two planes.
  if (plane < kLaneBytes) return plane >= kLaneBytes / 2 && !cells.splits && cells.channels.count > 2;
  if (!fills_vector(plane)) return true;
  // Vectors are as quick for a merge that makes only a line, and for any split but into two planes with ragged ends.
  if (!cells.splits) return cells.channels.count * plane > plan::kLineBytes;
  return cells.channels.count == 2 && plane % (kMaxLanes * kLaneBytes) != 0;
}

std::optional<FewChannels> find_few(Box& box, bool may_read_gaps, bool streams, const MoveKernels& kernels) noexcept {
  using enum FewChannels::Change;
  if (kernels.move_few == nullptr) return std::nullopt;
  if (const auto few = find_rows_of_three(box, may_read_gaps)) return few;
  if (!suits_few_channels(box.width)) return std::nullopt;
  const auto has_kernel = [&](std::int64_t channels) {
    return channels == 3 || (!kernels.has_line_vectors && channels <= kMostBlockChannels);
  };
  const auto may_suit = [&](std::int64_t channels) {
    return has_kernel(channels) || suits_short_planes(channels, box.width);
  };
  if (std::ranges::none_of(box.axes, may_suit, &plan::Axis::extent)) return std::nullopt;
  const std::optional<Cells> found = find_cells(box);
  if (!found) return std::nullopt;
  const std::int64_t channels = found->channels.count;
  if (found->pitch() != channels * box.width) return std::nullopt;
  const bool is_short = !streams && has_short_planes(*found, box.width);
  // A lone vector of each of two planes is quicker to shuffle.
  const bool is_long = fills_vector((found->cells.count - (channels == 2 ? 1 : 0)) * box.width);
  if (!is_short && !(has_kernel(channels) && is_long)) return std::nullopt;
  const std::int64_t plane_pitch = found->splits ? found->channels.to : found->channels.from;
  const bool is_crowded = crowd_l1(channels, plane_pitch, streams);
  // A transposition takes a few planes at a time, with no buffer.
  if (is_crowded && !streams && fills_vector(channels * box.width)) return std::nullopt;
  box.origin = found->origin;
  box.axes = found->rest;
  return FewChannels{.nest = {},
                     .change = found->splits ? split : merge,
                     .channels = static_cast<int>(channels),
                     .width = box.width,
                     .cells = found->cells.count,
                     .plane_pitch = plane_pitch,
                     .is_crowded = is_crowded,
                     .has_short_planes = is_short};
}

}  // namespace

std::optional<FewChannels> find_few_channels(Box& box, bool may_read_gaps, const MoveKernels& kernels) noexcept {
  return find_few(box, may_read_gaps, false, kernels);
}

std::optional<FewChannels> find_streamed_few_channels(Box& box, bool may_read_gaps,
                                                      const MoveKernels& kernels) noexcept {
  using enum FewChannels::Change;
  std::optional<FewChannels> few = find_few(box, may_read_gaps, true, kernels);
  if (!few) return std::nullopt;
  // An outlet streams the ends of rows too, which can halve the time.
  const bool suits_outlet = few->change == mirror || few->change == close_up || few->change == close_up_reversed;
  if (kernels.has_line_vectors && suits_outlet && !box.axes.empty()) return std::nullopt;
  few->streams = true;
  const bool needs_rings = few->change == split && few->plane_pitch % plan::kLineBytes != 0;
  return needs_rings && kernels.has_line_vectors ? std::nullopt : few;
}

std::string describe(const FewChannels& few) {
  constexpr std::array kVerbs{"split ", "merge ", "reverse ", "mirror ", "close up ", "close up and reverse "};
  return detail::concat(kVerbs[static_cast<std::size_t>(few.change)], few.channels,
                        few.has_short_planes ? " channels a lane at a time" : " channels in registers");
}

std::optional<ThinTransposition> make_thin_transposition(Box& box, bool may_read_gaps, const MoveKernels& kernels,
                                                         Arena& arena) noexcept {
  const std::optional<Cells> cells = kLaneBytes / kLeastThinSide % box.width == 0 ? find_cells(box) : std::nullopt;
  if (!cells) return std::nullopt;
  const std::int64_t cell_bytes = cells->channels.count * box.width;
  const std::int64_t distance = std::abs(cells->pitch());
  if (cell_bytes >= kLaneBytes) return std::nullopt;
  if (distance != cell_bytes && !(cells->splits && may_read_gaps && distance > cell_bytes)) return std::nullopt;

  const bool looks_up = kernels.shuffle != nullptr;
  const bool descends = cells->pitch() < 0;
  const std::int64_t in_lane = looks_up ? count_cells_in_lane(*cells, box.width) : 1;
  const std::int64_t surplus = kLaneBytes - (in_lane - 1) * distance - cell_bytes;
  ThinTransposition thin{.nest = {},
                         .splits = cells->splits,
                         .width = box.width,
                         .cells = cells->cells,
                         .last_cells = plan::ceil_div(surplus, distance),
                         .channels = cells->channels,
                         .side = static_cast<int>(kLaneBytes / box.width / in_lane),
                         .lane_offset = descends ? cell_bytes - kLaneBytes : 0};
  if (descends && (!looks_up || thin.side == kLaneBytes)) return std::nullopt;
  if (!fills_vector((thin.cells.count - thin.last_cells) * box.width) || !is_worth_thinning(*cells, thin, kernels)) {
    return std::nullopt;
  }
  box.origin = cells->origin;
  thin.nest = keep_loops(cells->rest, arena);
  thin.picks = list_picks(*cells, thin, arena);
  return thin;
}

}  // namespace restride::cpu
