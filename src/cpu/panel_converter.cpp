#include "cpu/panel_converter.hpp"

#include <algorithm>
#include <utility>

#include "cpu/kernel_tables.hpp"

namespace restride::cpu {
namespace {

/// An odd number of lines spreads the rows over all of a cache's sets.
std::int64_t pitch_of(const Strips& strips) noexcept {
  return plan::round_up(strips.panel_breadth * strips.width, plan::kLineBytes) | plan::kLineBytes;
}

}  // namespace

PanelConverter::PanelConverter(const Strips& strips, const UniformConversion& conversion, Isa isa,
                               Arena& arena) noexcept
    : strips_(strips),
      conversion_(conversion),
      pump_kernels_(pump_kernels(isa)),
      buffer_rows_(arena.take<std::int64_t>(strips.most_height)),
      buffer_(arena.take<std::byte>(strips.most_height * pitch_of(strips))),
      other_buffer_(arena.take<std::byte>(strips.most_height * pitch_of(strips))) {
  for (std::int64_t row = 0; row < strips.most_height; ++row) buffer_rows_[row] = row * pitch_of(strips);
}

std::int64_t PanelConverter::room_for(const Strips& strips) noexcept {
  return Arena::room_for<std::int64_t>(strips.most_height) +
         2 * Arena::room_for<std::byte>(strips.most_height * pitch_of(strips));
}

void PanelConverter::start(const std::byte* first, const StripPanel& panel) noexcept {
  std::swap(buffer_, other_buffer_);
  src_ = first;
  src_rows_ = panel.rows;
  height_ = panel.height;
  count_ = height_ * plan::ceil_div(strips_.panel_breadth, strips_.piece_breadth);
  done_ = row_ = column_ = 0;
}

void PanelConverter::advance(std::int64_t part, std::int64_t whole, Pump& pump) noexcept {
  const std::int64_t piece = strips_.piece_breadth;
  for (; done_ * whole < count_ * part; ++done_) {
    // A row's last piece overlaps its neighbour.
    const std::int64_t column = std::min(column_, strips_.panel_breadth - piece);
    const std::byte* const from = src_ + src_rows_[row_] + column * strips_.src_width;
    std::byte* const to = buffer_ + buffer_rows_[row_] + column * strips_.width;
    conversion_(from, to, piece * strips_.matrices.cell);
    pump_kernels_.advance(pump, piece * strips_.src_width);

    if (++row_ % kPrefetchStreams != 0 && row_ != height_) continue;
    column_ += piece;
    if (column_ < strips_.panel_breadth) {
      row_ -= (row_ - 1) % kPrefetchStreams + 1;
    } else {
      column_ = 0;
    }
  }
}

}  // namespace restride::cpu
