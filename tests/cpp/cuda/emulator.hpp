// A GPU made of host memory. Streams run nothing until something waits for them, and then only what it waited for.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "cuda/kernels/catalogue.hpp"

namespace restride::testing::emulator {

/// What kernels did to memory.
struct Traffic {
  /// Global sectors, counted once for each block that reads or writes them, and once for each access of a warp.
  std::int64_t sectors_by_block = 0;
  std::int64_t sectors_by_warp = 0;
  /// The passes that warps' accesses to shared memory took, and would have taken with no conflict in any bank.
  std::int64_t shared_passes = 0;
  std::int64_t least_shared_passes = 0;
  std::int64_t prefetches = 0;
};

struct State {
  int devices = 2;
  /// Calls of the runtime so far, and the number of one that is to fail.
  int calls = 0;
  int failing_call = -1;
  /// An address that no device reaches.
  const void* unreachable = nullptr;
  /// Where kernels are counted, which is slow; null for nowhere.
  Traffic* traffic = nullptr;
  /// Spoils each launch, to show that the emulator notices.
  void (*tamper)(cuda::Launch& launch) = nullptr;

  int tiled_launches = 0;
  int gathering_launches = 0;
  int host_waits = 0;
  /// Less those that were released.
  int allocations = 0;
  std::int64_t pinned_bytes = 0;
};

[[nodiscard]] State& state();

/// Bytes of an allocation that kernels must not touch.
struct Fence {
  const std::byte* begin;
  const std::byte* end;
};

/// Runs every thread of a block, a phase at a time. Aborts on what a GPU would fault on, and on a race.
void run_block(const cuda::Launch& launch, int block, std::span<const Fence> fences, Traffic* traffic);

[[noreturn]] void crash(const char* cause);

}  // namespace restride::testing::emulator
