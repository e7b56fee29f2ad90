// The kernels that rearrange the bytes of a tile or a strip, and the programs that they run. Offsets and steps are in
// bytes.
#pragma once

#include <cstddef>
#include <cstdint>

#include "cpu/kernels/pump.hpp"

namespace restride::cpu {

/// Vectors shuffle cheaply only within lanes of this many bytes.
inline constexpr int kLaneBytes = 16;
/// In a vector of any instruction set.
inline constexpr int kMaxLanes = 2;
/// But where `MoveKernels::has_line_vectors`, some kernels treat a whole cache line as one lane.
inline constexpr int kWideLaneBytes = 64;

/// A line for each slice of Zen 3's L3: see `cpu/l3_slices.hpp`.
inline constexpr std::int64_t kSlicePeriod = 512;

/// There, narrow elements that are up to a lane apart move a line at a time, along runs of at least this many.
inline constexpr int kLeastRespaced = 16;

struct Loop {
  std::int64_t count;
  std::int64_t from;
  std::int64_t to;
};

inline constexpr Loop kOnce{1, 0, 0};

/// Nested loops, innermost first; at least one.
struct Loops {
  const Loop* loops = nullptr;
  int depth = 0;
};

/// Copies one element of any width at each position. It touches nothing but elements, so it can do any move.
struct Gather {
  Loops nest;
  std::int64_t width = 0;
  /// Whether libc's copy does, if there is no pump. On some cores, it is quicker along long rows that are in the cache.
  bool calls_libc = false;
};

/// The bytes of each row that staged squares fill before they are copied out, and from row to row in their buffer.
inline constexpr std::int64_t kStagedSquareRun = 512;
inline constexpr std::int64_t kStagedSquarePitch = kStagedSquareRun + kWideLaneBytes;

/// How a transposition goes through its squares, where `MoveKernels::has_line_vectors`.
struct SquareOrder {
  /// Whether it takes squares however its rows lie.
  bool is_always = false;
  /// This many are side by side on each way down the matrix.
  int abreast = 1;
  /// Room for the rows of one, if they are staged; or null. Elements then have up to 4 bytes.
  std::byte* staging = nullptr;
};

/// As many as a lane has elements; but sixteen rows of bytes would leave no register free.
[[gnu::always_inline]] constexpr int rows_in_band(std::int64_t width) noexcept {
  return width == 1 ? kLaneBytes / 2 : kLaneBytes / static_cast<int>(width);
}

/// The parts of a matrix that pass through bands in turn: see `transpose_banded.hpp`.
struct BandedBlocks {
  /// For one of them, and a line more for each band; or null if there are none. Both sides of the matrix then have rows
  /// of the widest vector, and `MoveKernels::has_line_vectors` is false.
  std::byte* room = nullptr;
  /// In elements; whole lines.
  std::int64_t height = 0;
  std::int64_t breadth = 0;
};

/// In bytes: the least that the short rows of a partial transposition may have.
inline constexpr int kShortestPiece = 4;

/// Transposes a matrix at each position. Rows that are found by table may be made of many axes.
struct Transposition {
  Loops nest;
  /// 1, 2, 4, 8 or 16; or 3 where there is a `shuffle` kernel. The rows of both sides are at least a lane long.
  std::int64_t width = 0;
  /// If not 0, elements have any width, lie this far apart in the source, and move in squares: see `PaddedCells`. There
  /// are tables, and at least a square's rows in each.
  std::int64_t padded_step = 0;
  const std::int64_t* from_rows = nullptr;
  std::int64_t from_row_count = 0;
  const std::int64_t* to_rows = nullptr;
  std::int64_t to_row_count = 0;
  /// These replace the tables, which are then null, if the rows of both sides are evenly spaced, the result's fill the
  /// widest vector, and the width is not 3.
  std::int64_t from_pitch = 0;
  std::int64_t to_pitch = 0;
  SquareOrder order{};
  BandedBlocks blocks{};
  /// Whether the rows of the source are known to stay in L1 while a line of each is transposed.
  bool is_uncrowded = false;
  /// Whether the rows of one side are shorter than a lane after all: see `transpose_partial.hpp`. There are tables,
  /// and elements have 1 or 2 bytes.
  bool is_partial = false;
};

/// A vector of each about fills the registers.
inline constexpr int kMostBlockChannels = 16;

/// How far a streaming kernel usually prefetches, in bytes along a plane.
inline constexpr std::int64_t kCellsAhead = 768;

/// At each position, rearranges a row of cells of a few channels. It starts from the first cell's lowest byte.
struct FewChannels {
  enum class Change {
    /// Into a plane per channel, or from those.
    split,
    merge,
    /// Into cells whose channels go the other way, or into a row whose cells do.
    reverse,
    mirror,
    /// From cells that are followed by room for a fourth channel, which is read. The second also reverses.
    close_up,
    close_up_reversed,
  };

