#include "cpu/claims.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "cpu/parallel.hpp"

namespace restride::cpu {
namespace {

/// The counts are plain ints, so that ThreadSanitizer sees any unit that is claimed twice.
struct CountingWorker {
  std::vector<int>* counts;

  void run(Claim claim) const {
    for (std::int64_t unit = claim.first(); claim.reaches(unit); ++unit) ++(*counts)[unit];
  }
};

TEST(Claims, HandOutEachUnitOnceHoweverFewWorkersCome) {
  for (const int workers : {1, 2, 3, Claims::kMostRegions, Claims::kMostRegions + 1, 100}) {
    for (const int units : {workers, workers + 1, 1000}) {
      for (const int present : {1, std::min(workers, 4)}) {
        std::vector<int> counts(units);
        Claims claims(units, workers, 3);
        EXPECT_TRUE(claims.any_left());
        parallel_for(present, [&](int i) noexcept {
          const CountingWorker worker{&counts};
          claims.work_through(workers - 1 - i, worker);
        });
        EXPECT_FALSE(claims.any_left());
        EXPECT_EQ(std::ranges::count(counts, 1), units) << workers << " workers";
      }
    }
  }
}

using Range = std::pair<std::int64_t, std::int64_t>;

struct ListingWorker {
  std::vector<Range> claimed;

  void run(Claim claim) {
    std::int64_t end = claim.first();
    while (claim.reaches(end)) ++end;
    claimed.emplace_back(claim.first(), end);
  }
};

TEST(Claims, GiveAWorkerItsOwnRegionUnbrokenAndThenTheEndsOfOthers) {
  ListingWorker worker;
  Claims(24, 3, 2).work_through(1, worker);
  const std::vector<Range> expected{{8, 16}, {20, 24}, {18, 20}, {16, 18}, {4, 8}, {2, 4}, {0, 2}};
  EXPECT_EQ(worker.claimed, expected);
}

TEST(Claim, GrowsUntilItMeetsAHelpers) {
  Region region;
  region.assign({10, 21}, 3);
  Claim claim(region);
  EXPECT_TRUE(claim.reaches(10));
  const UnitRange helped = region.take_back(1);
  EXPECT_EQ(Range(helped.first, helped.end), Range(13, 21));
  EXPECT_TRUE(claim.reaches(11) && claim.reaches(12));
  EXPECT_FALSE(claim.reaches(13));
  EXPECT_TRUE(region.is_empty());
}

TEST(Claim, TakesLargerGrainsFromAVastRegion) {
  constexpr std::int64_t kUnits = (std::int64_t{1} << 50) + 1;
  Region region;
  region.assign({0, kUnits}, 1);
  const std::int64_t front_end = region.take_front(0);
  const UnitRange rest = region.take_back(1);
  EXPECT_GT(front_end, 0);
  EXPECT_EQ(Range(rest.first, rest.end), Range(front_end, kUnits));
}

}  // namespace
}  // namespace restride::cpu
