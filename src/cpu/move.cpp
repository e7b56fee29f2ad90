#include "cpu/move.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "cpu/cache_sets.hpp"
#include "cpu/crowding.hpp"
#include "cpu/kernel_tables.hpp"
#include "cpu/lane_kernels.hpp"
#include "cpu/move_programs.hpp"
#include "cpu/square_order.hpp"
#include "cpu/tuning.hpp"
#include "cpu/weave_choice.hpp"
#include "restride/error.hpp"

namespace restride::cpu {

using plan::Axis;
using plan::kDst;
using plan::kSrc;

namespace {

/// Makes the innermost of some simplified axes part of the element, if it is contiguous on both sides.
std::span<const Axis> widen(std::span<const Axis> axes, std::int64_t& width) noexcept {
  if (axes.empty() || axes[0].stride[kSrc] != width || axes[0].stride[kDst] != width) return axes;
  width *= axes[0].extent;
  return axes.subspan(1);
}

/// Whether each row of the destination is one element over and over, for a line or more.
bool is_worth_filling(const Box& box) noexcept {
  if (box.axes.empty() || box.width > kLaneBytes || kLaneBytes % box.width != 0) return false;
  const Axis& row = box.axes[0];
  return row.stride[kSrc] == 0 && row.stride[kDst] == box.width && row.extent * box.width >= plan::kLineBytes;
}

/// The most look-ups with which a shuffle beats a gather. One that is used once must also repay working it out.
int count_repaid_terms(const Box& box, Uses uses) noexcept {
  // With a look-up for each element, it saves only stores, which is no gain for the narrowest and the widest.
  const bool is_sparse =
      !box.axes.empty() && box.axes[0].extent >= kLongGather && std::abs(box.axes[0].stride[kSrc]) >= kLaneBytes;
  if (is_sparse && (uses == Uses::one || box.width == 1 || box.width == 8)) return 0;
  if (uses == Uses::many) return kMaxShuffleTerms;
  return static_cast<int>(std::min<std::int64_t>(count_elements(box.axes) / kPiecesPerShuffleTerm, kMaxShuffleTerms));
}

/// Makes the loop that goes along the source's lines the second, if it is further out, so that they are still in L1
/// when it comes back to them.
void revisit_lines_sooner(LoopList& loops) noexcept {
  const auto step = [](const Loop& loop) { return loop.from == 0 ? INT64_MAX : std::abs(loop.from); };
  Loop* const along = std::ranges::min_element(loops, {}, step);
  Loop* const second = loops.begin() + 1;
  if (along > second && step(*along) < plan::kLineBytes / 2) std::rotate(second, along, along + 1);
}

}  // namespace

Box make_box(std::span<const Axis> axes, std::int64_t width) noexcept {
  Box box;
  box.width = width;
  for (const Axis& axis : axes) box.axes.push_back({axis.extent, {axis.stride[kSrc], axis.stride[kDst]}});
  simplify(box.axes, box.origin);
  if (widen(box.axes, box.width).size() < box.axes.size()) box.axes.erase(box.axes.begin());
  return box;
}

LoopList make_loops(std::span<const Axis> axes, LoopOrder order) noexcept {
  LoopList loops;
  for (const Axis& axis : axes) loops.push_back({axis.extent, axis.stride[kSrc], axis.stride[kDst]});
  if (loops.empty()) loops.push_back(kOnce);
  if (order == LoopOrder::fixed) return loops;
  revisit_lines_sooner(loops);
  if (loops[0].count < kShortLoop) {
    // Stores that evict each other from L1, or loads that do from L2, cost far more than starting loops does.
    const auto merit = [](const Loop& loop) {
      const bool crowds_l2 = loop.count > kCrowdingRows && loop.from != 0 && loop.from % kL2CrowdingPitch == 0;
      return crowds_l2 || overfills_set(loop.count, loop.to, kCrowdingRows) ? 0 : loop.count;
    };
    Loop* const longest = std::ranges::max_element(loops, {}, merit);
    std::rotate(loops.begin(), longest, longest + 1);
  }
  return loops;
}

Loops keep_loops(std::span<const Axis> axes, Arena& arena, LoopOrder order) noexcept {
  const std::span<const Loop> loops = arena.keep<Loop>(make_loops(axes, order));
  return {loops.data(), static_cast<int>(loops.size())};
}

bool has_channel_kernel(Box box, const MoveKernels& kernels) noexcept {
  std::array<std::byte, std::max(kRoomForThinTransposition, kRoomForChannelSquares)> room;
  Arena arena(room.data(), room.size());
  return find_few_channels(box, true, kernels) || (kernels.has_line_vectors && make_channel_squares(box, arena)) ||
         make_thin_transposition(box, true, kernels, arena);
}

bool is_zipped(std::span<const Axis> axes, std::int64_t width, const MoveKernels& kernels) noexcept {
  const Box box = make_box(axes, width);
  return suits_transposition(box, kernels) || has_channel_kernel(box, kernels);
}

Move::Move(std::span<const Axis> axes, std::int64_t width, Gaps gaps, Isa isa, Arena& arena, Uses uses,
           const MoveGoals& goals) noexcept {
  Box box = make_box(axes, width);
  kernels_ = &kernels_for_move(box, isa, goals);
  const ShuffleForms forms{.lanes = kernels_->shuffle != nullptr && gaps == Gaps::readable ? kernels_->lanes : 0,
                           .wide = kernels_->has_line_vectors && uses == Uses::many,
                           .most_terms = count_repaid_terms(box, uses)};
  if (is_worth_filling(box)) {
    program_ = Gather{keep_loops(box.axes, arena, LoopOrder::fixed), box.width};
  } else if (const auto block = choose_weave(box, uses, isa, goals)) {
    kernels_ = &move_kernels(isa);
    program_ = make_weave(box, *block, arena);
  } else if (auto few = find_few_channels(box, gaps == Gaps::readable, *kernels_)) {
    if (merges_along_source(*few, box.axes)) box.axes = in_source_order(box.axes);
    few->nest = keep_loops(box.axes, arena);
    program_ = *few;
  } else if (auto channels = kernels_->has_line_vectors ? make_channel_squares(box, arena) : std::nullopt) {
    stage_if_crowded(*channels, goals.squares, arena);
    program_ = *channels;
  } else if (const auto padded = kernels_->has_line_vectors ? make_padded_transposition(box, arena) : std::nullopt) {
    program_ = *padded;
  } else if (auto transposition = make_transposition(box, *kernels_, arena)) {
    if (kernels_->has_line_vectors && bands_beat_squares(*transposition, goals)) kernels_ = &move_kernels(Isa::avx2);
    if (!kernels_->has_line_vectors) {
      avoid_crowding(*transposition, goals, arena);
    } else if (box.width != 3) {
      transposition->order = order_squares(*transposition, goals.squares, arena);
    }
    program_ = *transposition;
  } else if (const auto thin = make_thin_transposition(box, gaps == Gaps::readable, *kernels_, arena)) {
    program_ = *thin;
  } else if (const auto partial = make_partial_transposition(box, *kernels_, arena)) {
    program_ = *partial;
  } else if (const auto shuffles = make_shuffles(box, forms, arena); !shuffles.empty()) {
    program_ = shuffles;
  } else {
    if (goals.row_order == RowOrder::source) box.axes = in_source_order(box.axes);
    const LoopOrder order = goals.row_order == RowOrder::any ? LoopOrder::any : LoopOrder::fixed;
    program_ = Gather{keep_loops(box.axes, arena, order), box.width, box.width >= goals.least_libc_row};
  }
  from_origin_ = box.origin[kSrc];
  to_origin_ = box.origin[kDst];
}

std::int64_t Move::room_for(std::span<const Axis> axes, const MoveGoals& goals) noexcept {
  const std::int64_t loops = Arena::room_for<Loop>(static_cast<std::int64_t>(axes.size()) + 1);
  const std::int64_t rows = Arena::room_for<std::int64_t>(std::min(count_elements(axes) + 1, kMostTransposedRows));
  const std::int64_t shuffle = Arena::room_for<Shuffle>(1) + Arena::room_for<ShuffleTerm>(kMaxShuffleTerms) + loops;
  const std::int64_t staging = std::max(room_for_squares(goals.squares), room_for_bands(goals));
  return std::max({rows + loops + staging, kMaxShuffles * shuffle, kRoomForWeave});
}

void Move::operator()(const std::byte* from, std::byte* to, Pump* pump) const noexcept {
  from += from_origin_;
  to += to_origin_;
  if (const auto* transposition = std::get_if<Transposition>(&program_)) {
    kernels_->transpose(*transposition, from, to, pump);
  } else if (const auto* thin = std::get_if<ThinTransposition>(&program_)) {
    kernels_->transpose_thin(*thin, from, to, pump);
  } else if (const auto* few = std::get_if<FewChannels>(&program_)) {
    kernels_->move_few(*few, from, to, pump);
  } else if (const auto* squares = std::get_if<ChannelSquares>(&program_)) {
    kernels_->move_channels(*squares, from, to, pump);
  } else if (const auto* gather = std::get_if<Gather>(&program_)) {
    kernels_->gather(*gather, from, to, pump);
  } else if (const auto* weave = std::get_if<const Weave*>(&program_)) {
    kernels_->weave(**weave, from, to, pump);
  } else {
    for (const Shuffle& shuffle : *std::get_if<std::span<const Shuffle>>(&program_)) {
      kernels_->shuffle(shuffle, from, to, pump);
    }
  }
}

std::string Move::describe() const {
  if (const auto* transposition = std::get_if<Transposition>(&program_)) {
    const char* const way = transposition->padded_step != 0           ? "padded squares"
                            : transposition->is_partial               ? "partial blocks"
                            : transposition->order.staging != nullptr ? "staged squares"
                            : transposition->blocks.room != nullptr   ? "bands"
                                                                      : "registers";
    return detail::concat("transpose ", transposition->from_row_count, " x ", transposition->to_row_count, " ",
                          transposition->width, "-byte elements in ", way);
  }
  if (const auto* thin = std::get_if<ThinTransposition>(&program_)) {
    return detail::concat(thin->splits ? "split " : "merge ", "thin cells of ", thin->channels.count, " channels");
  }
  if (const auto* squares = std::get_if<ChannelSquares>(&program_)) {
    return detail::concat(squares->splits ? "split " : "merge ", squares->channels, " channels in ",
                          squares->staging != nullptr ? "staged squares" : "squares");
  }
  if (const auto* few = std::get_if<FewChannels>(&program_)) return cpu::describe(*few);
  if (const auto* gather = std::get_if<Gather>(&program_)) {
    return detail::concat("gather pieces of ", gather->width, gather->width == 1 ? " byte" : " bytes");
  }
  if (const auto* weave = std::get_if<const Weave*>(&program_)) return cpu::describe(**weave);
  return cpu::describe(std::get<std::span<const Shuffle>>(program_).front());
}

void gather_now(std::span<const Axis> axes, std::int64_t width, Isa isa, const std::byte* from,
                std::byte* to) noexcept {
  const LoopList loops = make_loops(widen(axes, width));
  move_kernels(isa).gather({{loops.data(), static_cast<int>(loops.size())}, width}, from, to, nullptr);
}

}  // namespace restride::cpu
