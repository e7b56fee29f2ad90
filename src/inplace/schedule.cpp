#include "inplace/schedule.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <numeric>
#include <utility>

#include "restride/shape.hpp"

namespace restride::inplace {
namespace {

/// How many lengths to try for one that divides an axis. More save a slide now and then, and cost planning time.
constexpr std::int64_t kSplitTries = 64;
/// The ratio between the chunk lengths that are considered.
constexpr std::int64_t kGoalStep = 4;
/// A slab pass copies everything twice, though once within the cache; a slide is the unit.
constexpr double kCachedSlabCost = 2;
/// What each doubling beyond the cache adds to that.
constexpr double kSlabCostPerDoubling = 0.7;
/// Leftovers are copied out, into pages that are new, and back.
constexpr double kLeftoverCost = 6;

/// An axis of the array, or one of the two that it is split into.
struct Factor {
  int id;
  std::int64_t extent;
  std::int64_t source_pitch;
  bool in_tile;
  /// Whether it runs against its direction in the result.
  bool reversed;
};

/// A dense layout: factors from slowest to fastest.
using Order = detail::SmallVector<Factor, 8>;

Order select(const Order& order, bool in_tile) {
  Order selected;
  for (const Factor& factor : order) {
    if (factor.in_tile == in_tile) selected.push_back(factor);
  }
  return selected;
}

Order join(Order slower, const Order& faster) {
  for (const Factor& factor : faster) slower.push_back(factor);
  return slower;
}

bool ends_in_tile(const Order& order) {
  return std::ranges::is_partitioned(order, [](const Factor& factor) { return !factor.in_tile; });
}

Gather between(const Order& before, const Order& after, std::int64_t element_bytes) {
  Axes axes(after.size());
  std::int64_t first = 0;
  std::int64_t pitch = element_bytes;
  for (auto factor = before.rbegin(); factor != before.rend(); pitch *= factor->extent, ++factor) {
    const Factor* const later = std::ranges::find(after, factor->id, &Factor::id);
    const bool flips = later->reversed != factor->reversed;
    axes[later - after.begin()] = {factor->extent, flips ? -pitch : pitch};
    if (flips) first += (factor->extent - 1) * pitch;
  }
  return {first, axes, element_bytes};
}

/// A length from `wanted` to twice that, which leaves little of `extent` over.
std::int64_t split_length(std::int64_t extent, std::int64_t wanted) {
  if (extent < 2 * wanted) return extent;
  std::int64_t best = extent / (extent / wanted);
  for (std::int64_t length = wanted; length < wanted + std::min(wanted, kSplitTries) && extent % best != 0; ++length) {
    if (extent % length < extent % best) best = length;
  }
  return best;
}

/// Turns a choice of tile, which is a length for each axis of the permutation, into a schedule.
class Tiler {
 public:
  explicit Tiler(const Gather& permutation)
      : permutation_(permutation), axes_(permutation.axes), element_bytes_(permutation.piece_bytes) {
    result_order_.resize(axes_.size());
    std::iota(result_order_.begin(), result_order_.end(), 0);
    source_order_ = result_order_;
    std::ranges::sort(source_order_, std::greater{}, [&](std::int64_t i) { return std::abs(axes_[i].byte_stride); });
  }

  /// A small tile whose runs have at least so many bytes in the source and in the result.
  [[nodiscard]] Dims tile_for(std::int64_t source_run, std::int64_t result_run) const {
    Dims tile(axes_.size(), 1);
    grow(tile, source_order_, source_run);
    grow(tile, result_order_, result_run);
    return tile;
  }

  [[nodiscard]] Schedule schedule(const Dims& tile) const {
    Schedule schedule;
    trim(tile, schedule);
    Order result = factors(tile);
    Order source = result;
    std::ranges::sort(source, std::greater{}, &Factor::source_pitch);
    for (Factor& factor : result) factor.reversed = false;

    // Either chunk pass can put the slabs in order; leave it to one that has to run anyway.
    const Order slabs = select(ends_in_tile(result) && !ends_in_tile(source) ? result : source, false);
    const Order unturned = select(source, true);
    const Order turned = select(result, true);
    schedule.collect = between(source, join(slabs, unturned), element_bytes_);
    schedule.turn = between(unturned, turned, element_bytes_);
    schedule.slabs = schedule.collect.bytes() / schedule.turn.bytes();
    schedule.distribute = between(join(slabs, turned), result, element_bytes_);
    return schedule;
  }

 private:
  void grow(Dims& tile, const Dims& order, std::int64_t goal) const {
    std::int64_t run = element_bytes_;
    for (auto i = order.rbegin(); i != order.rend() && run < goal; ++i) {
      const std::int64_t extent = axes_[*i].extent;
      const std::int64_t wanted = (goal + run - 1) / run;
      if (tile[*i] < wanted) tile[*i] = split_length(extent, wanted);
      run *= tile[*i];
    }
  }