  Loops nest;
  Change change = Change::split;
  /// Three. A split or merge may have from two to `kMostBlockChannels` without line vectors, or with short planes.
  int channels = 0;
  /// 1, 2, 4 or 8; but not 8 to close up.
  std::int64_t width = 0;
  /// At least a vector's worth of elements, or half a lane's in short planes.
  std::int64_t cells = 0;
  std::int64_t plane_pitch = 0;
  /// Whether the planes would evict each other from L1, so that rows of two lines or more pass through a buffer.
  bool is_crowded = false;
  /// Whether the planes of a split or a merge suit `short_planes.hpp`.
  bool has_short_planes = false;
  /// Whether long rows are written with streaming stores, which the caller must order. With line vectors, the planes of
  /// a split must then be whole lines apart.
  bool streams = false;
  /// Whether the planes of such a split would hold up each other's stores. Only without line vectors.
  bool staggers_planes = false;
  /// Takes the place of `kCellsAhead`, but not in the loops that serve any number of channels.
  std::int64_t ahead = kCellsAhead;
};

inline constexpr int kLeastThinSide = 4;

/// At each position, splits cells of a few channels into a plane per channel, or merges them from those. Cells are
/// shorter than a lane, and have gaps only if they are read; those are read too.
struct ThinTransposition {
  Loops nest;
  bool splits = false;
  /// 1, 2 or 4.
  std::int64_t width = 0;
  /// At least a vector's worth of elements, and then `last_cells` more, from which a lane would pass the end.
  Loop cells{};
  std::int64_t last_cells = 0;
  Loop channels{};
  /// The chunks in a lane: 4, 8 or 16, and no fewer than the channels. It has as many cells as a chunk has elements.
  int side = 0;
  /// From a lane's first cell to its lowest byte.
  std::int64_t lane_offset = 0;
  /// A lane of them: from cells to chunks for a split, or else back. They must change nothing if `side` is 16, or there
  /// is no `shuffle` kernel.
  const std::uint8_t* picks = nullptr;
};

/// A larger square would not stay in registers.
inline constexpr int kMostChannels = 32;

/// Splits or merges channels a line of each plane at a time, and touches no gap. Channels may lie anywhere in their
/// cell.
struct ChannelSquares {
  Loops nest;
  bool splits = false;
  /// At least a line of each plane.
  Loop cells{};
  int channels = 0;
  /// A power of two from 4 on. The cells that go with a line of each plane take this many vectors, and a chunk of each
  /// vector belongs to one channel.
  int side = 0;
  /// `side` offsets. Those past the last channel's are 0.
  const std::int64_t* planes = nullptr;
  /// From a vector's first cell to its lowest byte, and a mask of the bytes of its elements.
  std::int64_t vector_offset = 0;
  std::uint64_t elements = 0;
  /// A line of them: from cells to chunks for a split, or else back.
  const std::uint8_t* picks = nullptr;
  /// As in `SquareOrder`, for the planes of a split.
  std::byte* staging = nullptr;
};

// NOLINTBEGIN(modernize-avoid-c-arrays): kernels may not call std::array's members (see target.hpp)

/// Part of a vector: each lane picks bytes from its own window, which is as long as it is.
struct ShuffleTerm {
  /// Picks no byte.
  static constexpr std::uint8_t kNone = 0x80;

