// Layouts and stride patterns by example: known traps, errors, value semantics and JSON.
#include "restride/layout.hpp"

#include <array>
#include <cstdlib>
#include <list>
#include <sstream>
#include <unordered_set>

#include "restride/json.hpp"
#include "restride/overlap.hpp"
#include "restride/stride_pattern.hpp"
#include "vocabulary/support.hpp"

namespace {
thread_local int allocations = 0;
}

[[gnu::noinline]] void* operator new(std::size_t bytes) {
  ++allocations;
  if (void* memory = std::malloc(bytes)) return memory;
  throw std::bad_alloc();
}
[[gnu::noinline]] void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  return std::malloc(bytes);
}
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::size_t /*bytes*/) noexcept { std::free(memory); }

namespace restride::test {
namespace {

using nlohmann::json;
using testing::ElementsAre;

static_assert(std::bidirectional_iterator<IndexIter::Iterator>);
static_assert(std::ranges::bidirectional_range<IndexIter>);
static_assert(std::ranges::contiguous_range<Shape>);
static_assert(std::is_nothrow_move_constructible_v<Layout> && std::totally_ordered<Layout>);

TEST(Dims, ComesFromAnyIntegerRange) {
  const std::size_t two = 2;
  const short plain[] = {2, 3};
  for (const Shape& shape : {Shape{two, two + 1}, Shape(std::vector<int>{2, 3}), Shape(std::list<unsigned>{2, 3}),
                             Shape(std::array<std::size_t, 2>{2, 3}), Shape(plain)}) {
    EXPECT_THAT(shape, ElementsAre(2, 3));
  }
  EXPECT_THAT(Shape{5}, ElementsAre(5));
  EXPECT_THAT(Shape(2, 7), ElementsAre(7, 7));
  EXPECT_ERROR(Shape{SIZE_MAX}, overflow, "18446744073709551615");
  const std::vector<std::size_t> huge{SIZE_MAX};
  EXPECT_ERROR(Strides(huge.begin(), huge.end()), overflow, "18446744073709551615");
}

TEST(Dims, ComesFromABracedListOfMixedTypes) {
  const std::size_t two = 2;
  EXPECT_THAT((Shape{two, -1, std::integral_constant<int, 3>()}), ElementsAre(2, -1, 3));
  EXPECT_ERROR((Strides{SIZE_MAX, 1}), overflow, "18446744073709551615");
  static_assert(!std::is_convertible_v<double, detail::AnyInteger>);
}

TEST(Dims, ChecksAtAndInsertsRanges) {
  Shape shape{1, 2, 3, 4, 5};
  shape.at(4) = 9;
  EXPECT_ERROR(shape.at(5), out_of_range, "index 5");
  shape.insert(shape.begin() + 1, shape.cbegin(), shape.cend());
  EXPECT_THAT(shape, ElementsAre(1, 1, 2, 3, 4, 9, 2, 3, 4, 9));
}

TEST(IndexIter, HasAContainersTypeNames) {
  EXPECT_THAT(IndexIter(Layout(4, {2}, {-3})), ElementsAre(IndexIter::Item{{0}, 4}, IndexIter::Item{{1}, 1}));
}

TEST(Dims, BehavesAsAVectorOnBothSidesOfItsInlineCapacity) {
  Random random(2);
  Dims dims;
  std::vector<int64_t> model;
  for (int64_t step = 0; step < 5000; ++step) {
    const int64_t at = random.between(0, std::ssize(model));
    const int64_t count = random.between(0, std::ssize(model) - at);
    Dims other(random.between(0, 20), -1);
    if (step % 4 == 0) {
      dims.insert(dims.begin() + at, step % 7, step);
      model.insert(model.begin() + at, step % 7, step);
    } else if (step % 4 == 1) {
      dims.erase(dims.begin() + at, dims.begin() + at + count);
      model.erase(model.begin() + at, model.begin() + at + count);
    } else if (step % 4 == 2) {
      other = dims;
      dims = std::move(other);
    } else if (!model.empty()) {
      dims.push_back(dims.front());
      model.push_back(model.front());
    }
    ASSERT_EQ(dims, model);
  }
}

TEST(Layout, RankZeroHasOneElement) {
  const Layout scalar(7, {}, {});
  EXPECT_EQ(scalar.size(), 1);
  EXPECT_TRUE(scalar.is_contiguous() && scalar.is_column_major() && scalar.is_dense() && scalar.is_square());
  EXPECT_EQ(scalar.reshaped({1, -1}).shape(), Shape({1, 1}));
  EXPECT_EQ(IndexIter(scalar).begin()->offset, 7);
}

TEST(Layout, DenseConstructors) {
  EXPECT_EQ(Layout::contiguous({2, 3, 4}), Layout(0, {2, 3, 4}, {12, 4, 1}));
  EXPECT_EQ(Layout::column_major({2, 3, 4}), Layout(0, {2, 3, 4}, {1, 2, 6}));
  EXPECT_EQ(Layout::contiguous({2, 0, 4}).strides(), Strides({4, 4, 1}));
  EXPECT_TRUE(Layout::contiguous({3, 3, 3}).is_square());
  EXPECT_FALSE(Layout::contiguous({3, 3, 2}).is_square());
}

TEST(Layout, ReplacesFields) {
  const Layout layout(5, {2, 3}, {1, 2});
  EXPECT_EQ(layout.with_offset(-1), Layout(-1, {2, 3}, {1, 2}));
  EXPECT_EQ(layout.with_shape_c({4, 2, 2}), Layout(5, {4, 2, 2}, {4, 2, 1}));
  EXPECT_EQ(layout.with_shape_unchecked({6}).with_strides_unchecked({-1}), Layout(5, {6}, {-1}));
  EXPECT_ERROR(layout.with_offset(INT64_MAX - 2), overflow, "with_offset");
}

TEST(Layout, KeepsTheStrideOfAnAxisOfExtentOne) {
  const Layout layout(0, {1, 2, 3, 4}, {24, 1, 8, 2});
  EXPECT_EQ(layout.reshaped({1, 2, 3, 4}), layout);
  EXPECT_EQ(layout.reshaped({1, -1, 3, 4}), layout);
  EXPECT_EQ(Layout(3, {1, 1}, {7, 9}).broadcast_as({2, 1, 5}), Layout(3, {2, 1, 5}, {0, 7, 0}));
}

TEST(Layout, FlatteningColumnMajorNeedsACopy) {
  Layout layout(0, {2, 2, 2}, {1, 2, 4});
  EXPECT_ERROR(layout.reshape({8}), needs_copy,
               "reshape: (2, 2, 2) with strides (1, 2, 4) cannot be viewed as (8): axes 1 and 2 are not adjacent");
  EXPECT_EQ(layout, Layout::column_major({2, 2, 2}));
  EXPECT_THAT(offsets(layout), ElementsAre(0, 4, 2, 6, 1, 5, 3, 7));
}

TEST(Layout, AddsABatchAxisToAChannelsLastImage) {
  Layout image(0, {3, 224, 224}, {1, 672, 3});
  image.reshape({1, 3, 224, 224});
  EXPECT_EQ(image.squeeze(0), Layout(0, {3, 224, 224}, {1, 672, 3}));
}

TEST(Layout, PermutesAsNumPyDoes) {
  EXPECT_EQ(Layout::contiguous({2, 3, 4}).permute({1, 2, 0}), Layout(0, {3, 4, 2}, {4, 1, 12}));
}

TEST(Layout, HugeStepsDoNotWrap) {
  const Layout wide(0, {5}, {power_of_two(60)});
  EXPECT_EQ(wide.slice(0, {}, {}, power_of_two(62)), Layout(0, {1}, {power_of_two(60)}));
  EXPECT_EQ(wide.slice(0, {}, {}, INT64_MIN), Layout(power_of_two(62), {1}, {power_of_two(60)}));
  EXPECT_ERROR(Layout(0, {9}, {power_of_two(60)}), overflow, "span");
  EXPECT_ERROR(Layout(0, {2, 2}, {power_of_two(62), -power_of_two(62)}), overflow, "span");
  EXPECT_ERROR(Layout(0, {2}, {INT64_MIN}), overflow, "span");
  EXPECT_ERROR(Layout(0, {power_of_two(32), power_of_two(32)}, {0, 0}), overflow, "size");
  EXPECT_ERROR(Layout::contiguous({2, power_of_two(32), power_of_two(32)}), overflow, "contiguous");
  EXPECT_EQ(Layout(0, {power_of_two(40), power_of_two(40), 0}, {INT64_MAX, 1, 1}).size(), 0);
}

TEST(Layout, OffsetsAreSixtyFourBit) {
  const TensorView floats = TensorView::from_byte_strides(nullptr, DType::float32, {268435457}, {8});
  EXPECT_EQ(floats.byte_bounds().end, power_of_two(31) + 4);
  for (const int64_t side : {5800, 8200}) {
    const Layout reversed = Layout::contiguous({side, side, 64}).reverse_axes();
    EXPECT_EQ(reversed.offset_of({63, side - 1, side - 1}), (side * side * 64) - 1);
    EXPECT_EQ(IndexIter(reversed).rbegin()->offset, (side * side * 64) - 1);
  }
}

TEST(Layout, ErrorsNameTheOperationAndTheValues) {
  const Layout a = Layout::contiguous({2, 3});
  EXPECT_ERROR(Layout(0, {2, 3}, {1}), invalid_argument, "(2, 3) with strides (1) at offset 0: their ranks differ");
  EXPECT_ERROR(Layout(0, {0, -3}, {1, 1}), invalid_argument, "negative");
  EXPECT_ERROR(Layout::contiguous(Shape(kMaxRank, 1)).unsqueeze(0), invalid_argument, "above 64");
  EXPECT_ERROR(a.flip(2), out_of_range, "flip: axis 2 is out of range for rank 2");
  EXPECT_ERROR(a.swap_axes(0, -3), out_of_range, "swap_axes: axis -3");
  EXPECT_ERROR(a.permute({0}), invalid_argument, "permute: axes (0)");
  EXPECT_ERROR(a.permute({1, -1}), invalid_argument, "repeat axis 1");
  EXPECT_ERROR(a.slice(0, 0, 1, 0), invalid_argument, "slice: the step");
  EXPECT_ERROR(a.select(1, 3), out_of_range, "select: index 3");
  EXPECT_ERROR(a.squeeze(0), invalid_argument, "squeeze: axis 0 of (2, 3)");
  EXPECT_ERROR(a.diagonal(0, 1, -1), invalid_argument, "same axis");
  EXPECT_ERROR(a.sliding_window(0, 3), invalid_argument, "window of 3");
  EXPECT_ERROR(a.sliding_window(0, 1, 0), invalid_argument, "step is 0");
  EXPECT_ERROR(a.broadcast_as({2, 4}), invalid_argument, "(2, 3) does not broadcast to (2, 4)");
  EXPECT_ERROR(a.broadcast_as({3}), invalid_argument, "more axes");
  EXPECT_ERROR(a.broadcast_as({-1, 2, 3}), invalid_argument, "negative");
  EXPECT_ERROR(a.offset_of({1}), invalid_argument, "rank");
  EXPECT_ERROR(a.offset_of({2, 0}), out_of_range, "offset_of: index 2");
  EXPECT_ERROR(a.try_reshape({7}), invalid_argument, "6 elements, not 7");
  EXPECT_ERROR(a.reshaped({4, -1}), invalid_argument, "multiple of 4");
  EXPECT_ERROR(a.reshaped({-1, -1}), invalid_argument, "only one");
  EXPECT_ERROR(a.reshaped({-2, -3}), invalid_argument, "negative");
  EXPECT_ERROR(Layout::contiguous({0}).reshaped({0, -1}), invalid_argument, "ambiguous");
  EXPECT_ERROR(Layout::contiguous({0}).reshaped({power_of_two(32), power_of_two(32)}), overflow, "reshape");
  EXPECT_FALSE(a.try_broadcast_as({2, 4}) || Layout::try_make(0, {-1}, {1}));
}

TEST(Layout, OrdersHashesAndPrints) {
  const Layout rising[] = {{-1, {9}, {9}}, {0, {2}, {9}}, {0, {2, 1}, {1, 1}},
                           {0, {3}, {-1}}, {0, {3}, {1}}, {0, {1}, {3}}};
  std::unordered_set<std::size_t> hashes;
  for (const Layout& layout : rising) {
    hashes.insert(std::hash<Layout>{}(layout));
    hashes.insert(std::hash<Layout>{}(layout.transpose().transpose()));
  }
  EXPECT_EQ(hashes.size(), std::size(rising));
  for (int i = 0; i < 4; ++i) EXPECT_LT(rising[i], rising[i + 1]);
  EXPECT_EQ((std::ostringstream() << rising[2]).str(), "Layout(offset=0, shape=(2, 1), strides=(1, 1))");
}

// Every operation, with operands and results of at most `rank` axes.
int count_allocations(int rank) {
  static const float storage[1024] = {};
  const int before = allocations;
  const Layout a = Layout::contiguous(Shape(rank, 2));
  const Layout b = a.select(0, 1);
  Dims axes;
  for (int i = rank; i-- > 0;) axes.push_back(i);
  Layout in_place = b;
  in_place.reshape(a.slice(0, 0, 1).shape());
  in_place.reverse();
  const Layout results[] = {Layout(1, a.shape(), a.strides()),
                            Layout::column_major(a.shape()),
                            a.permute(axes),
                            a.swap_axes(0, 1),
                            a.transpose(),
                            a.flip(1),
                            a.remove_axis(2),
                            b.unsqueeze(0).squeeze(),
                            a.diagonal(),
                            b.sliding_window(0, 2),
                            b.broadcast_as(a.shape()),
                            a.coalesce(),
                            a.with_offset(3),
                            b.with_shape_c(a.shape()),
                            in_place};
  std::size_t sum = a.transpose().try_reshape({-1}) ? 1 : 0;
  for (const Layout& result : results) {
    sum += std::hash<Layout>{}(result) + (result < a) + result.is_dense() + result.is_contiguous();
    for (const auto& item : IndexIter(result)) sum += result.offset_of(item.index);
    const TensorView view(storage, result);
    sum += static_cast<int>(overlaps(view, TensorView(storage + 1, a))) + static_cast<int>(self_overlaps(view));
    sum += view.layout().rank();
  }
  const volatile std::size_t used = sum;
  static_cast<void>(used);
  return allocations - before;
}

TEST(Layout, AllocatesOnlyAboveRankEight) {
  EXPECT_EQ(count_allocations(8), 0);
  EXPECT_GT(count_allocations(9), 0);
}

TEST(StridePattern, Factories) {
  EXPECT_EQ(StridePattern::row_major({2, 3, 4}), (StridePattern{{12, 4, 1}, true, 0}));
  EXPECT_EQ(StridePattern::column_major({2, 3, 4}), (StridePattern{{1, 2, 6}, true, 0}));
  EXPECT_EQ(StridePattern::row_major({}), StridePattern::custom({}));
  EXPECT_TRUE(StridePattern::custom({1}).is_contiguous);
  EXPECT_FALSE(StridePattern::custom({3, 1}).is_contiguous);
  EXPECT_TRUE(StridePattern::of(Layout::contiguous({2, 3}).transpose().flip(0)).is_contiguous);
  EXPECT_FALSE(StridePattern::of(Layout(0, {2, 3}, {4, 1})).is_contiguous);
  EXPECT_TRUE(StridePattern::custom({9, 1}).is_vectorizable());
  EXPECT_FALSE(StridePattern::custom({1, 9}).is_vectorizable() || StridePattern::custom({}).is_vectorizable());
}

TEST(StridePattern, Alignment) {
  const StridePattern plain = StridePattern::custom({2});
  EXPECT_EQ(to_string(plain.with_alignment(64)), "StridePattern(strides=(2), is_contiguous=false, alignment=64)");
  EXPECT_NE(plain.with_alignment(64), plain);
  EXPECT_NE(std::hash<StridePattern>{}(plain.with_alignment(64)), std::hash<StridePattern>{}(plain));
  EXPECT_EQ(plain.with_alignment(64).with_alignment(0), plain);
  for (const int64_t bytes : {int64_t{48}, int64_t{-4}, INT64_MIN}) {
    EXPECT_ERROR(plain.with_alignment(bytes), invalid_argument, "power of two");
  }
}

TEST(StridePattern, CostRisesWithTheSmallestStrideUpToACacheLine) {
  EXPECT_EQ(StridePattern::column_major({5, 7}).access_cost(), 1.0);
  EXPECT_EQ(StridePattern::custom({100, -2, 0}).access_cost(), 2.25);
  EXPECT_EQ(StridePattern::custom({INT64_MIN}).access_cost(8), 8.25);
  for (const int64_t itemsize : {1, 4, 12, 200}) {
    double previous = 1.0 + 1e-9;
    for (int64_t stride = 0; stride < 100; ++stride) {
      const double cost = StridePattern::custom({0, stride}).access_cost(itemsize);
      EXPECT_GE(cost, previous);
      previous = cost;
    }
  }
  EXPECT_ERROR(StridePattern().access_cost(0), invalid_argument, "access_cost");
}

TEST(Json, RoundTrips) {
  const Layout layout(INT64_MAX - 1, {2, 1}, {-3, INT64_MIN});
  EXPECT_EQ(json(layout).dump(), R"({"offset":9223372036854775806,"shape":[2,1],"strides":[-3,-9223372036854775808]})");
  EXPECT_EQ(json::parse(json(layout).dump()).get<Layout>(), layout);
  EXPECT_EQ(json(Layout()).dump(), R"({"offset":0,"shape":[],"strides":[]})");
  const StridePattern pattern = StridePattern::row_major({2, 3}).with_alignment(16);
  EXPECT_EQ(json(pattern).dump(), R"({"alignment":16,"is_contiguous":true,"strides":[3,1]})");
  EXPECT_EQ(json(pattern).get<StridePattern>(), pattern);
}

TEST(Json, Validates) {
  const auto layout = [](const char* text) { return json::parse(text).get<Layout>(); };
  const auto pattern = [](const char* text) { return json::parse(text).get<StridePattern>(); };
  EXPECT_ERROR(layout("[]"), invalid_argument, "key 'offset'");
  EXPECT_ERROR(layout(R"({"offset":0,"shape":[2]})"), invalid_argument, "key 'strides'");
  EXPECT_ERROR(layout(R"({"offset":0,"shape":2,"strides":[1]})"), invalid_argument, "not a list");
  EXPECT_ERROR(layout(R"({"offset":0,"shape":[2.5],"strides":[1]})"), invalid_argument, "2.5");
  EXPECT_ERROR(layout(R"({"offset":9223372036854775808,"shape":[],"strides":[]})"), invalid_argument, "64-bit");
  EXPECT_ERROR(layout(R"({"offset":0,"shape":[-2],"strides":[1]})"), invalid_argument, "negative");
  EXPECT_ERROR(pattern(R"({"strides":[],"is_contiguous":1,"alignment":0})"), invalid_argument, "true or false");
  EXPECT_ERROR(pattern(R"({"strides":[],"is_contiguous":true,"alignment":3})"), invalid_argument, "power of two");
}

}  // namespace
}  // namespace restride::test
