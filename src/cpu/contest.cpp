#include "cpu/contest.hpp"

#include <algorithm>
#include <span>

namespace restride::cpu {
namespace {

constexpr int kMajority = Contest::kRunsPerRound / 2 + 1;

/// Timing every run would cost the shortest 3%.
constexpr int kRunsBetweenRounds = 7 * Contest::kRunsPerRound;

/// Smaller gains are mostly noise, and would not repay a change of lead.
constexpr double kLeastGain = 1.05;

/// A lost trial is not repeated for this many rounds, times the loser's slowdown. That is limited, as the trial may
/// have been stalled.
constexpr double kSafeRounds = 3;
constexpr double kMostSlowdown = 5;

/// But a leader that falls this far behind the loser's last score is challenged at once.
constexpr double kMostLag = 1.25;

}  // namespace

void Contest::record(double time) noexcept {
  times_[timed_++] = time;
  const std::span times = std::span(times_).first(timed_);
  const auto is_beaten = [this](double run) { return run * kLeastGain >= leader_; };
  const bool is_lost = is_trial_ && std::ranges::count_if(times, is_beaten) == kMajority;
  if (timed_ < kRunsPerRound && !is_lost) return;

  std::ranges::sort(times);
  // For a trial that is cut short, this is the best median that it could still have had.
  const double score = times[timed_ - kMajority];
  timed_ = 0;
  if (is_trial_) return end_trial(score, is_lost);
  leader_ = score;
  is_trial_ = safe_rounds_ == 0 || leader_ > kMostLag * loser_;
  if (is_trial_) {
    runs_to_round_ = rival_leads_ ? warm_ups_.planned : warm_ups_.rival;
    return;
  }
  --safe_rounds_;
  runs_to_round_ = kRunsBetweenRounds;
}

void Contest::end_trial(double score, bool is_lost) noexcept {
  is_trial_ = false;
  if (is_lost) {
    loser_ = score;
    const double slowdown = score < kMostSlowdown * leader_ ? score / leader_ : kMostSlowdown;
    safe_rounds_ = static_cast<int>(kSafeRounds * slowdown);
    runs_to_round_ = kRunsBetweenRounds;
  } else {
    rival_leads_ = !rival_leads_;
    loser_ = leader_;
    // The win may have been luck, so it is soon put to the test.
    safe_rounds_ = 0;
    runs_to_round_ = kRunsPerRound;
  }
}

}  // namespace restride::cpu
