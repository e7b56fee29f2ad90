// A worker's hold on consecutive units of a copy: panels of tiles, or strips.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>

#include "plan/axes.hpp"

namespace restride::cpu {

struct UnitRange {
  std::int64_t first = 0;
  std::int64_t end = 0;
};

/// Units that one worker takes from the front, and any others from the back, in whole grains.
class Region {
 public:
  void assign(UnitRange units, std::int64_t least_grain) noexcept {
    const std::int64_t count = units.end - units.first;
    units_ = units;
    grain_ = std::max(least_grain, count / INT32_MAX + 1);
    left_.store({0, static_cast<std::int32_t>(plan::ceil_div(count, grain_))}, std::memory_order_relaxed);
  }

  [[nodiscard]] std::int64_t first() const noexcept { return units_.first; }

  [[nodiscard]] bool is_empty() const noexcept { return left_.load(std::memory_order_relaxed).count() == 0; }

  /// Takes the grain that starts at `unit`, and returns its end; or `unit`, if that is not the first one left.
  std::int64_t take_front(std::int64_t unit) noexcept {
    for (Grains left = left_.load(std::memory_order_relaxed); left.count() != 0 && start_of(left.first) == unit;) {
      if (leave(left, {left.first + 1, left.end})) return start_of(left.first + 1);
    }
    return unit;
  }

  /// Takes the last of some equal parts of what is left, which may be nothing.
  UnitRange take_back(int parts) noexcept {
    for (Grains left = left_.load(std::memory_order_relaxed); left.count() != 0;) {
      const std::int32_t cut = left.end - std::max(left.count() / parts, 1);
      if (leave(left, {left.first, cut})) return {start_of(cut), start_of(left.end)};
    }
    return {};
  }

 private:
  /// Both ends fit one atomic word.
  struct alignas(std::int64_t) Grains {
    std::int32_t first;
    std::int32_t end;

    [[nodiscard]] std::int32_t count() const noexcept { return end - first; }
  };

  [[nodiscard]] std::int64_t start_of(std::int32_t grain) const noexcept {
    return std::min(units_.first + grain * grain_, units_.end);
  }

  /// Fails, and updates `seen`, if another worker came first.
  bool leave(Grains& seen, Grains rest) noexcept {
    return left_.compare_exchange_weak(seen, rest, std::memory_order_relaxed);
  }

  UnitRange units_;
  std::int64_t grain_ = 1;
  std::atomic<Grains> left_;
};

/// One on the front of a region grows as the worker nears its end. A new claim would restart the worker's pipeline, and
/// leave a partial line on each side of the break in every row.
class Claim {
 public:
  explicit Claim(UnitRange units) noexcept : units_(units) {}
  explicit Claim(Region& region) noexcept : units_{region.first(), region.first()}, region_(&region) {}

  [[nodiscard]] std::int64_t first() const noexcept { return units_.first; }

  /// Whether a unit is the worker's to do. It must have asked for all those before.
  [[nodiscard]] bool reaches(std::int64_t unit) noexcept {
    if (unit == units_.end && region_ != nullptr) units_.end = region_->take_front(unit);
    return unit < units_.end;
  }

 private:
  UnitRange units_;
  Region* region_ = nullptr;
};

}  // namespace restride::cpu
