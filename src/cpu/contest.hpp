// Decides which of two ways does each run of a repeated job, from how long the earlier runs took.
#pragma once

#include <array>
#include <cstddef>

namespace restride::cpu {

/// Runs are timed in rounds. The leader has most of them; now and then the other gets one, as a trial.
class Contest {
 public:
  /// A round's score is its median, so nearly half of it may go on refilling the caches or be interrupted.
  static constexpr int kRunsPerRound = 9;

  /// The runs that each way gets before a trial of it is timed.
  struct WarmUps {
    int planned;
    int rival;
  };

  /// The planned way leads at first. The rival's times count `handicap` times over.
  explicit Contest(double handicap = 1, WarmUps warm_ups = {}) noexcept : handicap_(handicap), warm_ups_(warm_ups) {}

  /// Calls `way(is_rivals_turn)`. `now()` gives the time as a number, and is called only in rounds.
  void run(const auto& way, const auto& now) {
    const bool is_rivals_turn = rival_leads_ != is_trial_;
    if (runs_to_round_ > 0) {
      --runs_to_round_;
      return way(is_rivals_turn);
    }
    const auto start = now();
    way(is_rivals_turn);
    record(static_cast<double>(now() - start) * (is_rivals_turn ? handicap_ : 1));
  }

 private:
  void record(double time) noexcept;
  void end_trial(double score, bool is_lost) noexcept;

  double handicap_;
  WarmUps warm_ups_;
  bool rival_leads_ = false;
  bool is_trial_ = false;
  int runs_to_round_ = kRunsPerRound;
  /// The leader's rounds that are to pass with no trial.
  int safe_rounds_ = 0;
  /// The last scores.
  double leader_ = 0;
  double loser_ = 0;
  std::size_t timed_ = 0;
  std::array<double, kRunsPerRound> times_{};
};

}  // namespace restride::cpu
