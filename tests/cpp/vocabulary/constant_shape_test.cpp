#include <sstream>

#include "vocabulary/support.hpp"

// As <complex.h> does, in the dialects where it defines the macro.
#define I 42
#include "restride/constant_shape.hpp"
static_assert(I == 42);
#undef I

namespace restride::test {
namespace {

using testing::ElementsAre;
using Shape4 = ConstantShape<4>;

static_assert(std::is_trivially_copyable_v<Shape4> && std::is_aggregate_v<Array<int, 4>> && Shape4::size() == 4);
static_assert(std::is_same_v<decltype(Shape4().dim(0)), const int&>);
static_assert(Shape4(Array<int, 2>{2, 3}).index(4) == 4);
static_assert(Shape4({2, 3}) == Shape4(Array{2, 3}) && ConstantShape<2, int64_t>({2, 3}).elements() == 6);
static_assert(ConstantShape<2, int64_t>({2, 3}, {1, 2}, 10).index(4) == 13);

template <class Index>
void expect_exact_division() {
  constexpr int64_t kMax = std::numeric_limits<Index>::max();
  Random random(5);
  for (int trial = 0; trial < 100000; ++trial) {
    // Errors show first beside powers of two, and just below a large multiple of the divisor.
    const int64_t power = power_of_two(static_cast<int>(random.between(1, std::numeric_limits<Index>::digits - 1)));
    const int64_t divisor = random.one_in(2) ? power + random.between(-1, 1) : random.between(1, power - 1 + power);
    const detail::Divider<Index> divider(static_cast<Index>(divisor));
    const int64_t multiple = kMax - (kMax % divisor);
    for (const int64_t n : {int64_t{0}, divisor - 1, divisor, multiple - 1, multiple, kMax, random.between(0, kMax)}) {
      ASSERT_EQ(divider.divide(static_cast<Index>(n)), n / divisor) << n << " / " << divisor;
    }
  }
  EXPECT_EQ(detail::Divider<Index>(kMax).divide(kMax), 1);
  EXPECT_EQ(detail::Divider<Index>(kMax).divide(kMax - 1), 0);
}

TEST(ConstantShape, DividesExactly) {
  expect_exact_division<std::int16_t>();
  expect_exact_division<std::int32_t>();
  expect_exact_division<std::int64_t>();
}

template <class Index>
void expect_agreement_with_layout() {
  using Fixed = ConstantShape<4, Index>;
  using Plain = typename Fixed::template I<3, 4>;
  Random random(6);
  for (int trial = 0; trial < 2000; ++trial) {
    const Layout layout = random.layout();
    const Fixed fixed(layout);
    ASSERT_EQ(fixed.elements(), layout.size());
    const std::vector<int64_t> expected = offsets(layout);
    Index flat = 0;
    for (const Dims& index : coordinates(fixed.shape_)) {
      Array<Index, 4> coords{};
      Plain::dims(flat, coords, fixed.shape_);
      ASSERT_EQ(index, coords);
      coords.fill(-1);
      fixed.dims(flat, coords);
      ASSERT_EQ(index, coords);
      const Dims found{fixed.index(flat), fixed.index(coords),
                       fixed.offset_ + Plain::index(flat, fixed.shape_, fixed.stride_)};
      ASSERT_EQ(found, Dims(3, expected[flat])) << layout;
      for (int axis = 0; axis < 4; ++axis) coords[axis] += fixed[axis] == 1 ? 5 : 0;
      ASSERT_EQ(fixed.bindex(coords), expected[flat++]) << layout;
    }
  }
}

TEST(ConstantShape, AgreesWithLayoutAtEveryElement) {
  expect_agreement_with_layout<int>();
  expect_agreement_with_layout<int64_t>();
}

TEST(ConstantShape, PadsOnTheLeft) {
  for (const Shape4& shape :
       {Shape4(Array<int, 2>{2, 3}), Shape4(Shape{2, 3}), Shape4({2, 3}), Shape4(Layout::contiguous({2, 3}))}) {
    EXPECT_EQ((std::ostringstream() << shape).str(), "shape=1x1x2x3 size=6");
    EXPECT_EQ(shape.stride_, (Array<int, 4>{6, 6, 3, 1}));
    EXPECT_EQ(shape.bstride_, (Array<int, 4>{0, 0, 3, 1}));
    EXPECT_THAT((Dims{shape.dim(2), shape[-1], shape.back(), shape.stride(0), shape.bstride(0)}),
                ElementsAre(2, 3, 3, 6, 0));
  }
  EXPECT_EQ(Shape4().toString(), "shape=1x1x1x1 size=1");
  EXPECT_EQ(Shape4().index(0), 0);
  EXPECT_EQ(Shape4(Array<int, 3>{1 << 20, 1 << 20, 0}).elements(), 0);
}

TEST(ConstantShape, Updates) {
  ConstantShape<2> shape({2, 1}, {7, 9}, 100);
  EXPECT_EQ(shape.bstride_, (Array<int, 2>{7, 0}));
  EXPECT_EQ(shape, ConstantShape<2>(Shape{2, 1}));
  shape.shape_[1] = 3;
  shape.updateElements();
  EXPECT_NE(shape, ConstantShape<2>(Shape{2, 1}));
  EXPECT_EQ(shape.bstride_, (Array<int, 2>{7, 9}));
  EXPECT_EQ(shape.index(5), 125);
  shape.updateStrides();
  EXPECT_EQ(shape.bindex({1, 2}), 105);
  shape.set(1, 5);
  EXPECT_EQ(shape.index(9), 109);
  EXPECT_ERROR(shape.set(0, INT32_MAX), overflow, "32-bit");
  EXPECT_EQ(shape.toString(), "shape=2x5 size=10");
}

TEST(ConstantShape, RefusesWhatItsIndexCannotHold) {
  const Layout large = Layout::contiguous({8200, 8200, 64}).transpose();
  EXPECT_ERROR(Shape4(large), overflow, "ConstantShape: the size of (1, 64, 8200, 8200)");
  EXPECT_EQ((ConstantShape<3, int64_t>(large).index(large.size() - 2)), large.size() - 1 - (8200 * 64));
  EXPECT_ERROR(Shape4(Array<int, 2>{1 << 16, 1 << 15}), overflow, "size");
  EXPECT_ERROR(Shape4(Layout(0, {2}, {power_of_two(32)})), overflow, "span");
  EXPECT_ERROR(Shape4(Layout(power_of_two(31), {1}, {1})), overflow, "span");
  EXPECT_ERROR(Shape4(Shape{0, power_of_two(32)}), overflow, "an extent");
  EXPECT_ERROR(ConstantShape<1>({3}, {-INT32_MAX}, INT32_MAX), overflow, "span");
  EXPECT_ERROR(Shape4(Array<int, 1>{-1}), invalid_argument, "negative");
  EXPECT_ERROR(Shape4(Shape(5, 1)), invalid_argument, "more than 4 axes");
  EXPECT_EQ(Shape4(Layout(0, {1, INT32_MAX}, {power_of_two(40), 1})).index(INT32_MAX - 1), INT32_MAX - 1);
}

}  // namespace
}  // namespace restride::test
