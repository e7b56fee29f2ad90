// Splits and merges cells of 2, 4 or 8 channels, which have up to a lane in all.
#pragma once

#include <utility>

#include "cpu/kernels/zip.hpp"

namespace restride::cpu::RESTRIDE_TARGET {

// NOLINTBEGIN(modernize-avoid-c-arrays): kernels may not call std::array's members (see target.hpp)

/// See few_channels.hpp.
template <int Channels, int Width>
struct ZippedChannelBlock {
  static constexpr int kChannels = Channels;
  static constexpr int kWidth = Width;
  using Vector = typename bytes::VectorOf<Word<Width>, kVectorBytes>::type;

  /// Sorts each lane into a chunk for each channel, and transposes the chunks.
  [[gnu::always_inline]] static void split(Vector (&vectors)[Channels]) noexcept {
    typename bytes::VectorOf<Word<kLaneBytes / Channels>, kVectorBytes>::type chunks[Channels];
#pragma GCC unroll 8
    for (int i = 0; i < Channels; ++i) {
      chunks[i] = __builtin_bit_cast(decltype(+chunks[i]), sorted(vectors[i], kPlaces));
    }
    transpose_lanes(chunks);
#pragma GCC unroll 8
    for (int i = 0; i < Channels; ++i) vectors[i] = Vector(chunks[i]);
  }

  [[gnu::always_inline]] static void merge(Vector (&vectors)[Channels]) noexcept { zip_lanes<kPerLane>(vectors); }

 private:
  static constexpr int kPerLane = kLaneBytes / Width;
  static constexpr int kPerChunk = kPerLane / Channels;
  static constexpr std::make_integer_sequence<int, kVectorBytes / Width> kPlaces{};

  template <int... Place>
  [[gnu::always_inline]] static Vector sorted(Vector cells, std::integer_sequence<int, Place...>) noexcept {
    return __builtin_shufflevector(
        cells, cells, (Place / kPerLane * kPerLane + Place % kPerChunk * Channels + Place % kPerLane / kPerChunk)...);
  }
};

// NOLINTEND(modernize-avoid-c-arrays)

}  // namespace restride::cpu::RESTRIDE_TARGET
