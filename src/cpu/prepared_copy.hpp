// A copy for one thread, with the tables of its kernels made.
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
  /// For a schedule that it `suits`. That, the problem and the scratch must outlive it.
  PreparedCopy(const plan::Problem& problem, const Schedule& schedule, const plan::Pointers& pointers, void* scratch,
               Uses uses) noexcept;

  [[nodiscard]] static bool suits(const Schedule& schedule) noexcept {
    return schedule.method == Method::move || schedule.method == Method::convert || schedule.method == Method::tiles;
  }

  /// Runs any number of times. Only tiles make several parts, and no more than they have units. The spans of the
  /// operands may meet only if the first ones' did.
  void run_part(const plan::Pointers& pointers, int part = 0, int parts = 1) noexcept;

 private:
  const plan::Problem& problem_;
  const Schedule& schedule_;
  std::variant<Move, TileConversion, TileWorker> program_;
};

}  // namespace restride::cpu
