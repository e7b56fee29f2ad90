#include "cpu/band_worker.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "cpu/kernel_tables.hpp"

namespace restride::cpu {

using plan::kLineBytes;

namespace {

/// An odd number of lines spreads rows over all of a cache's sets.
std::int64_t spread_pitch(std::int64_t bytes) noexcept { return plan::round_up(bytes, kLineBytes) | kLineBytes; }

std::int64_t band_pitch(const Strips& strips) noexcept {
  return spread_pitch(plan::round_up(strips.breadth, strips.block_breadth) * kLaneBytes);
}

std::int64_t buffer_bytes(const Strips& strips) noexcept {
  return plan::round_up(strips.most_height / band_shape(strips.width).rows, kBandsPerLine) * band_pitch(strips);
}

std::int64_t converted_pitch(const Strips& strips) noexcept { return spread_pitch(strips.piece * strips.width); }

std::int64_t converted_bytes(const Strips& strips) noexcept {
  return band_shape(strips.width).group * converted_pitch(strips);
}

std::int64_t staged_pitch(const Strips& strips) noexcept {
  return spread_pitch(strips.most_height * strips.width + 2 * kLineBytes);
}

std::int64_t most_later_rows(const Strips& strips) noexcept { return strips.most_height + strips.row_grain; }

void copy_cells(const void* width, const std::byte* from, std::byte* to, std::int64_t cells) noexcept {
  std::copy_n(from, cells * *static_cast<const std::int64_t*>(width), to);
}

/// Finds each column where `BandFill` leaves it, given the lanes in its vectors.
void list_granules(const Strips& strips, std::int64_t lanes, std::int32_t* granules) noexcept {
  const int rows = band_shape(strips.width).rows;
  const int row_bits = std::countr_zero(static_cast<unsigned>(rows));
  const std::int64_t whole = strips.breadth / strips.block_breadth * strips.block_breadth;
  for (std::int64_t column = 0; column < strips.breadth; ++column) {
    const std::int64_t place = column < whole ? column : column + whole + strips.block_breadth - strips.breadth;
    const std::int64_t in_part = place & (rows * lanes - 1);
    const std::int64_t granule = place - in_part + (in_part & (rows - 1)) * lanes + (in_part >> row_bits);
    granules[column] = static_cast<std::int32_t>(granule * kLaneBytes);
  }
}

}  // namespace

BandWorker::BandWorker(const plan::Problem& problem, const Strips& strips, Isa isa, const plan::Pointers& pointers,
                       void* scratch) noexcept
    : strips_(strips),
      move_kernels_(move_kernels(isa)),
      conversion_(problem, pointers, strips.matrices.cell, isa),
      arena_(scratch, scratch_bytes(strips)),
      target_(strips, isa, pointers.dst, arena_),
      rows_(arena_.take<std::int64_t>(2 * strips.most_height)),
      later_rows_(arena_.take<std::int64_t>(most_later_rows(strips))),
      other_bands_(arena_.take<std::byte>(buffer_bytes(strips))) {
  fill_.width = drain_.width = strips.width;
  fill_.src_width = strips.src_width;
  fill_.from = pointers.src;
  fill_.from_rows = rows_;
  fill_.breadth = strips.breadth;
  fill_.piece = strips.piece;
  fill_.pieces = plan::ceil_div(strips.breadth, strips.piece);
  fill_.step = strips.step;
  fill_.later_rows = later_rows_;
  fill_.pieces_ahead = strips.pieces_ahead;
  fill_.fills_l1 = strips.prefetches.fills_l1;
  fill_.bands = arena_.take<std::byte>(buffer_bytes(strips));
  fill_.band_pitch = drain_.band_pitch = band_pitch(strips);

  auto* const granules = arena_.take<std::int32_t>(strips.breadth);
  const bool by_lines = move_kernels_.has_line_vectors && strips.width != 3;
  list_granules(strips, by_lines ? kBandsPerLine : move_kernels_.lanes, granules);
  drain_.granules = granules;
  drain_.staged_pitch = staged_pitch(strips);
  drain_.staged = arena_.take_staging(kStagedColumns * drain_.staged_pitch);
  drain_.turn = strips.turn;

  if (strips.buffers_pieces) {
    fill_.converter =
        problem.conversion.is_identity() ? CellConverter{copy_cells, &strips.width} : conversion_.for_kernels();
    fill_.converted_pitch = converted_pitch(strips);
    fill_.converted = arena_.take<std::byte>(converted_bytes(strips));
  }
}

std::int64_t BandWorker::scratch_bytes(const Strips& strips) noexcept {
  return StripTarget::room_for(strips) + Arena::room_for<std::int64_t>(2 * strips.most_height) +
         Arena::room_for<std::int64_t>(most_later_rows(strips)) + 2 * Arena::room_for<std::byte>(buffer_bytes(strips)) +
         Arena::room_for<std::int32_t>(strips.breadth) +
         Arena::room_for_staging(kStagedColumns * staged_pitch(strips)) +
         Arena::room_for<std::byte>(converted_bytes(strips));
}

void BandWorker::run(Claim claim) noexcept {
  StripWalk walk = target_.walk(claim);
  for (Strip strip = walk.next(rows_); strip.height != 0;) {
    std::int64_t* const next_rows = rows_ + strips_.padded(strip.height);
    const Strip next = walk.next(next_rows);
    std::int64_t* const end = next_rows + strips_.padded(next.height);
    aim_fill(strip, end - rows_);
    move_kernels_.fill_and_drain(fill_, drain_);
    aim_drain(strip);
    std::copy(next_rows, end, rows_);
    strip = next;
  }
  fill_.height = 0;
  move_kernels_.fill_and_drain(fill_, drain_);
  target_.flush();
}

void BandWorker::aim_fill(const Strip& strip, std::int64_t listed) noexcept {
  fill_.height = strips_.padded(strip.height);
  for (std::int64_t row = 0; row < fill_.height + strips_.row_grain; ++row) {
    later_rows_[row] = rows_[std::min(row + strips_.rows_ahead, listed - 1)];
  }
}

void BandWorker::aim_drain(const Strip& strip) noexcept {
  std::swap(fill_.bands, other_bands_);
  drain_.bands = other_bands_;
  drain_.columns = target_.columns_of(strip);
  drain_.gathered = drain_.written = drain_.columns.begin;
}

}  // namespace restride::cpu
