// All that a kernel is told. It is passed by value, so a launch needs no memory of its own and can be captured.
#pragma once

#include <cstddef>
#include <cstdint>

#include "convert/rules.hpp"
#include "plan/axes.hpp"
#include "restride/detail/divider.hpp"
#include "restride/dtype.hpp"

#ifdef __CUDA_ARCH__
#define RESTRIDE_UNROLL _Pragma("unroll")
#define RESTRIDE_ROLLED _Pragma("unroll 1")
#else
#define RESTRIDE_UNROLL
#define RESTRIDE_ROLLED
#endif

// Kernel code is compiled for the device by nvcc, and for the host by whatever emulates one.
#ifdef __CUDACC__
#define RESTRIDE_KERNEL __host__ __device__ __forceinline__
#else
#define RESTRIDE_KERNEL inline
#endif

namespace restride::cuda {

inline constexpr int kWarpThreads = 32;
inline constexpr int kBlockThreads = 256;
/// The widest access that a thread can make.
inline constexpr int kVectorBytes = 16;
/// The unit in which global memory moves.
inline constexpr int kSectorBytes = 32;
/// A line of the cache, and one word from each bank of shared memory.
inline constexpr int kLineBytes = 128;
/// The most shared memory that a block gets without asking.
inline constexpr int kSharedBytes = 48 * 1024;

/// Enough for the 31 axes that a launch can have, and for a tile's source to repeat some.
inline constexpr int kMostDigits = 40;
/// A coefficient on the host with no more values than this travels among the arguments.
inline constexpr int kInlineValues = 32;

/// The hub (see `Recipe`) of a kernel that only moves bits.
inline constexpr Scalar kNoHub = Scalar::opaque;

/// The width of a kernel that converts to any.
inline constexpr int kAnyWidth = 0;

using Divider = detail::Divider<std::int32_t>;

/// One digit of an index. Its values stand for the coordinates 0, `step`, 2 `step`... along an axis, but never for
/// more than `last`: a piece that would stick out is moved back to overlap its neighbour, so all have one shape.
struct Digit {
  Divider by_count;
  std::uint32_t count;
  std::uint32_t step;
  std::uint32_t last;
  /// The stride in shared memory.
  std::int32_t staged;
  std::int64_t stride[plan::kOperands];
};

/// Numbers the points of a box from 0 to `count`, by a range of `Geometry::digits` of which the first varies fastest.
struct Walk {
  std::int32_t first_digit = 0;
  std::int32_t end_digit = 0;
  std::int32_t count = 1;
  /// Where point 0 is in shared memory.
  std::int32_t staged = 0;
};

/// Which thread reads what from shared memory, and so which banks it meets in.
struct Lanes {
  /// How many neighbouring threads share a row, and how many rows the block therefore writes at once.
  std::int32_t per_row;
  Divider by_per_row;
  std::int32_t rows_at_once;
  /// The byte for address `x` is kept at `x ^ ((x >> swizzle_shift) & swizzle_mask)`.
  std::int32_t swizzle_shift;
  std::int32_t swizzle_mask;
  /// 3 if each quarter of a warp gathers the four words of its vectors in a different order; otherwise 0.
  std::int32_t turn_mask;
};

/// A box of elements: to the source some runs of bytes, and to the destination rows of contiguous columns.
struct Tile {
  Walk runs;
  Walk rows;
  Walk columns;
  /// From the tile's first element to its lowest byte in the source.
  std::int64_t lowest;
  std::int32_t run_bytes;
  /// These count the aligned vectors that a run or a row may reach into, wherever it starts.
  std::int32_t run_vectors;
  Divider by_run_vectors;
  std::int32_t row_vectors;
  Lanes lanes;
  /// Offsets in shared memory, which starts with the staged runs.
  std::int32_t run_table;
  std::int32_t row_table;
  std::int32_t column_table;
  std::int32_t coefficient_table[2];
  /// Whether a coefficient's table has an entry per column; otherwise it has one per row.
  bool by_column[2];
};

/// The part of the arguments that holds no address.
struct Geometry {
  /// Over the tiles, or over the threads where there are no tiles.
  Walk grid;
  /// From a gathering thread's first cell to its others.
  Digit within_thread;
  Tile tile;
  Digit digits[kMostDigits];
};

/// How a real number is held in global memory.
struct Encoding {
  Scalar type;
  std::uint8_t width;
  bool swapped;
  /// Whether it is swapped or misaligned, so that no single access will do.
  bool bytewise;
  /// Whether it is a complex number's real part, and the imaginary one follows.
  bool paired;
};

/// A conversion goes from the source's type to a hub (float, double or int64), and from there to the destination's.
struct Recipe {
  Encoding from;
  Encoding to;
  /// Whether 64-bit integers enter the hub so that leaving it is the only rounding or clamping that shows.
  bool enters_with_care;
  convert::Mode leaving;
  /// Scale, then shift.
  bool applies[2];
};

/// Scale or shift.
struct CoefficientSource {
  Encoding encoding;
  /// Null if the numbers are in `values`, one in the low bytes of each.
  const std::byte* data;
  std::uint64_t values[kInlineValues];
};

struct Arguments {
  const std::byte* src;
  std::byte* dst;
  /// From each operand's address to the grid's first point.
  std::int64_t origin[plan::kOperands];
  /// The offsets from `src` between which it may be read.
  std::int64_t src_begin;
  std::int64_t src_end;
  /// Whether either of those is in the middle of an aligned vector.
  bool ragged;
  /// Whether gaps in the destination leave many sectors part written. The cache must then read those, which is up to
  /// twice as quick if it is asked ahead of the stores.
  bool splits_sectors;
  Recipe recipe;
  Geometry geometry;
  CoefficientSource coefficients[2];
};
static_assert(sizeof(Arguments) <= 4096, "the most that every driver takes");

}  // namespace restride::cuda
