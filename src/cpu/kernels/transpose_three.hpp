// Transposes between three planes and cells of three channels, such as red, green and blue.
//
// A lane's worth of cells fills three lanes. As three is prime to the elements in a lane, those lanes hold a different
// channel each at any one place. So a plane's lane is a blend of the three, with its elements put in order.
#pragma once

#include <utility>

#include "cpu/kernels/transpose.hpp"

#ifdef RESTRIDE_HAS_LOOK_UP

namespace restride::cpu::RESTRIDE_TARGET {

/// `Place` counts the elements of a vector, `N` to a lane.
template <int N, class Vector, class Places>
struct ThreeChannels;

template <int N, class Vector, int... Place>
struct ThreeChannels<N, Vector, std::integer_sequence<int, Place...>> {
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

 private:
  /// Compilers merge a blend and a shuffle into one permutation, and then find a slower way to do that.
  [[gnu::always_inline]] static Vector kept_apart(Vector vector) noexcept {
#ifdef __x86_64__
    asm("" : "+x"(vector));
#endif
    return vector;
  }
};

/// Stores the first lane of each vector, and then any second.
template <class Vector>
[[gnu::always_inline]] inline void store_lane_by_lane(std::byte* to, Vector a, Vector b, Vector c) noexcept {
  if constexpr (sizeof(Vector) == kLaneBytes) {
    bytes::store(to, a);
    bytes::store(to + kLaneBytes, b);
    bytes::store(to + 2 * kLaneBytes, c);
  } else {
    using Words = typename bytes::VectorOf<std::uint64_t, sizeof(Vector)>::type;
    bytes::store(to, __builtin_shufflevector(Words(a), Words(b), 0, 1, 4, 5));
    bytes::store(to + 2 * kLaneBytes, __builtin_shufflevector(Words(c), Words(a), 0, 1, 6, 7));
    bytes::store(to + 4 * kLaneBytes, __builtin_shufflevector(Words(b), Words(c), 2, 3, 6, 7));
  }
}

template <int Width, bool kSplits>
void transpose_three_matrices(const ThinTransposition& program, const std::byte* from, std::byte* to,
                              Pump* pump) noexcept {
  using Vector = typename bytes::VectorOf<Word<Width>, kVectorBytes>::type;
  using Three = ThreeChannels<kLaneBytes / Width, Vector, std::make_integer_sequence<int, kVectorBytes / Width>>;
  constexpr std::uintptr_t kThird = 11;  // Times three, it is one more than whole vectors.
  const std::int64_t last = program.cells.count * Width - kVectorBytes;
  const std::int64_t pitch = kSplits ? program.channels.to : program.channels.from;
  const auto move_block = [pitch](const std::byte* in, std::byte* out, std::int64_t at) __attribute__((always_inline)) {
    if constexpr (kSplits) {
      const auto load = [&](int i) {
        return Vector(bytes::load_lanes<kLanes>([&](int lane) { return in + 3 * at + (3 * lane + i) * kLaneBytes; }));
      };
      const Vector a = load(0), b = load(1), c = load(2);
      bytes::store(out + at, Three::template plane<0>(a, b, c));
      bytes::store(out + at + pitch, Three::template plane<1>(a, b, c));
      bytes::store(out + at + 2 * pitch, Three::template plane<2>(a, b, c));
    } else {
      const auto load = [&](int i) { return Vector(bytes::load<kVectorBytes>(in + at + i * pitch)); };
      const Vector a = Three::template spread<0>(load(0));
      const Vector b = Three::template spread<1>(load(1));
      const Vector c = Three::template spread<2>(load(2));
      store_lane_by_lane(out + 3 * at, Three::template cells<0>(a, b, c), Three::template cells<1>(a, b, c),
                         Three::template cells<2>(a, b, c));
    }
  };

  Progress progress(pump);
  const std::int64_t batch = pump != nullptr ? progress.batch(3) : last;
  for_each_position(program.nest, 0, from, to, [&](const std::byte* in, std::byte* out) {
    // The first and last blocks overlap their neighbours, so that the stores between them are aligned.
    const auto to_aligned =
        static_cast<std::int64_t>(-reinterpret_cast<std::uintptr_t>(out) * (kSplits ? 1 : kThird) % kVectorBytes);
    std::int64_t at = last >= kLeastAlignedRow && to_aligned % Width == 0 ? to_aligned : 0;
    if (at != 0) move_block(in, out, 0);
    while (at < last) {
      const std::int64_t start = at;
      for (const std::int64_t stop = bytes::lesser(at + batch, last); at < stop; at += kVectorBytes)
        move_block(in, out, at);
      progress.add(3 * (at - start));
    }
    move_block(in, out, last);
    progress.add(3 * kVectorBytes);
  });
}

template <int Width>
void transpose_three(const ThinTransposition& program, const std::byte* from, std::byte* to, Pump* pump) noexcept {
  (program.splits ? transpose_three_matrices<Width, true> : transpose_three_matrices<Width, false>)(program, from, to,
                                                                                                    pump);
}

}  // namespace restride::cpu::RESTRIDE_TARGET

#endif
