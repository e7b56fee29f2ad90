// Turns a box of axes into the program of each move kernel.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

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

[[nodiscard]] Box make_box(std::span<const plan::Axis> axes, std::int64_t width) noexcept;

using LoopList = plan::PerAxis<Loop>;

/// Loops are in the axes' order. But where any will do, the one along the source's lines comes early, and a short
/// innermost loop gives way to the longest: starting a loop costs several steps.
enum class LoopOrder { any, fixed };

[[nodiscard]] LoopList make_loops(std::span<const plan::Axis> axes, LoopOrder order = LoopOrder::any) noexcept;

[[nodiscard]] Loops keep_loops(std::span<const plan::Axis> axes, Arena& arena,
                               LoopOrder order = LoopOrder::any) noexcept;

/// Whether these kernels transpose elements of its width, both sides have contiguous rows of at least a lane along
/// different axes, and the matrix is neither tiny nor too narrow.
[[nodiscard]] bool suits_transposition(const Box& box, const MoveKernels& kernels) noexcept;
/// The bytes in the rows of the side that has the shorter ones, if all that holds; or else 0.
[[nodiscard]] std::int64_t count_transposed_row_bytes(const Box& box, const MoveKernels& kernels) noexcept;
/// Nothing unless all that holds. It may move `box.origin`, having flipped some axes; then the rest of `box` no longer
/// holds.
[[nodiscard]] std::optional<Transposition> make_transposition(Box& box, const MoveKernels& kernels,
                                                              Arena& arena) noexcept;

/// The same for elements of odd widths or with gaps between them, and rows of at least a square's side. It needs
/// `MoveKernels::has_line_vectors`.
[[nodiscard]] bool suits_padded_transposition(const Box& box) noexcept;
[[nodiscard]] std::optional<Transposition> make_padded_transposition(Box& box, Arena& arena) noexcept;

/// Whether either of those would list more than `kMostTransposedRows` if its rows took in all the axes that they can.
[[nodiscard]] bool has_too_many_rows(const Box& box) noexcept;

/// Whether elements are narrow, and the rows of one side are shorter than a lane but too long to shuffle quickly.
[[nodiscard]] bool suits_partial_transposition(const Box& box, const MoveKernels& kernels) noexcept;
/// Nothing unless they are. It may move `box.origin`, as above.
[[nodiscard]] std::optional<Transposition> make_partial_transposition(Box& box, const MoveKernels& kernels,
                                                                      Arena& arena) noexcept;

/// Whether a transposition would write part of a line to more rows of the result than a set holds before it writes the
/// rest, even in bands.
[[nodiscard]] bool leaves_lines_unfinished(const Box& box) noexcept;

/// Whether one would write a line or less at a time, to rows that evict each other from L1 before it comes back.
[[nodiscard]] bool writes_crowded_scraps(const Box& box) noexcept;

/// Whether elements have at least a line, and make matrices with long columns.
[[nodiscard]] bool suits_wide_cells(const Box& box) noexcept;
/// Nothing unless they do. It may move `box.origin`, as above.
/// See `MoveGoals::least_ungrouped_cell`.
[[nodiscard]] std::optional<WideCells> make_wide_cells(Box& box, std::int64_t least_ungrouped, Arena& arena) noexcept;

/// In bytes of the destination: a column, and the run that they make when taken in order.
struct ShortColumns {
  std::int64_t column;
  std::int64_t run;

  [[nodiscard]] bool are_whole_lines() const noexcept { return column % plan::kLineBytes == 0; }
};

/// Nothing unless matrices are short, and fill enough of their squares.
[[nodiscard]] std::optional<ShortColumns> find_short_columns(const Box& box) noexcept;
/// Likewise. It may move `box.origin`, as above, and needs `MoveKernels::has_line_vectors`.
[[nodiscard]] std::optional<Transposition> make_short_columns(Box& box, Arena& arena) noexcept;

/// Nothing unless one side has cells that these kernels take, and the other has them changed as `FewChannels` says.
/// Otherwise `box` is left with the origin and the axes for its loops.
[[nodiscard]] std::optional<FewChannels> find_few_channels(Box& box, bool may_read_gaps,
                                                           const MoveKernels& kernels) noexcept;
/// The same, but nothing unless these kernels can stream them.
[[nodiscard]] std::optional<FewChannels> find_streamed_few_channels(Box& box, bool may_read_gaps,
                                                                    const MoveKernels& kernels) noexcept;

/// Nothing unless one side has cells of narrow channels that would be slow to shuffle, and the other has them as long
/// planes. It may move `box.origin`, as above.
[[nodiscard]] std::optional<ThinTransposition> make_thin_transposition(Box& box, bool may_read_gaps,
                                                                       const MoveKernels& kernels,
                                                                       Arena& arena) noexcept;

inline constexpr std::int64_t kRoomForThinTransposition =
    Arena::room_for<Loop>(kMaxRank + 1) + Arena::room_for<std::uint8_t>(kLaneBytes);

/// Nothing unless one side has cells of up to a line, and the other has their channels as planes of at least a line. It
/// may move `box.origin`, as above, and needs `MoveKernels::has_line_vectors`.
[[nodiscard]] std::optional<ChannelSquares> make_channel_squares(Box& box, Arena& arena) noexcept;

inline constexpr std::int64_t kRoomForChannelSquares = Arena::room_for<Loop>(kMaxRank + 1) +
                                                       Arena::room_for<std::uint8_t>(plan::kLineBytes) +
                                                       Arena::room_for<std::int64_t>(kMostChannels);

/// Whether the box suits `FewChannels`, `ThinTransposition` or `ChannelSquares`.
[[nodiscard]] bool has_channel_kernel(Box box, const MoveKernels& kernels) noexcept;

/// Whether these axes suit a kernel for channels, or a plain transposition.
[[nodiscard]] bool is_zipped(std::span<const plan::Axis> axes, std::int64_t width, const MoveKernels& kernels) noexcept;

/// One shuffle does the bulk of each destination row, and the others its end.
inline constexpr int kMaxShuffles = 6;
/// One for each byte of a lane.
inline constexpr int kMaxShuffleTerms = kLaneBytes;

/// What a shuffle may use: up to so many lanes, or else one wide lane. With no lanes it may use neither.
struct ShuffleForms {
  int lanes;
  bool wide;
  /// For each vector, if it has such lanes.
  int most_terms;
};

/// What a shuffle takes for the first `lane` bytes of the result, if each look-up spans as many.
[[nodiscard]] int count_look_ups(const plan::Axes& axes, std::int64_t width, std::int64_t lane) noexcept;

/// Empty unless the elements are narrower than a lane, and the destination's rows and the source's span are not.
[[nodiscard]] std::span<const Shuffle> make_shuffles(const Box& box, ShuffleForms forms, Arena& arena) noexcept;

/// Nothing, and then nothing is taken, unless rows are long and take few look-ups. It reads gaps, and needs
/// `MoveKernels::has_line_vectors`.
[[nodiscard]] std::optional<StreamedShuffles> make_streamed_shuffles(const Box& box, Arena& arena) noexcept;

inline constexpr std::int64_t kRoomForStreamedShuffles = Arena::room_for<Shuffle>(kMaxShuffles) +
                                                         kMaxShuffles * Arena::room_for<ShuffleTerm>(kMaxShuffleTerms) +
                                                         Arena::room_for<Loop>(kMaxRank + 1);

[[nodiscard]] std::string describe(const FewChannels& few);
/// By the shuffle that does the bulk of a row.
[[nodiscard]] std::string describe(const Shuffle& bulk);

}  // namespace restride::cpu
