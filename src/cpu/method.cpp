#include "cpu/method.hpp"

#include <algorithm>

#include "cpu/kernel_tables.hpp"
#include "cpu/l2_queues.hpp"
#include "cpu/move_programs.hpp"
#include "cpu/packing.hpp"
#include "cpu/pivot.hpp"
#include "cpu/scattering.hpp"
#include "cpu/shared_order.hpp"
#include "cpu/short_rows.hpp"
#include "cpu/weave_choice.hpp"

namespace restride::cpu {

using plan::kDst;
using plan::kSrc;
using plan::Problem;

namespace {

/// Limits on `Tuning::most_gathered_pieces` and `most_short_conversions`, for a copy that keeps its tables.
constexpr std::int64_t kMostGatheredPiecesIfKept = 32;
constexpr std::int64_t kMostShortConversionsIfKept = 12;

/// A shuffle with fewer look-ups is as quick as two passes within L1.
constexpr int kLookUpsPerTwoPasses = 8;

/// The elements of whichever operand has more bytes.
std::int64_t wider_bytes(const Problem& problem) noexcept {
  return problem.elements * std::max(problem.src_width(), problem.dst_width());
}

bool converts_without_tiles(const Problem& problem, const Tuning& tuning, Uses uses) noexcept {
  // A conversion spells out arrays of coefficients for each element, which tiles do only once.
  if (has_arrays_of_coefficients(problem) && wider_bytes(problem) > tuning.cached.tile) return false;
  const std::int64_t row = std::min(row_length(problem.axes, kSrc, problem.src_width()),
                                    row_length(problem.axes, kDst, problem.dst_width()));
  const std::int64_t most_calls =
      std::min(tuning.most_short_conversions, uses == Uses::many ? kMostShortConversionsIfKept : INT64_MAX);
  if (row < kShortConversion) return problem.elements <= row * most_calls;
  // Longer rows gain less by being joined.
  return problem.elements <= 3 * row * most_calls || !has_rows_to_join(problem.axes, problem, tuning.isa) ||
         widens_rows_together(problem, tuning.isa);
}

bool queues_in_l2(const Problem& problem, const Tuning& tuning) noexcept {
  return reads_queue(problem.axes, problem, tuning) || rewrites_queue(problem.axes, problem, tuning);
}

/// Only tiles can pack, scatter, pivot, and cut a matrix of very many rows into parts that suit the cache.
bool needs_tiles(const Problem& problem, const Tuning& tuning) noexcept {
  const Isa isa = tuning.isa;
  if (queues_in_l2(problem, tuning)) return true;
  const bool has_line_vectors = move_kernels(isa).has_line_vectors;
  if (is_worth_packing(problem.axes, problem.src_width(), tuning, false) ||
      is_worth_scattering(problem.axes, problem, has_line_vectors) ||
      find_pivot(problem.axes, problem.src_width(), problem.dst_width(), false, isa)) {
    return !is_woven_in_one_pass(problem.axes, problem.src_width(), isa, tuning.moves);
  }
  const bool may_have_too_many_rows = problem.elements * problem.src_width() > kMostTransposedRows * kLaneBytes / 2;
  return may_have_too_many_rows && has_too_many_rows(make_box(problem.axes, problem.src_width()));
}

/// For operands that fit in L1. With line vectors, such copies are mostly woven.
bool gains_by_two_passes(const Problem& problem, const Tuning& tuning) noexcept {
  const std::int64_t width = problem.src_width();
  const MoveKernels& kernels = move_kernels(tuning.isa);
  return !kernels.has_line_vectors && width <= 2 &&
         count_look_ups(problem.axes, width, kLaneBytes) >= kLookUpsPerTwoPasses &&
         !is_zipped(problem.axes, width, kernels) &&
         !suits_partial_transposition(make_box(problem.axes, width), kernels) && needs_tiles(problem, tuning);
}

}  // namespace

Method choose_method(const Problem& problem, const Tuning& tuning, Uses uses) noexcept {
  if (problem.elements == 0) return Method::gather;
  if (wider_bytes(problem) > tuning.untiled_bytes) return Method::tiles;
  if (!problem.conversion.is_identity()) {
    return converts_without_tiles(problem, tuning, uses) ? Method::convert : Method::tiles;
  }
  const std::int64_t pieces = count_elements(std::span(problem.axes).subspan(shares_rows(problem) ? 1 : 0));
  if (pieces <= tuning.most_gathered_pieces) {
    // Pieces of a lane or more are gathered as quickly as any kernel moves them.
    const bool repays_tables = pieces > kMostGatheredPiecesIfKept && wider_bytes(problem) < pieces * kLaneBytes;
    return uses == Uses::many && repays_tables ? Method::move : Method::gather;
  }
  const bool takes_tiles =
      queues_in_l2(problem, tuning) || (uses == Uses::many && gains_by_two_passes(problem, tuning));
  return takes_tiles ? Method::tiles : Method::move;
}

Method choose_kernel_or_tiles(const Problem& problem, const Tuning& tuning, Uses uses) noexcept {
  if (problem.conversion.is_identity()) return needs_tiles(problem, tuning) ? Method::tiles : Method::move;
  return converts_without_tiles(problem, tuning, uses) ? Method::convert : Method::tiles;
}

}  // namespace restride::cpu
