#include "cpu/weave.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <span>

#include "restride/error.hpp"

namespace restride::cpu {

using plan::Axis;
using plan::kDst;
using plan::kSrc;

namespace {

/// Where the parts of a box lie: blocks, or the bytes of a vector.
class Places {
 public:
  Places() noexcept { places_[0] = {}; }

  /// Repeats them along `whole` elements of an axis, `part` at a time. The last repeat may overlap.
  void repeat(const plan::Offsets& stride, std::int64_t whole, std::int64_t part = 1) noexcept {
    const std::span<const Place> once = all();
    for (std::int64_t done = part; done < whole; done += part) {
      const std::int64_t first = std::min(done, whole - part);
      const Place shift{first * stride[kSrc], first * stride[kDst]};
      for (const Place& place : once) places_[size_++] = {place.from + shift.from, place.to + shift.to};
    }
  }

  [[nodiscard]] std::span<const Place> all() const noexcept { return {places_.data(), size_}; }
  /// Vectors that only make up a power of two repeat the last.
  [[nodiscard]] Place at_or_last(std::size_t i) const noexcept { return places_[std::min<std::size_t>(i, size_ - 1)]; }

 private:
  std::array<Place, std::max<std::int64_t>(kMostListedBlocks, kWideLaneBytes)> places_;
  std::uint32_t size_ = 1;
};

/// Blocks go in the destination's order. The first loops are listed, and the one that would make too many in part.
void list_blocks(Weave& weave, const Box& box, const WeaveBlock& block, Arena& arena) noexcept {
  Places blocks;
  plan::PerAxis<OverlappingLoop> loops;
  for (std::size_t i = 0; i < box.axes.size(); ++i) {
    const Axis& axis = box.axes[i];
    std::int64_t step = std::ranges::max(block.reach[i]);
    if (loops.empty() && step < axis.extent) {
      const std::int64_t steps = plan::ceil_div(axis.extent, step);
      const std::int64_t lists = plan::ceil_div(steps, kMostListedBlocks / std::ssize(blocks.all()));
      const std::int64_t listed = std::min(plan::ceil_div(steps, lists) * step, axis.extent);
      blocks.repeat(axis.stride, listed, step);
      step = listed;
    }
    if (step < axis.extent) loops.push_back({step, axis.extent - step, {axis.stride[kSrc], axis.stride[kDst]}});
  }
  weave.blocks = arena.keep(blocks.all()).data();
  weave.block_count = std::ssize(blocks.all());
  weave.loops = arena.keep<OverlappingLoop>(loops).data();
  weave.depth = static_cast<int>(loops.size());
}

/// What a round picks for a byte of its first result, if it swaps pieces of `piece` bytes.
constexpr int swapped(int byte, int piece) noexcept {
  return (byte & piece) != 0 ? byte - piece + kWideLaneBytes : byte;
}

/// A round that is the first and the last picks what the two would.
void join_rounds(Weave& weave) noexcept {
  for (int byte = 0; byte < kWideLaneBytes; ++byte) {
    const int pick = weave.spreads[0][byte];
    const int in_slots = pick < kWideLaneBytes ? pick : pick - kWideLaneBytes / 2;
    for (const int result : {0, 1}) weave.spreads[result][byte] = weave.gathers[result][in_slots];
  }
}

/// Works out the offsets, masks and picks of a block's vectors.
void list_vectors(Weave& weave, const Box& box, const WeaveBlock& block) noexcept {
  Places cell;
  Places rows;
  Places columns;
  cell.repeat({1, 1}, box.width);
  std::int64_t lowest = 0;
  for (std::size_t i = 0; i < box.axes.size(); ++i) {
    const plan::Offsets& stride = box.axes[i].stride;
    const auto [read, written] = block.reach[i];
    const int shared = std::min(read, written);
    cell.repeat(stride, shared);
    rows.repeat(stride, written, shared);
    columns.repeat(stride, read, shared);
    lowest += std::min<std::int64_t>((read - 1) * stride[kSrc], 0);
  }

  constexpr int kHalf = kWideLaneBytes / 2;
  const int slot = kWideLaneBytes >> weave.rounds;
  std::uint64_t loaded = 0;
  std::uint64_t stored = 0;
  for (int i = 0; i < 1 << weave.rounds; ++i) {
    const Place row = rows.at_or_last(i);
    const Place column = columns.at_or_last(i);
    weave.loads[i] = row.from + lowest;
    weave.stores[i] = column.to;
    // The first round takes an even column of both operands, or an odd one, to a pair of slots.
    std::uint8_t* gather = weave.gathers[i % 2] + i / 2 * 2 * slot;
    int spread = swapped(i * slot, kHalf);
    for (const Place& byte : cell.all()) {
      const std::int64_t read = column.from + byte.from - lowest;
      const std::int64_t written = row.to + byte.to;
      loaded |= std::uint64_t{1} << read;
      stored |= std::uint64_t{1} << written;
      gather[slot] = static_cast<std::uint8_t>(read + kWideLaneBytes);
      *gather++ = static_cast<std::uint8_t>(read);
      weave.spreads[0][written] = static_cast<std::uint8_t>(spread++);
    }
  }
  for (int byte = 0; byte < kWideLaneBytes; ++byte) weave.spreads[1][byte] = weave.spreads[0][byte] + kHalf;
  weave.loaded = loaded;
  weave.stored = stored;
  if (weave.rounds == 1) join_rounds(weave);
}

}  // namespace

WeaveBlock::WeaveBlock(const Box& box) noexcept : reach(box.axes.size(), {1, 1}) {
  std::array<plan::PerAxis<std::size_t>, 2> taken;
  for (const plan::Operand side : {kSrc, kDst}) {
    std::int64_t room = kWideLaneBytes - box.width;
    // Elements of a source may overlap, and be more than their span holds.
    std::int64_t most = kWideLaneBytes / box.width;
    for (const std::size_t axis : order_by_stride(box.axes, side)) {
      const std::int64_t stride = std::abs(box.axes[axis].stride[side]);
      if (stride == 0 || stride > room || most == 1) break;
      const std::int64_t count = std::min({box.axes[axis].extent, room / stride + 1, most});
      reach[axis][side] = static_cast<int>(count);
      taken[side].push_back(axis);
      room -= (count - 1) * stride;
      most /= count;
    }
  }
  // Until the kernel can hold the block, the outermost axis of one side gives up elements.
  for (count_vectors(box.width); rounds() > kMostWeaveRounds || cell_bytes << rounds() > kWideLaneBytes;
       count_vectors(box.width)) {
    const plan::Operand side = stores > loads ? kSrc : kDst;
    int& last = reach[taken[side].back()][side];
    last = std::clamp(last * kMostWovenVectors / std::max(loads, stores), 1, last - 1);
    if (last == 1) taken[side].pop_back();
  }
}

void WeaveBlock::count_vectors(std::int64_t width) noexcept {
  loads = stores = 1;
  cell_bytes = static_cast<int>(width);
  for (const auto [read, written] : reach) {
    cell_bytes *= std::min(read, written);
    if (read > written) stores *= static_cast<int>(plan::ceil_div(read, written));
    if (written > read) loads *= static_cast<int>(plan::ceil_div(written, read));
  }
}

int WeaveBlock::rounds() const noexcept {
  return static_cast<int>(std::bit_width(static_cast<unsigned>(std::max({loads, stores, 2}) - 1)));
}

const Weave* make_weave(const Box& box, const WeaveBlock& block, Arena& arena) noexcept {
  Weave& weave = *arena.take<Weave>(1);
  weave = {.rounds = block.rounds(), .store_count = block.stores, .block_bytes = block.bytes()};
  list_vectors(weave, box, block);
  list_blocks(weave, box, block, arena);
  return &weave;
}

std::string describe(const Weave& weave) {
  return detail::concat("weave ", weave.block_bytes, " bytes at a time, in ", weave.rounds,
                        weave.rounds == 1 ? " round" : " rounds");
}

}  // namespace restride::cpu
