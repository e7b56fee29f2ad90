// The clock is simulated: each run moves it on by what the test says that its way takes.
#include "cpu/contest.hpp"

#include <gtest/gtest.h>

#include <functional>

#include "support/dice.hpp"

namespace restride::testing {
namespace {

struct Race {
  /// Takes `time(is_rival)` for each of so many runs, and gives their mean.
  double mean_of(int runs, const std::function<double(bool)>& time) {
    const double start = clock;
    rivals_runs = clock_reads = 0;
    const auto way = [&](bool is_rival) {
      rivals_runs += is_rival ? 1 : 0;
      clock += time(is_rival);
    };
    const auto now = [&] {
      ++clock_reads;
      return clock;
    };
    for (int i = 0; i < runs; ++i) contest.run(way, now);
    return (clock - start) / runs;
  }

  double mean_of(int runs, double planned, double rival) {
    return mean_of(runs, [=](bool is_rival) { return is_rival ? rival : planned; });
  }

  cpu::Contest contest{};
  double clock = 0;
  int rivals_runs = 0;
  int clock_reads = 0;
};

TEST(Contest, LeavesTheFirstEighteenRunsToThePlan) {
  Race race;
  EXPECT_EQ(race.mean_of(18, 2, 1), 2);
  EXPECT_EQ(race.mean_of(27, 2, 1), 1);
}

TEST(Contest, EndsATrialOnceItIsLost) {
  Race race;
  race.mean_of(200, 1, 1);
  EXPECT_EQ(race.rivals_runs, 5);
}

TEST(Contest, CostsUnderTwoPercentInTheLongRunAndSeldomReadsTheClock) {
  for (const double slower : {1.1, 1.5, 2.0, 3.0, 5.0}) {
    EXPECT_LT(Race().mean_of(50'000, slower, 1), 1.02) << slower;
    Race race;
    EXPECT_LT(race.mean_of(50'000, 1, slower), 1.02) << slower;
    EXPECT_LT(race.clock_reads, 50'000 / 3);
  }
}

TEST(Contest, KeepsToThePlanUnlessTheRivalBeatsItsHandicap) {
  const auto rivals_runs = [](double handicap, double rival) {
    Race race{cpu::Contest(handicap)};
    race.mean_of(1000, 1, rival);
    return race.rivals_runs;
  };
  EXPECT_LT(rivals_runs(1, 0.97), 50);
  EXPECT_GT(rivals_runs(1, 0.9), 900);
  EXPECT_LT(rivals_runs(1.25, 0.8), 50);
  EXPECT_GT(rivals_runs(1.25, 0.7), 900);
}

TEST(Contest, GivesTheRivalFourRunsToFillTheCaches) {
  Race race;
  int streak = 0;
  const auto time = [&](bool is_rival) {
    streak = is_rival ? streak + 1 : 0;
    return !is_rival ? 2 : streak <= 4 ? 6 : 1;
  };
  race.mean_of(1000, time);
  EXPECT_GT(race.rivals_runs, 900);
}

TEST(Contest, TimesATrialOnlyAfterItsWarmUps) {
  const auto rivals_runs = [](cpu::Contest::WarmUps warm_ups, int slow_runs) {
    Race race{cpu::Contest(1, warm_ups)};
    int streak = 0;
    race.mean_of(200, [&](bool is_rival) {
      streak = is_rival ? streak + 1 : 0;
      return !is_rival ? 2 : streak <= slow_runs ? 3 : 1;
    });
    return race.rivals_runs;
  };
  EXPECT_EQ(rivals_runs({.planned = 6, .rival = 0}, 10), 5);
  EXPECT_EQ(rivals_runs({.planned = 0, .rival = 6}, 11), 11);
  EXPECT_GT(rivals_runs({.planned = 0, .rival = 6}, 10), 150);
}

TEST(Contest, FollowsAMachineThatChanges) {
  Race race;
  race.mean_of(500, 1, 2);
  race.mean_of(90, 3, 2);
  EXPECT_LT(race.mean_of(300, 3, 2), 2.05) << "a leader that slows is soon challenged";
  race.mean_of(500, 1, 2);
  EXPECT_LT(race.mean_of(300, 1, 2), 1.05) << "a loser that quickens is tried again";
}

TEST(Contest, SeesThroughNoiseAndStalls) {
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    Dice dice(seed);
    Race race;
    race.mean_of(5000, [&](bool is_rival) {
      return (is_rival ? 1.5 : 1) * static_cast<double>(dice.one_in(10) ? 10'000 : dice.between(90, 110));
    });
    EXPECT_LT(race.rivals_runs, 150) << "seed " << seed;
  }
}

TEST(Contest, KeepsToThePlanIfTheClockNeverTicks) {
  Race race;
  race.mean_of(5000, 0, 0);
  EXPECT_LT(race.rivals_runs, 50);
}

}  // namespace
}  // namespace restride::testing
