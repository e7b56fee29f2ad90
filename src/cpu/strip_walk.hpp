// The order in which the panels of strips are visited, and where each one lies.
#pragma once

#include <algorithm>
#include <cstdint>

#include "cpu/strips.hpp"
#include "plan/odometer.hpp"

namespace restride::cpu {

struct StripPanel {
  /// From each operand's first element to the matrix's.
  std::int64_t src_origin = 0;
  std::int64_t dst_origin = 0;
  std::int64_t top = 0;
  std::int64_t height = 0;
  /// Whether the walk has come straight from the strip above.
  bool follows_above = false;
  /// The columns to write.
  std::int64_t left = 0;
  std::int64_t right = 0;
  /// The first that the panel reads, and that its strip does. All panels read as many, so the last overlaps its
  /// neighbour.
  std::int64_t first_read = 0;
  std::int64_t strip_first_read = 0;
  /// The source's offset for each of `Strips::most_height` rows. Those past the strip's own repeat its last.
  const std::int64_t* rows = nullptr;
};

/// Goes down each matrix, so that a strip goes on writing where the last one stopped.
class StripWalk {
 public:
  /// Visits strips `first` to `end`. A matrix's first strip is `lead` rows short. `tables` has room for the rows of two
  /// strips, so a panel stays valid while the next is found.
  StripWalk(const Strips& strips, std::int64_t lead, std::int64_t first, std::int64_t end,
            std::int64_t* tables) noexcept
      : strips_(strips),
        lead_(lead),
        tables_(tables),
        first_(first),
        next_(first),
        end_(end),
        src_matrix_(strips.matrices.batch, plan::kSrc, first / strips.down / strips.across),
        dst_matrix_(strips.matrices.batch, plan::kDst, first / strips.down / strips.across),
        rows_(strips.matrices.down, plan::kSrc, top_of(first % strips.down)) {}

  [[nodiscard]] const StripPanel& panel() const noexcept { return panel_; }

  /// Steps to the first panel, then to each of the others. Returns false after the last.
  bool next() noexcept {
    if (panel_.right < strip_right_) {
      panel_.left = panel_.right;
    } else if (next_ < end_) {
      enter_strip();
    } else {
      return false;
    }
    panel_.right = std::min(panel_.left + strips_.panel_breadth, strip_right_);
    panel_.first_read = panel_.right - strips_.panel_breadth;
    return true;
  }

 private:
  [[nodiscard]] std::int64_t top_of(std::int64_t strip) const noexcept {
    if (strip == 0) return 0;
    return strip == strips_.down ? strips_.matrices.height : strip * strips_.height - lead_;
  }

  void enter_strip() noexcept {
    const plan::Matrices& matrices = strips_.matrices;
    const std::int64_t down = next_ % strips_.down;
    const std::int64_t across = next_ / strips_.down % strips_.across;
    panel_.src_origin = matrices.origin[plan::kSrc] + src_matrix_.offset();
    panel_.dst_origin = matrices.origin[plan::kDst] + dst_matrix_.offset();
    panel_.top = top_of(down);
    panel_.height = top_of(down + 1) - panel_.top;
    panel_.follows_above = next_ != first_ && down != 0;
    panel_.left = across * strips_.breadth;
    panel_.strip_first_read = std::min(panel_.left, matrices.breadth - strips_.panel_breadth);
    strip_right_ = std::min(panel_.left + strips_.breadth, matrices.breadth);

    std::int64_t* const table = tables_ + next_ % 2 * strips_.most_height;
    rows_.list({table, table + panel_.height});
    std::fill(table + panel_.height, table + strips_.most_height, table[panel_.height - 1]);
    panel_.rows = table;

    ++next_;
    if (down + 1 < strips_.down || across + 1 < strips_.across) return;
    src_matrix_.next();
    dst_matrix_.next();
  }

  const Strips& strips_;
  std::int64_t lead_;
  std::int64_t* tables_;
  /// Numbers of strips.
  std::int64_t first_;
  std::int64_t next_;
  std::int64_t end_;
  plan::Odometer src_matrix_;
  plan::Odometer dst_matrix_;
  plan::Odometer rows_;
  StripPanel panel_;
  std::int64_t strip_right_ = 0;
};

}  // namespace restride::cpu
