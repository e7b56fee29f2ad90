// Streams vectors from registers to any run of the destination, whatever its alignment.
#pragma once

#include "cpu/kernels/outlet.hpp"
#include "cpu/kernels/stream.hpp"

#ifdef RESTRIDE_HAS_LINE_VECTORS

namespace restride::cpu::RESTRIDE_TARGET {

inline constexpr std::uint64_t kWholeLine = ~std::uint64_t{0};

/// Fewer than 64.
[[gnu::always_inline]] inline std::uint64_t first_bits(std::int64_t count) noexcept {
  return (std::uint64_t{1} << count) - 1;
}

[[gnu::always_inline]] inline void store_and_clear(MaskedLine& partial) noexcept {
  if (partial.mask != 0)
    _mm512_mask_storeu_epi8(partial.address, partial.mask, __m512i(bytes::load<kLine>(partial.bytes)));
  partial.mask = 0;
}

/// Holds an `Outlet` in registers while a kernel writes through it.
class OutletWriter {
 public:
  [[gnu::always_inline]] explicit OutletWriter(Outlet& outlet) noexcept
      : outlet_(outlet), next_(outlet.next), mask_(outlet.open.mask), pending_(bytes::load<kLine>(outlet.open.bytes)) {
    aim();
  }
  OutletWriter(const OutletWriter&) = delete;
  OutletWriter& operator=(const OutletWriter&) = delete;
  [[gnu::always_inline]] ~OutletWriter() {
    outlet_.next = next_;
    outlet_.open.mask = mask_;
    bytes::store(outlet_.open.bytes, pending_);
  }

  /// Goes on at `to`, or starts a new run there.
  [[gnu::always_inline]] void seek(std::byte* to) noexcept {
    if (to == next_) return;
    if (const std::uint64_t filled = mask_ & first_bits(place_in_line(next_)); filled != 0) defer(pending_, filled);
    next_ = to;
    mask_ = ~first_bits(place_in_line(to));
    aim();
  }

  [[gnu::always_inline]] void put(bytes::Line vector) noexcept {
    const bytes::Line rotated = rotate(vector);
    finish_line(picks_ >= kLine ? pending_ : rotated);
    pending_ = rotated;
    next_ += kLine;
  }

  /// Puts the first `count` bytes, up to a line.
  [[gnu::always_inline]] void put(bytes::Line vector, std::int64_t count) noexcept {
    const bytes::Line rotated = rotate(vector);
    pending_ = picks_ >= kLine ? pending_ : rotated;
    if (place_in_line(next_) + count >= kLine) {
      finish_line(pending_);
      pending_ = rotated;
    }
    next_ += count;
    aim();
  }

  /// Puts any number of bytes. A line on either side of them must be readable.
  [[gnu::always_inline]] void copy(const std::byte* from, std::int64_t count) noexcept {
    const std::int64_t place = place_in_line(next_);
    std::byte* const end = next_ + count;
    from -= place;
    pending_ = bytes::Line(_mm512_mask_loadu_epi8(__m512i(pending_), kWholeLine << place, from));
#pragma GCC unroll 1
    for (next_ -= place; next_ + kLine <= end; next_ += kLine) {
      finish_line(pending_);
      pending_ = bytes::load<kLine>(from += kLine);
    }
    next_ = end;
    aim();
  }

 private:
  [[gnu::always_inline]] void aim() noexcept {
    picks_ = bytes::kPlacesInLine - static_cast<std::uint8_t>(place_in_line(next_));
  }

  [[gnu::always_inline, nodiscard]] bytes::Line rotate(bytes::Line vector) const noexcept {
    return bytes::permute(vector, picks_);
  }

  [[gnu::always_inline]] void finish_line(bytes::Line line) noexcept {
    if (mask_ == kWholeLine) [[likely]] {
      bytes::stream(next_ - place_in_line(next_), line);
    } else {
      defer(line, mask_);
      mask_ = kWholeLine;
    }
  }

  [[gnu::always_inline]] void defer(bytes::Line line, std::uint64_t mask) noexcept {
    MaskedLine& partial = outlet_.deferred[outlet_.oldest++ % kDeferredLines];
    store_and_clear(partial);
    partial.address = next_ - place_in_line(next_);
    partial.mask = mask;
    bytes::store(partial.bytes, line);
    __builtin_prefetch(partial.address, 1);
  }

  Outlet& outlet_;
  std::byte* next_;
  /// These two are `Outlet::open`.
  std::uint64_t mask_;
  bytes::Line pending_;
  /// Rotates a vector into place. The bytes that wrap round are those for which it is a line or more.
  bytes::Line picks_{};
};

/// Stores all that the outlet holds.
inline void close(Outlet& outlet) noexcept {
  OutletWriter(outlet).seek(nullptr);
  for (MaskedLine& partial : outlet.deferred) store_and_clear(partial);
}

}  // namespace restride::cpu::RESTRIDE_TARGET

#endif
