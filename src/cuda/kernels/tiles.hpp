// The kernel for large changes of layout. A block does one tile, in three phases:
//
// 1. It lists where the tile's runs start in the source.
// 2. It copies them to shared memory as they are, in aligned vectors that are all in flight at once. Meanwhile it lists
//    the destination's rows, and where each column of a row is staged.
// 3. Each thread assembles aligned vectors of the destination from single staged elements, and converts them.
//
// An element is staged at its row's offset plus its column's, whatever axes those span. So transpositions, channels,
// flips, steps and broadcasts differ only in their tables. A staged byte has the same place in its sector as it has
// in the source, so any pitch and alignment is read in whole vectors, and written so but for the ends of rows.
#pragma once

#include <cstddef>
#include <cstdint>

#include "cuda/kernels/arguments.hpp"
#include "cuda/kernels/bits.hpp"
#include "cuda/kernels/hubs.hpp"
#include "cuda/kernels/numbers.hpp"
#include "cuda/kernels/tile_memory.hpp"
#include "cuda/kernels/walk.hpp"

namespace restride::cuda {

/// Writes elements of `kWidth` bytes. The source's are the same, unless there is a hub.
template <Scalar kHub, int kWidth>
class TileKernel {
 public:
  static constexpr int kPhases = 3;

  template <class Thread>
  RESTRIDE_KERNEL static void run(int phase, Thread& thread, const Arguments& arguments) {
    if (phase == 0) return list_runs(thread, arguments);
    if (phase == 2) return write_rows(thread, arguments);
    thread.await_earlier_work();
    arguments.ragged ? stage_runs<true>(thread, arguments) : stage_runs<false>(thread, arguments);
    int seat = thread.index();
    list_rows(thread, arguments, seat);
    list_columns(thread, arguments, seat);
    if constexpr (kHub == Scalar::float32 || kHub == Scalar::float64) list_coefficients(thread, arguments, seat);
  }

 private:
  static constexpr int kLength = vector_length(kHub, kWidth);
  static constexpr int kPerWord = kWidth < 4 ? 4 / kWidth : 1;
  using Result = Vector<kLength * kWidth>;

  template <class Thread>
  RESTRIDE_KERNEL static Place locate_tile(const Thread& thread, const Arguments& arguments) {
    const Geometry& geometry = arguments.geometry;
    Place place = locate(geometry, geometry.grid, thread.block(), origin_of(arguments));
    place.staged = place_in_sector(arguments.src, place.at[plan::kSrc] + geometry.tile.lowest);
    return place;
  }

  RESTRIDE_KERNEL static int column_of_entry(const Tile& tile, int entry) {
    return convert::lesser(convert::greater(entry - kLength, 0), tile.columns.count - 1);
  }

  /// Which column of its vector a thread gathers `i`th.
  RESTRIDE_KERNEL static int nth(int i, int turn) { return ((i / kPerWord) ^ turn) * kPerWord + i % kPerWord; }

  /// Deals a table's entries to the threads by their seats, and moves those on, so that idle warps get the next table.
  template <class Fill>
  RESTRIDE_KERNEL static void deal(int entries, int& seat, const Fill& fill) {
    RESTRIDE_ROLLED
    for (int entry = seat; entry < entries; entry += kBlockThreads) fill(entry);
    seat = (seat + (-entries & -kWarpThreads)) & (kBlockThreads - 1);
  }

  template <class Thread>
  RESTRIDE_KERNEL static void list_runs(Thread& thread, const Arguments& arguments) {
    const Tile& tile = arguments.geometry.tile;
    RESTRIDE_ROLLED
    for (int run = thread.index(); run < tile.runs.count; run += kBlockThreads) {
      const Place place = locate(arguments.geometry, tile.runs, run, locate_tile(thread, arguments));
      thread.store_entry(tile.run_table, run, Start::of(place.at[plan::kSrc] + tile.lowest, place.staged));
    }
  }

  template <bool kRagged, class Thread>
  RESTRIDE_KERNEL static void stage_runs(Thread& thread, const Arguments& arguments) {
    const Tile& tile = arguments.geometry.tile;
    const int vectors = tile.runs.count * tile.run_vectors;
    RESTRIDE_ROLLED
    for (int vector = thread.index(); vector < vectors; vector += kBlockThreads) {
      thread.begin_iteration(vector / kBlockThreads);
      const int run = tile.by_run_vectors.divide(vector);
      const auto start = thread.template load_entry<Start>(tile.run_table, run);
      const int in_run = (vector - run * tile.run_vectors) * kVectorBytes - start.staged() % kSectorBytes;
      if (in_run <= -kVectorBytes || in_run >= tile.run_bytes) continue;
      const std::int64_t offset = start.offset() + in_run;
      const int staged = swizzled(tile.lanes, thread.shared_base() + start.staged() + in_run);
      const bool sticks_out = kRagged && (offset < arguments.src_begin || offset + kVectorBytes > arguments.src_end);
      if (sticks_out) {
        RESTRIDE_ROLLED
        for (int i = convert::greater(-in_run, 0); i < convert::lesser(tile.run_bytes - in_run, kVectorBytes); ++i) {
          thread.store_shared(staged + i, thread.template load<std::uint8_t>(arguments.src + (offset + i)));
        }
      } else {
        thread.stage(staged, arguments.src + offset);
      }
    }
    thread.begin_iteration(-1);
  }

