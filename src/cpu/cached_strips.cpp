#include "cpu/cached_strips.hpp"

#include <algorithm>

#include "cpu/l3_slices.hpp"

namespace restride::cpu {

using plan::Problem;

namespace {

/// Squares that write a line or two of each column would keep to a few slices of L3, if the columns alias. Those of
/// narrow cells have many rows as it is, and more would only make the source's trouble worse.
bool needs_taller_squares(const Strips& strips) noexcept {
  if (!repeats_slice(strips.dst_pitch())) return false;
  return strips.dst_width >= 4 ||
         (strips.dst_width == 2 && strips.src_width == 4 && !repeats_slice(strips.src_pitch()));
}

/// Whether the side that a cast's squares have most lines of would be in one set of L1.
bool crowds_casting_squares(const Strips& strips) noexcept {
  if (strips.dst_width > strips.src_width) return strips.dst_pitch() % kPageBytes == 0;
  return strips.dst_width < std::min<std::int64_t>(strips.src_width, 4) && strips.src_pitch() % (kPageBytes / 2) == 0;
}

std::optional<Strips> cut_for_l3(const Problem& problem, const Tuning& tuning) noexcept {
  StripGoals goals = tuning.strips;
  goals.exchanged = {};
  // Nothing fetches the next strip into L1, so they may be as tall as usual.
  goals.prefetches = {};
  const std::optional<Strips> strips = cut_strips(problem, goals, tuning.isa);
  if (!strips || tuning.least_aliased_rows == 0) return strips;
  if (crowds_casting_squares(*strips)) return std::nullopt;
  if (!needs_taller_squares(*strips)) return strips;
  goals.prefetched.dst_run = goals.narrowed.dst_run =
      std::max(kLongStreamedPiece, tuning.least_aliased_rows * strips->dst_width);
  return cut_strips(problem, goals, tuning.isa);
}

}  // namespace

bool is_slow_by_tiles(const Problem& problem) noexcept {
  const std::optional<plan::Matrices> matrices = plan::find_matrices(problem, 0);
  if (!matrices) return false;
  const std::int64_t width = matrices->cell * problem.src_width();
  return width == 3 || matrices->src_step != width || problem.dst_width() < problem.src_width();
}

std::optional<Strips> cut_cached_strips(const Problem& problem, const Tuning& tuning, std::int64_t traffic,
                                        int workers) noexcept {
  // Cutting strips in vain would cost the smallest of these copies several percent.
  if (traffic <= tuning.cached_strip_bytes) return std::nullopt;
  const bool is_slow = is_slow_by_tiles(problem);
  const bool doubles = problem.dst_width() == 2 * problem.src_width();
  const bool may_gain_in_phase = problem.conversion.is_identity() ? traffic > tuning.plain_strip_bytes : doubles;
  if (!is_slow && !(may_gain_in_phase && tuning.strips.avoids_staging)) return std::nullopt;
  std::optional<Strips> strips = cut_for_l3(problem, tuning);
  if (!strips || strips->is_banded) return std::nullopt;
  strips->is_cached = true;
  const bool suits_workers = give_whole_columns(*strips, tuning, workers) || tuning.relays_shared_columns;
  const bool is_plain = problem.conversion.is_identity() && !is_slow;
  const bool is_broad = is_plain || strips->breadth * strips->matrices.src_step >= tuning.least_cached_row;
  if (strips->relay != nullptr) {
    // A tile of whole rows is narrowed, or its bytes packed, in one sweep.
    const bool is_swept = !is_broad && (strips->dst_width < strips->src_width || strips->src_width == 1);
    return is_slow && !is_swept && suits_workers && strips->dst_width >= tuning.least_cached_cell ? strips
                                                                                                  : std::nullopt;
  }
  return strips->skips_staging() && is_broad && (is_slow || strips->is_in_phase()) ? strips : std::nullopt;
}

}  // namespace restride::cpu
