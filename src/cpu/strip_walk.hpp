// The order in which strips are visited, and where each one lies.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

#include "cpu/claim.hpp"
#include "cpu/strip_wrap.hpp"
#include "cpu/strips.hpp"
#include "plan/odometer.hpp"

namespace restride::cpu {

struct Strip {
  /// From the destination's first element to the matrix's.
  std::int64_t dst_origin = 0;
  std::int64_t top = 0;
  /// 0 past the end of the walk.
  std::int64_t height = 0;
  /// Whether the walk has come straight from the strip above.
  bool follows_above = false;
  /// The first column that it reads, and the first that it writes. All strips read as many, so the last overlaps its
  /// neighbour.
  std::int64_t first_read = 0;
  std::int64_t left = 0;
};

/// Goes down each matrix, so that a strip goes on writing where the last one stopped.
class StripWalk {
 public:
  /// A matrix's first strip is `lead` rows short.
  StripWalk(const Strips& strips, const StripWrap& wrap, std::int64_t lead, Claim claim) noexcept
      : strips_(strips),
        wrap_(wrap),
        lead_(lead),
        claim_(claim),
        next_(claim.first()),
        src_matrix_(strips.matrices.batch, plan::kSrc, next_ / strips.down / strips.across),
        dst_matrix_(strips.matrices.batch, plan::kDst, next_ / strips.down / strips.across),
        rows_(strips.matrices.down, plan::kSrc, top_of(next_ % strips.down)) {}

  /// Lists where the next strip's rows start in the source, repeating the last as far as the strip is padded.
  Strip next(std::int64_t* rows) noexcept {
    if (!claim_.reaches(next_)) return {};
    const plan::Matrices& matrices = strips_.matrices;
    const std::int64_t down = next_ % strips_.down;
    const std::int64_t across = next_ / strips_.down % strips_.across;
    const Strip strip{.dst_origin = matrices.origin[plan::kDst] + dst_matrix_.offset(),
                      .top = top_of(down),
                      .height = top_of(down + 1) - top_of(down),
                      .follows_above = next_ != claim_.first() && down != 0,
                      .first_read = std::min(across * strips_.breadth, matrices.breadth - strips_.breadth),
                      .left = across * strips_.breadth};

    const std::span listed(rows, rows + strip.height);
    rows_.list(listed);
    const std::int64_t corner =
        matrices.origin[plan::kSrc] + src_matrix_.offset() + strip.first_read * strips_.matrices.src_step;
    for (std::int64_t& row : listed) row += corner;
    if (down + 1 == strips_.down) {
      for (std::int64_t& row : listed.last(wrap_.rows)) row += wrap_.columns * strips_.matrices.src_step;
    }
    std::fill(rows + strip.height, rows + strips_.padded(strip.height), listed.back());

    ++next_;
    if (down + 1 == strips_.down && across + 1 == strips_.across) {
      src_matrix_.next();
      dst_matrix_.next();
    }
    return strip;
  }

 private:
  [[nodiscard]] std::int64_t top_of(std::int64_t strip) const noexcept {
    if (strip == 0) return wrap_.rows;
    return wrap_.rows + (strip == strips_.down ? strips_.matrices.height : strip * strips_.height - lead_);
  }

  const Strips& strips_;
  StripWrap wrap_;
  std::int64_t lead_;
  Claim claim_;
  /// The number of a strip.
  std::int64_t next_;
  plan::Odometer src_matrix_;
  plan::Odometer dst_matrix_;
  plan::Odometer rows_;
};

}  // namespace restride::cpu
