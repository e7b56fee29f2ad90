#include "cpu/weave_choice.hpp"

#include <algorithm>

#include "cpu/cache_sets.hpp"
#include "cpu/kernel_tables.hpp"
#include "cpu/lane_kernels.hpp"

namespace restride::cpu {

using plan::kDst;
using plan::kLineBytes;

namespace {

// Costs are rough cycles for each line of the result, fitted on Zen 5 to random layouts within L2.

constexpr double kShortPlanesCost = 6;
/// For a transposition whose shorter rows have under a line.
constexpr double kLanesCost = 7;
/// If they have under two lanes.
constexpr double kOneLaneCost = 9;
constexpr double kPartialCost = 11;
constexpr double kTwoPassCost = 12.5;

// The cycles for the parts of one block.
constexpr double kBlockCycles = 5;
/// For each vector, in each round.
constexpr double kRoundCycles = 0.5;
constexpr double kStoreCycles = 3;
constexpr double kCrowdedStoreCycles = 11;
constexpr double kEvictedLoadCycles = 3;

/// In bytes. A smaller box does not repay the tables.
constexpr std::int64_t kSmallestWeave = 2 << 10;
constexpr std::int64_t kSmallestUsedOnce = 4 << 10;
/// If they are used once, and a transposition would do.
constexpr std::int64_t kSmallestForTransposition = 16 << 10;

/// A set of L1 holds this many lines more than `kCrowdingRows`, on most processors with line vectors.
constexpr int kSpareWovenRows = 4;

/// Whether the stores of one block would evict the lines that they leave unfinished.
bool crowds_stores(const Box& box, const WeaveBlock& block) noexcept {
  if (block.stores <= kCrowdingRows + kSpareWovenRows) return false;
  plan::Axes columns;
  for (std::size_t i = 0; i < box.axes.size(); ++i) {
    const auto [read, written] = block.reach[i];
    if (read > written) columns.push_back({plan::ceil_div(read, written), {0, written * box.axes[i].stride[kDst]}});
  }
  return Rivalry{kPageBytes}.crowds(columns, kDst, block.stores, kSpareWovenRows);
}

double cost_of(const Box& box, const WeaveBlock& block) noexcept {
  const int rounds = block.rounds();
  const double store = crowds_stores(box, block) ? kCrowdedStoreCycles : kStoreCycles;
  return (kBlockCycles + kRoundCycles * (rounds << rounds) + store * block.stores) * kLineBytes / block.bytes();
}

double cost_of_shuffles_or_gather(const Box& box) noexcept {
  const std::int64_t row_bytes = box.width * row_length(box.axes, kDst, box.width);
  if (row_bytes < kLaneBytes) return 3 + 32.0 / static_cast<double>(box.width);
  const double narrow = 4 + 2.5 * count_look_ups(box.axes, box.width, kLaneBytes);
  return row_bytes < kLineBytes ? narrow
                                : std::min(narrow, 2.5 + 1.7 * count_look_ups(box.axes, box.width, kLineBytes));
}

/// Of the kernel that `Move` would otherwise take; or 0 if no weave beats that.
double cost_of_rival(const Box& box, bool is_small, const MoveKernels& kernels) noexcept {
  Box rest = box;
  if (const auto few = find_few_channels(rest, true, kernels)) {
    return few->has_short_planes || few->cells * few->width < kLineBytes ? kShortPlanesCost : 0;
  }
  if (has_channel_kernel(box, kernels) || suits_padded_transposition(box)) return 0;
  if (const std::int64_t row = count_transposed_row_bytes(box, kernels); row != 0) {
    if (is_small || row >= kLineBytes) return 0;
    return row < 2 * kLaneBytes ? kOneLaneCost : kLanesCost;
  }
  if (box.width == kLaneBytes) return 0;
  return suits_partial_transposition(box, kernels) ? kPartialCost : cost_of_shuffles_or_gather(box);
}

}  // namespace

std::optional<WeaveBlock> choose_weave(const Box& box, Uses uses, Isa isa, const MoveGoals& goals) noexcept {
  if (!goals.weaves || move_kernels(isa).weave == nullptr || box.width > kLaneBytes) return std::nullopt;
  const std::int64_t bytes = count_elements(box.axes) * box.width;
  if (bytes < (uses == Uses::many ? kSmallestWeave : kSmallestUsedOnce)) return std::nullopt;
  const double rival =
      cost_of_rival(box, uses == Uses::one && bytes < kSmallestForTransposition, kernels_for_move(box, isa, goals));
  if (rival == 0) return std::nullopt;
  const WeaveBlock block(box);
  // A shuffle or a gather does as well with one vector on either side.
  if (std::min(block.loads, block.stores) == 1) return std::nullopt;
  return cost_of(box, block) < rival ? std::optional(block) : std::nullopt;
}

bool is_woven_in_one_pass(std::span<const plan::Axis> axes, std::int64_t width, Isa isa,
                          const MoveGoals& goals) noexcept {
  const Box box = make_box(axes, width);
  const std::optional<WeaveBlock> block = choose_weave(box, Uses::many, isa, goals);
  if (!block) return false;
  // Packing also spares a kernel the lines that crowded rows would evict before it came back to them.
  const bool rereads = Rivalry{kPageBytes}.crowds(axes_before_return(box.axes, plan::kSrc), plan::kSrc,
                                                  kMostRowsCounted, kSpareWovenRows);
  const double rereading = rereads ? kEvictedLoadCycles * block->loads * kLineBytes / block->bytes() : 0;
  return cost_of(box, *block) + rereading < kTwoPassCost;
}

}  // namespace restride::cpu
