#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>

#include "cpu/move_programs.hpp"
#include "cpu/tuning.hpp"

namespace restride::cpu {

using plan::Axes;
using plan::Axis;
using plan::kDst;
using plan::kSrc;

namespace {

/// Shuffles do better with fewer or sparser channels.
bool suits_square(std::int64_t side, std::int64_t channels, std::int64_t width) noexcept {
  const bool has_kernel =
      kWideLaneBytes / kLaneBytes <= side && side <= kMostChannels && side * width <= kWideLaneBytes;
  return has_kernel && 1 < channels && channels <= side && side <= kMostRowsPerPlane * channels;
}

/// Makes the picks and the mask. `places` has each channel's offset from the lowest in its cell.
void list_picks(ChannelSquares& program, std::span<const std::int64_t> places, std::int64_t width, std::int64_t pitch,
                Arena& arena) noexcept {
  const std::int64_t chunk = kWideLaneBytes / program.side;
  const std::int64_t first_cell = pitch < 0 ? (chunk / width - 1) * -pitch : 0;
  auto* const picks = arena.take<std::uint8_t>(kWideLaneBytes);
  std::fill_n(picks, kWideLaneBytes, 0);
  for (std::int64_t channel = 0; channel < program.channels; ++channel) {
    std::int64_t sorted = channel * chunk;
    for (std::int64_t element = first_cell + places[channel]; sorted < (channel + 1) * chunk; element += pitch) {
      for (std::int64_t packed = element; packed < element + width; ++packed, ++sorted) {
        picks[program.splits ? sorted : packed] = static_cast<std::uint8_t>(program.splits ? packed : sorted);
        program.elements |= std::uint64_t{1} << packed;
      }
    }
  }
  program.picks = picks;
  program.vector_offset -= first_cell;
}

std::optional<ChannelSquares> make_squares(Box& box, bool splits, Arena& arena) noexcept {
  const plan::Operand packed = splits ? kSrc : kDst;
  const plan::Operand planar = splits ? kDst : kSrc;
  const Axis* const plane =
      std::ranges::find(box.axes, box.width, [&](const Axis& axis) { return std::abs(axis.stride[planar]); });
  if (plane == box.axes.end() || plane->extent * box.width < kWideLaneBytes) return std::nullopt;
  const std::int64_t pitch = std::abs(plane->stride[packed]);
  if (pitch > kWideLaneBytes) return std::nullopt;
  Axis cells = *plane;
  plan::Offsets origin = box.origin;
  if (cells.stride[planar] < 0) plan::flip(cells, origin);

  Axes channels;
  Axes nest;
  for (const Axis& axis : box.axes) {
    if (&axis == plane) continue;
    const bool is_in_cell = axis.stride[packed] != 0 && std::abs(axis.stride[packed]) < pitch;
    (is_in_cell ? channels : nest).push_back(axis);
  }
  const std::int64_t count = count_elements(channels);
  const auto slots = static_cast<std::uint64_t>(plan::ceil_div(pitch, box.width));
  const auto side = static_cast<std::int64_t>(std::bit_ceil(slots));
  if (!suits_square(side, count, box.width)) return std::nullopt;
  // A plain square splits these with no look-ups.
  if (splits && count * box.width == kWideLaneBytes) return std::nullopt;

  std::array<std::int64_t, kMostChannels> room;
  const std::span places(room.data(), list_offsets(channels, packed, room.data()));
  const auto [lowest, highest] = std::ranges::minmax(places);
  // Cells may overlap in a source, and would then pass the end of a vector.
  if (highest + box.width - lowest > pitch) return std::nullopt;
  for (std::int64_t& place : places) place -= lowest;

  auto* const planes = arena.take<std::int64_t>(side);
  std::fill(list_offsets(channels, planar, planes), planes + side, 0);
  ChannelSquares program{.nest = keep_loops(nest, arena),
                         .splits = splits,
                         .cells = {cells.extent, cells.stride[kSrc], cells.stride[kDst]},
                         .channels = static_cast<int>(count),
                         .side = static_cast<int>(side),
                         .planes = planes,
                         .vector_offset = lowest};
  list_picks(program, places, box.width, cells.stride[packed], arena);
  box.origin = origin;
  return program;
}

}  // namespace

std::optional<ChannelSquares> make_channel_squares(Box& box, Arena& arena) noexcept {
  if (kLaneBytes % box.width != 0) return std::nullopt;
  const std::optional<ChannelSquares> split = make_squares(box, true, arena);
  return split ? split : make_squares(box, false, arena);
}

}  // namespace restride::cpu
