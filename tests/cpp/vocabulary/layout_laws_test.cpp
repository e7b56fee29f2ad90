// Each operation's law, checked at every coordinate of random layouts.
#include <algorithm>
#include <functional>
#include <optional>

#include "restride/layout.hpp"
#include "vocabulary/support.hpp"

namespace restride::test {
namespace {

constexpr int kTrials = 3000;

class LayoutLaw : public testing::Test {
 protected:
  // Sets `a` to one random layout after another, and `axis` to one of its axes, which `spelled` may count from the end.
  void for_layouts(int64_t least_rank, const std::function<void()>& body) {
    for (int trial = 0; trial < kTrials && !HasFailure(); ++trial) {
      a = random.layout(least_rank);
      SCOPED_TRACE(a);
      if (a.rank() > 0) axis = random.between(0, a.rank() - 1);
      spelled = random.respell(axis, a.rank());
      body();
    }
  }

  // `result` has this shape, and each of its elements is the element of `a` that `to_source` names.
  void expect_law(const Layout& result, const Shape& shape, const std::function<void(Dims&)>& to_source) const {
    ASSERT_EQ(result.shape(), shape);
    std::vector<int64_t> expected;
    for (Dims index : coordinates(shape)) {
      to_source(index);
      expected.push_back(a.offset_of(index));
    }
    EXPECT_EQ(offsets(result), expected) << result;
  }

  [[nodiscard]] Shape with_extent(int64_t extent) const {
    Shape shape = a.shape();
    shape[axis] = extent;
    return shape;
  }

