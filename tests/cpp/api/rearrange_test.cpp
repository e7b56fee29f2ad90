#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <numeric>
#include <string>
#include <vector>

#include "restride/restride.hpp"

namespace restride {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

std::vector<int> counting(std::int64_t size) {
  std::vector<int> values(size);
  std::iota(values.begin(), values.end(), 0);
  return values;
}

/// Rearranges 0, 1, 2... as `layout` shows them, and allows no temporary.
std::vector<int> rearranged(const Layout& layout, std::string_view pattern, const AxisSizes& sizes = {}) {
  const std::vector<int> src = counting(layout.bounds().end);
  std::vector<int> dst(layout.size(), -1);
  const Layout result = Layout::contiguous(rearranged_shape(layout.shape(), pattern, sizes));
  rearrange({src.data(), layout}, pattern, sizes, {dst.data(), result}, {.memory = std::pmr::null_memory_resource()});
  return dst;
}

TEST(Rearrange, GivesTheShapesThatEinopsDoes) {
  EXPECT_EQ(rearranged_shape({2, 5, 12}, "b n (h d) -> (b h) n d", {{"h", 3}}), (Shape{6, 5, 4}));
  EXPECT_EQ(rearranged_shape({2, 3, 4, 5}, "a ... b -> b ... a"), (Shape{5, 3, 4, 2}));
  EXPECT_EQ(rearranged_shape({2, 3, 4, 5}, "a ... -> (... a)"), (Shape{120}));
  EXPECT_EQ(rearranged_shape({2}, "a ... -> ... a"), (Shape{2}));
  EXPECT_EQ(rearranged_shape({2}, "a ... -> (...) a"), (Shape{1, 2}));
  EXPECT_EQ(rearranged_shape({1, 2, 1}, "() a 1 -> 1 (a 1) ()"), (Shape{1, 2, 1}));
  EXPECT_EQ(rearranged_shape({}, "->"), Shape{});
  EXPECT_EQ(rearranged_shape({0, 3}, "(a b) c -> a (b c)", {{"b", 2}}), (Shape{0, 6}));
  EXPECT_EQ(rearranged_shape({6, 4}, "\t(h_1 höhe)(w)->w\n höhe h_1 ", {{"h_1", 2}, {"w", 4}}), (Shape{4, 3, 2}));
  EXPECT_EQ(rearranged_shape({2, 3}, "a … -> ... a"), (Shape{3, 2}));
}

TEST(Rearrange, ListsAPatternsNames) {
  EXPECT_THAT(pattern_axes("b ... (h 1 d) -> d h b ..."), ElementsAre("b", "h", "d"));
  EXPECT_THROW((void)pattern_axes("a -> b"), Error);
}

TEST(Rearrange, SplitsReordersAndJoins) {
  EXPECT_THAT(rearranged(Layout::contiguous({6}), "(a b) -> (b a)", {{"a", 2}}), ElementsAre(0, 3, 1, 4, 2, 5));
  EXPECT_THAT(rearranged(Layout::contiguous({2, 2, 2}), "... c -> (c ...)"), ElementsAre(0, 2, 4, 6, 1, 3, 5, 7));
  EXPECT_THAT(rearranged(Layout::contiguous({2, 4}), "h (w p) -> w (h p)", {{"p", 2}}),
              ElementsAre(0, 1, 4, 5, 2, 3, 6, 7));
  EXPECT_THAT(rearranged(Layout::contiguous({}), "-> 1 1"), ElementsAre(0));
  EXPECT_THAT(rearranged(Layout::contiguous({0, 3}), "a b -> (b a)"), ElementsAre());
}

TEST(Rearrange, JoinsAxesThatNoViewCould) {
  EXPECT_THAT(rearranged(Layout(0, {2, 2, 2}, {1, 2, 4}), "a b c -> (a b c)"), ElementsAre(0, 4, 2, 6, 1, 5, 3, 7));
  EXPECT_THAT(rearranged(Layout(6, {4, 2}, {-2, 0}), "(a b) c -> (b c a)", {{"a", 2}}),
              ElementsAre(6, 2, 6, 2, 4, 0, 4, 0));
}

TEST(Rearrange, WritesOnlyTheElementsOfAStridedDestination) {
  const std::vector<int> src = counting(4);
  std::vector<int> dst(8, -1);
  rearrange({src.data(), Layout::contiguous({2, 2})}, "a b -> (b a)", {}, {dst.data(), Layout(7, {4}, {-2})});
  EXPECT_THAT(dst, ElementsAre(-1, 3, -1, 1, -1, 2, -1, 0));
}

TEST(Rearrange, NamesMayOutnumberTheHighestRank) {
  std::string names;
  AxisSizes sizes;
  for (int i = 0; i < 100; ++i) {
    sizes.emplace_back("n" + std::to_string(i), 1);
    names += sizes.back().first + ' ';
  }
  EXPECT_THAT(rearranged(Layout::contiguous({2, 2}), "(" + names + "a) b -> (b a " + names + ")", sizes),
              ElementsAre(0, 2, 1, 3));
  EXPECT_THAT([&] { (void)rearranged_shape({1}, "(" + names + ") -> " + names, sizes); },
              ::testing::ThrowsMessage<Error>(HasSubstr("more than 64 axes")));
}

TEST(Rearrange, ScaleAndShiftBroadcastToTheResult) {
  const std::vector<int> src = counting(8);
  const std::vector<float> scale{1, 10, 100, 1000};
  const std::vector<double> shift{0.25, 0.5};
  std::vector<float> dst(8);
  const TensorView from(src.data(), Layout::contiguous({2, 2, 2}));
  const TensorView to(dst.data(), Layout::contiguous({2, 4}));
  CopyOptions options{.scale = TensorView(scale.data(), Layout::contiguous({4})),
                      .shift = TensorView(shift.data(), Layout::contiguous({2, 1}))};
  rearrange(from, "a b c -> c (a b)", {}, to, options);
  EXPECT_THAT(dst, ElementsAre(0.25, 20.25, 400.25, 6000.25, 1.5, 30.5, 500.5, 7000.5));
  options.shift = TensorView(shift.data(), Layout::contiguous({2}));
  EXPECT_THAT(
      [&] { rearrange(from, "a b c -> c (a b)", {}, to, options); },
      ::testing::ThrowsMessage<Error>(HasSubstr("shift of shape (2) does not broadcast to the result's shape (2, 4)")));
}

TEST(Rearrange, ErrorsShowThePatternTheShapeAndTheCause) {
  struct Bad {
    std::string pattern;
    AxisSizes sizes;
    const char* cause;
  };
  constexpr std::int64_t kHuge = std::int64_t{1} << 40;
  for (const Bad& bad : std::vector<Bad>{
           {"a b", {}, "exactly one '->'"},
           {"a b -> a b -> a b", {}, "exactly one '->'"},
           {"a b -> a", {}, "'b' appears only on the left"},
           {"a b -> a b ...", {}, "'...' appears only on the right"},
           {"a a -> a", {}, "'a' appears twice on the left"},
           {"... ... -> ...", {}, "'...' appears twice"},
           {"a (...) -> a ...", {}, "cannot be in parentheses"},
           {"((a) b) -> a b", {}, "nested"},
           {"a (b -> a b", {}, "has no ')'"},
           {"a b -> a b)", {}, "has no '('"},
           {"a, b -> a b", {}, "'a,' is not an axis name"},
           {"_ b -> _ b", {}, "'_' is not an axis name"},
           {"a_ b -> a_ b", {}, "'a_' is not an axis name"},
           {"2a b -> 2a b", {}, "'2a' is not an axis name"},
           {"a .. -> a ..", {}, "'..' is not an axis name"},
           {"(a 2) b -> a b 2", {}, "1, not 2"},
           {"a b c -> a b c", {}, "has 3 axes, but the source has 2"},
           {"a b c ... -> a b c ...", {}, "at least 3 axes"},
           {"1 b -> b", {}, "of extent 6, cannot be read as ()"},
           {"(h w) c -> h w c", {}, "(h w): give sizes"},
           {"(h w) c -> h w c", {{"h", 4}}, "(h=4 w): it is not a multiple of 4"},
           {"(h w) c -> h w c", {{"h", 0}}, "beside a size of 0"},
           {"(h w) c -> h w c", {{"h", kHuge}, {"w", kHuge}}, "past 64 bits"},
           {"a b -> a b", {{"b", 5}}, "(b=5): that has extent 5"},
           {"a b -> a b", {{"c", 1}}, "'c', which is not an axis"},
           {"a b -> a b", {{"a", -1}}, "'a' is negative"},
           {"a b -> a b", {{"a", 6}, {"a", 6}}, "'a' is given twice"},
       }) {
    EXPECT_THAT(
        [&] { (void)rearranged_shape({6, 4}, bad.pattern, bad.sizes); },
        ::testing::ThrowsMessage<Error>(::testing::AllOf(
            ::testing::StartsWith("rearrange: \"" + bad.pattern + "\" on shape (6, 4): "), HasSubstr(bad.cause))));
  }
  EXPECT_THAT([&] { (void)rearranged_shape({0, kHuge, kHuge}, "a b c -> a (b c)"); },
              ::testing::ThrowsMessage<Error>(HasSubstr("does not fit")));
}

TEST(Rearrange, LimitsThePatternsLength) {
  std::string pattern = "a -> a";
  pattern.resize(kMaxPatternLength, ' ');
  EXPECT_EQ(rearranged_shape({2}, pattern), Shape{2});
  EXPECT_THAT([&] { (void)rearranged_shape({2}, pattern + ' '); },
              ::testing::ThrowsMessage<Error>(
                  ::testing::StrEq("rearrange: the pattern has 4097 bytes, and the limit is 4096")));
}

TEST(Rearrange, RefusesABadDestinationUnderItsOwnName) {
  std::vector<int> data = counting(6);
  const TensorView view(data.data(), Layout::contiguous({2, 3}));
  EXPECT_THAT(
      [&] { rearrange(view, "a b -> b a", {}, view); },
      ::testing::ThrowsMessage<Error>(HasSubstr("the result has shape (3, 2), but the destination has (2, 3)")));
  EXPECT_THAT([&] { rearrange(view, "a b -> a b", {}, view.as_readonly()); },
              ::testing::ThrowsMessage<Error>(HasSubstr("on shape (2, 3): the destination is read-only")));
  EXPECT_EQ(data, counting(6));
}

}  // namespace
}  // namespace restride
