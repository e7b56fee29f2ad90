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

  /// Whether one is as quick as any other way to run a schedule.
  [[nodiscard]] static bool suits(const Schedule& schedule) noexcept {
    return schedule.method == Method::move || schedule.method == Method::convert ||
           (schedule.method == Method::tiles && schedule.workers == 1);
  }

  [[nodiscard]] bool follows(const Schedule& schedule) const noexcept { return &schedule == &schedule_; }

  /// Runs any number of times. The spans of the operands may meet only if the first ones' did.
  void operator()(const plan::Pointers& pointers) noexcept;

 private:
  const plan::Problem& problem_;
  const Schedule& schedule_;
  std::variant<Move, TileConversion, TileWorker> program_;
};

}  // namespace restride::cpu
