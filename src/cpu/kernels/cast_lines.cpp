// The conversions among float32 and narrower numbers, a line of results at a time. Each store waits in a queue behind
// any streaming stores, so it pays to have fewer, and to pass through float32 in registers.
#include "cpu/kernels/target.hpp"

#ifdef RESTRIDE_HAS_LINE_VECTORS

#include <utility>

#include "cpu/kernels/convert.hpp"
#include "cpu/kernels/line_decoders.hpp"
#include "cpu/kernels/line_encoders.hpp"
#include "cpu/kernels/move.hpp"
#include "cpu/kernels/outlet_writer.hpp"

namespace restride::cpu::RESTRIDE_TARGET {
namespace {

using convert::kNumberTypes;

/// Along a shorter run, in lines of results, the further one that it takes to reach a line costs more than it saves.
constexpr std::int64_t kLeastAlignedLines = 8;

class CoefficientLines {
 public:
  /// If there are no values, each is `absent`.
  CoefficientLines(const Coefficients& coefficients, float absent) noexcept
      : values_(coefficients.uniform ? nullptr : static_cast<const std::byte*>(coefficients.values)) {
    if (coefficients.values != nullptr) __builtin_memcpy(&absent, coefficients.values, sizeof absent);
    uniform_ = _mm512_set1_ps(absent);
  }

  [[nodiscard]] bool are_uniform() const noexcept { return values_ == nullptr; }
  [[nodiscard]] __m512 uniform() const noexcept { return uniform_; }

  /// The values for the elements in `mask`, from number `first` on.
  [[gnu::always_inline]] __m512 operator()(std::int64_t first, __mmask16 mask) const noexcept {
    return are_uniform() ? uniform_ : load_floats<float>(values_ + first * sizeof(float), mask);
  }

 private:
  const std::byte* values_;
  __m512 uniform_;
};

template <class From, class To, Mode kMode, bool kAffine>
class LineConverter {
 public:
  static void store(const std::byte* src, std::byte* dst, std::int64_t count, const Affine& affine) noexcept {
    const LineConverter converter(src, affine);
    const auto put = [dst](std::int64_t first, bytes::Line line) { bytes::store(dst + first * sizeof(To), line); };
    // The side with wider numbers has more accesses, so it is the one to align.
    std::int64_t done = sizeof(From) > sizeof(To) ? count_to_line<From>(src) : count_to_line<To>(dst);
    if (count < kLeastAlignedLines * kCount) done = 0;
    if (done != 0) put(0, converter.convert(0, kWholeLine));
    done = converter.for_each_line(done, count, put);
    if (done == count) return;
    _mm512_mask_storeu_epi8(dst + done * sizeof(To), first_bits((count - done) * sizeof(To)),
                            __m512i(converter.convert(done, first_bits(count - done))));
  }

  /// For rows too short to align.
  static void store_rows(const std::byte* src, std::byte* dst, std::int64_t count, const Affine& affine,
                         const Loop& rows, const Loop& groups) noexcept {
    const std::int64_t rest = count % kCount;
    LineConverter converter(src, affine);
    converter.for_each_row(dst, rows, groups, [&](std::byte* to) __attribute__((always_inline)) {
      const auto put = [to](std::int64_t first, bytes::Line line) { bytes::store(to + first * sizeof(To), line); };
      const std::int64_t done = converter.for_each_line(0, count, put);
      if (rest == 0) return;
      // Masks are slow where they miss L1, so the last line overlaps the one before if there is one.
      if (done != 0) return put(count - kCount, converter.convert(count - kCount, kWholeLine));
      _mm512_mask_storeu_epi8(to, first_bits(rest * sizeof(To)), __m512i(converter.convert(0, first_bits(rest))));
    });
  }

  static void stream(const std::byte* src, std::byte* dst, std::int64_t count, const Affine& affine, std::int64_t lead,
                     Outlet& outlet) noexcept {
    const LineConverter converter(src, affine);
    OutletWriter out(outlet);
    out.seek(dst);
    converter.stream_row(count, lead, out);
  }

  static void stream_rows(const std::byte* src, std::byte* dst, std::int64_t count, const Affine& affine,
                          const Loop& rows, const Loop& groups, std::int64_t lead, Outlet& outlet) noexcept {
    LineConverter converter(src, affine);
    OutletWriter out(outlet);
    converter.for_each_row(dst, rows, groups, [&](std::byte* to) __attribute__((always_inline)) {
      out.seek(to);
      converter.stream_row(count, lead, out);
    });
  }

 private:
  static constexpr std::int64_t kCount = kLine / sizeof(To);

  // Neither of these changes any number, even -0.
  LineConverter(const std::byte* src, const Affine& affine) noexcept
      : src_(src), scale_(affine.scale, 1.0F), shift_(affine.shift, -0.0F) {}

  template <class Number>
  static std::int64_t count_to_line(const std::byte* numbers) noexcept {
    return (-place_in_line(numbers) & (kLine - 1)) / sizeof(Number);
  }

