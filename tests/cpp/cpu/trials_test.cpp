// Which copies have a rival schedule, and that it gives the same result.
#include "cpu/trials.hpp"

#include <gtest/gtest.h>

#include <string>

#include "cpu/copy_checks.hpp"
#include "cpu/engine.hpp"
#include "cpu/processors.hpp"

namespace restride::testing {
namespace {

Job transposition_of(std::int64_t kibibytes, const cpu::Tuning& tuning, int threads = 2) {
  const Layout src = Layout::contiguous({kibibytes / 4, 512}).transpose();
  return {{nullptr, DType::float32, src},
          {nullptr, DType::float32, Layout::contiguous(src.shape())},
          {.threads = threads},
          tuning};
}

TEST(Trials, MakeTheOppositeGuessOnlyWhereEitherMayBeRight) {
  const auto rival_on = [](const cpu::Processor& processor, std::int64_t kibibytes, int threads = 2) -> std::string {
    const cpu::Tuning tuning = cpu::tune(cpu::Isa::baseline, processor);
    const Job job = transposition_of(kibibytes, tuning, threads);
    const std::optional<cpu::Schedule> rival = cpu::find_rival(job.problem, job.schedule, tuning);
    if (!rival) return "none";
    return rival->workers < job.schedule.workers ? "one thread" : rival->expects_memory() ? "memory" : "L3";
  };
  EXPECT_EQ(rival_on(kZen3, 64), "none");
  EXPECT_EQ(rival_on(kZen3, 512), "one thread");
  EXPECT_EQ(rival_on(kZen3, 512, 1), "none");
  EXPECT_EQ(rival_on(kZen4, 1536), "none") << "it fits in the two L2s";
  EXPECT_EQ(rival_on(kZen3, 8 << 10), "memory");
  EXPECT_EQ(rival_on(kZen3, 24 << 10), "L3");
  EXPECT_EQ(rival_on(kZen3, 48 << 10), "none");
  EXPECT_EQ(rival_on(kIceLake, 512), "one thread");
  EXPECT_EQ(rival_on(kIceLake, 8 << 10), "none");
  EXPECT_EQ(rival_on(kIceLake, 24 << 10), "none");
}

TEST(Trials, CountOnL3OnlyForADestinationThatRecurs) {
  const cpu::Tuning tuning = cpu::tune(cpu::Isa::baseline, kZen3);
  const auto rivals_runs = [&](std::int64_t kibibytes, std::size_t destinations) {
    const Job job = transposition_of(kibibytes, tuning);
    cpu::Trials trials(job.problem, job.schedule, tuning);
    const std::array<char, 2> places{};
    int runs = 0;
    for (std::size_t i = 0; i < 24; ++i) {
      trials.run(&places[i % destinations], [&](const cpu::Schedule& by) { runs += &by != &job.schedule ? 1 : 0; });
    }
    return runs;
  };
  EXPECT_GT(rivals_runs(24 << 10, 1), 0);
  EXPECT_EQ(rivals_runs(24 << 10, 2), 0);
  EXPECT_GT(rivals_runs(8 << 10, 2), 0);
}

TEST_P(Engine, RivalSchedulesGiveTheSameResult) {
  std::map<std::string, int> rivals;
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    Dice dice(seed);
    cpu::Processor processor = dice.pick({kZen2, kZen3, kZen4, kZen5});
    processor.near_l3 = dice.pick({64, 256, 1024}) << 10;
    cpu::Tuning tuning = cpu::tune(GetParam(), processor);
    tuning.untiled_bytes = tuning.untiled_traffic = tuning.untiled_row_traffic = tuning.lone_untiled_traffic = 0;
    tuning.bytes_per_thread = tuning.prefetch_bytes = 1024;
    tuning.trials.most_lone_traffic = dice.one_in(4) ? INT64_MAX : 0;

    const Shape shape = random_shape(dice, 40'000);
    const DType type = dice.pick({DType::uint8, DType::int16, DType::int32, DType::int64});
    const TensorView src_layout = random_view(dice, type, shape, true);
    const TensorView dst_layout = random_view(dice, type, shape, false);
    const CopyOptions options{.threads = 2};
    const Job job(src_layout, dst_layout, options, tuning);
    const std::optional<cpu::Schedule> rival = cpu::find_rival(job.problem, job.schedule, tuning);
    if (!rival) continue;
    ++rivals[rival->workers < job.schedule.workers ? "threads" : rival->expects_memory() ? "memory" : "L3"];
    const auto [src_memory, dst_memory, src, dst] = FencedOperands(src_layout, dst_layout, dice);
    const std::vector<std::byte> expected = expect_copy(dst_memory, src, dst);
    cpu::run(job.problem, *rival, plan::make_pointers(src.data(), dst.data(), options), options);
    ASSERT_TRUE(holds(dst_memory, expected)) << "seed " << seed;
  }
  for (const char* kind : {"threads", "memory", "L3"}) EXPECT_GE(rivals[kind], 3) << kind;
}

}  // namespace
}  // namespace restride::testing
