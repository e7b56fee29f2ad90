// Fills rows of the destination, each with one element of the source.
#pragma once

#include "cpu/kernels/nest.hpp"
#include "cpu/kernels/zip.hpp"

namespace restride::cpu::RESTRIDE_TARGET {

/// Shorter rows are filled whole, and with no regard to lines: aligning would cost a store and a hard branch.
inline constexpr std::int64_t kLongFill = 8 * kLine;

template <int Width, int Size>
[[gnu::always_inline]] inline auto repeated(const std::byte* element) noexcept {
  constexpr int kWordBytes = Width < 8 ? Width : 8;
  const auto word = [element](int at) {
    Word<kWordBytes> value;
    __builtin_memcpy(&value, element + at, kWordBytes);
    return typename bytes::VectorOf<Word<kWordBytes>, Size>::type{} + value;
  };
  auto words = word(0);
  if constexpr (Width > kWordBytes) {
    decltype(words) is_high{};
#pragma GCC unroll 4
    for (int i = 1; i < Size / kWordBytes; i += 2) is_high[i] = UINT64_MAX;
    words = bytes::select(is_high, word(kWordBytes), words);
  }
  return words;
}

/// Fills from `first` on. The last vector overlaps the one before it.
template <int Width, int Size>
[[gnu::always_inline]] inline void fill_vectors(const std::byte* element, std::byte* row, std::int64_t first,
                                                std::int64_t row_bytes) noexcept {
  const auto words = repeated<Width, Size>(element);
  const std::int64_t last = row_bytes - Size;
#pragma GCC unroll 1
  for (std::int64_t at = first; at < last; at += Size) bytes::store(row + at, words);
  bytes::store(row + last, words);
}

/// The first loop runs along a row, which has at least the `Size` of a vector.
template <int Width, int Size>
void fill_rows(Loops nest, const std::byte* from, std::byte* to, Pump* pump) noexcept {
  const std::int64_t row_bytes = nest.loops[0].count * Width;
  Progress progress(pump);
  if (row_bytes < kLongFill && nest.depth > 1) {
    const Loop rows = nest.loops[1];
    return for_each_stretch({nest.loops + 1, nest.depth - 1}, row_bytes, from, to, progress,
                            [=](const std::byte* in, std::byte* out, std::int64_t count) {
                              for (; count > 0; --count, in += rows.from, out += rows.to) {
                                fill_vectors<Width, Size>(in, out, 0, row_bytes);
                              }
                            });
  }
  const std::int64_t batch = bytes::lesser(progress.batch(Size), row_bytes) * Size;
  for_each_position(nest, 1, from, to, [&](const std::byte* in, std::byte* out) {
    fill_vectors<Width, Size>(in, out, 0, Size);
    // To the end of the first line, in whole elements.
    std::int64_t done = static_cast<std::int64_t>(-reinterpret_cast<std::uintptr_t>(out) % Size) & -Width;
    for (std::int64_t end = 0; done < row_bytes; done = end) {
      end = bytes::lesser(done + batch, row_bytes);
      fill_vectors<Width, Size>(in, out, done, end);
      progress.add(end - done);
    }
  });
}

}  // namespace restride::cpu::RESTRIDE_TARGET
