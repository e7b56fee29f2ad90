// Splits, merges and reverses cells of three channels, such as red, green and blue.
//
// A lane's worth of cells fills three lanes. As three is prime to the elements in a lane, those lanes hold a different
// channel each at any one place. So a plane's lane is a blend of the three, with its elements put in order.
// Where a vector holds a line, it is a single lane.
#pragma once

#include <utility>

#include "cpu/kernels/transpose.hpp"

#ifdef RESTRIDE_HAS_LOOK_UP

namespace restride::cpu::RESTRIDE_TARGET {

/// `Place` counts the elements of a vector, `N` to a lane.
template <int N, class Vector, class Places>
struct ThreeChannelVectors;

template <int N, class Vector, int... Place>
struct ThreeChannelVectors<N, Vector, std::integer_sequence<int, Place...>> {
  static constexpr int kSecond = sizeof...(Place);

  /// The cell that the element at `place` in lane number `lane` belongs to, and its channel.
  static constexpr int cell(int lane, int place) { return (lane * N + place % N) / 3; }
  static constexpr int channel(int lane, int place) { return (lane * N + place % N) % 3; }
  /// Which of the three lanes has that channel at that place.
  static constexpr int lane(int wanted, int place) {
    return channel(0, place) == wanted ? 0 : channel(1, place) == wanted ? 1 : 2;
  }

  /// Takes each place from the vector that `Choice` names for it.
  template <int... Choice>
  [[gnu::always_inline]] static Vector blend(Vector a, Vector b, Vector c) noexcept {
    const Vector two = __builtin_shufflevector(a, b, (Choice == 1 ? kSecond + Place : Place)...);
    return __builtin_shufflevector(kept_apart(two), c, (Choice == 2 ? kSecond + Place : Place)...);
  }

  template <int Channel>
  [[gnu::always_inline]] static Vector plane(Vector a, Vector b, Vector c) noexcept {
    const Vector mixed = kept_apart(blend<lane(Channel, Place)...>(a, b, c));
    return __builtin_shufflevector(mixed, mixed, (Place / N * N + (3 * Place + Channel) % N)...);
  }

  /// Moves a plane's elements to the places that they have among the cells.
  template <int Channel>
  [[gnu::always_inline]] static Vector spread(Vector plane) noexcept {
    return kept_apart(__builtin_shufflevector(plane, plane, (Place / N * N + cell(lane(Channel, Place), Place))...));
  }

  template <int Lane>
  [[gnu::always_inline]] static Vector cells(Vector a, Vector b, Vector c) noexcept {
    return blend<channel(Lane, Place)...>(a, b, c);
  }

  /// Vector number `Part` of three, with each cell reversed. Its elements lie two places on, in place, or two back.
  template <int Part>
  [[gnu::always_inline]] static Vector reversed(const std::byte* cells) noexcept {
    constexpr int kTwo = 2 * sizeof(Vector) / kSecond;
    const auto load = [=](int shift) {
      return Vector(bytes::load<sizeof(Vector)>(cells + Part * sizeof(Vector) + shift));
    };
    const Vector same = load(0);
    // No load passes either end of the three vectors.
    const Vector later = Part < 2 ? load(kTwo) : __builtin_shufflevector(same, same, (Place + 2) % kSecond...);
    const Vector earlier =
        Part > 0 ? load(-kTwo) : __builtin_shufflevector(same, same, (Place + kSecond - 2) % kSecond...);
    return blend<(Part * kSecond + Place) % 3 ...>(kept_apart(later), same, kept_apart(earlier));
  }

