// Splits and merges cells of any number of channels, within the lanes of as many vectors.
//
// A merge first zips neighbouring channels into wider ones, until their number is odd or each fills a lane. An odd
// number is prime to the elements in a lane, so each plane can be put in an order that leaves all its elements at their
// final places, but in the wrong vectors. Blends then pass each place on by as many vectors as it needs, one power of
// two at a time. A split undoes all that.
#pragma once

#include <utility>

#include "cpu/kernels/zip.hpp"

namespace restride::cpu::RESTRIDE_TARGET {

// NOLINTBEGIN(modernize-avoid-c-arrays): kernels may not call std::array's members (see target.hpp)

/// Calls `visit.operator()<I>()` for each `I` below `Count`.
template <int Count, class Visit>
[[gnu::always_inline]] inline void for_each_index(const Visit& visit) noexcept {
  [&]<int... I>(std::integer_sequence<int, I...>) __attribute__((always_inline)) {
    (visit.template operator()<I>(), ...);
  }(std::make_integer_sequence<int, Count>{});
}

/// Among cells, the first lanes of all the vectors come before any second.
template <int Channels, int Width, class Places = std::make_integer_sequence<int, kVectorBytes / Width>>
class ChannelBlock;

template <int Channels, int Width, int... Place>
class ChannelBlock<Channels, Width, std::integer_sequence<int, Place...>> {
 public:
  static constexpr int kChannels = Channels;
  static constexpr int kWidth = Width;
  using Vector = typename bytes::VectorOf<Word<Width>, kVectorBytes>::type;

  [[gnu::always_inline]] static void merge(Vector (&vectors)[Channels]) noexcept {
    Vector parts[kZipped][kGroups];
    for_each_index<kGroups>([&]<int kGroup>() __attribute__((always_inline)) {
      Vector group[kZipped];
#pragma GCC unroll 16
      for (int i = 0; i < kZipped; ++i) group[i] = vectors[kGroup * kZipped + i];
      zip_lanes<kPerLane>(group);
#pragma GCC unroll 16
      for (int i = 0; i < kZipped; ++i) parts[i][kGroup] = shuffled<spread(kGroup, Place)...>(group[i]);
    });
#pragma GCC unroll 16
    for (int part = 0; part < kZipped; ++part) {
      pass_on<1>(parts[part]);
#pragma GCC unroll 16
      for (int i = 0; i < kGroups; ++i) vectors[part * kGroups + i] = parts[part][i * kSlots % kGroups];
    }
  }

  [[gnu::always_inline]] static void split(Vector (&vectors)[Channels]) noexcept {
    Vector parts[kZipped][kGroups];
#pragma GCC unroll 16
    for (int part = 0; part < kZipped; ++part) {
#pragma GCC unroll 16
      for (int i = 0; i < kGroups; ++i) parts[part][i * kSlots % kGroups] = vectors[part * kGroups + i];
      pass_on<-1>(parts[part]);
    }
    for_each_index<kGroups>([&]<int kGroup>() __attribute__((always_inline)) {
      using Chunks = typename bytes::VectorOf<Word<kLaneBytes / kZipped>, kVectorBytes>::type;
      Chunks chunks[kZipped];
#pragma GCC unroll 16
      for (int i = 0; i < kZipped; ++i) chunks[i] = Chunks(shuffled<sorted(kGroup, Place)...>(parts[i][kGroup]));
      transpose_lanes(chunks);
#pragma GCC unroll 16
      for (int i = 0; i < kZipped; ++i) vectors[kGroup * kZipped + i] = Vector(chunks[i]);
    });
  }

 private:
  static constexpr int kPerLane = kLaneBytes / Width;
  /// The channels in a group, which lie together in a slot.
  static constexpr int kZipped = (Channels & -Channels) < kPerLane ? Channels & -Channels : kPerLane;
  static constexpr int kGroups = Channels / kZipped;
  static constexpr int kSlots = kPerLane / kZipped;

  static constexpr int slot_at(int place) { return place % kPerLane / kZipped; }
  static constexpr int slot_of(int group, int cell) { return (cell * kGroups + group) % kSlots; }

  /// Where a zipped group has the element that belongs at a place among the cells.
  static constexpr int spread(int group, int place) {
    int cell = 0;
    while (slot_of(group, cell) != slot_at(place)) ++cell;
    return place / kPerLane * kPerLane + cell * kZipped + place % kZipped;
  }

  /// The way back, but to a chunk for each channel.
  static constexpr int sorted(int group, int place) {
    return place / kPerLane * kPerLane + slot_of(group, place % kSlots) * kZipped + place % kPerLane / kSlots;
  }

  template <int... Source>
  [[gnu::always_inline]] static Vector shuffled(Vector vector) noexcept {
    if constexpr (((Source == Place) && ...)) return vector;
    vector = bytes::in_register(vector);
    return bytes::in_register(__builtin_shufflevector(vector, vector, Source...));
  }

  /// Gives each vector slot number `s` of the one that is `s` further on, in that direction and in a circle.
  template <int kDirection, int kBit = 1>
  [[gnu::always_inline]] static void pass_on(Vector (&vectors)[kGroups]) noexcept {
    if constexpr (kBit < kSlots && kGroups > 1) {
      constexpr int kStep = kGroups + kDirection * kBit % kGroups;
      // Going round by that step, only the first vector is needed after its turn.
      const Vector first = vectors[0];
#pragma GCC unroll 16
      for (int turn = 0; turn < kGroups; ++turn) {
        Vector& own = vectors[turn * kStep % kGroups];
        const Vector next = turn + 1 < kGroups ? vectors[(turn + 1) * kStep % kGroups] : first;
        own = blended<kBit * kZipped * Width>(own, next);
      }
      pass_on<kDirection, 2 * kBit>(vectors);
    }
  }

  /// Takes every second `Size` bytes from the second vector.
  template <int Size>
  [[gnu::always_inline]] static Vector blended(Vector even, Vector odd) noexcept {
    using Words = typename bytes::VectorOf<Word<Size>, kVectorBytes>::type;
    return [&]<int... At>(std::integer_sequence<int, At...>) __attribute__((always_inline)) {
      constexpr int kSecond = sizeof...(At);
      return Vector(bytes::in_register(__builtin_shufflevector(Words(even), Words(odd), At + At % 2 * kSecond...)));
    }(std::make_integer_sequence<int, kVectorBytes / Size>{});
  }
};

/// The vector that starts at a lane of the cells, in the order of memory.
template <int Channels, class Vector>
[[gnu::always_inline]] inline Vector lanes_from(const Vector (&vectors)[Channels], int lane) noexcept {
  if constexpr (sizeof(Vector) != 2 * kLaneBytes) {
    return vectors[lane];
  } else {
    using Words = typename bytes::VectorOf<std::uint64_t, sizeof(Vector)>::type;
    const auto low = Words(vectors[lane % Channels]), high = Words(vectors[(lane + 1) % Channels]);
    if (lane + 1 < Channels) return Vector(__builtin_shufflevector(low, high, 0, 1, 4, 5));
    if (lane < Channels) return Vector(__builtin_shufflevector(low, high, 0, 1, 6, 7));
    return Vector(__builtin_shufflevector(low, high, 2, 3, 6, 7));
  }
}

// NOLINTEND(modernize-avoid-c-arrays)

}  // namespace restride::cpu::RESTRIDE_TARGET