  std::uint8_t picks[kWideLaneBytes];
  std::int64_t windows[kMaxLanes];
};

/// Stores one vector, the union of some terms, at each position. It reads gaps in the source, within its span.
/// Bytes past the last whole cell may be zero; later stores correct them.
struct Shuffle {
  Loops nest;
  std::int64_t to_offset = 0;
  int lanes = 0;
  /// `kLaneBytes`, or else `kWideLaneBytes` and there is one lane.
  int window_bytes = 0;
  /// If less than a lane, there is one term, and lanes are stored this far apart. Later stores correct the surplus.
  int lane_bytes = 0;
  int term_count = 0;
  const ShuffleTerm* terms = nullptr;
};

// NOLINTEND(modernize-avoid-c-arrays)

/// More would crowd the registers of an outlet.
inline constexpr int kMostStreamedTerms = 4;

/// Shuffles with wide lanes that cover a row exactly and in order, `lane_bytes` at a time. The first steps along it in
/// its innermost loop; the others take a step each, and have no loops of their own.
struct StreamedShuffles {
  const Shuffle* shuffles = nullptr;
  int count = 0;
  /// Of the whole result.
  std::int64_t bytes = 0;
  /// From each window to the one that is prefetched, if there is no pump; or 0.
  std::int64_t lead = 0;
};

/// In elements. A block of such columns fills half of L1.
inline constexpr std::int64_t kTallestJoinedColumn = 256;

/// At each position, streams a matrix of cells that have at least a line. Its rows are runs of the source, and its
/// columns runs of the destination; either may be a single cell.
struct WideCells {
  Loops nest;
  std::int64_t width = 0;
  const std::int64_t* rows = nullptr;
  std::int64_t height = 0;
  const std::int64_t* columns = nullptr;
  std::int64_t breadth = 0;
  /// Whether a few rows are read side by side.
  bool groups_rows = false;
};

struct Weave;
struct StripProgram;
struct BandFill;
struct BandDrain;

/// `pump` may be null.
template <class Program>
using MoveKernel = void (*)(const Program& program, const std::byte* from, std::byte* to, Pump* pump) noexcept;

struct MoveKernels {
  MoveKernel<Gather> gather;
  MoveKernel<Transposition> transpose;
  MoveKernel<ThinTransposition> transpose_thin;
  /// Reports the bytes that it moves to `ahead`.
  void (*stream_strip)(const StripProgram& program, Prefetch& ahead) noexcept;
  /// Does all that is left of both.
  void (*fill_and_drain)(const BandFill& fill, BandDrain& drain) noexcept;
  MoveKernel<WideCells> stream_cells;
  int lanes;
  bool has_line_vectors;
  /// Null where the instruction set cannot look up bytes.
  MoveKernel<Shuffle> shuffle = nullptr;
  MoveKernel<FewChannels> move_few = nullptr;
  /// Only with line vectors. All but the first two need a pump with an outlet.
  MoveKernel<ChannelSquares> move_channels = nullptr;
  MoveKernel<Weave> weave = nullptr;
  MoveKernel<StreamedShuffles> stream_shuffles = nullptr;
  /// For listed rows of plain elements, up to `kTallestJoinedColumn` of them in the source.
  MoveKernel<Transposition> stream_columns = nullptr;
};

namespace baseline {
extern const MoveKernels kMoveKernels;
}
namespace avx2 {
extern const MoveKernels kMoveKernels;
}
namespace avx512 {
extern const MoveKernels kMoveKernels;
void move_channel_squares(const ChannelSquares& program, const std::byte* from, std::byte* to, Pump* pump) noexcept;
void stream_short_columns(const Transposition& program, const std::byte* from, std::byte* to, Pump* pump) noexcept;
}  // namespace avx512

}  // namespace restride::cpu
