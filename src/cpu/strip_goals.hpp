// The sizes that strips aim for, and the limits that choose a way through them. `Tuning` has them for each processor.
#pragma once

#include <cstdint>

#include "cpu/kernels/pump.hpp"

namespace restride::cpu {

/// In bytes. Strips of shorter rows pay only on some processors.
inline constexpr std::int64_t kShortStripRow = 512;

/// In bytes. A strip that is prefetched into L1 shares it with the next, so it grows to read no more than this.
inline constexpr std::int64_t kMostReadIntoL1 = 16 << 10;
/// But cells that are moved singly need this many rows to repay the start of a column.
inline constexpr std::int64_t kLeastSingleRows = 10;

/// A tile of more rows than this reads too many runs to beat strips.
inline constexpr std::int64_t kMostTiledSingleRows = 24;

/// In bytes, but for `rows`. Each is met roughly.
struct StripSize {
  /// Of a column in the destination; and the same if columns start at different places in their lines, so that each has
  /// a seam to join.
  std::int64_t dst_run = 1;
  std::int64_t ragged_dst_run = 1;
  /// The most. More make runs longer in the destination, but shorter in the source, and crowd L1.
  std::int64_t rows = 1;
  /// The most in a panel, or in a strip of bands, while it is transposed. Two are in the cache at once.
  std::int64_t bytes = 1;
  /// The most that seams alone justify.
  std::int64_t ragged_rows = INT64_MAX;
};

/// The widest cells, in bytes, that repay the second pass of bands through the cache, for each reason to take them.
struct WidestBanded {
  /// Converting first saves shuffles.
  std::int64_t narrowed = 0;
  /// See `StripGoals::least_banded_pitch`.
  std::int64_t far_apart = 0;
};

/// For strips that go through an exchange.
struct ExchangeGoals {
  /// The bytes of the result that a row of a leg makes; or 0 if no strip is exchanged.
  std::int64_t leg_run = 0;
  /// Of a leg, and of a matrix.
  std::int64_t least_columns = 0;
  /// The most bytes in a strip's row, and its usual rows.
  std::int64_t src_run = 0;
  std::int64_t rows = 0;
  /// In bytes, for narrow cells that are not cast, if columns are not in phase.
  std::int64_t least_ragged_column = 0;
  /// Cells of 4 or 8 bytes need so many rows and columns, unless their rows queue in L2.
  std::int64_t least_wide_side = INT64_MAX;
};

/// Sizes in bytes.
struct StripGoals {
  /// Of a strip's row in the source.
  std::int64_t src_run = 1;
  /// A row need only be this long, or have this many elements, if columns that take in more axes are then in phase or
  /// no longer short.
  std::int64_t short_src_run = 1;
  std::int64_t short_row_elements = INT32_MAX;
  /// A strip of wide cells or short rows grows taller to read this much: over a page for each stream of prefetches.
  std::int64_t least_read = 0;
  /// Strips of squares that lie side by side become the panels of one with about this many columns, so that the
  /// hardware prefetcher follows their rows from one panel to the next; or 0.
  std::int64_t joined_columns = 0;
  StripSize prefetched;
  StripSize banded;
  /// For prefetched ones whose squares narrow the cells in registers.
  StripSize narrowed;
  /// For either kind if the destination is stepped. Its lines are read too, which takes long runs.
  StripSize stepped;
  /// Past this span, they stream their cells and so read nothing of it. They then take the size below.
  std::int64_t most_stored_span = INT64_MAX;
  StripSize streamed_apart{};
  /// Matrices with shorter rows or columns are better taken whole, as tiles.
  std::int64_t least_row = 0;
  std::int64_t least_column = 0;
  /// So are those whose rows have under `kShortStripRow`, and fewer cells than this.
  std::int64_t least_short_breadth = 0;
  /// So are those whose rows adjoin and have fewer cells than this, in less than a `kLongRun`; and those whose columns
  /// adjoin, are shorter than this and are not in phase, unless their cells narrow.
  std::int64_t least_adjoining_cells = 0;
  std::int64_t least_ragged_column = 0;
  /// So are those whose cells are moved singly, if they have up to `kMostTiledSingleRows` rows, and their columns
  /// adjoin and have up to this many bytes.
  std::int64_t most_tiled_single_column = 0;
  /// So are those whose cells widen to more than this.
  std::int64_t widest_widened = INT64_MAX;
  /// The columns of strips that wrap have no seams, and may be as short as this. Those that follow each other must span
  /// this much of a row.
  std::int64_t least_wrapped_column = INT64_MAX;
  std::int64_t least_wrapped_row = 256;

  /// Whether squares are streamed from registers.
  bool avoids_staging = false;
  /// The most in a panel of a strip that is relayed; or 0 if none is.
  std::int64_t relayed_bytes = 0;
  ExchangeGoals exchanged{};

  /// The second is for rows that crowd L1.
  WidestBanded widest_banded;
  WidestBanded widest_crowded;
  /// Nearer rows share pages, where the hardware prefetcher cannot follow them side by side.
  std::int64_t least_banded_pitch = 0;
  /// Addresses this far apart compete for a set of L2. With this many rows in one, a prefetched strip and the next
  /// would evict each other, so cells of any width take bands.
  std::int64_t l2_way_bytes = 1;
  std::int64_t l2_crowding_rows = INT64_MAX;
  /// See `Tuning::queueing_pitch`.
  std::int64_t queueing_pitch = 0;
  /// For bands: what is converted in one call, and the least that is written in a turn. More saves calls, and overlaps
  /// less with memory.
  std::int64_t piece = 1;
  std::int64_t turn = 1;
  /// How far their prefetches are ahead, over all the rows that are read side by side.
  std::int64_t lead = 0;
  /// If a band has more rows than this and they pass through a buffer, each is read to its end before the next.
  std::int64_t most_rows_abreast = INT64_MAX;
  /// Whether streaming stores are spread over the slices of L3: see `l3_slices.hpp`.
  bool minds_slices = false;
  /// See `CarrySlots`.
  bool streams_parts = false;
  PrefetchGoals prefetches{};
};

}  // namespace restride::cpu
