// The kernel that can do any copy: each thread takes a few elements straight from source to destination, each warp in
// the destination's order. It is also the fastest for long rows, whose elements are whole vectors.
#pragma once

#include <cstdint>

#include "cuda/kernels/arguments.hpp"
#include "cuda/kernels/bits.hpp"
#include "cuda/kernels/hubs.hpp"
#include "cuda/kernels/numbers.hpp"
#include "cuda/kernels/walk.hpp"

namespace restride::cuda {

/// The loads that a thread has in flight. More hide latency, but cost registers and, in conversions, much code.
RESTRIDE_KERNEL constexpr int gathered_per_thread(Scalar hub) { return hub == kNoHub ? 4 : 2; }

/// Moves elements of `kWidth` bytes, or converts between any widths through a hub.
template <Scalar kHub, int kWidth>
class GatherKernel {
 public:
  static constexpr int kPhases = 1;

  template <class Thread>
  RESTRIDE_KERNEL static void run(int /*phase*/, Thread& thread, const Arguments& arguments) {
    const Geometry& geometry = arguments.geometry;
    const std::int32_t first = thread.block() * (kCount * kBlockThreads) + thread.index();
    std::int32_t indices[kCount];
    Place places[kCount];
    bool inside[kCount];
    RESTRIDE_UNROLL
    for (int i = 0; i < kCount; ++i) {
      // An index past the end wraps round to some element, which is safe to read.
      indices[i] = first + i * kBlockThreads;
      inside[i] = indices[i] < geometry.grid.count;
      places[i] = origin_of(arguments);
    }
    advance(geometry, geometry.grid, indices, places);
    thread.await_earlier_work();
    if constexpr (kHub == kNoHub) {
      move(thread, arguments, places, inside);
    } else {
      convert(thread, arguments, places, inside);
    }
  }

 private:
  static constexpr int kCount = gathered_per_thread(kHub);

  template <class Thread>
  RESTRIDE_KERNEL static void move(Thread& thread, const Arguments& arguments, const Place (&places)[kCount],
                                   const bool (&inside)[kCount]) {
    Bits<kWidth> bits[kCount];
    RESTRIDE_UNROLL
    for (int i = 0; i < kCount; ++i) {
      bits[i] = thread.template load<Bits<kWidth>>(arguments.src + places[i].at[plan::kSrc]);
    }
    RESTRIDE_UNROLL
    for (int i = 0; i < kCount; ++i) thread.store_if(inside[i], arguments.dst, places[i].at[plan::kDst], bits[i]);
  }

  template <class Thread>
  RESTRIDE_KERNEL static void convert(Thread& thread, const Arguments& arguments, const Place (&places)[kCount],
                                      const bool (&inside)[kCount]) {
    const Encoding& from = arguments.recipe.from;
    const Encoding& to = arguments.recipe.to;
    Raw<kHub> bits[kCount];
    RESTRIDE_UNROLL
    for (int i = 0; i < kCount; ++i) {
      const std::byte* const address = arguments.src + places[i].at[plan::kSrc];
      bits[i] = static_cast<Raw<kHub>>(read_bits(thread, from, address));
      // A complex number can only become a bool, and the union of its parts' bits is zero just when both are.
      if (from.paired) bits[i] |= static_cast<Raw<kHub>>(read_bits(thread, from, address + from.width));
    }
    convert_through<kHub, 0>(arguments.recipe, bits, [&](int which, Number<kHub>(&values)[kCount]) {
      RESTRIDE_UNROLL
      for (int i = 0; i < kCount; ++i) {
        values[i] = read_coefficient<kHub>(thread, arguments.coefficients[which], places[i].at[plan::kScale + which]);
      }
    });
    RESTRIDE_UNROLL
    for (int i = 0; i < kCount; ++i) {
      if (!inside[i]) continue;
      std::byte* const address = arguments.dst + places[i].at[plan::kDst];
      write_bits(thread, to, address, bits[i]);
      if (to.paired) write_bits(thread, to, address + to.width, 0);
    }
  }
};

}  // namespace restride::cuda
