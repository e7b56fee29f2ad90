// Takes the columns of a strip from its bands to the destination.
#pragma once

#include "cpu/kernels/band_programs.hpp"
#include "cpu/kernels/strip_columns.hpp"

namespace restride::cpu::RESTRIDE_TARGET {

/// Writes the columns before `until`.
using DrainKernel = void (*)(BandDrain& drain, std::int64_t until) noexcept;

/// Joins granules that are a lane each into whole lines, and calls `put(offset, vector)` with their vectors.
[[gnu::always_inline]] inline void join_lanes(const std::byte* granule, std::int64_t pitch, std::int64_t length,
                                              const auto& put) noexcept {
  std::int64_t at = 0;
  const auto join_line = [&]() __attribute__((always_inline)) {
    for (int i = 0; i < kLine; i += kWidestBytes) {
      put(at + i, bytes::load_lanes<kWidestBytes / kLaneBytes>(
                      [&](int lane) { return granule + (i / kLaneBytes + lane) * pitch; }));
    }
    at += kLine;
    granule += kBandsPerLine * pitch;
  };
  while (at + 4 * kLine <= length) {
#pragma GCC unroll 4
    for (int line = 0; line < 4; ++line) join_line();
  }
  while (at < length) join_line();
}

inline void drain_straight(BandDrain& drain, std::int64_t until) noexcept {
  const std::int64_t pitch = drain.band_pitch;
  const std::int64_t length = drain.columns.bytes;
  for (std::int64_t column = drain.written; column < until; ++column) {
    std::byte* const to = drain.columns.base + drain.columns.offsets[column];
    join_lanes(drain.bands + drain.granules[column], pitch, length,
               [to](std::int64_t at, auto vector) { bytes::stream(to + at, vector); });
  }
  drain.written = until;
}

/// Each granule's store corrects the surplus of the one before.
[[gnu::always_inline]] inline void join_triples(const std::byte* granule, std::int64_t pitch, std::int64_t length,
                                                std::byte* to) noexcept {
  constexpr int kGranule = 3 * band_shape(3).rows;
  for (std::int64_t at = 0; at < length; at += kBandsPerLine * kGranule, granule += kBandsPerLine * pitch) {
#pragma GCC unroll 4
    for (int i = 0; i < kBandsPerLine; ++i) {
      bytes::store(to + at + i * kGranule, bytes::load<kLaneBytes>(granule + i * pitch));
    }
  }
}

[[gnu::always_inline]] inline std::byte* staged_column(const BandDrain& drain, std::int64_t column) noexcept {
  return drain.staged + (column & (kStagedColumns - 1)) * drain.staged_pitch;
}

[[gnu::always_inline]] inline void stage_column(const BandDrain& drain, std::int64_t column) noexcept {
  const std::byte* const first = drain.bands + drain.granules[column];
  std::byte* const to = staged_column(drain, column);
  if (drain.width == 3) {
    join_triples(first, drain.band_pitch, drain.columns.bytes, to);
  } else {
    join_lanes(first, drain.band_pitch, drain.columns.bytes,
               [to](std::int64_t at, auto vector) { bytes::store(to + at, vector); });
  }
}

template <StripColumns::Fit kFit>
void drain_staged(BandDrain& drain, std::int64_t until) noexcept {
  std::int64_t gathered = drain.gathered;
  for (std::int64_t column = drain.written; column < until; ++column) {
    for (; gathered < bytes::lesser(column + kStagedColumns, drain.columns.end); ++gathered) {
      stage_column(drain, gathered);
    }
    write_column<kFit>(drain.columns, column, staged_column(drain, column));
  }
  drain.gathered = gathered;
  drain.written = until;
}

inline DrainKernel choose_drain(const BandDrain& drain) noexcept {
  using enum StripColumns::Fit;
  const StripColumns::Fit fit = drain.columns.fit;
  if (fit == stepped) return drain_staged<stepped>;
  if (fit == ragged) return drain_staged<ragged>;
  if (fit == continuations) return drain_staged<continuations>;
  return drain.width != 3 ? drain_straight : drain_staged<whole_lines>;
}

}  // namespace restride::cpu::RESTRIDE_TARGET
