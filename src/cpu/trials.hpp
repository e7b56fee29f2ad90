// No layout tells whether its operands are in a cache, or how near to each other two cores are. So where a schedule
// rests on such a guess, a repeated copy also tries the opposite one, and keeps to whichever is quicker.
#pragma once

#include <chrono>
#include <optional>

#include "cpu/contest.hpp"
#include "cpu/schedule.hpp"
#include "cpu/tuning.hpp"
#include "plan/problem.hpp"

namespace restride::cpu {

/// The schedule that makes the opposite guess; or nothing, if `planned` is the better either way.
[[nodiscard]] std::optional<Schedule> find_rival(const plan::Problem& problem, const Schedule& planned,
                                                 const Tuning& tuning);

/// For one thread at a time.
class Trials {
 public:
  /// `planned` must outlive it.
  Trials(const plan::Problem& problem, const Schedule& planned, const Tuning& tuning);

  /// Calls `copy` with the schedule whose turn it is to write `dst`.
  void run(const void* dst, const auto& copy) {
    if (!is_contested(dst)) return copy(planned_);
    contest_.run([&](bool is_rivals_turn) { copy(is_rivals_turn && rival_ ? *rival_ : planned_); },
                 [] { return std::chrono::steady_clock::now().time_since_epoch().count(); });
  }

  [[nodiscard]] bool is_rival(const Schedule& schedule) const noexcept { return &schedule != &planned_; }

 private:
  [[nodiscard]] bool is_contested(const void* dst) noexcept;

  const Schedule& planned_;
  std::optional<Schedule> rival_;
  Contest contest_;
  const void* last_dst_ = nullptr;
};

}  // namespace restride::cpu
