// Turns a box of axes into the program of each move kernel.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "cpu/arena.hpp"
#include "cpu/kernels/move.hpp"
#include "plan/axes.hpp"

namespace restride::cpu {

/// Simplified axes, without the one that is contiguous on both sides: that has become part of the element.
struct Box {
  plan::Axes axes;
  plan::Offsets origin{};
  std::int64_t width = 0;
};

using LoopList = plan::PerAxis<Loop>;

/// In the axes' order, except that a short innermost loop gives way to the longest: starting a loop costs several
/// steps.
[[nodiscard]] LoopList make_loops(std::span<const plan::Axis> axes) noexcept;

[[nodiscard]] Loops keep_loops(std::span<const plan::Axis> axes, Arena& arena) noexcept;

/// Nothing unless both sides have contiguous rows of at least a lane, along different axes, and the matrix is not tiny.
/// It may move `box.origin`, having flipped some axes; then the rest of `box` no longer holds.
[[nodiscard]] std::optional<Transposition> make_transposition(Box& box, Arena& arena) noexcept;

/// The same for elements of odd widths or with gaps between them, and rows of at least a square's side. It needs
/// `MoveKernels::has_line_vectors`.
[[nodiscard]] std::optional<Transposition> make_padded_transposition(Box& box, Arena& arena) noexcept;

/// Nothing unless one side has cells of three channels with no gaps, and the other has them as long planes or reversed.
/// Otherwise `box` is left with the origin and the axes for its loops.
[[nodiscard]] std::optional<ThreeChannels> find_three_channels(Box& box) noexcept;

/// Nothing unless one side has cells of too many narrow channels to shuffle, and the other has them as long planes.
/// It may move `box.origin`, as above.
[[nodiscard]] std::optional<ThinTransposition> make_thin_transposition(Box& box, bool may_read_gaps,
                                                                       Arena& arena) noexcept;

/// One shuffle does the bulk of each destination row, and the others its end.
inline constexpr int kMaxShuffles = 6;
/// One for each byte of a lane.
inline constexpr int kMaxShuffleTerms = kLaneBytes;

/// What a shuffle may use: up to so many lanes, or else one wide lane. With no lanes it may use neither.
struct ShuffleForms {
  int lanes;
  bool wide;
};

/// Empty unless the elements are narrower than a lane, and the destination's rows and the source's span are not.
[[nodiscard]] std::span<const Shuffle> make_shuffles(const Box& box, ShuffleForms forms, Arena& arena) noexcept;

}  // namespace restride::cpu
