// Streams part of a line, and touches none of its other bytes. Memory then merges the line, and the core never waits
// for it. Parts of one line that are streamed soon after each other go out together.
#pragma once

#include "cpu/kernels/bytes.hpp"

namespace restride::cpu::RESTRIDE_TARGET {

#ifdef __x86_64__
/// At any alignment. There must be at least one word, and the last overlaps the one before.
template <class Word>
[[gnu::always_inline]] inline void stream_words(const std::byte* from, std::byte* to, std::int64_t count) noexcept {
  const auto stream_word = [=](std::int64_t at) {
    Word word;
    __builtin_memcpy(&word, from + at, sizeof word);
    if constexpr (sizeof word == 4) {
      _mm_stream_si32(reinterpret_cast<Word*>(to + at), word);
    } else {
      _mm_stream_si64(reinterpret_cast<Word*>(to + at), word);
    }
  };
  const std::int64_t last = count - std::int64_t{sizeof(Word)};
#pragma GCC unroll 1
  for (std::int64_t at = 0; at < last; at += sizeof(Word)) stream_word(at);
  stream_word(last);
}

/// Slow, but quicker than a plain store to a line that is being streamed.
inline void stream_byte(std::byte value, std::byte* to) noexcept {
  const auto place = static_cast<std::uint8_t>(reinterpret_cast<std::uintptr_t>(to) % kLaneBytes);
  const auto is_place = bytes::load<kLaneBytes>(&bytes::kPlacesInLine) == place;
  _mm_maskmoveu_si128(_mm_set1_epi8(static_cast<char>(value)), __m128i(is_place), reinterpret_cast<char*>(to) - place);
}

[[gnu::always_inline]] inline void stream_part(const std::byte* from, std::byte* to, std::int64_t count) noexcept {
  if ((reinterpret_cast<std::uintptr_t>(to) | count) % kLaneBytes == 0) {
#pragma GCC unroll 1
    for (std::int64_t at = 0; at < count; at += kLaneBytes) bytes::stream(to + at, bytes::load<kLaneBytes>(from + at));
  } else if (count >= 8) {
    stream_words<long long>(from, to, count);
  } else if (count >= 4) {
    stream_words<int>(from, to, count);
  } else {
    for (std::int64_t at = 0; at < count; ++at) stream_byte(from[at], to + at);
  }
}
#else
inline void stream_part(const std::byte* from, std::byte* to, std::int64_t count) noexcept {
  __builtin_memcpy(to, from, count);
}
#endif

}  // namespace restride::cpu::RESTRIDE_TARGET
