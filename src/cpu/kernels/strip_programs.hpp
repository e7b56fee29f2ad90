// What the kernels of a strip run. Offsets and steps are in bytes.
#pragma once

#include <cstddef>
#include <cstdint>

#include "cpu/kernels/move.hpp"
#include "cpu/kernels/pump.hpp"
#include "restride/dtype.hpp"

namespace restride::cpu {

/// Where the columns of a strip belong in the destination.
struct StripColumns {
  /// How they lie in its lines: see `stream_row`, `stream_continuation`, `mend_ends` and `scatter_column`. It is of no
  /// account if they are `cached`: stored the plain way.
  enum class Fit { whole_lines, continuations, ragged, stepped, cached };

  std::byte* base = nullptr;
  const std::int64_t* offsets = nullptr;
  /// From each to the next, if they are evenly spaced; or 0.
  std::int64_t pitch = 0;
  /// Whether each starts a multiple of 16 bytes into its line.
  bool start_lanes = false;
  /// The numbers of those to write.
  std::int64_t begin = 0;
  std::int64_t end = 0;
  /// Of each, without any gaps.
  std::int64_t bytes = 0;
  Fit fit = Fit::ragged;
  /// One for each; or one for all, if they are ragged and most start where the last ended.
  CarrySlots slots;
  bool shares_slot = false;

  /// For `Fit::stepped`: down a column, whose cells have 1, 2, 4, 8 or 16 bytes and are at most a line apart.
  Loop cells{};
  /// Meanwhile the lines of a later column are prefetched: this many on, but not past the last.
  std::int64_t prefetch_ahead = 0;
  /// Whether those cells are streamed, with no prefetches. They then have 4, 8 or 16 bytes.
  bool streams_cells = false;
};

/// Converts a run of cells.
struct CellConverter {
  /// Null if there is nothing to convert.
  void (*convert)(const void* context, const std::byte* from, std::byte* to, std::int64_t cells) noexcept = nullptr;
  const void* context = nullptr;
};

using StripKernel = void (*)(const StripProgram& program, Prefetch& ahead) noexcept;

/// Takes whole blocks of a strip from registers straight to the destination, with any conversion on the way.
struct SquareKernel {
  /// Null if there is none.
  StripKernel run = nullptr;
  /// In a block; a power of two.
  std::int64_t columns = 0;
};

/// Transposes a strip that is in the cache, and writes it out a block at a time. A block is as many columns as fill a
/// lane exactly; or else as would fill a line, if their step were rounded up to a power of two.
struct StripProgram {
  /// Of a cell in the source, up to 64; and from one to the next. Only squares and relays take a width of 3, or gaps.
  std::int64_t width = 0;
  std::int64_t step = 0;
  bool may_read_gaps = false;
  const std::byte* from = nullptr;
  const std::int64_t* from_rows = nullptr;
  /// If cells divide a lane, a multiple of `kMaxLanes` times the columns in a block.
  std::int64_t height = 0;
  /// Room for a line of each row, if they would evict each other from L1; or null. Only cells that divide a
  /// lane use it.
  std::byte* lines = nullptr;
  /// Whether a block is up to a line of each row, where `MoveKernels::has_line_vectors` and the step is up to a lane.
  /// Then `height` is a multiple of its columns.
  bool by_squares = false;
  /// Takes the place of those wherever it can.
  SquareKernel squares;

  /// Room for a block, before and after any conversion. A line on either side of `finished` must be readable.
  std::byte* transposed = nullptr;
  std::byte* finished = nullptr;
  std::int64_t column_pitch = 0;
  CellConverter converter;

  StripColumns columns;
};

/// A relay stages this many lanes of each column. A cell of three or six bytes takes a third more there.
inline constexpr int kRelayLanes = 16;

/// The rows of a relayed strip. A matrix's first and last may have any multiple of a quarter of them, up to half as
/// many again; or 432 bytes of three or six.
[[gnu::always_inline]] constexpr std::int64_t relayed_height(std::int64_t dst_width) noexcept {
  return std::int64_t{kRelayLanes} * kLaneBytes / (dst_width % 3 == 0 ? dst_width / 3 * 4 : dst_width);
}

/// Room at `StripProgram::finished` for two blocks of any kind of cell. It should start a page.
inline constexpr std::int64_t kRelayBytes = 28 << 10;

// These find kernels that take the place of `MoveKernels::stream_strip`, with any conversion, or give null.
namespace avx2 {
[[nodiscard]] StripKernel find_moving_relay(std::int64_t width, std::int64_t step) noexcept;
/// For a plain cast of cells that are single numbers, with no gaps.
[[nodiscard]] StripKernel find_casting_relay(Scalar from, Scalar to) noexcept;
}  // namespace avx2

namespace avx512 {
[[nodiscard]] SquareKernel find_moving_squares(std::int64_t width, std::int64_t step) noexcept;
/// For a plain cast of cells that are single numbers, with no gaps.
[[nodiscard]] SquareKernel find_casting_squares(Scalar from, Scalar to) noexcept;
}  // namespace avx512

}  // namespace restride::cpu
