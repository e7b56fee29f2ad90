// Counts through the coordinates of some axes, the first varying fastest.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "plan/axes.hpp"

namespace restride::plan {

class Odometer {
 public:
  /// Starts at coordinate number `first`.
  Odometer(std::span<const Axis> axes, Operand operand, std::int64_t first) noexcept : axes_(axes), operand_(operand) {
    for (const Axis& axis : axes) {
      digits_.push_back(first % axis.extent);
      offset_ += digits_.back() * axis.stride[operand];
      first /= axis.extent;
    }
  }

  [[nodiscard]] std::int64_t offset() const noexcept { return offset_; }

  /// After the last coordinate comes the first.
  void next() noexcept {
    for (std::size_t i = 0; i < axes_.size(); ++i) {
      const std::int64_t step = digits_[i] + 1 < axes_[i].extent ? 1 : -digits_[i];
      digits_[i] += step;
      offset_ += step * axes_[i].stride[operand_];
      if (step == 1) return;
    }
  }

  /// Fills `table` with the offsets from here on.
  void list(std::span<std::int64_t> table) noexcept {
    for (std::int64_t& entry : table) {
      entry = offset_;
      next();
    }
  }

 private:
  std::span<const Axis> axes_;
  Operand operand_;
  PerAxis<std::int64_t> digits_;
  std::int64_t offset_ = 0;
};

}  // namespace restride::plan
