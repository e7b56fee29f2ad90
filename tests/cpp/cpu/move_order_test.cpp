// The order in which a move takes its loops and squares. No data moves.
#include <gtest/gtest.h>

#include <vector>

#include "cpu/crowding.hpp"
#include "cpu/move_programs.hpp"
#include "cpu/square_order.hpp"
#include "restride/restride.hpp"

namespace restride::testing {
namespace {

TEST(SquareOrder, HasFewerAbreastAndThenStagesAsRowsCrowdL1) {
  std::vector<std::byte> room(1 << 16);
  const auto order = [&](std::int64_t width, std::int64_t pitch) {
    cpu::Arena arena(room.data(), std::ssize(room));
    const cpu::SquareOrder result = cpu::order_squares(
        {.nest = {}, .width = width, .from_row_count = 256, .to_row_count = 256, .to_pitch = pitch},
        {.is_always = true, .most_abreast = 4, .most_rows = 64, .most_in_set = 8, .most_unstaged_in_set = 12}, arena);
    return result.staging != nullptr ? 0 : result.abreast;
  };
  EXPECT_EQ(order(4, 1088), 4);
  EXPECT_EQ(order(4, 1024), 2);
  EXPECT_EQ(order(4, -2048), 1);
  EXPECT_EQ(order(4, 4096), 0);
  EXPECT_EQ(order(4, 4097), 0);
  EXPECT_EQ(order(8, 4096), 1);
  EXPECT_EQ(order(1, 1088), 1);
  EXPECT_EQ(order(1, 2048), 0);
}

TEST(Loops, GoAlongTheSourcesLinesEarlyIfAnyOrderWillDo) {
  const std::vector<plan::Axis> axes{{20, {4000, 4}}, {10, {400, 80}}, {5, {0, 800}}, {9, {-8, 4000}}};
  const auto counts = [&](cpu::LoopOrder order) {
    std::vector<std::int64_t> result;
    for (const cpu::Loop& loop : cpu::make_loops(axes, order)) result.push_back(loop.count);
    return result;
  };
  EXPECT_EQ(counts(cpu::LoopOrder::any), (std::vector<std::int64_t>{20, 9, 10, 5}));
  EXPECT_EQ(counts(cpu::LoopOrder::fixed), (std::vector<std::int64_t>{20, 10, 5, 9}));
}

// Blocks of two planes: 16 down the source, and 32 along it.
TEST(Loops, OfAMergeFollowTheSideWhoseUnfinishedLinesWouldCrowdL1) {
  const auto follows_source = [](std::int64_t plane, std::int64_t src_pitch, std::int64_t dst_pitch) {
    const std::vector<plan::Axis> rest{{16, {2 * src_pitch, 2 * plane}}, {32, {plane, dst_pitch}}};
    const cpu::FewChannels few{.nest = {},
                               .change = cpu::FewChannels::Change::merge,
                               .channels = 2,
                               .width = 1,
                               .cells = plane,
                               .plane_pitch = src_pitch};
    return cpu::merges_along_source(few, rest);
  };
  EXPECT_TRUE(follows_source(32, 4096, 8448));
  EXPECT_FALSE(follows_source(32, 4352, 8192));
  EXPECT_TRUE(follows_source(32, 4096, 8192));
  EXPECT_FALSE(follows_source(16, 4096, 8192)) << "it would write half a line at a time";
  EXPECT_FALSE(follows_source(256, 4096, 8448)) << "such planes are mostly whole lines";
}

}  // namespace
}  // namespace restride::testing
