// Dtypes, devices, views and overlap.
#include <complex>

#include "restride/overlap.hpp"
#include "restride/tensor_view.hpp"
#include "vocabulary/support.hpp"

namespace restride::test {
namespace {

struct Pixel {
  std::uint8_t channels[3];
};

static_assert(DType::of<const float>() == DType::float32 && DType::of<bool>() == Scalar::boolean);
static_assert(DType::of<long long>() == DType::int64 && DType::of<unsigned short>() == DType::uint16);
static_assert(DType::of<std::complex<double>>() == DType::complex128 && DType::of<Pixel>() == DType::opaque(3));

TEST(DType, NamesAndSizes) {
  constexpr int64_t kSizes[] = {1, 1, 2, 4, 8, 1, 2, 4, 8, 2, 2, 4, 8, 1, 1, 8, 16};
  for (int i = 0; i < static_cast<int>(Scalar::opaque); ++i) {
    const DType dtype = static_cast<Scalar>(i);
    EXPECT_EQ(dtype.size(), kSizes[i]);
    EXPECT_EQ(DType::parse(dtype.name()), dtype);
    EXPECT_EQ(DType::from_dlpack(*dtype.to_dlpack()), dtype);
  }
  for (const char* text : {"bf16", "BF16", "bfloat16"}) EXPECT_EQ(DType::parse(text), DType::bfloat16);
  EXPECT_EQ(DType::parse("F8_E4M3"), DType::float8_e4m3fn);
  for (const char* text : {"", "f16 fp16", "float", "16"}) EXPECT_FALSE(DType::try_parse(text)) << text;
  EXPECT_ERROR(DType::parse("float33"), unsupported_type, "'float33' is not one of bool, int8");
  EXPECT_EQ(DType::opaque(12).name(), "opaque(12)");
  EXPECT_ERROR(DType::opaque(0), invalid_argument, "size is 0");
  EXPECT_ERROR(DType(Scalar::opaque), invalid_argument, "needs a size");
}

TEST(DType, ByteOrder) {
  const DType swapped = DType::float32.swapped();
  EXPECT_TRUE(swapped.is_swapped());
  EXPECT_EQ(to_string(swapped), "big-endian float32");
  EXPECT_EQ(swapped.native(), DType::float32);
  EXPECT_EQ(swapped.swapped(), DType::float32);
  EXPECT_EQ(DType::uint8.swapped(), DType::uint8);
  EXPECT_EQ(DType::opaque(4).swapped(), DType::opaque(4));
}

TEST(Device, NamesAndReach) {
  EXPECT_EQ(to_string(Device{}), "cpu");
  EXPECT_EQ(to_string(Device{DeviceType::trn, 2}), "trn:2");
  EXPECT_EQ(to_string(Device{static_cast<DeviceType>(-5), 1}), "device_type_-5:1");
  EXPECT_TRUE((Device{DeviceType::cuda_host, 0}.is_cpu()));
  EXPECT_FALSE((Device{DeviceType::cuda, 0}.is_cpu()));
}

TEST(TensorView, StartsAtTheLayoutsOffset) {
  std::vector<float> storage(12);
  const Layout layout = Layout::contiguous({3, 4}).flip(1);
  const TensorView view(storage.data(), layout);
  EXPECT_EQ(view.data(), &storage[3]);
  EXPECT_EQ(to_string(view), "float32 (3, 4) with byte strides (16, -4) on cpu");
  EXPECT_EQ(view.layout(), layout.with_offset(0));
  EXPECT_TRUE((view.byte_bounds() == Bounds{-12, 36}));
  EXPECT_TRUE(view.is_dense() && !view.is_contiguous() && !view.is_column_major());
  EXPECT_EQ(TensorView(storage.data(), Layout(1000, {0}, {1})).data(), storage.data());
  EXPECT_EQ(TensorView(nullptr, DType::float32, layout).data(), nullptr);
}

TEST(TensorView, ConstMeansReadOnly) {
  float value = 0;
  const float* constant = &value;
  EXPECT_FALSE(TensorView(&value, Layout()).readonly());
  EXPECT_TRUE(TensorView(&value, Layout()).as_readonly().readonly());
  EXPECT_TRUE(TensorView(constant, Layout()).readonly());
  EXPECT_TRUE(TensorView(std::span(constant, 1), Layout()).readonly());
  EXPECT_TRUE(TensorView::from_byte_strides(constant, DType::float32, {}, {}).readonly());
}

TEST(TensorView, ChecksASpansBounds) {
  int storage[6];
  const std::span<int> span = storage;
  EXPECT_EQ(TensorView(span, Layout(5, {6}, {-1})).size(), 6);
  EXPECT_EQ(TensorView(span, Layout(9, {0}, {1})).size(), 0);
  EXPECT_ERROR(TensorView(span, Layout(1, {6}, {1})), out_of_range, "elements 1 to 6 of a span of 6");
  EXPECT_ERROR(TensorView(span, Layout(4, {6}, {-1})), out_of_range, "elements -1 to 4");
}

TEST(TensorView, ChecksTheBoundsOfASpanOfAnotherType) {
  const std::byte storage[7]{};
  const std::span<const std::byte> span = storage;
  EXPECT_EQ(TensorView(span, DType::bfloat16, Layout(1, {2}, {1})).data(), storage + 2);
  EXPECT_TRUE(TensorView(span, DType::bfloat16, Layout()).readonly());
  EXPECT_ERROR(TensorView(span, DType::bfloat16, Layout::contiguous({4})), out_of_range, "0 to 3 of a span of 3");
  const DType int4 = DType::from_dlpack({dlpack::kDLInt, 4, 1});
  EXPECT_EQ(TensorView(span, int4, Layout::contiguous({14})).size(), 14);
  EXPECT_ERROR(TensorView(span, int4, Layout::contiguous({15})), out_of_range, "of a span of 14");
}

TEST(TensorView, ChecksSizesInBytes) {
  const auto make = [](const Layout& layout) { return TensorView(nullptr, DType::float64, layout); };
  EXPECT_ERROR(make(Layout(0, {2}, {power_of_two(60)})), overflow, "bytes");
  EXPECT_ERROR(make(Layout(0, {power_of_two(60)}, {0})), overflow, "bytes");
  EXPECT_ERROR(make(Layout(power_of_two(60), {1}, {1})), overflow, "bytes");
  EXPECT_TRUE(make(Layout(0, {1, 2}, {INT64_MAX, 1})).is_contiguous());
  EXPECT_ERROR(TensorView::from_byte_strides(nullptr, DType::int32, {2}, {INT64_MAX - 3}), overflow, "span");
  EXPECT_FALSE(TensorView::try_from_byte_strides(nullptr, DType::int32, {2}, {}));
}

TEST(TensorView, HasALayoutOnlyWhereStridesAreWholeElements) {
  const auto make = [](const Shape& shape) {
    return TensorView::from_byte_strides(nullptr, DType::complex64, shape, {28, 8});
  };
  EXPECT_ERROR(make({2, 3}).layout(), invalid_argument, "(28, 8) are not whole complex64 elements");
  EXPECT_TRUE(make({1, 3}).layout().is_contiguous());
  EXPECT_EQ(make({2, 0}).layout().size(), 0);
}

// Overlap reads no element, so these views need no memory behind them.
TensorView view_at(int64_t address, int64_t itemsize, const Shape& shape, const Strides& byte_strides) {
  return TensorView::from_byte_strides(reinterpret_cast<void*>(address), DType::opaque(itemsize), shape, byte_strides);
}

constexpr int64_t kMiddle = 4096;

TensorView random_view(Random& random) {
  Shape shape(random.between(0, 4));
  Strides strides;
  const int64_t unit = random.between(1, 6);
  for (int64_t& extent : shape) {
    extent = random.one_in(40) ? 0 : random.between(1, 5);
    strides.push_back(unit * random.between(-25, 25));
  }
  return view_at(kMiddle + random.between(-30, 30), random.between(1, 5), shape, strides);
}

// How many elements cover each byte.
std::vector<int> coverage(const TensorView& view) {
  std::vector<int> counts(2 * kMiddle);
  for (const int64_t start : offsets({reinterpret_cast<int64_t>(view.data()), view.shape(), view.byte_strides()})) {
    for (int64_t i = 0; i < view.dtype().size(); ++i) ++counts[start + i];
  }
  return counts;
}

TEST(Overlap, AgreesWithBruteForce) {
  Random random(3);
  int shared = 0;
  int interleaved = 0;
  int repeated = 0;
  int unknown = 0;
  constexpr int kTrials = 20000;
  for (int trial = 0; trial < kTrials; ++trial) {
    const TensorView a = random_view(random);
    const TensorView b = random_view(random);
    const std::vector<int> in_a = coverage(a);
    const std::vector<int> in_b = coverage(b);
    Overlap between = Overlap::no;
    Overlap within = Overlap::no;
    for (std::size_t i = 0; i < in_a.size(); ++i) {
      if (in_a[i] > 0 && in_b[i] > 0) between = Overlap::yes;
      if (in_a[i] > 1) within = Overlap::yes;
    }
    ASSERT_EQ(overlaps(a, b), between) << a << " at " << a.data() << ", " << b << " at " << b.data();
    ASSERT_EQ(self_overlaps(a), within) << a;

    // With too little work the answer may be unknown, but never wrong.
    const int64_t work = random.between(0, 3);
    ASSERT_THAT(overlaps(a, b, work), testing::AnyOf(between, Overlap::unknown));
    ASSERT_THAT(self_overlaps(a, work), testing::AnyOf(within, Overlap::unknown));
    shared += between == Overlap::yes ? 1 : 0;
    repeated += within == Overlap::yes ? 1 : 0;
    interleaved += between == Overlap::no && overlaps(a, b, 0) == Overlap::unknown ? 1 : 0;
    unknown += self_overlaps(a, work) == Overlap::unknown ? 1 : 0;
  }
  for (const int count : {shared, interleaved, repeated, unknown}) EXPECT_GT(count, kTrials / 50);
}

TEST(Overlap, KnownCases) {
  EXPECT_EQ(self_overlaps(view_at(kMiddle, 1, {2, 2, 10}, {11, 10, 1})), Overlap::yes);
  EXPECT_EQ(self_overlaps(view_at(kMiddle, 1, {5, 6}, {0, 1})), Overlap::yes);
  EXPECT_EQ(self_overlaps(view_at(kMiddle, 1, {1, 6}, {0, 1})), Overlap::no);
  EXPECT_EQ(self_overlaps(view_at(kMiddle, 1, {3, 2}, {2, 3})), Overlap::no);
  EXPECT_EQ(overlaps(view_at(kMiddle, 4, {0}, {4}), view_at(kMiddle, 4, {9}, {4})), Overlap::no);
}

TEST(Overlap, EverydayInterleavingsNeedAlmostNoWorkAtAnySize) {
  constexpr int64_t kMany = power_of_two(24);
  constexpr int64_t kRow = 4000;
  const auto answer = [](const TensorView& a, const TensorView& b) { return overlaps(a, b, 16); };
  EXPECT_EQ(answer(view_at(kMiddle, 4, {kMany}, {8}), view_at(kMiddle + 4, 4, {kMany}, {8})), Overlap::no);
  EXPECT_EQ(answer(view_at(kMiddle, 4, {kMany}, {24}), view_at(kMiddle + 4, 4, {kMany}, {16})), Overlap::no);
  EXPECT_EQ(answer(view_at(kMiddle, 4, {kMany}, {24}), view_at(kMiddle + 8, 4, {kMany}, {16})), Overlap::yes);
  // The left and right halves of a matrix; then parts of every sixth and every fourth row.
  EXPECT_EQ(answer(view_at(kMiddle, 4, {kMany, 500}, {kRow, 4}), view_at(kMiddle + 2000, 4, {500, kMany}, {4, kRow})),
            Overlap::no);
  EXPECT_EQ(
      answer(view_at(kMiddle, 4, {kMany, 99}, {6 * kRow, 12}), view_at(kMiddle + kRow, 4, {kMany, 99}, {4 * kRow, 20})),
      Overlap::no);
}

TEST(Overlap, SpansNearTheLimitDoNotWrap) {
  constexpr int64_t kHuge = power_of_two(61);
  const TensorView wide = view_at(kMiddle, 1, {4}, {kHuge});
  EXPECT_EQ(overlaps(wide, view_at(kMiddle + 1, 1, {4}, {kHuge})), Overlap::no);
  EXPECT_EQ(overlaps(wide, view_at(kMiddle + 3, 1, {4}, {kHuge - 1})), Overlap::yes);
  EXPECT_EQ(self_overlaps(view_at(kMiddle, 1, {3, 2}, {kHuge, kHuge + 1})), Overlap::no);
}

TEST(Overlap, GivesUpOnAHardKnapsack) {
  Random random(4);
  Strides strides(40);
  for (int64_t& stride : strides) stride = random.between(power_of_two(54), power_of_two(55));
  const TensorView knapsack = view_at(kMiddle, 1, Shape(40, 2), strides);
  EXPECT_EQ(overlaps(knapsack, view_at(knapsack.byte_bounds().end / 2, 1, {}, {})), Overlap::unknown);
  EXPECT_EQ(self_overlaps(knapsack), Overlap::unknown);
}

}  // namespace
}  // namespace restride::test
