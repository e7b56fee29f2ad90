// Asks the cache for the lines of the next panel.
#pragma once

#include "cpu/kernels/bytes.hpp"
#include "cpu/kernels/pump.hpp"

namespace restride::cpu::RESTRIDE_TARGET {

[[gnu::always_inline]] inline void prefetch_to_l2(const std::byte* line) noexcept { __builtin_prefetch(line, 0, 2); }

template <int kLines, bool kFillsL1>
[[gnu::always_inline]] inline void prefetch_group(const std::byte* base, const std::int64_t* group) noexcept {
#pragma GCC unroll 8
  for (int i = 0; i < kPrefetchStreams; ++i) {
    const std::byte* const first = kLines == 1 ? base + group[i] : bytes::settled(base + group[i]);
    for (int line = 0; line < kLines; ++line) __builtin_prefetch(first + line * kLine, 0, kFillsL1 ? 3 : 2);
  }
}

/// Each step asks for `kLines` of each stream.
template <int kLines = 1>
[[gnu::always_inline]] inline void prefetch(Prefetch& lines, std::int64_t newly_owed) noexcept {
  std::int64_t owed = lines.owed + newly_owed;
  for (; owed > 0 && lines.group != lines.end; owed = bytes::settled(owed - (1 << kRateBits))) {
    const std::int64_t along = lines.along;
    const std::byte* const base = bytes::settled(lines.base + bytes::lesser(along, lines.reach));
    lines.fills_l1 ? prefetch_group<kLines, true>(base, lines.group) : prefetch_group<kLines, false>(base, lines.group);
    lines.along = along < lines.reach ? along + lines.step : 0;
    if (along >= lines.reach) lines.group += kPrefetchStreams;
  }
  lines.owed = owed;
}

}  // namespace restride::cpu::RESTRIDE_TARGET
