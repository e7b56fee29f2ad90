#include "cpu/exchanged_strips.hpp"

#include <algorithm>
#include <cstdlib>

#include "cpu/kernel_tables.hpp"
#include "cpu/l2_queues.hpp"
#include "cpu/strip_wrap.hpp"

namespace restride::cpu {

using plan::ceil_div;
using plan::Matrices;
using plan::round_up;

namespace {

/// Each has a slot, which must leave room for the buffer within `kMostScratchBytes`.
constexpr std::int64_t kMostColumns = 8192;

/// Rows that share pages are read more quickly whole, even if that makes legs this many times as broad.
constexpr std::int64_t kMostJoinedPanels = 3;
constexpr std::int64_t kMostLegColumns = 2048;
/// In bytes. Each stream of prefetches then has enough neighbouring rows for the hardware prefetcher to join in.
constexpr std::int64_t kStreamRun = 2 * kPageBytes;

constexpr std::int64_t kStripsPerWorker = 8;

const BandReader* find_reader(const Strips& strips, const convert::Conversion& conversion, Isa isa) noexcept {
  if (conversion.is_identity()) return moving_reader(isa, strips.src_width, strips.matrices.src_step);
  return strips.has_lone_numbers() ? casting_reader(isa, conversion) : nullptr;
}

bool is_plain(const Strips& strips) noexcept { return strips.matrices.src_step == strips.dst_width; }

/// Cells that are cast or stepped take so long to read that only the worst pitches hold up their stores.
bool suits_tall_legs(const Strips& strips, const StripGoals& goals) noexcept {
  return strips.has_aliased_columns(goals) && (is_plain(strips) || strips.dst_pitch() % kPageBytes == 0);
}

bool repays_exchange(const Strips& strips, const StripGoals& goals) noexcept {
  const Matrices& matrices = strips.matrices;
  // Short rows lose too much by a partial block, or if they are rounded from float32.
  const bool narrows_floats = strips.src_width == 4 && strips.dst_width < 4;
  const bool has_whole_blocks = matrices.breadth % strips.legs.block_columns == 0;
  const std::int64_t least_breadth = goals.exchanged.least_columns *
                                     (narrows_floats     ? 4
                                      : has_whole_blocks ? 2
                                                         : 3) /
                                     2;
  if (matrices.breadth < std::max<std::int64_t>(least_breadth, strips.legs.block_columns)) return false;
  if (rows_queue(matrices.down, plan::kSrc, kShortLegs.bands * strips.row_grain, goals.queueing_pitch)) return true;
  // A relay hides the wait between aliased columns too, and is quicker with short rows.
  const bool has_short_rows = matrices.breadth * matrices.src_step < kPageBytes;
  if (strips.dst_width == 2 && has_short_rows && strips.has_aliased_columns(goals)) return false;
  if (strips.dst_width <= 2) {
    const bool has_few_seams =
        strips.is_in_phase() || matrices.height * strips.dst_width >= goals.exchanged.least_ragged_column;
    return has_few_seams || strips.dst_width < strips.src_width;
  }
  // A relay spends little on wider cells, and has no second pass through L2.
  const std::int64_t side = goals.exchanged.least_wide_side;
  if (strips.dst_width == 8) return strips.is_in_phase() && std::min(matrices.height, matrices.breadth) >= side;
  return strips.phase >= kLaneBytes && matrices.height >= side && (matrices.breadth >= side || has_whole_blocks);
}

void choose_legs(Strips& strips, const ExchangeGoals& goals) noexcept {
  const std::int64_t usual = ceil_div(goals.leg_run, strips.dst_width);
  const bool is_whole =
      strips.breadth <= std::min(kMostJoinedPanels * std::max(usual, goals.least_columns), kMostLegColumns);
  const std::int64_t wanted =
      std::max(is_plain(strips) ? ceil_div(usual * kShortLegs.bands, strips.legs.bands) : usual, goals.least_columns);
  strips.panel_breadth = round_up(is_whole ? strips.breadth : wanted, strips.legs.block_columns);
  const bool rows_share_pages = is_whole && strips.src_pitch() < kPageBytes;
  const std::int64_t row_bytes = strips.breadth * strips.matrices.src_step;
  strips.stretch = kPrefetchStreams * (rows_share_pages ? ceil_div(kStreamRun, row_bytes) : 1);
  // Just enough for a band's last row to be asked for in time. More would evict each other at some pitches.
  strips.rows_ahead = std::abs(strips.stretch - strips.row_grain);
}

/// Both sides are met roughly.
void choose_size(Strips& strips, const StripGoals& goals, std::int64_t rows, std::int64_t columns) noexcept {
  const Matrices& matrices = strips.matrices;
  const std::int64_t leg_rows = strips.leg_rows();
  strips.height = round_up(rows, leg_rows);
  strips.cut_down(leg_rows / 2, plan::steps_per_whole_lines(strips.dst_width));
  strips.cut_across(
      ceil_div(matrices.breadth, std::clamp<std::int64_t>(columns, 2 * strips.legs.block_columns, kMostColumns)));
  choose_legs(strips, goals.exchanged);
  // A reader loads at least its first square.
  const bool fits = strips.breadth - find_period(strips).columns >= std::int64_t{1} << strips.exchange->side_bits;
  strips.may_wrap = fits && is_worth_wrapping(strips, goals);
}

}  // namespace

std::optional<Strips> cut_for_exchange(Strips strips, const convert::Conversion& conversion, const StripGoals& goals,
                                       Isa isa) noexcept {
  if (goals.exchanged.leg_run == 0 || strips.is_stepped()) return std::nullopt;
  strips.exchange = find_reader(strips, conversion, isa);
  if (strips.exchange == nullptr) return std::nullopt;
  strips.width = strips.src_width;
  strips.row_grain = strips.exchange->rows;
  if (suits_tall_legs(strips, goals)) strips.legs = kTallLegs;
  if (!repays_exchange(strips, goals)) return std::nullopt;
  choose_size(strips, goals, goals.exchanged.rows, goals.exchanged.src_run / strips.matrices.src_step);
  return strips;
}

void share_out(Strips& strips, const StripGoals& goals, int workers) noexcept {
  while (workers > 1 && strips.count < kStripsPerWorker * workers) {
    if (strips.breadth * strips.matrices.src_step > goals.src_run && strips.breadth >= 4 * strips.legs.block_columns) {
      choose_size(strips, goals, strips.height, strips.breadth / 2);
    } else if (strips.height > strips.leg_rows()) {
      choose_size(strips, goals, strips.height / 2, strips.breadth);
    } else {
      break;
    }
  }
}

}  // namespace restride::cpu
