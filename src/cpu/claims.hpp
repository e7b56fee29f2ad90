// How workers share the units of a copy.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

namespace restride::cpu {

/// The first of `units` in one of some nearly equal parts.
[[nodiscard]] inline std::int64_t start_of_part(std::int64_t units, std::int64_t part, std::int64_t parts) noexcept {
  return units / parts * part + std::min(part, units % parts);
}

/// Each worker starts on a region of its own: its cache may still hold that from the last pass over the same arrays.
/// Then it helps with the others. Claims shrink, so that all finish together even if some start late or run slowly.
class Claims {
 public:
  /// More workers than this share regions.
  static constexpr int kMostRegions = 32;

  Claims(std::int64_t units, int workers, std::int64_t least_claim) noexcept
      : count_(std::min(workers, kMostRegions)),
        parts_per_claim_(2 * ((workers - 1) / count_ + 1)),
        least_claim_(workers == 1 ? units : least_claim) {
    for (int i = 0; i < count_; ++i) {
      region(i).next.store(start_of_part(units, i, count_), std::memory_order_relaxed);
      region(i).end = start_of_part(units, i + 1, count_);
    }
  }

  [[nodiscard]] bool any_left() const noexcept {
    return std::any_of(regions_.begin(), regions_.begin() + count_,
                       [](const Region& region) { return region.next.load(std::memory_order_relaxed) < region.end; });
  }

  /// Calls `worker.run(first, end)` on ranges of units until none is left.
  void work_through(int number, auto& worker) noexcept {
    for (int visited = 0; visited < count_; ++visited) {
      auto& [next, last] = region((number % count_ + visited) % count_);
      for (std::int64_t first = next.load(std::memory_order_relaxed); first < last;) {
        const std::int64_t end = std::min(first + std::max((last - first) / parts_per_claim_, least_claim_), last);
        if (!next.compare_exchange_weak(first, end, std::memory_order_relaxed)) continue;
        worker.run(first, end);
        first = next.load(std::memory_order_relaxed);
      }
    }
  }

 private:
  struct Region {
    std::atomic<std::int64_t> next;
    std::int64_t end = 0;
  };

  Region& region(int number) noexcept { return regions_[static_cast<std::size_t>(number)]; }

  int count_;
  int parts_per_claim_;
  std::int64_t least_claim_;
  std::array<Region, kMostRegions> regions_;
};

}  // namespace restride::cpu
