#include "cuda/tile_layout.hpp"

#include <algorithm>
#include <cstdlib>
#include <span>

#include "cuda/kernels/tile_memory.hpp"
#include "cuda/tile_cost.hpp"

namespace restride::cuda {

using plan::Axis;
using plan::ceil_div;
using plan::kDst;
using plan::kSrc;
using plan::Operand;
using plan::round_up;

namespace {

/// The aligned vectors that a run may reach into, counted from the sector that it starts in.
std::int32_t count_vectors(std::int64_t bytes, std::int64_t offsets, std::int64_t vector_bytes) noexcept {
  return static_cast<std::int32_t>(ceil_div(bytes + kSectorBytes - alignment_of(offsets, kSectorBytes), vector_bytes));
}

class Builder {
 public:
  Builder(const TileProblem& problem, const Extents& extents, TileLayout& layout)
      : problem_(problem), layout_(layout), tile_(layout.geometry.tile), box_(problem.axes), staged_(extents.size()) {
    for (std::size_t a = 0; a < box_.size(); ++a) box_[a].extent = extents[a];
    src_order_ = order_by_stride(box_, kSrc);
    contiguous_ = count_contiguous(box_, kDst, problem.width[kDst]);
    dst_starts_ = problem.place_in_line[kDst];
    for (std::size_t a = 0; a < box_.size(); ++a) {
      const std::int64_t stride = box_[a].stride[kDst];
      const std::int64_t rest = problem.axes[a].extent - extents[a];
      if (a >= contiguous_) dst_starts_ |= stride;
      if (rest != 0) dst_starts_ |= stride * extents[a] | stride * rest;
    }
  }

  bool build() {
    walk_grid();
    walk_runs();
    walk_rows_and_columns();
    // A vector may stick out of a row at one end, but not at both.
    return digits_ <= kMostDigits && tile_.columns.count >= problem_.vector_length && place_tables();
  }

 private:
  void open(Walk& walk) const { walk = {.first_digit = digits_, .end_digit = digits_}; }

  void add(Walk& walk, const Axis& axis, std::int64_t step, std::int64_t staged) {
    if (axis.extent == step) return;
    const Digit digit = make_digit(axis, step, staged);
    walk.count *= static_cast<std::int32_t>(digit.count);
    walk.staged -= std::min(digit.staged, 0) * static_cast<std::int32_t>(digit.last);
    if (digits_++ < kMostDigits) layout_.geometry.digits[walk.end_digit++] = digit;
  }

  [[nodiscard]] std::span<const Digit> digits_of(const Walk& walk) const {
    return {layout_.geometry.digits + std::min(walk.first_digit, kMostDigits),
            static_cast<std::size_t>(walk.end_digit - walk.first_digit)};
  }

  /// The union of the bits of all steps that a walk takes in an operand.
  [[nodiscard]] std::int64_t steps_of(const Walk& walk, Operand operand) const {
    std::int64_t offsets = 0;
    for (const Digit& digit : digits_of(walk)) {
      offsets |= digit.stride[operand] * digit.last | (digit.count > 2 ? digit.stride[operand] * digit.step : 0);
    }
    return offsets;
  }

  /// Blocks that run together should extend each other's runs on both sides, for the sake of DRAM's pages. But first
  /// they should complete each other's sectors, as one that leaves the cache half written must be read.
  void walk_grid() {
    plan::Axes steps = problem_.axes;
    for (std::size_t a = 0; a < steps.size(); ++a) {
      const std::int64_t in_dst = steps[a].stride[kDst];
      const std::int64_t nearest =
          dst_starts_ % kSectorBytes != 0 ? in_dst : std::min(std::abs(steps[a].stride[kSrc]), in_dst);
      steps[a].stride[kSrc] =
          box_[a].extent == steps[a].extent ? 0 : std::max<std::int64_t>(nearest * box_[a].extent, 1);
    }
    Walk& grid = layout_.geometry.grid;
    open(grid);
    for (const std::size_t a : order_by_stride(steps, kSrc)) add(grid, problem_.axes[a], box_[a].extent, 0);
  }

