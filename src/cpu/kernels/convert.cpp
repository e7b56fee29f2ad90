// Loops over the scalar rules, which the compiler vectorises for each instruction set.
#include "cpu/kernels/convert.hpp"

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "convert/route.hpp"
#include "convert/rules.hpp"
#include "cpu/kernels/complex_blocks.hpp"
#include "cpu/kernels/convert_blocks.hpp"
#include "cpu/kernels/integer_blocks.hpp"
#include "cpu/kernels/target.hpp"

// A few rare casts have no vector form on some instruction sets, which is no cause for a warning.
#ifdef __clang__
#pragma clang diagnostic ignored "-Wpass-failed"
#endif

namespace restride::cpu::RESTRIDE_TARGET {
namespace {

using convert::Bool;
using convert::kModes;
using convert::kNumberTypes;
using convert::Mode;

// Compilers vectorise complex numbers only if their parts are moved one by one.

template <class T>
[[gnu::always_inline]] inline T load(const std::byte* run, std::int64_t index) {
  if constexpr (convert::ComplexNumber<T>) {
    return {load<decltype(T::real)>(run, 2 * index), load<decltype(T::imag)>(run, 2 * index + 1)};
  } else {
    T value;
    __builtin_memcpy(&value, run + index * sizeof(T), sizeof(T));
    return value;
  }
}

template <class T>
[[gnu::always_inline]] inline void store(std::byte* run, std::int64_t index, T value) {
  if constexpr (convert::ComplexNumber<T>) {
    store(run, 2 * index, value.real);
    store(run, 2 * index + 1, value.imag);
  } else {
    __builtin_memcpy(run + index * sizeof(T), &value, sizeof(T));
  }
}

/// Clang leaves a few cycles of loop overhead in every block, so its blocks are longer and more runs go one by one.
#ifdef __clang__
constexpr int kLeastBlock = 32;
#else
constexpr int kLeastBlock = 1;
#endif

/// Calls `one(i)` for each i in [0, count), or `block(i)` for `kBlock` of them at once. The last block overlaps the one
/// before it, so that only a run shorter than a block goes one by one. The second starts at `aligned`, unless that is
/// 0.
template <int kBlock, class One, class Block>
[[gnu::always_inline]] inline void cover_by(std::int64_t count, One one, Block block, std::int64_t aligned = 0) {
  if (count < kBlock) {
    for (std::int64_t i = 0; i < count; ++i) {
      one(i);
      asm volatile("");  // Vectorising this loop too would double the code for nothing.
    }
    return;
  }
  const std::int64_t last = count - kBlock;
  // Up to three passes share one copy of `block`: the first block alone, the aligned ones, and the last.
  for (std::int64_t i = 0, stop = aligned != 0 ? 0 : last; i != count; stop = last) {
    if (i > last) i = last;
    for (; i <= stop; i += kBlock) block(i);
    if (stop != last) i = aligned % kBlock;
  }
}

/// As above, with blocks that the compiler makes from `one`.
template <int kLanes, class One>
[[gnu::always_inline]] inline void cover(std::int64_t count, One one, std::int64_t aligned = 0) {
  constexpr int kBlock = kLanes < kLeastBlock ? kLeastBlock : kLanes;
  const auto block = [one](std::int64_t first) {
#ifdef __clang__
#pragma clang loop vectorize(assume_safety) vectorize_width(kLanes) unroll(disable)
#else
#pragma GCC ivdep
#pragma GCC unroll 1
#endif
    for (int i = 0; i < kBlock; ++i) one(first + i);
  };
  cover_by<kBlock>(count, one, block, aligned);
}

/// The first element from which the side with wider numbers, and so more accesses, is aligned. It is 0 in a short run,
/// and if the stores are already aligned: see `kShortestAlignedRow`.
template <class From, class To>
std::int64_t first_aligned(const std::byte* src, const std::byte* dst, std::int64_t count) noexcept {
  constexpr std::int64_t kLeastCount = 256;
  constexpr std::size_t kWider = sizeof(From) > sizeof(To) ? sizeof(From) : sizeof(To);
  const auto address = reinterpret_cast<std::uintptr_t>(sizeof(From) > sizeof(To) ? src : dst);
  if (count < kLeastCount || reinterpret_cast<std::uintptr_t>(dst) % kVectorBytes == 0) return 0;
  return static_cast<std::int64_t>(-address % kVectorBytes / kWider);
}

template <class From, class To, Mode kMode>
void cast(const std::byte* src, std::byte* dst, std::int64_t count, const Affine& /*affine*/) noexcept {
  const auto one = [=](std::int64_t i) { store(dst, i, convert::cast<To, kMode>(load<From>(src, i))); };
  const std::int64_t aligned = first_aligned<From, To>(src, dst, count);
  using Block = blocks::Cast<From, To, kMode>;
  if constexpr (requires { Block::kCount; }) {
    const auto block = [=](std::int64_t i) { Block::run(src + i * sizeof(From), dst + i * sizeof(To)); };
    cover_by<Block::kCount>(count, one, block, aligned);
  } else {
    cover<kVectorBytes / (sizeof(From) < sizeof(To) ? sizeof(From) : sizeof(To))>(count, one, aligned);
  }
}

template <class Word>
void swap_words(const std::byte* src, std::byte* dst, std::int64_t count, const Affine& /*affine*/) noexcept {
  cover<kVectorBytes / sizeof(Word)>(count, [=](std::int64_t i) {
    const auto word = load<Word>(src, i);
    if constexpr (sizeof(Word) == 2) store(dst, i, static_cast<Word>(word << 8 | word >> 8));
    if constexpr (sizeof(Word) == 4) store(dst, i, __builtin_bswap32(word));
    if constexpr (sizeof(Word) == 8) store(dst, i, __builtin_bswap64(word));
  });
}

template <class Word>
void swap_pairs(const std::byte* src, std::byte* dst, std::int64_t count, const Affine& affine) noexcept {
  swap_words<Word>(src, dst, 2 * count, affine);
}

/// Calls `use` with a function from an element's index to its coefficient.
template <class Float, bool kPresent, class Use>
[[gnu::always_inline]] inline void with_reader(const Coefficients& coefficients, Use use) {
  const auto* const values = static_cast<const std::byte*>(coefficients.values);
  if constexpr (!kPresent) {
    use([](std::int64_t) { return Float{}; });
  } else if (coefficients.uniform) {
    use([value = load<Float>(values, 0)](std::int64_t) { return value; });
  } else {
    use([values](std::int64_t i) { return load<Float>(values, i); });
  }
}

template <class From, class Float, bool kScaled, bool kShifted>
void arithmetic(const std::byte* src, std::byte* dst, std::int64_t count, const Affine& affine) noexcept {
  with_reader<Float, kScaled>(affine.scale, [&](auto scale) {
    with_reader<Float, kShifted>(affine.shift, [&](auto shift) {
      const auto finish = [=](std::int64_t i, Float value) {
        return convert::scale_and_shift<kScaled, kShifted>(value, scale(i), shift(i));
      };
      const auto one = [=](std::int64_t i) {
        store(dst, i, finish(i, convert::cast<Float, Mode::plain>(load<From>(src, i))));
      };
      using Block = blocks::Cast<From, Float, Mode::plain>;
      if constexpr (requires { Block::kCount; }) {
        cover_by<Block::kCount>(count, one, [=](std::int64_t first) {
          Float values[Block::kCount];
          Block::run(src + first * sizeof(From), reinterpret_cast<std::byte*>(values));
          for (int i = 0; i < Block::kCount; ++i) values[i] = finish(first + i, values[i]);
          for (int i = 0; i < Block::kCount; ++i) store(dst, first + i, values[i]);
        });
      } else {
        cover<kVectorBytes / sizeof(From)>(count, one);
      }
    });
  });
}

/// The casts that some route takes, and any shortcuts.
struct CastList {
  struct Cast {
    Scalar from;
    Scalar to;
    Mode mode;
  };
  Cast casts[2 * kNumberTypes * kNumberTypes]{};
  int count = 0;
};

consteval CastList list_casts() {
  CastList list;
  for (int source = 0; source < kNumberTypes; ++source) {
    bool listed[kNumberTypes][kModes]{};
    const auto from = static_cast<Scalar>(source);
    for (int to = 0; to < kNumberTypes; ++to) {
      for (const Mode mode : {Mode::plain, Mode::saturate, Mode::quantise}) {
        const convert::Hop hop = convert::first_hop(from, static_cast<Scalar>(to), mode);
        if (std::exchange(listed[static_cast<int>(hop.to)][static_cast<int>(hop.mode)], true)) continue;
        if (hop.to != from || (hop.mode == Mode::saturate && convert::is_float(from))) {
          list.casts[list.count++] = {from, hop.to, hop.mode};
        }
      }
      if (!blocks::kHasShortcuts) continue;
      const bool takes_two_hops = convert::is_complex(Scalar(to)) && !convert::is_complex(from) &&
                                  !convert::is_narrow_float(from) && from != convert::part_of(Scalar(to));
      if (takes_two_hops) list.casts[list.count++] = {from, Scalar(to), Mode::plain};
      if (!convert::is_narrow(from) || !convert::is_narrow_float(Scalar(to))) continue;
      if (to != source) list.casts[list.count++] = {from, Scalar(to), Mode::plain};
      if (convert::is_float(from)) list.casts[list.count++] = {from, Scalar(to), Mode::saturate};
    }
  }
  return list;
}

constexpr CastList kCastList = list_casts();

/// Casts that differ only in a sign that they ignore share a kernel.
template <class From, class To, Mode kMode>
consteval ConvertKernel cast_kernel() {
  constexpr bool kIsWhole = kMode == Mode::plain && (std::is_integral_v<From> || std::is_same_v<From, Bool>) &&
                            (std::is_integral_v<To> || std::is_same_v<To, Bool>);
  if constexpr (kIsWhole && std::is_signed_v<To>) {
    return cast_kernel<From, std::make_unsigned_t<To>, kMode>();
  } else if constexpr (kIsWhole && std::is_signed_v<From> && sizeof(To) <= sizeof(From)) {
    return cast_kernel<std::make_unsigned_t<From>, To, kMode>();
  } else {
    return cast<From, To, kMode>;
  }
}

template <int kIndex>
consteval ConvertKernel listed_kernel() {
  constexpr CastList::Cast kCast = kCastList.casts[kIndex];
  return cast_kernel<convert::Number<kCast.from>, convert::Number<kCast.to>, kCast.mode>();
}

consteval ConvertKernel swap_kernel(DType type) {
  if (type == DType::complex64) return swap_pairs<std::uint32_t>;
  if (type == DType::complex128) return swap_pairs<std::uint64_t>;
  if (type.size() == 2) return swap_words<std::uint16_t>;
  if (type.size() == 4) return swap_words<std::uint32_t>;
  return type.size() == 8 ? swap_words<std::uint64_t> : nullptr;
}

template <Scalar kFrom, class Float>
consteval void add_arithmetic(ConvertKernels& kernels) {
  using From = convert::Number<kFrom>;
  auto& table = kernels.arithmetic[static_cast<int>(kFrom)];
  table[1][0] = arithmetic<From, Float, true, false>;
  table[0][1] = arithmetic<From, Float, false, true>;
  table[1][1] = arithmetic<From, Float, true, true>;
}

template <int... kIndices>
consteval ConvertKernels make_kernels(std::integer_sequence<int, kIndices...> /*casts*/) {
  ConvertKernels kernels{};
  // Clang folds no more than 256 terms.
  const ConvertKernel listed[] = {listed_kernel<kIndices>()...};
  for (int i = 0; i < kCastList.count; ++i) {
    const auto [from, to, mode] = kCastList.casts[i];
    kernels.cast[static_cast<int>(from)][static_cast<int>(to)][static_cast<int>(mode)] = listed[i];
  }
  for (int type = 0; type < kNumberTypes; ++type) kernels.swap_bytes[type] = swap_kernel(static_cast<Scalar>(type));
  add_arithmetic<Scalar::uint8, float>(kernels);
  add_arithmetic<Scalar::float32, float>(kernels);
  add_arithmetic<Scalar::float64, double>(kernels);
  return kernels;
}

}  // namespace

constinit const ConvertKernels kConvertKernels = make_kernels(std::make_integer_sequence<int, kCastList.count>{});

}  // namespace restride::cpu::RESTRIDE_TARGET
