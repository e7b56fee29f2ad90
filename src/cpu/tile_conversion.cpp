#include "cpu/tile_conversion.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cassert>
#include <utility>

#include "cpu/kernel_tables.hpp"
#include "cpu/shared_order.hpp"
#include "cpu/tuning.hpp"

namespace restride::cpu {

using plan::Axis;
using plan::kDst;
using plan::kLineBytes;
using plan::kScale;
using plan::kShift;
using plan::kSrc;

namespace {

Loop loop_along(const Axis& axis) noexcept { return {axis.extent, axis.stride[kSrc], axis.stride[kDst]}; }

/// How many of the first axes to convert in one call. A row that is long enough ends where a coefficient starts or
/// stops varying, so that the coefficient need not be spelt out for every element.
std::size_t choose_row(std::span<const Axis> tile, const plan::Problem& problem) noexcept {
  const std::size_t contiguous =
      std::min(count_contiguous(tile, kSrc, problem.src_width()), count_contiguous(tile, kDst, problem.dst_width()));
  for (std::size_t rank = 1; rank < contiguous; ++rank) {
    const auto ends_row = [&](plan::Operand operand) {
      const bool varied = tile[rank - 1].stride[operand] != 0;
      return varied != (tile[rank].stride[operand] != 0) &&
             count_elements(tile.first(rank)) >= (varied ? kLongRepeatedRow : kLongUniformRow);
    };
    if (ends_row(kScale) || ends_row(kShift)) return rank;
  }
  return contiguous;
}

/// Whatever lies past the end of a short row might have to come from memory.
std::int64_t choose_lead(std::int64_t row_bytes, std::span<const Axis> between_rows) noexcept {
  if (row_bytes > kLongestLeadingRow || between_rows.empty()) return kConversionLead;
  const auto lead_along = [](const Axis& axis, std::int64_t step_bytes) {
    return std::min(plan::ceil_div(kConversionLead, step_bytes), axis.extent - 1) * axis.stride[kSrc];
  };
  // So might whatever follows the last of a few rows.
  const std::int64_t group_bytes = between_rows[0].extent * row_bytes;
  return between_rows.size() > 1 && group_bytes <= kLongestLeadingGroup ? lead_along(between_rows[1], group_bytes)
                                                                        : lead_along(between_rows[0], row_bytes);
}

/// The first and the end of those elements of a row that fill whole lines. There are none if elements straddle lines.
std::pair<std::int64_t, std::int64_t> find_whole_lines(const std::byte* row, std::int64_t count,
                                                       std::int64_t width) noexcept {
  const auto to_line = static_cast<std::int64_t>(-reinterpret_cast<std::uintptr_t>(row) % kLineBytes);
  const std::int64_t begin = to_line % width == 0 ? std::min(to_line / width, count) : count;
  return {begin, count - (count - begin) % (kLineBytes / width)};
}

}  // namespace

TileConversion::TileConversion(plan::Axes tile, const plan::Problem& problem, const Schedule& schedule,
                               Arena& arena) noexcept
    : pump_kernels_(&pump_kernels(schedule.isa)),
      converter_(problem.conversion, schedule.isa),
      line_kernels_(line_kernels(schedule.isa, problem.conversion)),
      src_width_(problem.src_width()),
      dst_width_(problem.dst_width()) {
  const convert::Conversion& conversion = problem.conversion;
  const Isa isa = schedule.isa;
  const std::size_t row_rank = choose_row(tile, problem);
  if (conversion.scaled) scale_ = {tile, row_rank, kScale, problem.scale_type, conversion.compute, isa, arena};
  if (conversion.shifted) shift_ = {tile, row_rank, kShift, problem.shift_type, conversion.compute, isa, arena};
  row_length_ = count_elements(std::span(tile).first(row_rank));
  const std::span<const Axis> outer = std::span(tile).subspan(row_rank);
  between_rows_ =
      schedule.moves.row_order == RowOrder::source ? arena.keep<Axis>(in_source_order(outer)) : arena.keep<Axis>(outer);
  lead_ = schedule.lead != 0 ? schedule.lead : choose_lead(row_length_ * src_width_, between_rows_);
  if (schedule.has_outlet) step_bytes_ = schedule.prefetches ? schedule.moves.outlet_step : schedule.pump_step;
  streams_short_rows_ = schedule.has_outlet && !between_rows_.empty() && !has_arrays_of_coefficients(problem) &&
                        row_length_ * std::max(src_width_, dst_width_) < kLongRun;
  if (schedule.streams_in_pieces) {
    piece_ = plan::round_up(kStreamedPiece / std::max(src_width_, dst_width_), kLineBytes / dst_width_);
  }
  if (!schedule.converts_side_by_side || between_rows_.empty() || count_elements(between_rows_) > kFewPlanes) return;
  auto* const planes = arena.take<plan::Offsets>(kFewPlanes);
  auto* end = planes;
  for_each_offset(between_rows_, {}, [&](const plan::Offsets& row) { *end++ = row; });
  planes_ = {planes, end};
}

std::int64_t TileConversion::room_for(std::span<const Axis> tile, const plan::Problem& problem) noexcept {
  const convert::Conversion& conversion = problem.conversion;
  return Arena::room_for<Axis>(static_cast<std::int64_t>(tile.size())) + Arena::room_for<plan::Offsets>(kFewPlanes) +
         (conversion.scaled ? CoefficientTile::room_for(tile, kScale, conversion.compute) : 0) +
         (conversion.shifted ? CoefficientTile::room_for(tile, kShift, conversion.compute) : 0);
}

void TileConversion::operator()(const plan::Pointers& tile, Pump* pump) noexcept {
  scale_.load(tile.scale);
  shift_.load(tile.shift);
  if (!planes_.empty()) return convert_side_by_side(tile);
  if (piece_ != 0) return stream_in_pieces(tile);
  const std::int64_t width = std::max(src_width_, dst_width_);
  Outlet* const outlet = pump != nullptr ? pump->outlet : nullptr;
  const std::int64_t step = pump != nullptr ? step_bytes_ / width : row_length_;
  if (outlet == nullptr && row_length_ <= step && !between_rows_.empty()) return convert_whole_rows(tile, pump);
  if (streams_short_rows_) return convert_rows_together(tile, pump);
  const StandardFloatMode mode;
  std::int64_t unreported = 0;
  for_each_offset(between_rows_, {}, [&](const plan::Offsets& row) {
    for (std::int64_t done = 0; done < row_length_; done += step) {
      const std::int64_t count = std::min(step, row_length_ - done);
      const std::byte* const from = tile.src + row[kSrc] + done * src_width_;
      std::byte* const to = tile.dst + row[kDst] + done * dst_width_;
      const Affine affine{scale_.at(row[kScale], done), shift_.at(row[kShift], done)};
      if (outlet != nullptr) {
        line_kernels_.stream(from, to, count, affine, lead_, *outlet);
      } else {
        converter_(mode, from, to, count, affine);
      }
      if (pump == nullptr || 2 * (unreported += count) < step) continue;
      pump_kernels_->advance(*pump, unreported * width);
      unreported = 0;
    }
  });
}

void TileConversion::convert_whole_rows(const plan::Pointers& tile, Pump* pump) const noexcept {
  const Axis rows = between_rows_[0];
  const std::int64_t length = row_length_;
  const std::int64_t work = length * std::max(src_width_, dst_width_);
  const bool varies = coefficients_vary_along(rows);
  if (!varies && work < kConversionStep && line_kernels_.store_rows != nullptr)
    return convert_rows_together(tile, pump);
  const StandardFloatMode mode;
  std::int64_t unreported = 0;
  for_each_offset(between_rows_.subspan(1), {}, [&](const plan::Offsets& first) {
    const std::byte* const from = tile.src + first[kSrc];
    std::byte* const to = tile.dst + first[kDst];
    Affine affine{scale_.at(first[kScale], 0), shift_.at(first[kShift], 0)};
    for (std::int64_t row = 0; row < rows.extent; ++row) {
      if (varies) {
        affine = {scale_.at(first[kScale] + row * rows.stride[kScale], 0),
                  shift_.at(first[kShift] + row * rows.stride[kShift], 0)};
      }
      converter_(mode, from + row * rows.stride[kSrc], to + row * rows.stride[kDst], length, affine);
      if (pump == nullptr || 2 * (unreported += work) < kConversionStep) continue;
      pump_kernels_->advance(*pump, std::exchange(unreported, 0));
    }
  });
}

void TileConversion::convert_rows_together(const plan::Pointers& tile, Pump* pump) const noexcept {
  const StandardFloatMode mode;
  assert(!coefficients_vary_along(between_rows_[0]));
  Outlet* const outlet = pump != nullptr ? pump->outlet : nullptr;
  const std::int64_t work = row_length_ * std::max(src_width_, dst_width_);
  const std::int64_t step = pump != nullptr ? step_bytes_ : INT64_MAX;
  // If all the rows along one axis are too few for a turn of the pump, a call takes several groups of them.
  const bool takes_groups = between_rows_.size() > 1 && !coefficients_vary_along(between_rows_[1]) &&
                            2 * between_rows_[0].extent * work <= step;
  const Loop rows = takes_groups ? loop_along(between_rows_[0]) : kOnce;
  const Loop groups = loop_along(between_rows_[takes_groups ? 1 : 0]);
  const std::int64_t batch = std::clamp<std::int64_t>(step / (rows.count * work), 1, groups.count);
  for_each_offset(between_rows_.subspan(takes_groups ? 2 : 1), {}, [&](const plan::Offsets& first) {
    const Affine affine{scale_.at(first[kScale], 0), shift_.at(first[kShift], 0)};
    for (std::int64_t group = 0; group < groups.count; group += batch) {
      const Loop some{std::min(batch, groups.count - group), groups.from, groups.to};
      const std::byte* const from = tile.src + first[kSrc] + group * some.from;
      std::byte* const to = tile.dst + first[kDst] + group * some.to;
      const Loop& inner = takes_groups ? rows : some;
      const Loop& outer = takes_groups ? some : kOnce;
      if (outlet != nullptr) {
        line_kernels_.stream_rows(from, to, row_length_, affine, inner, outer, lead_, *outlet);
      } else {
        line_kernels_.store_rows(from, to, row_length_, affine, inner, outer);
      }
      if (pump != nullptr) pump_kernels_->advance(*pump, some.count * rows.count * work);
    }
  });
}

void TileConversion::convert_side_by_side(const plan::Pointers& tile) const noexcept {
  const StandardFloatMode mode;
  const std::int64_t step = kSideBySideStep / std::max(src_width_, dst_width_);
  for (std::int64_t done = 0; done < row_length_; done += step) {
    const std::int64_t count = std::min(step, row_length_ - done);
    const std::byte* const from = tile.src + done * src_width_;
    std::byte* const to = tile.dst + done * dst_width_;
    for (const plan::Offsets& plane : planes_) {
      converter_(mode, from + plane[kSrc], to + plane[kDst], count,
                 {scale_.at(plane[kScale], done), shift_.at(plane[kShift], done)});
    }
  }
}

void TileConversion::stream_in_pieces(const plan::Pointers& tile) const noexcept {
  const StandardFloatMode mode;
  static_assert(kStreamedPiece % kLineBytes == 0, "a piece is rounded up to whole lines");
  // Within one page: see `kShortestAlignedRow`.
  alignas(std::bit_ceil(std::size_t{kStreamedPiece})) std::array<std::byte, kStreamedPiece> piece;
  for_each_offset(between_rows_, {}, [&](const plan::Offsets& row) {
    const std::byte* const from = tile.src + row[kSrc];
    std::byte* const to = tile.dst + row[kDst];
    const auto convert = [&](std::int64_t first, std::int64_t count, std::byte* result) {
      converter_(mode, from + first * src_width_, result, count,
                 {scale_.at(row[kScale], first), shift_.at(row[kShift], first)});
    };
    const auto [begin, end] = find_whole_lines(to, row_length_, dst_width_);
    // The ends are stored the plain way, and last, when their lines have come.
    if (begin != 0) __builtin_prefetch(to, 1);
    if (end != row_length_) __builtin_prefetch(to + end * dst_width_, 1);
    for (std::int64_t done = begin; done < end; done += piece_) {
      const std::int64_t count = std::min(piece_, end - done);
      const std::byte* const later = from + done * src_width_ + lead_;
      for (std::int64_t at = 0; at < count * src_width_; at += kLineBytes) __builtin_prefetch(later + at);
      convert(done, count, piece.data());
      pump_kernels_->stream(piece.data(), to + done * dst_width_, count * dst_width_);
    }
    if (begin != 0) convert(0, begin, to);
    if (end != row_length_) convert(end, row_length_ - end, to + end * dst_width_);
  });
}

}  // namespace restride::cpu
