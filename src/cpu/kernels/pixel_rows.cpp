// A byte must be widened to a word before it can be cast. A look-up does that as quickly as any other instruction, and
// picks out a channel on the way. So each plane is made straight from the pixels, at an alignment of its own.
#include "cpu/kernels/target.hpp"

#ifdef __AVX2__

#include <type_traits>

#include "cpu/kernels/move.hpp"
#include "cpu/kernels/pixel_rows.hpp"
#include "cpu/kernels/stream.hpp"

#ifdef RESTRIDE_HAS_LINE_VECTORS
#include "cpu/kernels/line_encoders.hpp"
#else
#include "cpu/kernels/convert_blocks.hpp"
#endif

namespace restride::cpu::RESTRIDE_TARGET {
namespace {

using convert::Mode;
using Vector = bytes::Bytes<kWidestBytes>;
using Words = bytes::VectorOf<std::int32_t, kWidestBytes>::type;
using Numbers = bytes::VectorOf<float, kWidestBytes>::type;

constexpr int kWordsInVector = kWidestBytes / 4;
/// The bytes that one look-up reaches, and the pixels that it makes words of.
constexpr int kWindowBytes = kWidestBytes == kLine ? kLine : kLaneBytes;
constexpr int kWindowPixels = kWindowBytes / 4;

/// In pixels: the furthest that a load reaches past those it uses, which is when they are a byte apart.
constexpr int kMostOverreach = kWindowBytes - kWindowPixels;

/// The lines of one plane that are written before it is the next one's turn.
constexpr int kStoredLines = 2;
constexpr int kStreamedLines = 4;

// NOLINTBEGIN(modernize-avoid-c-arrays): kernels may not call std::array's members (see target.hpp)

/// Loads one channel of some pixels as floats. The bytes that it has no use for lie later in the row, or earlier.
class Window {
 public:
  Window(int step, bool reaches_back) noexcept : step_(step), pace_(kWindowPixels * step_) {
    const int span = (kWindowPixels - 1) * step;
    const int lowest = step > 0 ? 0 : span;
    const int highest = span - lowest;
    start_ = (step > 0) == reaches_back ? highest + 1 - kWindowBytes : lowest;
    Words places{};
    for (int i = 0; i < kWordsInVector; ++i) places[i] = i % kWindowPixels;
    picks_ = Vector((places * step - start_) | ~0xFF);
  }

  /// Where the load for that pixel and the next few starts.
  [[nodiscard]] const std::byte* place_of(const PixelPlane& plane, std::int64_t pixel) const noexcept {
    return plane.from + pixel * step_ + start_;
  }

  /// Moves `place` on by a vector of pixels.
  [[gnu::always_inline]] Numbers take(const std::byte*& place) const noexcept {
    const std::byte* starts[kWidestBytes / kWindowBytes];
    for (const std::byte*& start : starts) {
      start = place;
      place = bytes::settled(place + pace_);
    }
#ifdef RESTRIDE_HAS_LINE_VECTORS
    const Vector table = bytes::load<kLine>(starts[0]);
#else
    const Vector table = bytes::load_lanes<kVectorBytes / kLaneBytes>([&](int lane) { return starts[lane]; });
#endif
    return __builtin_convertvector(Words(bytes::look_up(table, picks_)), Numbers);
  }

 private:
  std::int64_t step_;
  std::int64_t pace_;
  int start_;
  Vector picks_;
};

/// Casts `floats(i)` for as many vectors as fill one with results. They hold numbers of the type `From`.
template <class From, class To>
[[gnu::always_inline]] inline Vector encode_vector(const auto& floats) noexcept {
#ifdef RESTRIDE_HAS_LINE_VECTORS
  return Vector(encode_line<From, To, Mode::plain>([&](int i) { return Bits(floats(i)); }));
#else
  if constexpr (std::is_same_v<To, float>) {
    return Vector(floats(0));
  } else if constexpr (std::is_same_v<To, convert::Float16>) {
    const auto half = [&](int i) { return _mm256_cvtps_ph(floats(i), _MM_FROUND_TO_NEAREST_INT); };
    return Vector(_mm256_set_m128i(half(1), half(0)));
  } else {
    const auto rounded = [&](int i) {
      return sizeof(From) == 1 ? __m256i(Words(floats(i)) >> 16)
                               : blocks::Cast<float, To, Mode::plain>::round(floats(i));
    };
    return Vector(blocks::order_after_pack(_mm256_packs_epi32(rounded(0), rounded(1))));
  }
#endif
}

template <class To, bool kAffine>
struct PixelCaster {
  static constexpr std::int64_t kWidth = sizeof(To);
  /// The pixels that make a line of a plane.
  static constexpr std::int64_t kCount = kLine / kWidth;