  template <class Thread>
  RESTRIDE_KERNEL static void list_rows(Thread& thread, const Arguments& arguments, int& seat) {
    const Tile& tile = arguments.geometry.tile;
    deal(tile.rows.count, seat, [&](int row) {
      const Place place = locate(arguments.geometry, tile.rows, row, locate_tile(thread, arguments));
      thread.store_entry(tile.row_table, row, Start::of(place.at[plan::kDst], place.staged));
      if (!arguments.splits_sectors) return;
      const std::int64_t begin = place.at[plan::kDst];
      const std::int64_t end = begin + tile.columns.count * kWidth;
      if (place_in_sector(arguments.dst, begin) != 0) thread.prefetch(arguments.dst + begin);
      if (place_in_sector(arguments.dst, end) != 0) thread.prefetch(arguments.dst + (end - 1));
    });
  }

  template <class Thread>
  RESTRIDE_KERNEL static void list_columns(Thread& thread, const Arguments& arguments, int& seat) {
    const Tile& tile = arguments.geometry.tile;
    deal(tile.columns.count + 2 * kLength, seat, [&](int entry) {
      const Place place = locate(arguments.geometry, tile.columns, column_of_entry(tile, entry));
      thread.store_entry(tile.column_table, entry, static_cast<ColumnOffset>(place.staged));
    });
  }

  template <class Thread>
  RESTRIDE_KERNEL static void list_coefficients(Thread& thread, const Arguments& arguments, int& seat) {
    const Tile& tile = arguments.geometry.tile;
    RESTRIDE_ROLLED
    for (int which = 0; which < 2; ++which) {
      if (!arguments.recipe.applies[which]) continue;
      const bool by_column = tile.by_column[which];
      const Walk walk = by_column ? tile.columns : tile.rows;
      deal(walk.count + (by_column ? 2 * kLength : 0), seat, [&](int entry) {
        const int index = by_column ? column_of_entry(tile, entry) : entry;
        const Place place = locate(arguments.geometry, walk, index, locate_tile(thread, arguments));
        const std::int64_t scale = place.at[plan::kScale];
        const std::int64_t shift = place.at[plan::kShift];
        const std::int64_t offsets[] = {which == 0 ? scale : shift};
        Number<kHub> values[1] = {};
        read_coefficients<kHub>(thread, arguments.coefficients[which], offsets, values);
        thread.store_entry(tile.coefficient_table[which], entry, values[0]);
      });
    }
  }

  template <class Thread>
  RESTRIDE_KERNEL static void look_up_columns(Thread& thread, const Tile& tile, int first, int turn,
                                              int (&columns)[kLength]) {
    // For bytes, one entry at a time would keep shared memory as busy as the elements do.
    if constexpr (kWidth == 1) {
      if (first % 4 == 0) {
        RESTRIDE_UNROLL
        for (int word = 0; word < kLength / 4; ++word) {
          const auto four =
              thread.template load_entry<Vector<8>>(tile.column_table, ((kLength + first) >> 2) + (word ^ turn));
          RESTRIDE_UNROLL
          for (int i = 0; i < 4; ++i) columns[4 * word + i] = extract<sizeof(ColumnOffset)>(four, i);
        }
        return;
      }
    }
    RESTRIDE_UNROLL
    for (int i = 0; i < kLength; ++i) {
      columns[i] = thread.template load_entry<ColumnOffset>(tile.column_table, kLength + first + nth(i, turn));
    }
  }

