// One processor of each kind that is tuned for, so that any machine tests them all.
#pragma once

#include <array>

#include "cpu/processor.hpp"

namespace restride::testing {

inline constexpr cpu::Processor kZen2{.core = cpu::Core::zen2, .l2_ways = 8, .near_l3 = 16 << 20};
inline constexpr cpu::Processor kZen3{.l2_ways = 8, .near_l3 = 32 << 20};
inline constexpr cpu::Processor kZen4{.l2 = 1 << 20, .l2_ways = 8, .near_l3 = 32 << 20};
inline constexpr cpu::Processor kZen5{.core = cpu::Core::zen5, .l1 = 48 << 10, .l2 = 1 << 20, .near_l3 = 32 << 20};
inline constexpr cpu::Processor kSkylake{.core = cpu::Core::skylake_xeon, .l2 = 1 << 20, .l3 = 33 << 20};
inline constexpr cpu::Processor kIceLake{.l1 = 48 << 10, .l2 = 1280 << 10, .l2_ways = 20, .l3 = 54 << 20};
inline constexpr cpu::Processor kEmeraldRapids{.l1 = 48 << 10, .l2 = 2 << 20, .l3 = 260 << 20};

inline constexpr std::array kProcessors{cpu::Processor{}, kZen2,    kZen3,         kZen4, kZen5,
                                        kSkylake,         kIceLake, kEmeraldRapids};

}  // namespace restride::testing