  Random random{1};
  Layout a;
  int64_t axis = 0;
  int64_t spelled = 0;
};

bool counts_up(const std::vector<int64_t>& values) {
  return std::adjacent_find(values.begin(), values.end(), [](int64_t x, int64_t y) { return y != x + 1; }) ==
         values.end();
}

// The only strides that could give these offsets, if they do.
bool can_view(const std::vector<int64_t>& wanted, const Shape& shape) {
  if (wanted.empty()) return true;
  Strides strides = Layout::contiguous(shape).strides();
  for (std::size_t i = 0; i < shape.size(); ++i) strides[i] = shape[i] > 1 ? wanted[strides[i]] - wanted[0] : 0;
  return offsets(Layout(wanted[0], shape, strides)) == wanted;
}

TEST_F(LayoutLaw, OffsetsAndIteration) {
  for_layouts(0, [&] {
    std::vector<IndexIter::Item> expected;
    for (const Dims& index : coordinates(a.shape())) {
      expected.push_back({index, a.offset() + dot(index, a.strides())});
      EXPECT_EQ(a.offset_of(index), expected.back().offset);
    }
    const IndexIter range(a);
    EXPECT_EQ(range.size(), std::ssize(expected));
    EXPECT_TRUE(std::equal(range.begin(), range.end(), expected.begin(), expected.end()));
    EXPECT_TRUE(std::equal(range.rbegin(), range.rend(), expected.rbegin(), expected.rend()));
  });
}

TEST_F(LayoutLaw, FlagsAndBounds) {
  int dense = 0;
  for_layouts(0, [&] {
    std::vector<int64_t> all = offsets(a);
    EXPECT_EQ(a.is_contiguous(), counts_up(all));
    EXPECT_EQ(a.is_column_major(), counts_up(offsets(a.transpose())));
    std::sort(all.begin(), all.end());
    EXPECT_EQ(a.is_dense(), counts_up(all));
    dense += a.is_dense() ? 1 : 0;
    const Bounds bounds = all.empty() ? Bounds{a.offset(), a.offset()} : Bounds{all.front(), all.back() + 1};
    EXPECT_TRUE(a.bounds() == bounds);
    EXPECT_EQ(a.offset_from_low_addr_ptr_to_logical_ptr(), a.offset() - bounds.begin);
  });
  EXPECT_THAT(dense, testing::AllOf(testing::Gt(kTrials / 10), testing::Lt(kTrials * 9 / 10)));
}

TEST_F(LayoutLaw, Permute) {
  for_layouts(0, [&] {
    const Dims axes = random.permutation(a.rank());
    Dims respelled;
    Shape shape;
    for (const int64_t source : axes) {
      respelled.push_back(random.respell(source, a.rank()));
      shape.push_back(a.shape()[source]);
    }
    expect_law(a.permute(respelled), shape, [&](Dims& index) {
      const Dims given = index;
      for (int i = 0; i < a.rank(); ++i) index[axes[i]] = given[i];
    });
  });
}

TEST_F(LayoutLaw, SwapAndReverseAxes) {
  for_layouts(1, [&] {
    const int64_t other = random.between(0, a.rank() - 1);
    Shape shape = a.shape();
    std::swap(shape[axis], shape[other]);
    expect_law(a.swap_axes(spelled, other), shape, [&](Dims& index) { std::swap(index[axis], index[other]); });

    Layout reversed = a;
    reversed.reverse();
    expect_law(reversed, {a.shape().rbegin(), a.shape().rend()},
               [](Dims& index) { std::reverse(index.begin(), index.end()); });
    EXPECT_EQ(a.reverse_axes(), reversed);
    EXPECT_EQ(a.transpose(), reversed);
  });
}

TEST_F(LayoutLaw, Flip) {
  for_layouts(1, [&] {
    expect_law(a.flip(spelled), a.shape(), [&](Dims& index) { index[axis] = a.shape()[axis] - 1 - index[axis]; });
  });
}

TEST_F(LayoutLaw, Slice) {
  for_layouts(1, [&] {
    const int64_t extent = a.shape()[axis];
    const auto bound = [&] { return random.one_in(3) ? std::nullopt : std::optional(random.between(-6, 6)); };
    const std::optional<int64_t> start = bound();
    const std::optional<int64_t> stop = bound();
    const int64_t direction = random.one_in(2) ? 1 : -1;
    const int64_t every = random.between(1, 3);

    // The indices from start up to stop, in the slice's direction.
    const auto place = [&](int64_t position) { return direction * (position < 0 ? position + extent : position); };
    std::vector<int64_t> run;
    for (int64_t i = 0; i < extent; ++i) {
      if ((!start || place(i) >= place(*start)) && (!stop || place(i) < place(*stop))) run.push_back(i);
    }
    if (direction < 0) std::reverse(run.begin(), run.end());
    expect_law(a.slice(spelled, start, stop, direction * every), with_extent((std::ssize(run) + every - 1) / every),
               [&](Dims& index) { index[axis] = run[index[axis] * every]; });
  });
}

TEST_F(LayoutLaw, SelectAndRemoveAxis) {
  for_layouts(1, [&] {
    const int64_t extent = a.shape()[axis];
    if (extent == 0) return EXPECT_ERROR(a.remove_axis(spelled), out_of_range, "remove_axis: index 0");
    const int64_t chosen = random.between(0, extent - 1);
    Shape shape = a.shape();
    shape.erase(shape.begin() + axis);
    expect_law(a.select(spelled, random.respell(chosen, extent)), shape,
               [&](Dims& index) { index.insert(index.begin() + axis, chosen); });
    expect_law(a.remove_axis(spelled), shape, [&](Dims& index) { index.insert(index.begin() + axis, 0); });
  });
}

TEST_F(LayoutLaw, SqueezeAndUnsqueeze) {
  for_layouts(0, [&] {
    const int64_t at = random.between(0, a.rank());
    Shape shape = a.shape();
    shape.insert(shape.begin() + at, 1);
    const Layout longer = a.unsqueeze(random.respell(at, a.rank() + 1));
    expect_law(longer, shape, [&](Dims& index) { index.erase(index.begin() + at); });
    EXPECT_EQ(longer.squeeze(at), a);

    shape.erase(std::remove(shape.begin(), shape.end(), 1), shape.end());
    EXPECT_EQ(a.squeeze().shape(), shape);
    EXPECT_EQ(offsets(a.squeeze()), offsets(a));
  });
}

TEST_F(LayoutLaw, Diagonal) {
  for_layouts(2, [&] {
    const int64_t other = (axis + random.between(1, a.rank() - 1)) % a.rank();
    const int64_t above = random.between(-4, 4);
    std::vector<int64_t> rows;
    for (int64_t row = 0; row < a.shape()[axis]; ++row) {
      if (row + above >= 0 && row + above < a.shape()[other]) rows.push_back(row);
    }
    Shape shape;
    for (int i = 0; i < a.rank(); ++i) {
      if (i != axis && i != other) shape.push_back(a.shape()[i]);
    }
    shape.push_back(std::ssize(rows));
    expect_law(a.diagonal(above, spelled, other), shape, [&](Dims& index) {
      const int64_t row = rows[index.back()];
      index.pop_back();
      for (int i = 0; i < a.rank(); ++i) {
        if (i == axis || i == other) index.insert(index.begin() + i, i == axis ? row : row + above);
      }
    });
  });
}

TEST_F(LayoutLaw, SlidingWindow) {
  for_layouts(1, [&] {
    const int64_t window = random.between(0, a.shape()[axis]);
    const int64_t step = random.between(1, 3);
    int64_t count = 0;
    while ((count * step) + window <= a.shape()[axis]) ++count;
    Shape shape = with_extent(count);
    shape.push_back(window);
    expect_law(a.sliding_window(spelled, window, step), shape, [&](Dims& index) {
      index[axis] = (index[axis] * step) + index.back();
      index.pop_back();
    });
  });
}

TEST_F(LayoutLaw, Broadcast) {
  for_layouts(0, [&] {
    const int64_t added = random.between(0, 2);
    Shape shape(added, 2);
    for (const int64_t extent : a.shape()) shape.push_back(extent == 1 ? random.between(0, 3) : extent);
    expect_law(a.broadcast_as(shape), shape, [&](Dims& index) {
      index.erase(index.begin(), index.begin() + added);
      for (int i = 0; i < a.rank(); ++i) index[i] %= a.shape()[i];
    });
    EXPECT_EQ(a.try_broadcast_as(shape), a.broadcast_as(shape));
  });
}

TEST_F(LayoutLaw, ReshapeGivesAViewExactlyWhenOneExists) {
  int views = 0;
  for_layouts(1, [&] {
    // Deals the size's factors out to the new axes.
    Shape shape(random.between(1, 4), 1);
    const auto any_extent = [&]() -> int64_t& { return shape[random.between(0, std::ssize(shape) - 1)]; };
    if (a.size() == 0) any_extent() = 0;
    for (int64_t left = a.size(), factor = 2; left > 1; ++factor) {
      for (; left % factor == 0; left /= factor) any_extent() *= factor;
    }
    const bool possible = can_view(offsets(a), shape);
    const Shape resolved = shape;
    if (a.size() != 0 && random.one_in(2)) any_extent() = -1;

    ASSERT_EQ(a.try_reshape(shape).has_value(), possible) << shape;
    if (!possible) return EXPECT_ERROR(a.reshaped(shape), needs_copy, "not adjacent");
    ++views;
    EXPECT_EQ(a.reshaped(shape).shape(), resolved);
    EXPECT_EQ(offsets(a.reshaped(shape)), offsets(a));
  });
  EXPECT_THAT(views, testing::AllOf(testing::Gt(kTrials / 10), testing::Lt(kTrials * 9 / 10)));
}

TEST_F(LayoutLaw, CoalesceLeavesNothingToMerge) {
  for_layouts(0, [&] {
    const Layout merged = a.coalesce();
    EXPECT_EQ(offsets(merged), offsets(a));
    EXPECT_EQ(std::count(merged.shape().begin(), merged.shape().end(), 1), 0);
    for (int i = 1; i < merged.rank(); ++i) {
      Shape shape = merged.shape();
      shape[i - 1] *= shape[i];
      shape.erase(shape.begin() + i);
      EXPECT_FALSE(can_view(offsets(a), shape));
    }
  });
}

// Near the limits of 64 bits, an operation either refuses or gives a layout that is valid and within the one it came
// from.
TEST_F(LayoutLaw, ExtremeValuesNeverWrap) {
  const auto extreme = [&] {
    constexpr int64_t kValues[] = {0, 1, 1, 2, 3, power_of_two(31), power_of_two(61), power_of_two(62), INT64_MAX};
    return kValues[random.between(0, std::ssize(kValues) - 1)];
  };
  const auto either_sign = [&] { return random.one_in(2) ? extreme() : -extreme() - random.between(0, 1); };
  int checked = 0;
  for (int trial = 0; trial < 10 * kTrials && !HasFailure(); ++trial) {
    const std::optional<Layout> made = Layout::try_make(either_sign(), {extreme(), extreme(), extreme()},
                                                        {either_sign(), either_sign(), either_sign()});
    if (!made) continue;
    axis = random.between(0, 2);
    const std::function<Layout()> operations[] = {
        [&] { return made->flip(axis); },
        [&] { return made->slice(axis, either_sign(), either_sign(), either_sign()); },
        [&] { return made->select(axis, either_sign()); },
        [&] { return made->diagonal(either_sign(), axis, (axis + 1) % 3); },
        [&] { return made->sliding_window(axis, extreme(), extreme()); },
        [&] { return made->unsqueeze(axis); },
        [&] { return made->reshaped({extreme(), -1}); },
        [&] { return made->coalesce(); },
    };
    try {
      const Layout result = operations[trial % std::size(operations)]();
      ++checked;
      EXPECT_EQ(Layout::try_make(result.offset(), result.shape(), result.strides()), result) << *made;
      EXPECT_TRUE(result.size() == 0 ||
                  (result.bounds().begin >= made->bounds().begin && result.bounds().end <= made->bounds().end))
          << *made << " gave " << result;
    } catch (const Error&) {
      continue;
    }
  }
  EXPECT_GT(checked, kTrials);
}

}  // namespace
}  // namespace restride::test
