// Cuts matrices that outgrow the caches into strips: a few dozen rows, each a few pages long.
//
// Rows and columns are counted straight through their axes, and found by table. So whatever the extents, a strip has
// the height that makes whole lines of the destination, and the breadth that memory serves best.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <optional>
#include <span>

#include "cpu/kernels/exchange_programs.hpp"
#include "cpu/kernels/strip_programs.hpp"
#include "cpu/l3_slices.hpp"
#include "cpu/tuning.hpp"
#include "plan/footprint.hpp"
#include "plan/matrices.hpp"
#include "plan/problem.hpp"

namespace restride::cpu {

struct Strips {
  plan::Matrices matrices;
  /// Whether a strip is read a few rows at a time into bands: see `BandFill`. Otherwise it is prefetched, and
  /// transposed from where it lies: see `StripProgram`.
  bool is_banded = false;
  /// The bytes in a cell: in the source, while it is transposed, and in the destination. Bands are converted first.
  std::int64_t src_width = 0;
  std::int64_t width = 0;
  std::int64_t dst_width = 0;
  /// All columns start a multiple of this many bytes apart: the greatest such power of two, up to a line.
  std::int64_t phase = 1;
  /// See `StripWrap`.
  bool may_wrap = false;
  /// Whether both operands stay in L3. The result is then stored the plain way, and the kernel prefetches for itself.
  bool is_cached = false;
  /// See `CarrySlots`.
  bool streams_parts = false;
  PrefetchGoals prefetches{};
  /// Whether a stepped destination is streamed, each cell as such a part.
  bool streams_cells = false;
  /// Each stream of prefetches has neighbouring rows, which often adjoin in memory; unless all would then queue in L2.
  bool interleaves_streams = false;
  /// See `StripProgram::lines`, and its members of these names.
  bool crowds_l1 = false;
  bool by_squares = false;
  SquareKernel squares{};
  /// Takes the place of all those, or is null: see `kernels/relay.hpp`.
  StripKernel relay = nullptr;
  /// Likewise, for strips that go through an `Exchange`.
  const BandReader* exchange = nullptr;
  LegShape legs = kShortLegs;

  /// The kernels take a multiple of this many rows.
  std::int64_t row_grain = 1;
  /// In rows. A matrix's first and last strips may differ, up to `most_height` once they are padded.
  std::int64_t height = 0;
  std::int64_t most_height = 0;
  /// In columns. A panel is prefetched at once, and a block transposed.
  std::int64_t breadth = 0;
  std::int64_t panel_breadth = 0;
  std::int64_t block_breadth = 0;
  /// Whether rows pass through a buffer on their way into bands: to be converted, or to be read one at a time.
  bool buffers_pieces = false;
  /// See `BandFill` and `BandDrain`. The prefetches are so many rows and pieces ahead.
  std::int64_t piece = 0;
  std::int64_t step = 0;
  std::int64_t rows_ahead = 0;
  std::int64_t pieces_ahead = 0;
  std::int64_t turn = 0;
  /// An exchange prefetches this many rows together. It too stays `rows_ahead` of its reads.
  std::int64_t stretch = 0;

  /// Numbers of strips: down a matrix, across it, and in all. They are counted in that order.
  std::int64_t down = 0;
  std::int64_t across = 0;
  std::int64_t count = 0;

  /// Whether all columns start at the same place in a line.
  [[nodiscard]] bool is_in_phase() const noexcept { return phase == plan::kLineBytes; }
  [[nodiscard]] std::int64_t src_pitch() const noexcept { return std::abs(matrices.down[0].stride[plan::kSrc]); }
  [[nodiscard]] std::int64_t dst_pitch() const noexcept { return matrices.across[0].stride[plan::kDst]; }
  /// Whether cells are single numbers, with no gaps between them in the source.
  [[nodiscard]] bool has_lone_numbers() const noexcept { return matrices.cell == 1 && matrices.src_step == src_width; }
  /// Whether the destination has gaps between its cells.
  [[nodiscard]] bool is_stepped() const noexcept { return matrices.dst_step != dst_width; }
  [[nodiscard]] bool skips_staging() const noexcept { return squares.run != nullptr; }
  [[nodiscard]] bool has_aliased_columns(const StripGoals& goals) const noexcept {
    return goals.minds_slices && repeats_slice(dst_pitch());
  }
  [[nodiscard]] std::int64_t leg_rows() const noexcept { return legs.bands * row_grain; }
  /// The rows that the kernel takes for a strip of `rows`.
  [[nodiscard]] std::int64_t padded(std::int64_t rows) const noexcept;
  /// Shifts their offsets, and repeats the last as far as they are padded.
  void copy_rows(std::span<const std::int64_t> rows, std::int64_t shift, std::int64_t* to) const noexcept;

  /// Sets `down` and `most_height` to suit `height`. The last strip takes in a `sliver`, and what the first has lost to
  /// a lead of under `whole_lines`.
  void cut_down(std::int64_t sliver, std::int64_t whole_lines) noexcept;
  /// Then sets `breadth`, `across` and `count`, for up to so many parts.
  void cut_across(std::int64_t parts) noexcept;
};

/// Makes strips that are not banded narrower, if need be, so that each worker has columns of its own. Returns whether
/// that could be done. With plain stores, the hardware prefetchers of workers that share a column take each other's
/// lines.
[[nodiscard]] bool give_whole_columns(Strips& strips, const Tuning& tuning, int workers) noexcept;

/// See `StripGoals::joined_columns`. It leaves the workers enough to share.
void join_side_by_side(Strips& strips, const StripGoals& goals, int workers) noexcept;

/// Nothing unless the problem is a transposition of cells that the kernel can move, with long runs on both sides and no
/// array of coefficients.
[[nodiscard]] std::optional<Strips> cut_strips(const plan::Problem& problem, const StripGoals& goals, Isa isa) noexcept;

}  // namespace restride::cpu
