#include "cpu/trials.hpp"

#include <utility>

namespace restride::cpu {
namespace {

/// Whatever reads a streamed result must fetch it from memory, which the copy's own time does not show. A plan that
/// streams has allowed for that already, so only a rival is handicapped.
constexpr double kStreamingHandicap = 1.25;

/// L3 is slow to take in operands that barely fit, so a schedule that counts on it is at its best only after this many.
constexpr int kRunsToFillL3 = 6;

Contest contest_between(const Schedule& planned, const Schedule& rival) noexcept {
  const auto warm_ups = [](const Schedule& way, const Schedule& other) {
    return other.expects_memory() && !way.expects_memory() ? kRunsToFillL3 : 0;
  };
  return Contest(rival.is_streamed() ? kStreamingHandicap : 1, {warm_ups(planned, rival), warm_ups(rival, planned)});
}

}  // namespace

std::optional<Schedule> find_rival(const plan::Problem& problem, const Schedule& planned, const Tuning& tuning) {
  if (planned.workers > 1 && planned.traffic <= tuning.trials.most_lone_traffic) return Schedule(problem, tuning, 1);
  const bool outgrows_l2 = planned.traffic > tuning.prefetch_bytes * planned.workers;
  const bool is_simple = !planned.streams && !planned.strips;
  const std::int64_t most = is_simple ? tuning.trials.most_simple_traffic : tuning.trials.most_cached_traffic;
  if (!outgrows_l2 || planned.traffic_per_l3(tuning) > most) return std::nullopt;
  const Schedule rival(problem, tuning, planned.workers, planned.expects_memory() ? Residence::l3 : Residence::memory);
  if (rival.expects_memory() == planned.expects_memory()) return std::nullopt;
  return rival;
}

Trials::Trials(const plan::Problem& problem, const Schedule& planned, const Tuning& tuning)
    : planned_(planned),
      rival_(find_rival(problem, planned, tuning)),
      contest_(rival_ ? contest_between(planned, *rival_) : Contest()) {}

bool Trials::is_contested(const void* dst) noexcept {
  // Two destinations of this size that take turns would seldom both stay in L3.
  return rival_ && (!planned_.expects_memory() || dst == std::exchange(last_dst_, dst));
}

}  // namespace restride::cpu
