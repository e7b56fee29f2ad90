// The kinds of cell that relays and exchanges take, with AVX2.
//
// Each kind loads a vector of cells, and says which column is at each place in it. They have `kSrcWidth` bytes in the
// source, where they are `kSrcStep` apart; `kWidth` in the vector; and `kDstWidth` once it is packed.
#pragma once

#include "cpu/kernels/convert_blocks.hpp"
#include "cpu/kernels/nest.hpp"
#include "cpu/kernels/zip.hpp"

namespace restride::cpu::RESTRIDE_TARGET::cells {

using convert::BFloat16;
using convert::Float16;
using Vector = bytes::Bytes<kVectorBytes>;

template <int Width>
struct PlainCells {
  static constexpr int kSrcWidth = Width;
  static constexpr int kSrcStep = Width;
  static constexpr int kWidth = Width;
  static constexpr int kDstWidth = Width;
  /// See `BandReader::lead`.
  static constexpr int kLead = 0;

  [[gnu::always_inline]] static Vector load(const std::byte* from) noexcept { return bytes::load<kVectorBytes>(from); }
  [[gnu::always_inline]] static constexpr int column_at(int place) noexcept { return place; }
  [[gnu::always_inline]] static Vector pack(Vector cells) noexcept { return cells; }
};

/// Three channels of `Width` bytes, padded to four in registers. Each lane's store corrects the surplus of the one
/// before.
template <int Width>
struct Triples : PlainCells<3 * Width> {
  static constexpr int kWidth = 4 * Width;

  /// The second lane starts four bytes early, so that it ends with the cells.
  [[gnu::always_inline]] static Vector load(const std::byte* from) noexcept {
    const Vector places = bytes::load<kVectorBytes>(&bytes::kPlacesInLine);
    const Vector in_lane = places % kLaneBytes;
    const Vector pad =
        (in_lane - in_lane / std::uint8_t{kWidth} * std::uint8_t{Width} + places / kLaneBytes * 4) % kLaneBytes;
    return bytes::look_up(bytes::load_lanes<kLanes>([&](int lane) { return from + lane * 8; }), pad);
  }
  [[gnu::always_inline]] static Vector pack(Vector cells) noexcept {
    const Vector in_lane = bytes::load<kVectorBytes>(&bytes::kPlacesInLine) % kLaneBytes;
    return bytes::look_up(cells, (in_lane + in_lane / std::uint8_t{3 * Width} * std::uint8_t{Width}) % kLaneBytes);
  }
};

/// Every second cell. The later half are loaded into the gaps of the earlier, and need never be put in order.
template <int Width>
struct SteppedCells : PlainCells<Width> {
  static constexpr int kSrcStep = 2 * Width;

  [[gnu::always_inline]] static Vector load(const std::byte* from) noexcept {
    const Vector is_gap = bytes::load<kVectorBytes>(&bytes::kPlacesInLine) & std::uint8_t{Width};
    return is_gap ? bytes::load<kVectorBytes>(from + kVectorBytes - Width) : bytes::load<kVectorBytes>(from);
  }
  [[gnu::always_inline]] static constexpr int column_at(int place) noexcept {
    return place / 2 + place % 2 * kLaneBytes / Width;
  }
};

/// The same, one by one.
template <int Width>
struct SeparateCells : SteppedCells<Width> {
  [[gnu::noinline]] static Vector load(const std::byte* from) noexcept {
    typename bytes::VectorOf<Word<Width>, kVectorBytes>::type cells{};
    for (int i = 0; i < kVectorBytes / Width; ++i) {
      cells[i] = Word<Width>(bytes::load<Width>(from + SeparateCells::column_at(i) * SeparateCells::kSrcStep));
    }
    return Vector(cells);
  }
};

template <class From, class To>
struct CastCells : PlainCells<sizeof(To)> {
  static constexpr int kSrcWidth = sizeof(From);
  static constexpr int kSrcStep = kSrcWidth;

