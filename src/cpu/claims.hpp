// How workers share the units of a copy.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>

#include "cpu/claim.hpp"

namespace restride::cpu {

/// One of some nearly equal parts of `units`.
[[nodiscard]] inline UnitRange units_of_part(std::int64_t units, std::int64_t part, std::int64_t parts) noexcept {
  const auto start_of = [&](std::int64_t i) { return units / parts * i + std::min(i, units % parts); };
  return {start_of(part), start_of(part + 1)};
}

/// Each worker starts on a region of its own: its cache may still hold that from the last pass over the same arrays.
/// Then it helps with the others, by shrinking claims, so that all finish together even if some start late or run
/// slowly.
class Claims {
 public:
  /// More workers than this only help.
  static constexpr int kMostRegions = 32;

  Claims(std::int64_t units, int workers, std::int64_t least_claim) noexcept
      : count_(std::min(workers, kMostRegions)), parts_per_claim_(2 * ((workers - 1) / count_ + 1)) {
    for (int i = 0; i < count_; ++i) region(i).assign(units_of_part(units, i, count_), least_claim);
  }

  [[nodiscard]] bool any_left() const noexcept {
    return !std::all_of(regions_.begin(), regions_.begin() + count_, std::mem_fn(&Region::is_empty));
  }

  /// Calls `worker.run(claim)` until no unit is left.
  void work_through(int number, auto& worker) noexcept {
    const auto run = [&worker](Claim claim) {
      const bool has_units = claim.reaches(claim.first());
      if (has_units) worker.run(claim);
      return has_units;
    };
    if (number < count_) run(Claim(region(number)));
    for (int visited = 0; visited < count_;) {
      if (!run(Claim(region((number % count_ + visited) % count_).take_back(parts_per_claim_)))) ++visited;
    }
  }

 private:
  Region& region(int number) noexcept { return regions_[static_cast<std::size_t>(number)]; }

  int count_;
  int parts_per_claim_;
  std::array<Region, kMostRegions> regions_;
};

}  // namespace restride::cpu
