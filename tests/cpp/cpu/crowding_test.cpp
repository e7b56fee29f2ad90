// Transpositions whose rows compete for a few sets of L1.
#include "cpu/crowding.hpp"

#include <vector>

#include "cpu/copy_checks.hpp"
#include "cpu/move_programs.hpp"

namespace restride::testing {
namespace {

// These pitches have each line of the result written at once, or several lines of it from a buffer.
TEST_P(Engine, TransposesIntoRowsThatCrowdL1) {
  cpu::Tuning tuning = cpu::default_tuning();
  tuning.isa = GetParam();
  tuning.moves.borrows_lane_kernels = false;
  Coverage coverage = GetParam() == cpu::Isa::avx512 ? Coverage{"elements in registers", "elements in staged squares"}
                                                     : Coverage{"elements in registers", "elements in bands"};
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    Dice dice(seed);
    tuning.moves.takes_bands = dice.one_in(2);
    tuning.moves.squares = {.is_always = tuning.moves.takes_bands, .most_unstaged_in_set = 12};
    const std::int64_t width = dice.pick({1, 2, 4});
    const auto side = [&](std::int64_t least, std::int64_t most) {
      return plan::round_up(dice.between(least, most), dice.pick({1, 64})) / width;
    };
    // A middle axis has the rows found by table.
    const Shape shape{side(16, 450), dice.pick({1, 3}), side(64, 1200)};
    const TensorView src(nullptr, DType::opaque(width), Layout::contiguous({shape[2], shape[1], shape[0]}).transpose());
    const Strides strides{dice.pick({4096, -4096}), shape[2] * width, width};
    const TensorView dst = TensorView::from_byte_strides(nullptr, src.dtype(), shape, strides);
    ASSERT_NO_FATAL_FAILURE(check_copy(dice, src, dst, tuning, {&coverage})) << "seed " << seed;
  }
  coverage.expect_each(80);
}

// Rows and columns end anywhere in a vector, start anywhere in a line, and make one block or several.
TEST_P(Engine, TransposesThroughBands) {
  cpu::Tuning tuning = cpu::default_tuning();
  tuning.isa = GetParam();
  tuning.moves.takes_bands = true;
  tuning.most_gathered_pieces = 0;
  Coverage coverage{"1-byte elements in bands", "2-byte elements in bands", "4-byte elements in bands",
                    "8-byte elements in bands"};
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    Dice dice(seed);
    tuning.untiled_traffic = dice.pick({0, 1 << 22});
    tuning.moves.borrows_lane_kernels = dice.one_in(2);
    const std::int64_t width = dice.pick({1, 2, 4, 8});
    const auto side = [&] { return dice.between(32, dice.pick({200, 1100})) / width; };
    const Shape shape{side(), side()};
    const auto pitch = [&] { return dice.pick({-1, 1}) * (4096 + dice.pick<std::int64_t>({0, 0, 1, -width, width})); };
    const TensorView src = TensorView::from_byte_strides(nullptr, DType::opaque(width), shape, {width, pitch()});
    const TensorView dst = TensorView::from_byte_strides(nullptr, src.dtype(), shape, {pitch(), width});
    ASSERT_NO_FATAL_FAILURE(check_copy(dice, src, dst, tuning, {&coverage})) << "seed " << seed;
  }
  if (GetParam() != cpu::Isa::avx512) coverage.expect_each(30);
}

TEST(Crowding, TakesBandsOnlyWhereASquareWouldOverfillASet) {
  std::vector<std::byte> room(cpu::room_for_bands({.takes_bands = true}));
  const auto way = [&](std::int64_t width, std::int64_t rows, std::int64_t from_pitch, std::int64_t to_pitch) {
    cpu::Transposition program{.nest = {},
                               .width = width,
                               .from_row_count = rows,
                               .to_row_count = 128,
                               .from_pitch = from_pitch,
                               .to_pitch = to_pitch};
    cpu::Arena arena(room.data(), std::ssize(room));
    cpu::avoid_crowding(program, {.takes_bands = true}, arena);
    return std::string(program.blocks.room != nullptr ? "bands" : program.is_uncrowded ? "direct" : "aside");
  };
  EXPECT_EQ(way(4, 128, 4000, 4000), "direct");
  EXPECT_EQ(way(4, 128, 2048, 2048), "direct");
  EXPECT_EQ(way(4, 128, 4096, 4000), "bands");
  EXPECT_EQ(way(4, 128, 4000, -4092), "bands");
  EXPECT_EQ(way(1, 128, 4000, 1365), "bands");
  EXPECT_EQ(way(1, 128, 512, 512), "direct");
  // Short columns, and a square of 513.
  EXPECT_EQ(way(2, 16, 4096, 32), "aside");
  EXPECT_EQ(way(4, 128, 2052, 2052), "bands");
  EXPECT_EQ(way(4, 128, 2052, 4000), "direct");
}

TEST(Crowding, GivesZen5TallBlocksOfBytesIfColumnsArePagesApart) {
  const auto column_bytes = [](bool is_zen5, std::int64_t width, std::int64_t to_pitch) {
    const cpu::MoveGoals goals{.takes_bands = true, .borrows_lane_kernels = is_zen5};
    std::vector<std::byte> room(cpu::room_for_bands(goals));
    cpu::Arena arena(room.data(), std::ssize(room));
    cpu::Transposition program{.nest = {},
                               .width = width,
                               .from_row_count = 1024,
                               .to_row_count = 128,
                               .from_pitch = 700,
                               .to_pitch = to_pitch};
    cpu::avoid_crowding(program, goals, arena);
    return program.blocks.height * width;
  };
  EXPECT_EQ(column_bytes(true, 1, -8192), 512);
  EXPECT_EQ(column_bytes(true, 1, 2048), 256);
  EXPECT_EQ(column_bytes(false, 1, 8192), 256);
  EXPECT_EQ(column_bytes(true, 4, 8192), 512);
}

TEST(Crowding, ReplacesAShortLoopWithTheLongestWhoseStoresSpreadOverL1) {
  const auto innermost = [](std::int64_t pitch) {
    const std::vector<plan::Axis> axes{{2, {9000, 2}}, {64, {100, 14}}, {128, {2, pitch}}};
    return cpu::make_loops(axes)[0].count;
  };
  EXPECT_EQ(innermost(4000), 128);
  EXPECT_EQ(innermost(4096), 64);
}

}  // namespace
}  // namespace restride::testing
