// Rearranges cells of three channels, such as red, green and blue.
//
// A lane's worth of cells fills three lanes. As three is prime to the elements in a lane, those lanes hold a different
// channel each at any one place. So a plane's lane is a blend of the three, with its elements put in order.
// Where a vector holds a line, it is a single lane.
#pragma once

#include <utility>

#include "cpu/kernels/nest.hpp"
#include "cpu/kernels/zip.hpp"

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

  /// Vector number `Part` of those whose element `i` is number `Source(i)` of the cells. It must take its elements from
  /// two or three neighbouring vectors of those.
  template <int Part, auto Source, int Count>
  [[gnu::always_inline]] static Vector picked(
      const Vector (&cells)[Count]) noexcept {  // NOLINT(modernize-avoid-c-arrays)
    constexpr int kFirst = [] {
      int first = Source(Part * kSecond);
      ((first = Source(Part * kSecond + Place) < first ? Source(Part * kSecond + Place) : first), ...);
      return first / kSecond;
    }();
    static_assert(kFirst + 1 < Count);
    constexpr auto at = [](int place) { return Source(Part * kSecond + place) - kFirst * kSecond; };
    const Vector two = __builtin_shufflevector(cells[kFirst], cells[kFirst + 1], at(Place) % (2 * kSecond)...);
    if constexpr (((at(Place) < 2 * kSecond) && ...)) {
      return two;
    } else {
      return __builtin_shufflevector(kept_apart(two), cells[kFirst + 2],
                                     (at(Place) < 2 * kSecond ? Place : at(Place) - kSecond)...);
    }
  }

  /// The whole vector backwards.
  [[gnu::always_inline]] static Vector flipped(Vector vector) noexcept {
    return __builtin_shufflevector(vector, vector, (kSecond - 1 - Place)...);
  }

  /// Drops every fourth element of lane number `Part` of four, and turns the rest to their places in the three lanes
  /// that they will fill. The last lane starts an element early, so that it ends with its cells.
  template <int Part, bool kReverses>
  [[gnu::always_inline]] static Vector closed_up(Vector spaced) noexcept {
    constexpr auto source = [](int place) {
      const int kept = (place + Part * N / 4) % N % (3 * N / 4);
      return place / N * N + kept / 3 * 4 + (kReverses ? 2 - kept % 3 : kept % 3) + Part / 3;
    };
    return kept_apart(__builtin_shufflevector(spaced, spaced, source(Place)...));
  }

  /// Lane number `Part` of those three.
  template <int Part>
  [[gnu::always_inline]] static Vector joined(Vector first, Vector second) noexcept {
    return __builtin_shufflevector(first, second, (Place % N < (3 - Part) * N / 4 ? Place : kSecond + Place)...);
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

// NOLINTBEGIN(modernize-avoid-c-arrays): kernels may not call std::array's members (see target.hpp)

/// See few_channels.hpp.
template <int Width, int Size>
struct ThreeChannelBlock {
  static constexpr int kChannels = 3;
  static constexpr int kWidth = Width;
  using Vector = typename bytes::VectorOf<Word<Width>, Size>::type;
  using Places = std::make_integer_sequence<int, Size / Width>;
  using Three = ThreeChannelVectors<(Size == kLine ? kLine : kLaneBytes) / Width, Vector, Places>;

  [[gnu::always_inline]] static void split(Vector (&vectors)[3]) noexcept {
    const Vector a = vectors[0], b = vectors[1], c = vectors[2];
    vectors[0] = Three::template plane<0>(a, b, c);
    vectors[1] = Three::template plane<1>(a, b, c);
    vectors[2] = Three::template plane<2>(a, b, c);
  }

  [[gnu::always_inline]] static void merge(Vector (&vectors)[3]) noexcept {
    const Vector a = Three::template spread<0>(vectors[0]);
    const Vector b = Three::template spread<1>(vectors[1]);
    const Vector c = Three::template spread<2>(vectors[2]);
    vectors[0] = Three::template cells<0>(a, b, c);
    vectors[1] = Three::template cells<1>(a, b, c);
    vectors[2] = Three::template cells<2>(a, b, c);
  }

  [[gnu::always_inline]] static void reverse(const std::byte* cells, Vector (&vectors)[3]) noexcept {
    if constexpr (Size == kLine) return pick<swapped>(cells, vectors);
    vectors[0] = Three::template reversed<0>(cells);
    vectors[1] = Three::template reversed<1>(cells);
    vectors[2] = Three::template reversed<2>(cells);
  }

  /// From `Count` vectors, each of which is loaded once. A fourth starts an element early, and so ends with its cells.
  template <auto Source, int Count = 3>
  [[gnu::always_inline]] static void pick(const std::byte* from, Vector (&vectors)[3]) noexcept {
    Vector cells[Count];
#pragma GCC unroll 4
    for (int i = 0; i < Count; ++i) cells[i] = Vector(bytes::load<Size>(from + i * Size - i / 3 * Width));
    vectors[0] = Three::template picked<0, Source>(cells);
    vectors[1] = Three::template picked<1, Source>(cells);
    vectors[2] = Three::template picked<2, Source>(cells);
  }

  static constexpr int swapped(int at) { return at / 3 * 3 + 2 - at % 3; }
  static constexpr int mirrored(int at) { return (Size / Width - 1 - at / 3) * 3 + at % 3; }
  /// Counts the element that `pick` loads twice, in its third vector and its fourth.
  template <bool kReverses>
  static constexpr int spaced(int at) {
    const int source = at / 3 * 4 + (kReverses ? 2 - at % 3 : at % 3);
    return source < 3 * Size / Width ? source : source + 1;
  }

  [[gnu::always_inline]] static void mirror(const std::byte* cells, Vector (&vectors)[3]) noexcept {
    if constexpr (Size == kLine) return pick<mirrored>(cells, vectors);
    vectors[0] = Three::flipped(Three::template reversed<2>(cells));
    vectors[1] = Three::flipped(Three::template reversed<1>(cells));
    vectors[2] = Three::flipped(Three::template reversed<0>(cells));
  }

  template <bool kReverses>
  [[gnu::always_inline]] static void close_up(const std::byte* cells, Vector (&vectors)[3]) noexcept
    requires(Size == kLine)
  {
    pick<spaced<kReverses>, 4>(cells, vectors);
  }

  template <bool kReverses>
  [[gnu::always_inline]] static void close_up(const std::byte* cells, Vector (&vectors)[3]) noexcept
    requires(Size != kLine)
  {
    const auto load = [=](int part) {
      return Vector(bytes::load_lanes<kLanes>(
          [=](int lane) { return cells + (4 * lane + part) * kLaneBytes - part / 3 * Width; }));
    };
    const Vector a = Three::template closed_up<0, kReverses>(load(0));
    const Vector b = Three::template closed_up<1, kReverses>(load(1));
    const Vector c = Three::template closed_up<2, kReverses>(load(2));
    const Vector d = Three::template closed_up<3, kReverses>(load(3));
    vectors[0] = Three::template joined<0>(a, b);
    vectors[1] = Three::template joined<1>(b, c);
    vectors[2] = Three::template joined<2>(c, d);
  }
};

// NOLINTEND(modernize-avoid-c-arrays)

}  // namespace restride::cpu::RESTRIDE_TARGET

#endif
