#include "cpu/claims.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>
#include <vector>

#include "cpu/parallel.hpp"

namespace restride::cpu {
namespace {

/// The counts are plain ints, so that ThreadSanitizer sees any unit that is claimed twice.
struct CountingWorker {
  std::vector<int>* counts;
  std::int64_t first_claimed = -1;

  void run(std::int64_t first, std::int64_t end) {
    if (first_claimed < 0) first_claimed = first;
    for (std::int64_t unit = first; unit < end; ++unit) ++(*counts)[unit];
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
          CountingWorker worker{&counts};
          claims.work_through(workers - 1 - i, worker);
        });
        EXPECT_FALSE(claims.any_left());
        EXPECT_EQ(std::ranges::count(counts, 1), units) << workers << " workers";
      }
    }
  }
}

TEST(Claims, StartEachWorkerOnItsOwnRegion) {
  for (int number = 0; number < 4; ++number) {
    std::vector<int> counts(100);
    CountingWorker worker{&counts};
    Claims(100, 4, 1).work_through(number, worker);
    EXPECT_EQ(worker.first_claimed, 25 * number);
  }
}

}  // namespace
}  // namespace restride::cpu
