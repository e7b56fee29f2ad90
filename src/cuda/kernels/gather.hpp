// The kernel that can do any copy: each thread takes a few cells straight from source to destination. A cell is one
// element, or a vector of them. It is also the fastest for long rows that both sides share, if they narrow to bytes.
#pragma once

#include <cstdint>

#include "cuda/kernels/arguments.hpp"
#include "cuda/kernels/bits.hpp"
#include "cuda/kernels/hubs.hpp"
#include "cuda/kernels/numbers.hpp"
#include "cuda/kernels/tile_memory.hpp"
#include "cuda/kernels/walk.hpp"

namespace restride::cuda {

/// The elements in a cell.
RESTRIDE_KERNEL constexpr int cell_length(Scalar hub, int width) {
  return hub == kNoHub || width == kAnyWidth ? 1 : vector_length(hub, width);
}

/// The loads that a thread has in flight. More hide latency, but cost registers and, in conversions, much code.
RESTRIDE_KERNEL constexpr int cells_per_thread(Scalar hub, int width) {
  if (hub == kNoHub) return width < 8 ? 8 : 4;
  return width == kAnyWidth ? 4 : 2;
}

/// Moves elements of `kWidth` bytes. With a hub it converts vectors to that width, or single elements to `kAnyWidth`.
template <Scalar kHub, int kWidth>
class GatherKernel {
 public:
  static constexpr int kPhases = 1;

  template <class Thread>
  RESTRIDE_KERNEL static void run(int /*phase*/, Thread& thread, const Arguments& arguments) {
    const Geometry& geometry = arguments.geometry;
    const std::int32_t index = thread.block() * kBlockThreads + thread.index();
    if (index >= geometry.grid.count) return;
    const Place first = locate(geometry, geometry.grid, index, origin_of(arguments));
    thread.await_earlier_work();
    if (arguments.splits_sectors) {
      RESTRIDE_UNROLL
      for (int i = 0; i < kCells; ++i) thread.prefetch(arguments.dst + offset_of(arguments, first, i, plan::kDst));
    }
    if constexpr (kHub == kNoHub) {
      move(thread, arguments, first);
    } else if constexpr (kWidth == kAnyWidth) {
      convert_elements(thread, arguments, first);
    } else {
      convert_vectors(thread, arguments, first);
    }
  }

 private:
  static constexpr int kCells = cells_per_thread(kHub, kWidth);
  static constexpr int kLength = cell_length(kHub, kWidth);
  static constexpr int kElements = kCells * kLength;

  RESTRIDE_KERNEL static std::int64_t offset_of(const Arguments& arguments, const Place& first, int cell,
                                                std::size_t operand) {
    return moved(first, arguments.geometry.within_thread, cell).at[operand];
  }

  template <class Thread>
  RESTRIDE_KERNEL static void move(Thread& thread, const Arguments& arguments, const Place& first) {
    Bits<kWidth> bits[kCells];
    RESTRIDE_UNROLL
    for (int i = 0; i < kCells; ++i) {
      bits[i] = thread.template load<Bits<kWidth>>(arguments.src + offset_of(arguments, first, i, plan::kSrc));
    }
    RESTRIDE_UNROLL
    for (int i = 0; i < kCells; ++i) thread.store(arguments.dst + offset_of(arguments, first, i, plan::kDst), bits[i]);
  }

  /// The scale and the shift of each cell. They are read before the cells, or there would be too few registers.
  class Coefficients {
   public:
    template <class Thread>
    RESTRIDE_KERNEL Coefficients(Thread& thread, const Arguments& arguments, const Place& first) {
      if constexpr (kIsFloat<kHub>) {
        RESTRIDE_UNROLL
        for (int which = 0; which < 2; ++which) {
          if (!arguments.recipe.applies[which]) continue;
          std::int64_t offsets[kCells];
          RESTRIDE_UNROLL
          for (int i = 0; i < kCells; ++i) offsets[i] = offset_of(arguments, first, i, plan::kScale + which);
          read_coefficients<kHub>(thread, arguments.coefficients[which], offsets, of_cell_[which]);
        }
      }
    }

    RESTRIDE_KERNEL void operator()(int which, Number<kHub> (&values)[kElements]) const {
      RESTRIDE_UNROLL
      for (int i = 0; i < kElements; ++i) values[i] = of_cell_[which][i / kLength];
    }

   private:
    Number<kHub> of_cell_[2][kCells] = {};
  };

  template <class Thread>
  RESTRIDE_KERNEL static void convert_elements(Thread& thread, const Arguments& arguments, const Place& first) {
    const Encoding& from = arguments.recipe.from;
    const Encoding& to = arguments.recipe.to;
    const Coefficients coefficients(thread, arguments, first);
    Raw<kHub> bits[kCells];
    RESTRIDE_UNROLL
    for (int i = 0; i < kCells; ++i) {
      const std::byte* const address = arguments.src + offset_of(arguments, first, i, plan::kSrc);
      bits[i] = static_cast<Raw<kHub>>(read_bits(thread, from, address));
      // A complex number can only become a bool, and the union of its parts' bits is zero just when both are.
      if (from.paired) bits[i] |= static_cast<Raw<kHub>>(read_bits(thread, from, address + from.width));
    }
    const auto results = convert_through<kHub, kWidth>(arguments.recipe, bits, coefficients);
    RESTRIDE_UNROLL
    for (int i = 0; i < kCells; ++i) {
      std::byte* const address = arguments.dst + offset_of(arguments, first, i, plan::kDst);
      write_bits(thread, to, address, extract<kWidthOf<kHub>>(results, i));
      if (to.paired) write_bits(thread, to, address + to.width, 0);
    }
  }

  template <int kFromWidth, class Thread, class Word>
  RESTRIDE_KERNEL static void load_vectors(Thread& thread, const Arguments& arguments, const Place& first,
                                           Word (&bits)[kElements]) {
    constexpr int kPerLoad = kLength * kFromWidth < kVectorBytes ? kLength : kVectorBytes / kFromWidth;
    RESTRIDE_UNROLL
    for (int i = 0; i < kElements; i += kPerLoad) {
      const std::byte* const address =
          arguments.src + offset_of(arguments, first, i / kLength, plan::kSrc) + i % kLength * kFromWidth;
      const auto loaded = as_vector(thread.template load<Bits<kPerLoad * kFromWidth>>(address));
      RESTRIDE_UNROLL
      for (int j = 0; j < kPerLoad; ++j) bits[i + j] = static_cast<Word>(extract<kFromWidth>(loaded, j));
    }
  }

  template <class Thread>
  RESTRIDE_KERNEL static void convert_vectors(Thread& thread, const Arguments& arguments, const Place& first) {
    const int width = arguments.recipe.from.width;
    const Coefficients coefficients(thread, arguments, first);
    Raw<kHub> bits[kElements];
    if (width == 1) {
      load_vectors<1>(thread, arguments, first, bits);
    } else if (width == 2) {
      load_vectors<2>(thread, arguments, first, bits);
    } else if (width == 4 || sizeof(Raw<kHub>) == 4) {
      load_vectors<4>(thread, arguments, first, bits);
    } else {
      load_vectors<8>(thread, arguments, first, bits);
    }
    const auto results = convert_through<kHub, kWidth>(arguments.recipe, bits, coefficients);
    RESTRIDE_UNROLL
    for (int i = 0; i < kCells; ++i) {
      thread.store(arguments.dst + offset_of(arguments, first, i, plan::kDst), extract<kLength * kWidth>(results, i));
    }
  }
};

}  // namespace restride::cuda
