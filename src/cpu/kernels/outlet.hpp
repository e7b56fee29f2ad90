// What waits between the calls of kernels that stream runs from registers, where `MoveKernels::has_line_vectors`.
#pragma once

#include <cstddef>
#include <cstdint>

#include "cpu/kernels/move.hpp"

namespace restride::cpu {

// NOLINTBEGIN(modernize-avoid-c-arrays): kernels may not call std::array's members (see target.hpp)

/// The bytes of a line that are in `mask`.
struct MaskedLine {
  alignas(kWideLaneBytes) std::byte bytes[kWideLaneBytes] = {};
  std::byte* address = nullptr;
  std::uint64_t mask = 0;
};

inline constexpr unsigned kDeferredLines = 8;

struct Outlet {
  /// Where the last run has got to, and the line there. Its mask leaves out only what is before the run's start.
  std::byte* next = nullptr;
  MaskedLine open;
  /// The partial lines at the ends of a run are stored the plain way, some runs after they are prefetched.
  MaskedLine deferred[kDeferredLines];
  unsigned oldest = 0;
};

// NOLINTEND(modernize-avoid-c-arrays)

}  // namespace restride::cpu