 private:
  /// Compilers merge a blend and a shuffle into one permutation, and then find a slower way to do that.
  [[gnu::always_inline]] static Vector kept_apart(Vector vector) noexcept {
#ifdef __x86_64__
    asm("" : "+v"(vector));
#endif
    return vector;
  }
};

/// Calls `put(i, vector)` with the first lane of each vector, and then any second.
template <class Vector>
[[gnu::always_inline]] inline void put_lane_by_lane(const auto& put, Vector a, Vector b, Vector c) noexcept {
  if constexpr (sizeof(Vector) != 2 * kLaneBytes) {
    put(0, a);
    put(1, b);
    put(2, c);
  } else {
    using Words = typename bytes::VectorOf<std::uint64_t, sizeof(Vector)>::type;
    put(0, __builtin_shufflevector(Words(a), Words(b), 0, 1, 4, 5));
    put(1, __builtin_shufflevector(Words(c), Words(a), 0, 1, 6, 7));
    put(2, __builtin_shufflevector(Words(b), Words(c), 2, 3, 6, 7));
  }
}

/// Does the vector's worth of cells that is `at` bytes along a plane.
template <int Width, int Size, ThreeChannels::Change kChange, bool kStreams>
[[gnu::always_inline]] inline void move_three_block(const std::byte* in, std::byte* out, std::int64_t pitch,
                                                    std::int64_t at) noexcept {
  using enum ThreeChannels::Change;
  using Vector = typename bytes::VectorOf<Word<Width>, Size>::type;
  using Three = ThreeChannelVectors<(Size == kLine ? kLine : kLaneBytes) / Width, Vector,
                                    std::make_integer_sequence<int, Size / Width>>;
  const auto put = [=](int i, auto vector) __attribute__((always_inline)) {
    std::byte* const to = kChange == split ? out + at + i * pitch : out + 3 * at + i * Size;
    kStreams ? bytes::stream(to, bytes::Bytes<Size>(vector)) : bytes::store(to, vector);
  };
  if constexpr (kStreams) {
    constexpr std::int64_t kAhead = 12 * kLine;
    for (int i = 0; i < 3; ++i) {
      __builtin_prefetch(kChange == merge ? in + at + i * pitch + kAhead : in + 3 * (at + kAhead) + i * Size);
    }
  }

  if constexpr (kChange == split) {
    const auto load = [&](int i) {
      if constexpr (Size == kLine) {
        return Vector(bytes::load<kLine>(in + 3 * at + i * kLine));
      } else {
        return Vector(bytes::load_lanes<kLanes>([&](int lane) { return in + 3 * at + (3 * lane + i) * kLaneBytes; }));
      }
    };
    const Vector a = load(0), b = load(1), c = load(2);
    put(0, Three::template plane<0>(a, b, c));
    put(1, Three::template plane<1>(a, b, c));
    put(2, Three::template plane<2>(a, b, c));
  } else if constexpr (kChange == merge) {
    const auto load = [&](int i) { return Vector(bytes::load<Size>(in + at + i * pitch)); };
    const Vector a = Three::template spread<0>(load(0));
    const Vector b = Three::template spread<1>(load(1));
    const Vector c = Three::template spread<2>(load(2));
    put_lane_by_lane(put, Three::template cells<0>(a, b, c), Three::template cells<1>(a, b, c),
                     Three::template cells<2>(a, b, c));
  } else {
    const Vector a = Three::template reversed<0>(in + 3 * at);
    const Vector b = Three::template reversed<1>(in + 3 * at);
    const Vector c = Three::template reversed<2>(in + 3 * at);
    put(0, a);
    put(1, b);
    put(2, c);
  }
}

template <int Width, int Size, ThreeChannels::Change kChange>
void move_three_rows(const ThreeChannels& program, const std::byte* from, std::byte* to, Pump* pump) noexcept {
  constexpr bool kSplits = kChange == ThreeChannels::Change::split;
  constexpr std::uintptr_t kThird = 43;  // Times three, it is one more than whole vectors.
  const std::int64_t last = program.cells * Width - Size;
  const std::int64_t pitch = program.plane_pitch;
  const bool streams = program.streams;
  Progress progress(pump);
  const std::int64_t batch = pump != nullptr ? progress.batch(3) : last;
  for_each_position(program.nest, 0, from, to, [&](const std::byte* in, std::byte* out) {
    const auto move_block = [=](std::int64_t at) __attribute__((always_inline)) {
      move_three_block<Width, Size, kChange, false>(in, out, pitch, at);
    };
    // The first and last blocks overlap their neighbours, so that the stores between them are aligned.
    const auto to_aligned =
        static_cast<std::int64_t>(-reinterpret_cast<std::uintptr_t>(out) * (kSplits ? 1 : kThird) % Size);
    const bool aligns = last >= kLeastAlignedRow && to_aligned % Width == 0;
    std::int64_t at = aligns ? to_aligned : 0;
    if (at != 0) move_block(0);
    if (streams && aligns) {
      for (; at <= last; at += Size) move_three_block<Width, Size, kChange, true>(in, out, pitch, at);
      if (at == last + Size) return;
    }
    while (at < last) {
      const std::int64_t start = at;
      for (const std::int64_t stop = bytes::lesser(at + batch, last); at < stop; at += Size) move_block(at);
      progress.add(3 * (at - start));
    }
    move_block(last);
    progress.add(3 * Size);
  });
}

template <int Width, int Size>
void move_three_by(const ThreeChannels& program, const std::byte* from, std::byte* to, Pump* pump) noexcept {
  using enum ThreeChannels::Change;
  if (program.change == split) return move_three_rows<Width, Size, split>(program, from, to, pump);
  (program.change == merge ? move_three_rows<Width, Size, merge> : move_three_rows<Width, Size, reverse>)(program, from,
                                                                                                          to, pump);
}

template <int Width>
void move_three_width(const ThreeChannels& program, const std::byte* from, std::byte* to, Pump* pump) noexcept {
  const bool by_lines = program.cells * Width >= kWidestBytes;
  (by_lines ? move_three_by<Width, kWidestBytes> : move_three_by<Width, kVectorBytes>)(program, from, to, pump);
}

inline void move_three(const ThreeChannels& program, const std::byte* from, std::byte* to, Pump* pump) noexcept {
  if (program.width == 1) return move_three_width<1>(program, from, to, pump);
  if (program.width == 2) return move_three_width<2>(program, from, to, pump);
  (program.width == 4 ? move_three_width<4> : move_three_width<8>)(program, from, to, pump);
}

}  // namespace restride::cpu::RESTRIDE_TARGET

#endif