  /// A run takes in the axes that leave no whole sector unused. In shared memory the others have the shortest strides
  /// that keep each run's place in its sector, and its vectors clear of the next run's.
  void walk_runs() {
    std::int64_t bytes = problem_.width[kSrc];
    plan::PerAxis<std::size_t> between;
    for (const std::size_t a : src_order_) {
      const std::int64_t stride = box_[a].stride[kSrc];
      if (box_[a].extent == 1 || stride == 0) continue;
      tile_.lowest += std::min<std::int64_t>(stride, 0) * (box_[a].extent - 1);
      if (std::abs(stride) - bytes >= kSectorBytes) {
        between.push_back(a);
        layout_.run_starts |= stride;
      } else {
        staged_[a] = stride;
        bytes += std::abs(stride) * (box_[a].extent - 1);
      }
    }
    layout_.run_starts |= (problem_.place_in_line[kSrc] + tile_.lowest) | steps_of(layout_.geometry.grid, kSrc);
    tile_.run_bytes = static_cast<std::int32_t>(bytes);
    // An even number, so that two warps never share a sector.
    tile_.run_vectors = static_cast<std::int32_t>(round_up(count_vectors(bytes, layout_.run_starts, kVectorBytes), 2));
    tile_.by_run_vectors = Divider(tile_.run_vectors);

    open(tile_.runs);
    for (const std::size_t a : between) {
      const std::int64_t distance = std::abs(box_[a].stride[kSrc]);
      const std::int64_t least = bytes + kVectorBytes - alignment_of(layout_.run_starts, kVectorBytes);
      const std::int64_t pitch = least + ((distance - least) & (kSectorBytes - 1));
      staged_[a] = box_[a].stride[kSrc] < 0 ? -pitch : pitch;
      add(tile_.runs, {box_[a].extent, {distance}}, 1, pitch);
      bytes += pitch * (box_[a].extent - 1);
    }
    layout_.shared_bytes = round_up(bytes + kSectorBytes - alignment_of(layout_.run_starts, kSectorBytes), kLineBytes);
  }

  /// Columns take the destination's contiguous axes, and may end part of the way along one. Rows take what is left in
  /// the source's order, so that neighbouring rows are staged in different banks.
  void walk_rows_and_columns() {
    const std::int64_t width = problem_.width[kDst];
    const std::int64_t row_bytes =
        std::min(choose_row_bytes(count_elements(box_) * width, dst_starts_), problem_.most_row_bytes);
    layout_.dst_run_bytes = width * count_elements(std::span(box_.data(), contiguous_));
    Extents in_row(box_.size(), 1);
    open(tile_.columns);
    for (std::size_t a = 0; a < contiguous_; ++a) {
      Axis axis = box_[a];
      const std::int64_t room = row_bytes / axis.stride[kDst];
      // A run that is only a little too long is better left whole.
      if (2 * axis.extent * axis.stride[kDst] > 3 * row_bytes && axis.extent > 1) {
        axis.extent = room < 2 ? 1 : choose_cut(axis, kDst, 0, 1, room);
      }
      in_row[a] = axis.extent;
      add(tile_.columns, axis, 1, staged_[a]);
      if (axis.extent < box_[a].extent) break;
    }
    open(tile_.rows);
    for (const std::size_t a : src_order_) add(tile_.rows, box_[a], in_row[a], staged_[a]);
    layout_.row_starts =
        problem_.place_in_line[kDst] | steps_of(layout_.geometry.grid, kDst) | steps_of(tile_.rows, kDst);
    tile_.row_vectors = count_vectors(tile_.columns.count * width, layout_.row_starts, problem_.vector_length * width);
  }

  std::int32_t reserve(std::int64_t entries, std::int64_t entry_bytes) {
    const auto table = static_cast<std::int32_t>(layout_.shared_bytes);
    layout_.shared_bytes += round_up(entries * entry_bytes, kVectorBytes);
    return table;
  }

  bool place_tables() {
    const int column_entries = tile_.columns.count + 2 * problem_.vector_length;
    tile_.run_table = reserve(tile_.runs.count, sizeof(Start));
    tile_.row_table = reserve(tile_.rows.count, sizeof(Start));
    tile_.column_table = reserve(column_entries, sizeof(ColumnOffset));
    for (const Operand operand : {plan::kScale, plan::kShift}) {
      const std::size_t which = operand - plan::kScale;
      const bool by_column = tile_.by_column[which] = steps_of(tile_.columns, operand) != 0;
      if (by_column && steps_of(tile_.rows, operand) != 0) return false;
      tile_.coefficient_table[which] =
          reserve(by_column ? column_entries : tile_.rows.count, problem_.coefficient_bytes[which]);
    }
    return true;
  }

  const TileProblem& problem_;
  TileLayout& layout_;
  Tile& tile_;
  /// The axes, with the tile's extents.
  plan::Axes box_;
  plan::PerAxis<std::size_t> src_order_;
  /// How many of the first axes are one run in the destination.
  std::size_t contiguous_ = 0;
  /// Each axis's stride in shared memory.
  Extents staged_;
  /// As `TileLayout::row_starts`, for the runs that the rows are cut from.
  std::int64_t dst_starts_ = 0;
  std::int32_t digits_ = 0;
};

}  // namespace

Digit make_digit(const Axis& axis, std::int64_t step, std::int64_t staged) noexcept {
  const auto count = static_cast<std::int32_t>(ceil_div(axis.extent, step));
  return {Divider(count),
          static_cast<std::uint32_t>(count),
          static_cast<std::uint32_t>(step),
          static_cast<std::uint32_t>(axis.extent - step),
          static_cast<std::int32_t>(staged),
          {axis.stride[0], axis.stride[1], axis.stride[2], axis.stride[3]}};
}

std::optional<TileLayout> lay_out(const TileProblem& problem, const Extents& extents) {
  std::optional<TileLayout> layout = TileLayout{extents, {}, 0, 0, 0, 0};
  if (!Builder(problem, extents, *layout).build()) layout.reset();
  return layout;
}

}  // namespace restride::cuda