  /// A thread goes down the rows at one place in them, so it can mostly keep its columns' offsets in registers.
  template <class Thread>
  RESTRIDE_KERNEL static void write_rows(Thread& thread, const Arguments& arguments) {
    const Tile& tile = arguments.geometry.tile;
    const Lanes& lanes = tile.lanes;
    const int first_row = lanes.by_per_row.divide(thread.index());
    if (first_row >= lanes.rows_at_once) return;
    const int turn = can_turn(kLength, kWidth) ? turn_of(lanes, thread.index()) : 0;
    int columns[kLength] = {};
    int held = -kLength;
    RESTRIDE_ROLLED
    for (int vector = thread.index() - first_row * lanes.per_row; vector < tile.row_vectors; vector += lanes.per_row) {
      RESTRIDE_ROLLED
      for (int row = first_row; row < tile.rows.count; row += lanes.rows_at_once) {
        thread.begin_iteration(vector / lanes.per_row * tile.rows.count + row - first_row);
        const auto start = thread.template load_entry<Start>(tile.row_table, row);
        const int column = vector * kLength - place_in_sector(arguments.dst, start.offset()) / kWidth;
        if (column <= -kLength || column >= tile.columns.count) continue;
        if (column != held) look_up_columns(thread, tile, column, turn, columns);
        held = column;
        const int row_address = thread.shared_base() + start.staged();
        int staged[kLength];
        RESTRIDE_UNROLL
        for (int i = 0; i < kLength; ++i) staged[i] = row_address + columns[i];
        if (lanes.swizzle_mask != 0) {
          RESTRIDE_UNROLL
          for (int i = 0; i < kLength; ++i) staged[i] = swizzled(lanes, staged[i]);
        }
        Result result = assemble(thread, arguments, staged, row, column, turn);
        if constexpr (can_turn(kLength, kWidth)) turn_words(result, turn);
        write_vector(thread, arguments, start.offset() + column * kWidth, column, result);
      }
    }
  }

  template <class Staged, class Thread, class Word>
  RESTRIDE_KERNEL static void fetch(Thread& thread, const int (&staged)[kLength], Word (&bits)[kLength]) {
    RESTRIDE_UNROLL
    for (int i = 0; i < kLength; ++i) bits[i] = static_cast<Word>(thread.template load_shared<Staged>(staged[i]));
  }

  template <class Thread>
  RESTRIDE_KERNEL static Result assemble(Thread& thread, const Arguments& arguments, const int (&staged)[kLength],
                                         int row, int column, int turn) {
    if constexpr (kHub == kNoHub) {
      Result result = {};
      Bits<kWidth> bits[kLength];
      fetch<Bits<kWidth>>(thread, staged, bits);
      RESTRIDE_UNROLL
      for (int i = 0; i < kLength; ++i) insert<kWidth>(result, i, bits[i]);
      return result;
    } else {
      const Tile& tile = arguments.geometry.tile;
      const int width = arguments.recipe.from.width;
      Raw<kHub> bits[kLength];
      if (width == 1) {
        fetch<std::uint8_t>(thread, staged, bits);
      } else if (width == 2) {
        fetch<std::uint16_t>(thread, staged, bits);
      } else if (width == 4 || sizeof(Raw<kHub>) == 4) {
        fetch<std::uint32_t>(thread, staged, bits);
      } else {
        fetch<std::uint64_t>(thread, staged, bits);
      }
      return convert_through<kHub, kWidth>(arguments.recipe, bits, [&](int which, Number<kHub>(&values)[kLength]) {
        const int table = tile.coefficient_table[which];
        if (tile.by_column[which]) {
          RESTRIDE_UNROLL
          for (int i = 0; i < kLength; ++i) {
            values[i] = thread.template load_entry<Number<kHub>>(table, kLength + column + nth(i, turn));
          }
        } else {
          const auto value = thread.template load_entry<Number<kHub>>(table, row);
          RESTRIDE_UNROLL
          for (int i = 0; i < kLength; ++i) values[i] = value;
        }
      });
    }
  }

  template <class Thread>
  RESTRIDE_KERNEL static void write_vector(Thread& thread, const Arguments& arguments, std::int64_t offset, int column,
                                           const Result& result) {
    const int count = arguments.geometry.tile.columns.count;
    if (column >= 0 && column + kLength <= count) return thread.store(arguments.dst + offset, result);
    const int inside = column < 0 ? kLength + column : count - column;
    write_end<sizeof(Result)>(thread, arguments.dst, offset, extract<sizeof(Result)>(result, 0), inside * kWidth,
                              column < 0);
  }

  /// Writes the first or the last few bytes, in one store for each bit of their number: the cache takes as long over a
  /// byte as over a sector.
  template <int kBytes, class Thread>
  RESTRIDE_KERNEL static void write_end(Thread& thread, std::byte* base, std::int64_t offset, const Bits<kBytes>& bits,
                                        int bytes, bool last) {
    if constexpr (constexpr int kHalf = kBytes / 2; kHalf >= kWidth) {
      const bool fills_half = (bytes & kHalf) != 0;
      thread.store_if(fills_half, base, offset + (last ? kHalf : 0), half_of<kBytes>(bits, last));
      const bool upper = last != fills_half;
      write_end<kHalf>(thread, base, offset + (upper ? kHalf : 0), half_of<kBytes>(bits, upper), bytes, last);
    }
  }
};

}  // namespace restride::cuda