  template <bool kStreams>
  [[gnu::always_inline]] static void put_line(const Window& window, const PixelPlane& plane, const std::byte*& place,
                                              std::byte* to) noexcept {
#pragma GCC unroll 2
    for (int at = 0; at < kLine; at += kWidestBytes) {
      Numbers floats[sizeof(float) / kWidth];
      for (Numbers& numbers : floats) {
        numbers = window.take(place);
        if constexpr (kAffine) numbers = numbers * plane.scale + plane.shift;
      }
      const Vector vector =
          encode_vector<std::conditional_t<kAffine, float, std::uint8_t>, To>([&](int i) { return floats[i]; });
      kStreams ? bytes::stream(to + at, vector) : bytes::store(to + at, vector);
    }
  }

  static void put_lone_line(const Window& window, const PixelPlane& plane, std::int64_t first) noexcept {
    const std::byte* place = window.place_of(plane, first);
    put_line<false>(window, plane, place, plane.to + first * kWidth);
  }

  /// Casts up to `most` pixels, a few lines of each plane in turn, and returns how many. It is not inlined, so that all
  /// it needs stays in registers: loads of anything else halve its speed on Zen 5.
  template <bool kStreams>
  [[gnu::noinline]] static std::int64_t take_turns(const PixelRow& aligned, std::int64_t most) noexcept {
    constexpr int kTurnLines = kStreams ? kStreamedLines : kStoredLines;
    constexpr std::int64_t kTurn = kTurnLines * kCount;
    static_assert((kShortestPixelRow - kCount - kMostOverreach) / kTurn * kTurn >= kMostOverreach,
                  "the lines after these reach back");
    const std::int64_t end = most / kTurn * kTurn;
    const PixelRow row = aligned;
    const Window window(row.step, false);
    const std::byte* places[kWidestPixel];
    for (int i = 0; i < kWidestPixel; ++i)
      places[i] = i < row.plane_count ? window.place_of(row.planes[i], 0) : nullptr;
    for (std::int64_t at = 0; at < end * kWidth; at = bytes::settled(at + kTurnLines * kLine)) {
      if constexpr (kStreams) {
        for (int i = 0; i < kTurn * kWidestPixel; i += kLine) __builtin_prefetch(places[0] + row.lead + i);
      }
#pragma GCC unroll 4
      for (int i = 0; i < kWidestPixel; ++i) {
        if (i == row.plane_count) break;
#pragma GCC unroll 8
        for (int line = 0; line < kTurnLines; ++line) {
          put_line<kStreams>(window, row.planes[i], places[i], row.planes[i].to + at + line * kLine);
        }
      }
    }
    return end;
  }

  /// The first and last lines of a plane overlap their neighbours, so that the stores between them are aligned.
  static void cast(const PixelRow& row) noexcept {
    const Window onward(row.step, false);
    const Window backward(row.step, true);
    PixelRow aligned = row;
    std::int64_t heads[kWidestPixel];
    for (int i = 0; i < row.plane_count; ++i) {
      PixelPlane& plane = aligned.planes[i];
      heads[i] = (-place_in_line(plane.to) & (kLine - 1)) / kWidth;
      if (heads[i] != 0) put_lone_line(onward, plane, 0);
      plane.from += heads[i] * row.step;
      plane.to += heads[i] * kWidth;
      aligned.streams = aligned.streams && place_in_line(plane.to) == 0;
    }

    const std::int64_t last = row.pixels - kCount;
    const std::int64_t done = (aligned.streams ? take_turns<true> : take_turns<false>)(aligned, last - kMostOverreach);
    for (int i = 0; i < row.plane_count; ++i) {
      for (std::int64_t first = heads[i] + done; first < row.pixels; first += kCount) {
        put_lone_line(backward, row.planes[i], bytes::lesser(first, last));
      }
    }
  }
};

// NOLINTEND(modernize-avoid-c-arrays)

template <class To>
PixelKernel kernel_for(bool is_affine) noexcept {
  return is_affine ? PixelCaster<To, true>::cast : PixelCaster<To, false>::cast;
}

}  // namespace

PixelKernel find_pixel_kernel(Scalar to, bool is_affine) noexcept {
  if (to == Scalar::float32) return kernel_for<float>(is_affine);
  if (to == Scalar::float16) return kernel_for<convert::Float16>(is_affine);
  return to == Scalar::bfloat16 ? kernel_for<convert::BFloat16>(is_affine) : nullptr;
}

}  // namespace restride::cpu::RESTRIDE_TARGET

#endif
