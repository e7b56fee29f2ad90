// The kernel that drains one leg from an exchange's buffer while it fills in the next.
//
// Every store queues behind the streaming ones. So a step calls a few small functions, none of which runs out of
// registers.
#include "cpu/kernels/target.hpp"

#if defined(__AVX2__) && !defined(RESTRIDE_HAS_LINE_VECTORS)

#include "cpu/kernels/exchange_drain.hpp"
#include "cpu/kernels/prefetch.hpp"

namespace restride::cpu::RESTRIDE_TARGET {
namespace {

/// How the columns of a leg are read: in whole squares from the first on, and perhaps one more that overlaps them.
struct Squares {
  Squares(const StripColumns& columns, std::int64_t side) noexcept
      : whole((columns.end - columns.begin) & -side),
        all((columns.end - columns.begin + side - 1) & -side),
        last(columns.end < side ? 0 : columns.end - side) {}

  /// Lanes of a band.
  std::int64_t whole;
  std::int64_t all;
  /// The last square's first column.
  std::int64_t last;
};

template <LegShape kLegs>
class Turn {
 public:
  Turn(const Exchange& exchange, const Leg& leg, const Prefetch& ahead) noexcept
      : exchange_(exchange),
        leg_(leg),
        ahead_(ahead),
        drain_((exchange.groups_are_runs ? choose_drain<kLegs, kLine>
                                         : choose_drain<kLegs, kLegs.pitch>)(exchange.waiting)),
        drained_(exchange.waiting, std::int64_t{1} << exchange.reader.side_bits),
        filled_(leg.columns, std::int64_t{1} << exchange.reader.side_bits),
        pitch_(exchange.groups_are_runs ? kLine : kLegs.pitch),
        from_(leg.from + leg.columns.begin * exchange.reader.step) {}

  [[gnu::noinline]] void run() noexcept {
    const std::int64_t lanes = filled_.all < drained_.all ? drained_.all : filled_.all;
    for (std::int64_t band = 0; band < kLegs.bands; ++band) {
      const std::int64_t top = band * reader().rows;
      rows_ = top < leg_.height ? leg_.from_rows + top : nullptr;
      group_lane_ = band * kGroupColumns;
      group_column_ = column_in_lane(group_lane_, reader().gap);
      usual_end_ =
          rows_ != nullptr ? bytes::lesser(filled_.whole - kLegs.block_columns + 1, drained_.whole - group_lane_) : 0;
      std::byte* lines = exchange_.buffer + band * (kLine + kLegs.pitch - pitch_);
      std::int64_t block = 0;
      for (; block < usual_end_; block += kLegs.block_columns, lines += kLegs.block_bytes)
        take_usual_step(block, lines);
      for (; block < lanes; block += kLegs.block_columns, lines += kLegs.block_bytes) take_any_step(block, lines);
    }
  }

 private:
  [[nodiscard]] const BandReader& reader() const noexcept { return exchange_.reader; }

  /// For a whole group and a whole block. `block` is the latter's first lane.
  [[gnu::always_inline]] void take_usual_step(std::int64_t block, std::byte* lines) noexcept {
    const std::int64_t column = exchange_.waiting.begin + block + group_column_;
    drain_.before_fill(exchange_, lines, column, kGroupColumns);
    prefetch<kExchangedLines>(ahead_, kLegs.block_columns * ahead_.rate);
    reader().fill(from_ + block * reader().step, rows_, kLegs.block_columns >> reader().side_bits, lines, pitch_);
    if (drain_.after_fill != nullptr) drain_.after_fill(exchange_, lines, column, kGroupColumns);
  }

  [[gnu::noinline]] void take_any_step(std::int64_t block, std::byte* lines) noexcept {
    const std::int64_t column = exchange_.waiting.begin + block + group_column_;
    const bool is_whole = block + group_lane_ < drained_.whole;
    if (is_whole) {
      drain_.before_fill(exchange_, lines, column, kGroupColumns);
    } else if (block + group_lane_ < drained_.all) {
      drain_overlapping(lines, drained_.last + block + group_column_ - drained_.whole);
    }
    if (rows_ != nullptr && block < filled_.all) fill_any_block(block, lines);
    if (is_whole && drain_.after_fill != nullptr) drain_.after_fill(exchange_, lines, column, kGroupColumns);
  }

  /// For a group of the last square, some of whose columns were in the one before or are not the leg's.
  void drain_overlapping(const std::byte* lines, std::int64_t first) const noexcept {
    for (std::int64_t lane = 0; lane < kGroupColumns; ++lane) {
      const std::int64_t column = first + column_in_lane(lane, reader().gap);
      if (column < exchange_.waiting.begin + drained_.whole || column >= exchange_.waiting.end) continue;
      drain_.before_fill(exchange_, lines + lane * kLaneBytes, column, 1);
      if (drain_.after_fill != nullptr) drain_.after_fill(exchange_, lines, column, 1);
    }
  }

  [[gnu::always_inline]] void fill_any_block(std::int64_t block, std::byte* lines) noexcept {
    const std::int64_t all = bytes::lesser(filled_.all - block, kLegs.block_columns);
    const std::int64_t whole = bytes::lesser(filled_.whole - block, kLegs.block_columns);
    prefetch<kExchangedLines>(ahead_, all * ahead_.rate);
    if (whole != 0) reader().fill(from_ + block * reader().step, rows_, whole >> reader().side_bits, lines, pitch_);
    if (whole != all) {
      reader().fill(leg_.from + filled_.last * reader().step, rows_, 1, lines + whole / kGroupColumns * pitch_, pitch_);
    }
  }

  /// A copy is a load nearer.
  Exchange exchange_;
  const Leg& leg_;
  Prefetch ahead_;
  GroupDrain drain_;
  Squares drained_;
  Squares filled_;
  /// From line to line of a step.
  std::int64_t pitch_;
  const std::byte* from_;

  /// These change with the band: its rows, or null; the group that it displaces in each block; and the first block
  /// whose step is not usual.
  const std::int64_t* rows_ = nullptr;
  std::int64_t group_lane_ = 0;
  std::int64_t group_column_ = 0;
  std::int64_t usual_end_ = 0;
};

}  // namespace

void take_turn(Exchange& exchange, const Leg& leg, const Prefetch& ahead) noexcept {
  if (exchange.legs.bands == kTallLegs.bands) {
    Turn<kTallLegs>(exchange, leg, ahead).run();
  } else {
    Turn<kShortLegs>(exchange, leg, ahead).run();
  }
  exchange.groups_are_runs = !exchange.groups_are_runs;
  exchange.waiting = leg.columns;
}

}  // namespace restride::cpu::RESTRIDE_TARGET

#endif
