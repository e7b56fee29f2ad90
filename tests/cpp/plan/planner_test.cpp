#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <set>
#include <vector>

#include "cpu/random_copies.hpp"
#include "plan/footprint.hpp"
#include "plan/panel_walk.hpp"
#include "plan/problem.hpp"
#include "plan/tile_walk.hpp"
#include "plan/tiling.hpp"
#include "plan/traffic.hpp"

namespace restride::plan {
namespace {

using ::testing::ElementsAre;
using ::testing::FieldsAre;

TensorView floats(const Layout& layout) { return {nullptr, DType::float32, layout}; }

Problem to_row_major(const Layout& layout) { return {floats(layout), floats(Layout::contiguous(layout.shape())), {}}; }

TEST(Problem, MergesWhereEveryOperandAllows) {
  const Layout nchw = Layout::contiguous({2, 3, 1, 4, 5});
  EXPECT_THAT(to_row_major(nchw).axes, ElementsAre(FieldsAre(120, Offsets{4, 4})));
  EXPECT_THAT(
      to_row_major(nchw.permute({0, 2, 3, 4, 1})).axes,
      ElementsAre(FieldsAre(3, Offsets{80, 4}), FieldsAre(20, Offsets{4, 12}), FieldsAre(2, Offsets{240, 240})));

  const CopyOptions per_channel{.scale = floats(Layout::contiguous({3, 1, 1, 1}))};
  EXPECT_THAT(Problem(floats(nchw), floats(nchw), per_channel).axes,
              ElementsAre(FieldsAre(20, Offsets{4, 4, 0}), FieldsAre(3, Offsets{80, 80, 4}),
                          FieldsAre(2, Offsets{240, 240, 0})));
}

TEST(Problem, WalksAReversedDestinationForwards) {
  const Layout forwards = Layout::contiguous({5});
  const Problem problem(floats(forwards), floats(forwards.flip(0)), {});
  EXPECT_THAT(problem.axes, ElementsAre(FieldsAre(5, Offsets{-4, 4})));
  EXPECT_EQ(problem.origin, (Offsets{16, -16}));
}

TEST(Footprint, CountsShortGapsAsPartOfARun) {
  const Axes axes{{10, {-8}}, {3, {0}}, {4, {100}}, {2, {5000}}};
  const Footprint footprint(axes, kSrc, 4);
  EXPECT_EQ(footprint.begin, -72);
  EXPECT_EQ(footprint.run_bytes, 376);
  EXPECT_EQ(footprint.runs(), 2);
  EXPECT_EQ(footprint.lines(), 12);
}

TEST(Traffic, ANaiveTransposeLoadsALinePerElementOnceAColumnOutgrowsTheCache) {
  const auto lines = [](std::int64_t n) {
    return count_line_traffic(to_row_major(Layout::column_major({n, n})).axes, 4, 4, 32 * 1024);
  };
  EXPECT_EQ(lines(256), 2 * 256 * 256 / 16);
  EXPECT_EQ(lines(1024), 1024 * 1024 + 1024 * 1024 / 16);
}

TEST(Tiling, ManyShortAxesTileAsTwoLongOnesDo) {
  const TileGoals goals{.src_run = 256, .dst_run = 128};
  for (const Shape& shape : {Shape{1024, 1024}, Shape(20, 2)}) {
    const Problem problem = to_row_major(Layout::column_major(shape));
    const Axes tile = Tiling(problem, goals).tile_axes(problem.axes);
    EXPECT_EQ(Footprint(tile, kSrc, 4).run_bytes, 256);
    EXPECT_EQ(Footprint(tile, kDst, 4).run_bytes, 128);
  }
}

TEST(Tiling, ShortensAFewTilesToSuitTheWorkers) {
  const auto panels = [](const Layout& layout, int workers) {
    const Problem problem = to_row_major(layout);
    Tiling tiling(problem, {.src_run = 40'000, .dst_run = 4000});
    tiling.even_out(problem.axes, workers);
    return tiling.panels;
  };
  EXPECT_EQ(panels(Layout::contiguous({30'000}), 1), 3);
  EXPECT_EQ(panels(Layout::contiguous({30'000}), 2), 4);
  EXPECT_EQ(panels(Layout::contiguous({210'000}), 16), 32);
  EXPECT_EQ(panels(Layout::contiguous({210'000}), 2), 21) << "too little to gain";
  EXPECT_EQ(panels(Layout::contiguous({3, 3200, 3}).swap_axes(1, 2), 2), 6) << "whole images are cut too";
}

TEST(TileWalk, VisitsEachElementOnce) {
  int with_two_edges = 0;
  for (std::uint64_t seed = 0; seed < 2000; ++seed) {
    testing::Dice dice(seed);
    const Shape shape =
        seed % 2 == 0 ? random_shape(dice, 3000) : Shape{dice.between(1, 4) * 8, dice.between(1, 9) * 8};
    const Problem problem(random_view(dice, DType::int64, shape, true), random_view(dice, DType::int64, shape, false),
                          {});
    Tiling tiling(problem, {dice.between(1, 199), dice.between(1, 199), dice.between(0, 999), dice.between(0, 4999),
                            dice.between(0, 4999)});
    tiling.even_out(problem.axes, static_cast<int>(dice.between(1, 40)));
    with_two_edges += tiling.edges.size() == 2 ? 1 : 0;

    std::multiset<Offsets> expected;
    for_each_offset(problem.axes, problem.origin, [&](const Offsets& element) { expected.insert(element); });
    std::multiset<Offsets> visited;
    std::set<int> shapes;
    PanelWalk panels(problem, tiling, dice.between(0, tiling.panels - 1));
    TileWalk tiles(problem, tiling);
    for (std::int64_t left = tiling.panels; left > 0; --left, panels.next()) {
      tiles.enter(panels.panel());
      do {
        ASSERT_LT(tiles.tile().track, tiling.count_tracks(problem));
        shapes.insert(tiles.tile().shape);
        for_each_offset(tiling.tile_axes(problem.axes, tiles.tile().shape), tiles.tile().origin,
                        [&](const Offsets& element) { visited.insert(element); });
      } while (tiles.next());
    }
    ASSERT_TRUE(visited == expected) << "seed " << seed;
    ASSERT_LE(std::ssize(shapes), tiling.count_shapes());
  }
  EXPECT_GE(with_two_edges, 20);
}

}  // namespace
}  // namespace restride::plan