  [[gnu::always_inline]] static Vector load(const std::byte* from) noexcept {
    if constexpr (std::is_same_v<From, std::int32_t>) {
      return Vector(_mm256_cvtepi32_ps(blocks::load_vector(from)));
    } else if constexpr (std::is_integral_v<From>) {
      return Vector(_mm256_cvtepi32_ps(blocks::load_widened<From>(from, 0)));
    } else if constexpr (std::is_same_v<From, Float16>) {
      return Vector(_mm256_cvtph_ps(blocks::load_half_vector(from)));
    } else if constexpr (std::is_same_v<From, BFloat16>) {
      return Vector(_mm256_slli_epi32(blocks::load_widened<std::uint16_t>(from, 0), 16));
    } else if constexpr (std::is_same_v<From, double>) {
      const auto half = [&](int i) { return _mm256_cvtpd_ps(__m256d(blocks::load_floats(from, i))); };
      return Vector(_mm256_set_m128(half(1), half(0)));
    } else {
      static_assert(std::is_same_v<To, Float16>);
      const auto half = [&](int i) { return _mm256_cvtps_ph(blocks::load_floats(from, i), _MM_FROUND_TO_NEAREST_INT); };
      return Vector(_mm256_set_m128i(half(1), half(0)));
    }
  }
};

/// Two vectors of floats are dealt into one of their upper halves and one of their lower, and then rounded at once. As
/// with stepped cells, they need never be put in order.
template <>
struct CastCells<float, BFloat16> : SteppedCells<2> {
  static constexpr int kSrcWidth = 4;

  [[gnu::always_inline]] static Vector load(const std::byte* from) noexcept {
    const auto deal = [](auto even, auto odd) { return _mm256_blend_epi16(__m256i(even), __m256i(odd), 0b1010'1010); };
    const __m256 first = bytes::in_register(blocks::load_floats(from, 0));
    const __m256 second = bytes::in_register(blocks::load_floats(from, 1));
    const __m256i upper = deal(_mm256_srli_epi32(__m256i(first), 16), second);
    const __m256i lower = deal(first, _mm256_slli_epi32(__m256i(second), 16));
    // The top bit of this average is the carry out of `lower` + 0x7FFF + the last bit of `upper`.
    const __m256i bias = (upper & _mm256_set1_epi16(1)) | _mm256_set1_epi16(0x7FFE);
    const __m256i rounded = _mm256_add_epi16(upper, _mm256_srli_epi16(_mm256_avg_epu16(lower, bias), 15));
    return Vector(rounded | deal(first != first, second != second));
  }
};

/// From float32 or bfloat16. The two lanes of a vector take runs of columns in turn, and need never be put in order.
template <class From, class To>
struct Float8Cells : CastCells<From, To> {
  static constexpr int kRun = kLaneBytes / sizeof(From);
  /// Rounding takes so long that memory would lie idle between an exchange's own prefetches.
  static constexpr int kLead = 512;

  [[gnu::always_inline]] static Vector load(const std::byte* from) noexcept {
    const auto floats = [from](int i) __attribute__((always_inline)) {
      if (std::is_same_v<From, float>) return blocks::load_floats(from, i);
      const __m256i halves = blocks::load_vector(from + i / 2 * kVectorBytes);
      return __m256(i % 2 == 0 ? _mm256_unpacklo_epi16(__m256i{}, halves) : _mm256_unpackhi_epi16(__m256i{}, halves));
    };
    return Vector(blocks::Cast<float, To, convert::Mode::plain>::encode(floats));
  }
  [[gnu::always_inline]] static constexpr int column_at(int place) noexcept {
    return (place % kLaneBytes / kRun * kLanes + place / kLaneBytes) * kRun + place % kRun;
  }
};

}  // namespace restride::cpu::RESTRIDE_TARGET::cells