  /// In the result's order.
  [[nodiscard]] Order factors(const Dims& tile) const {
    Order order;
    for (std::size_t i = 0; i < axes_.size(); ++i) {
      const auto add = [&, stride = axes_[i].byte_stride](std::int64_t extent, std::int64_t step, bool in_tile) {
        if (extent > 1)
          order.push_back({static_cast<int>(order.size()), extent, step * std::abs(stride), in_tile, stride < 0});
      };
      add(axes_[i].extent / tile[i], tile[i], false);
      add(tile[i], 1, true);
    }
    return order;
  }

  /// Cuts each axis down to whole tiles, and fills in the leftovers and the slides.
  void trim(const Dims& tile, Schedule& schedule) const {
    Axes in_source = axes_;
    Axes in_result = axes_;
    std::int64_t pitch = element_bytes_;
    for (auto axis = in_result.rbegin(); axis != in_result.rend(); pitch *= axis->extent, ++axis)
      axis->byte_stride = pitch;

    for (std::size_t i = 0; i < axes_.size(); ++i) {
      const std::int64_t over = axes_[i].extent % tile[i];
      if (over == 0) continue;
      const std::int64_t kept = axes_[i].extent - over;
      in_source[i].extent = in_result[i].extent = over;
      schedule.leftovers.push_back({{permutation_.first + kept * in_source[i].byte_stride, in_source, element_bytes_},
                                    {kept * in_result[i].byte_stride, in_result, element_bytes_}});
      in_source[i].extent = in_result[i].extent = kept;
    }

    std::int64_t lowest = permutation_.first;
    Axes ascending;
    for (const std::int64_t i : source_order_) {
      const auto [extent, stride] = in_source[i];
      if (stride < 0) lowest += (extent - 1) * stride;
      ascending.push_back({extent, std::abs(stride)});
    }
    schedule.slide_together = {lowest, ascending, element_bytes_};
    schedule.slide_apart = {0, in_result, element_bytes_};
  }

  const Gather& permutation_;
  const Axes& axes_;
  std::int64_t element_bytes_;
  /// Indices into `axes_`, slowest first.
  Dims source_order_;
  Dims result_order_;
};

/// In units of one slide over the whole array.
double estimate_time(const Schedule& schedule, const Tuning& tuning) {
  double time =
      kLeftoverCost * static_cast<double>(schedule.leftover_bytes()) / static_cast<double>(schedule.collect.bytes());
  for (const Gather* pass :
       {&schedule.slide_together, &schedule.collect, &schedule.distribute, &schedule.slide_apart}) {
    if (pass->moves()) time += 1 + tuning.chunk_overhead_bytes / static_cast<double>(pass->piece_bytes);
  }
  if (schedule.turn.moves()) {
    const auto bytes = static_cast<double>(schedule.turn.bytes());
    const double doublings = std::max(std::log2(bytes / static_cast<double>(tuning.cached_slab_bytes)), 0.0);
    time += kCachedSlabCost + kSlabCostPerDoubling * doublings + tuning.slab_overhead_bytes / bytes;
  }
  return time;
}

}  // namespace

std::int64_t Schedule::leftover_bytes() const noexcept {
  std::int64_t bytes = 0;
  for (const Leftover& leftover : leftovers) bytes += leftover.in_source.bytes();
  return bytes;
}

std::int64_t Schedule::least_scratch_bytes(const Tuning& tuning) const noexcept {
  std::int64_t bytes = turn.moves() ? turn.bytes() : 0;
  for (const Gather* pass : {&collect, &distribute}) {
    const std::int64_t chunk = std::min(pass->piece_bytes, tuning.most_chunk_bytes);
    if (pass->moves()) bytes = std::max(bytes, chunk + pass->bytes() / chunk / 4);
  }
  return leftover_bytes() + bytes;
}

Schedule make_schedule(const Gather& permutation, const Tuning& tuning) {
  const Tiler tiler(permutation);
  const std::int64_t bytes = permutation.bytes();
  if (bytes <= tuning.small_array_bytes) return tiler.schedule(tiler.tile_for(bytes, bytes));

  // Runs of the least length need a tile of a few megabytes at most, so the real budget is always met.
  const std::int64_t budget = tuning.scratch_budget(bytes);
  Schedule best;
  std::pair<std::int64_t, double> best_score;
  const std::int64_t longest = std::max(kGoalStep * std::min(bytes, budget), tuning.least_chunk_bytes);
  for (std::int64_t source_run = tuning.least_chunk_bytes; source_run <= longest; source_run *= kGoalStep) {
    Dims previous;
    for (std::int64_t result_run = tuning.least_chunk_bytes; result_run <= longest; result_run *= kGoalStep) {
      const Dims tile = tiler.tile_for(source_run, result_run);
      if (std::exchange(previous, tile) == tile) continue;
      Schedule schedule = tiler.schedule(tile);
      const bool too_large = schedule.turn.bytes() > budget;
      const std::pair score{std::max(schedule.least_scratch_bytes(tuning), budget), estimate_time(schedule, tuning)};
      if (best.slabs == 0 || score < best_score) {
        best = std::move(schedule);
        best_score = score;
      }
      if (too_large) break;
    }
  }
  return best;
}

}  // namespace restride::inplace
