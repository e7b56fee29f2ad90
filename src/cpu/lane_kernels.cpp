#include "cpu/lane_kernels.hpp"

#include "cpu/kernel_tables.hpp"

namespace restride::cpu {
namespace {

/// Squares read all their rows and then write all their columns, two lines each. So they wait if either side's lines
/// fall in one place: a set of L1, or a slice of L3. Relays and exchanges write four lines, between their reads.
bool beats_squares(const Strips& strips) noexcept {
  const bool has_aliased_columns = strips.is_in_phase() && repeats_slice(strips.dst_pitch());
  const bool is_stepped = strips.matrices.src_step != strips.src_width;
  if (strips.src_width == 1) {
    return strips.exchange != nullptr && strips.dst_width == 1 && (has_aliased_columns || is_stepped);
  }
  if (strips.relay == nullptr || kLaneBytes % strips.src_width != 0) return false;
  // A relay of short rows is mostly filling its first buffer, or emptying its last.
  if (strips.matrices.breadth * strips.matrices.src_step < kShortStripRow) return false;
  if (has_aliased_columns || strips.dst_width < strips.src_width) return true;
  if (is_stepped) return strips.src_width <= 4;
  return strips.dst_width == strips.src_width && strips.src_width <= 4 && strips.src_pitch() % kPageBytes == 0;
}

bool may_borrow(Isa isa, const MoveGoals& goals) noexcept { return isa == Isa::avx512 && goals.borrows_lane_kernels; }

/// As AVX2's kernels would take them.
std::optional<FewChannels> find_planes(Box box) noexcept {
  const std::optional<FewChannels> few = find_few_channels(box, false, move_kernels(Isa::avx2));
  using enum FewChannels::Change;
  return few && (few->change == split || few->change == merge) ? few : std::nullopt;
}

bool moves_sooner_by_lanes(const Box& box) noexcept {
  if (box.width > plan::kLineBytes) return box.width <= kLongRow;
  const std::optional<FewChannels> few = find_planes(box);
  return few && few->channels != 3 && !(few->is_crowded && few->change == FewChannels::Change::merge);
}

/// Line vectors keep what they do in four look-ups or fewer, if they can stream it.
bool streams_sooner_by_lanes(const Box& box) noexcept {
  const std::optional<FewChannels> few = find_planes(box);
  if (!few) return false;
  if (few->change == FewChannels::Change::merge) return few->channels > kMostWideTerms;
  return few->channels != 3 || few->plane_pitch % plan::kLineBytes != 0;
}

}  // namespace

const MoveKernels& kernels_for_move(const Box& box, Isa isa, const MoveGoals& goals) noexcept {
  return move_kernels(may_borrow(isa, goals) && moves_sooner_by_lanes(box) ? Isa::avx2 : isa);
}

const MoveKernels& kernels_for_streaming(const Box& box, Isa isa, const MoveGoals& goals) noexcept {
  return move_kernels(may_borrow(isa, goals) && streams_sooner_by_lanes(box) ? Isa::avx2 : isa);
}

std::optional<Strips> cut_lane_strips(const plan::Problem& problem, const Tuning& tuning) noexcept {
  if (tuning.isa != Isa::avx512 || !tuning.lane_strips) return std::nullopt;
  StripGoals goals = *tuning.lane_strips;
  if (problem.src_width() > 1) goals.exchanged = {};
  const std::optional<Strips> strips = cut_strips(problem, goals, Isa::avx2);
  return strips && beats_squares(*strips) ? strips : std::nullopt;
}

}  // namespace restride::cpu
