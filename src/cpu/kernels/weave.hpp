// The program of the kernel for tensors whose first axes are short on either side. Offsets and steps are in bytes.
#pragma once

#include <cstddef>
#include <cstdint>

#include "cpu/kernels/move.hpp"

namespace restride::cpu {

/// More rounds would take more vectors than there are registers.
inline constexpr int kMostWeaveRounds = 4;
inline constexpr int kMostWovenVectors = 1 << kMostWeaveRounds;

/// An offset on each side.
struct Place {
  std::int64_t from;
  std::int64_t to;
};

/// Goes along an axis, `step` elements at a time. The last step starts at element `last`, and may overlap the one
/// before.
struct OverlappingLoop {
  std::int64_t step;
  std::int64_t last;
  Place stride;
};

// NOLINTBEGIN(modernize-avoid-c-arrays): kernels may not call std::array's members (see target.hpp)

/// At each position, loads a block of vectors and stores it as others. It touches nothing but elements.
///
/// There are 2^`rounds` vectors, each with as many slots. Round `r` swaps bit `r` of a vector's number with that bit of
/// a slot's, so together they transpose the slots. The first also gathers each slot's bytes, and the last spreads them.
struct Weave {
  int rounds = 0;
  /// Any further vectors only make up the number.
  int store_count = 0;
  std::int64_t block_bytes = 0;
  std::int64_t loads[kMostWovenVectors]{};
  std::int64_t stores[kMostWovenVectors]{};
  /// Masks of the bytes that are elements.
  std::uint64_t loaded = 0;
  std::uint64_t stored = 0;
  /// Picks from a pair of vectors: for the two results of the first round, and for those of the last or only one.
  std::uint8_t gathers[2][kWideLaneBytes]{};
  std::uint8_t spreads[2][kWideLaneBytes]{};
  /// The blocks at each position are listed, as short loops would take longer than they do.
  const Place* blocks = nullptr;
  std::int64_t block_count = 0;
  /// Innermost first.
  const OverlappingLoop* loops = nullptr;
  int depth = 0;
};

// NOLINTEND(modernize-avoid-c-arrays)

namespace avx512 {
void weave(const Weave& program, const std::byte* from, std::byte* to, Pump* pump) noexcept;
}

}  // namespace restride::cpu
