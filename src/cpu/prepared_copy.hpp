// A whole copy for one thread, with the tables of its kernels made.
#pragma once

#include <variant>

#include "cpu/move.hpp"
#include "cpu/schedule.hpp"
#include "cpu/tile_conversion.hpp"
#include "cpu/tile_worker.hpp"
#include "plan/problem.hpp"

namespace restride::cpu {

class PreparedCopy {
 public:
  /// For `Method::move`, `convert` or `tiles`. All the arguments but `pointers` must outlive it.
  PreparedCopy(const plan::Problem& problem, const Schedule& schedule, const plan::Pointers& pointers,
               void* scratch) noexcept;

  /// Whether one may run again, on any operands whose spans do not meet. Coefficients are read only once.
  [[nodiscard]] static bool can_repeat(const plan::Problem& problem, const Schedule& schedule) noexcept {
    const bool is_lone = schedule.method == Method::tiles ? schedule.workers == 1 : !schedule.is_divided();
    return is_lone && schedule.method != Method::gather && !problem.conversion.is_affine();
  }

  void operator()(const plan::Pointers& pointers) noexcept;

 private:
  const plan::Problem& problem_;
  const Schedule& schedule_;
  std::variant<Move, TileConversion, TileWorker> program_;
};

}  // namespace restride::cpu
