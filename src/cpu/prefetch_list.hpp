// The cache lines of a tile, in the order in which to prefetch them.
#pragma once

#include <cstdint>

#include "cpu/arena.hpp"
#include "cpu/kernels/pump.hpp"
#include "plan/axes.hpp"
#include "plan/footprint.hpp"

namespace restride::cpu {

class PrefetchList {
 public:
  PrefetchList() = default;
  /// Of `tile` in one operand. The list is only a hint, so it is left empty if it would be longer than `full_tile`'s.
  PrefetchList(const plan::Axes& tile, const plan::Axes& full_tile, plan::Operand operand, std::int64_t width,
               Arena& arena) noexcept;

  /// The most of an arena that one takes.
  [[nodiscard]] static std::int64_t room_for(const plan::Axes& full_tile, plan::Operand operand,
                                             std::int64_t width) noexcept;

  /// For the tile whose first element is at `origin`, `step` bytes past that of the tile before.
  [[nodiscard]] Prefetch at(const std::byte* origin, std::int64_t step) const noexcept {
    const std::int64_t skipped = step > 0 && step < run_bytes_ + plan::kLineBytes ? runs_ : 0;
    return {origin, offsets_ + skipped, count_ - skipped};
  }

 private:
  /// First the start of each run, then a byte in each of its other lines, at any alignment. Where the runs continue
  /// those of the tile before, their first lines came with that.
  const std::int64_t* offsets_ = nullptr;
  std::int64_t count_ = 0;
  std::int64_t runs_ = 0;
  std::int64_t run_bytes_ = 0;
};

}  // namespace restride::cpu
