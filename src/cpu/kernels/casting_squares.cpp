// Streams the squares of a strip from registers, and casts its numbers on the way.
//
// As many rows as fill a word with results are packed together. So whatever the types, a square is 16 x 16 words.
#include "cpu/kernels/target.hpp"

#ifdef RESTRIDE_HAS_LINE_VECTORS

#include "cpu/kernels/line_decoders.hpp"
#include "cpu/kernels/line_encoders.hpp"
#include "cpu/kernels/strip_squares.hpp"

namespace restride::cpu::RESTRIDE_TARGET {
namespace {

template <class From, class To>
struct CastSquare {
  static constexpr int kRows = kLine / sizeof(To);
  /// Those that narrow have so many rows that these would evict each other from L1, so each line is read only once.
  static constexpr int kAbreast = sizeof(To) < sizeof(From) && sizeof(From) == 2 ? 2 : 1;
  static constexpr int kColumns = kAbreast * kFloatsInLine;
  static constexpr int kSrcWidth = sizeof(From);
  static constexpr int kSrcStep = kSrcWidth;
  /// Those that narrow write too seldom to gain by pairs.
  static constexpr int kMostAtOnce = sizeof(To) < sizeof(From) ? 1 : 2;

  [[gnu::always_inline]] static void for_each_line(auto rows, const auto& put) noexcept {
    constexpr std::uint8_t kWidth = sizeof(To);
    constexpr int kPacked = 4 / kWidth;
    constexpr bytes::Line kPlaces = bytes::kPlacesInLine;
    const bytes::Line picks =
        kPlaces % 4 / kWidth * std::uint8_t{kLine / kPacked} + kPlaces / 4 * kWidth + kPlaces % kWidth;
    bytes::Line second[kFloatsInLine];  // NOLINT(modernize-avoid-c-arrays): see target.hpp
    bytes::Line* aside = second;
    for_each_column<kFloatsInLine>(
        [&]() __attribute__((always_inline)) {
          const std::byte* packed[kPacked];  // NOLINT(modernize-avoid-c-arrays): see target.hpp
          for (auto& row : packed) row = rows.take();
          const auto encode = [&](int left) __attribute__((always_inline)) {
            const auto line = bytes::Line(encode_line<From, To, Mode::plain>(
                [&](int i) { return Bits(load_floats<From>(packed[i] + left * sizeof(From), 0xFFFF)); }));
            return kPacked == 1 ? line : bytes::permute(line, picks);
          };
          if constexpr (kAbreast == 2) *aside++ = encode(kFloatsInLine);
          return encode(0);
        },
        put);
    if constexpr (kAbreast == 2) {
      aside = second;
      for_each_column<kFloatsInLine>([&]() __attribute__((always_inline)) { return *aside++; },
                                     [&](int column, bytes::Line line)
                                         __attribute__((always_inline)) { put(kFloatsInLine + column, line); });
    }
  }
};

template <class From, class To>
constexpr SquareKernel kCast = kStreamedSquares<CastSquare<From, To>>;

template <class From>
SquareKernel find_to_float8(Scalar to) noexcept {
  if (to == Scalar::float8_e4m3fn) return kCast<From, convert::Float8E4M3>;
  return to == Scalar::float8_e5m2 ? kCast<From, convert::Float8E5M2> : SquareKernel{};
}

SquareKernel find_to_float32(Scalar from) noexcept {
  if (from == Scalar::uint8) return kCast<std::uint8_t, float>;
  if (from == Scalar::int16) return kCast<std::int16_t, float>;
  if (from == Scalar::float16) return kCast<convert::Float16, float>;
  if (from == Scalar::float64) return kCast<double, float>;
  return from == Scalar::bfloat16 ? kCast<BFloat16, float> : SquareKernel{};
}

}  // namespace

SquareKernel find_casting_squares(Scalar from, Scalar to) noexcept {
  if (to == Scalar::float32) return find_to_float32(from);
  if (from == Scalar::bfloat16) return find_to_float8<BFloat16>(to);
  if (from != Scalar::float32) return {};
  if (to == Scalar::float16) return kCast<float, convert::Float16>;
  return to == Scalar::bfloat16 ? kCast<float, BFloat16> : find_to_float8<float>(to);
}

}  // namespace restride::cpu::RESTRIDE_TARGET

#endif