  /// Reads only the elements that are `present`, from number `first` on.
  template <bool kAreUniform = false>
  [[gnu::always_inline, nodiscard]] bytes::Line convert(std::int64_t first, std::uint64_t present) const noexcept {
    const auto floats = [&](int i) __attribute__((always_inline)) {
      const auto mask = static_cast<__mmask16>(present >> i * kFloatsInLine);
      const std::int64_t at = mask != 0 ? first + i * kFloatsInLine : first;
      const __m512 values = load_floats<From>(src_ + at * sizeof(From), mask);
      if constexpr (kAreUniform) return Bits(values * scale_.uniform() + shift_.uniform());
      return Bits(kAffine ? values * scale_(at, mask) + shift_(at, mask) : values);
    };
    // Loaded here, as the encoders would ask for them in no fixed order.
    Bits lines[kCount / kFloatsInLine];  // NOLINT(modernize-avoid-c-arrays): see target.hpp
#pragma GCC unroll 4
    for (int i = 0; i < kCount / kFloatsInLine; ++i) lines[i] = floats(i);
    return bytes::Line(
        encode_line<std::conditional_t<kAffine, float, From>, To, kMode>([&](int i) { return lines[i]; }));
  }

  /// Turns to each row of the source, and calls `visit(to)` with that of the result. The loops are copies, out of the
  /// stores' reach.
  [[gnu::always_inline]] void for_each_row(std::byte* dst, Loop rows, Loop groups, const auto& visit) noexcept {
    const std::byte* src = src_;
    for (std::int64_t group = groups.count; group > 0; --group, src += groups.from, dst += groups.to) {
      src_ = src;
      std::byte* to = dst;
      for (std::int64_t row = rows.count; row > 0; --row, src_ += rows.from, to += rows.to) visit(to);
    }
  }

  /// Calls `put(first, line)` for each whole line of results; returns where they end.
  [[gnu::always_inline]] std::int64_t for_each_line(std::int64_t first, std::int64_t end,
                                                    const auto& put) const noexcept {
    if (kAffine && scale_.are_uniform() && shift_.are_uniform()) {
#pragma GCC unroll 1
      for (; first + kCount <= end; first += kCount) put(first, convert<kAffine>(first, kWholeLine));
    }
#pragma GCC unroll 1
    for (; first + kCount <= end; first += kCount) put(first, convert(first, kWholeLine));
    return first;
  }

  [[gnu::always_inline]] void stream_row(std::int64_t count, std::int64_t lead, OutletWriter& out) const noexcept {
    const std::byte* const later = src_ + lead;
    const std::int64_t done =
        for_each_line(0, count, [&](std::int64_t first, bytes::Line line) __attribute__((always_inline)) {
          for (unsigned i = 0; i < kCount * sizeof(From); i += kLine)
            __builtin_prefetch(later + first * sizeof(From) + i);
          out.put(line);
        });
    const std::int64_t rest = count % kCount;
    if (rest == 0) return;
    for (std::size_t at = done * sizeof(From); at < count * sizeof(From); at += kLine) __builtin_prefetch(later + at);
    out.put(convert(done, first_bits(rest)), rest * sizeof(To));
  }

  const std::byte* src_;
  CoefficientLines scale_;
  CoefficientLines shift_;
};

/// The others are rare, and would double the time to compile these.
consteval bool has_kernels(Scalar from, Scalar to, bool saturates, bool is_affine) {
  using namespace convert;
  // To anything narrower it would round twice.
  if (from == Scalar::float64) return to == Scalar::float32 && !saturates && !is_affine;
  if (!fits_float32(from) || !fits_float32(to) || from == Scalar::boolean || to == Scalar::boolean) return false;
  const bool is_quantised = is_integer(from) || DType(from).size() == 1;
  if (is_integer(to)) return !is_quantised || (is_affine && is_integer(from) && to == Scalar::uint8);
  if (DType(to).size() == 1) return !is_quantised;
  if (saturates) return !is_integer(from) && !is_affine;
  return from != to || is_affine;
}

/// By whether they saturate, and whether they are affine.
struct PairKernels {
  LineKernels kinds[2][2];  // NOLINT(modernize-avoid-c-arrays): see target.hpp
};

template <Scalar kFrom, Scalar kTo, bool kSaturates, bool kAffine>
consteval LineKernels kernels_for() {
  if constexpr (has_kernels(kFrom, kTo, kSaturates, kAffine)) {
    // Floats are always clamped on their way to integers.
    constexpr Mode kMode = convert::is_integer(kTo) ? (kAffine ? Mode::quantise : Mode::plain)
                                                    : (kSaturates ? Mode::saturate : Mode::plain);
    using Converter = LineConverter<convert::Number<kFrom>, convert::Number<kTo>, kMode, kAffine>;
    return {Converter::store, Converter::store_rows, Converter::stream, Converter::stream_rows};
  } else {
    return {};
  }
}

template <Scalar kFrom, Scalar kTo>
constexpr PairKernels kPair{{{kernels_for<kFrom, kTo, false, false>(), kernels_for<kFrom, kTo, false, true>()},
                             {kernels_for<kFrom, kTo, true, false>(), kernels_for<kFrom, kTo, true, true>()}}};

template <int... kIndex>
const PairKernels& find_pair(int index, std::integer_sequence<int, kIndex...> /*pairs*/) noexcept {
  // NOLINTNEXTLINE(modernize-avoid-c-arrays): see target.hpp
  static constexpr PairKernels kPairs[]{kPair<Scalar(kIndex / kNumberTypes), Scalar(kIndex % kNumberTypes)>...};
  return kPairs[index];
}

}  // namespace

LineKernels find_line_kernels(Scalar from, Scalar to, bool saturates, bool is_affine) noexcept {
  const int index = static_cast<int>(from) * kNumberTypes + static_cast<int>(to);
  return find_pair(index, std::make_integer_sequence<int, kNumberTypes * kNumberTypes>{}).kinds[saturates][is_affine];
}

}  // namespace restride::cpu::RESTRIDE_TARGET

#endif
