// Against libcu++'s mdspan, which follows the standard's and needs no GPU.
#include "restride/mdspan.hpp"

#include <cuda/std/mdspan>

#include "vocabulary/support.hpp"

namespace restride::test {
namespace {

namespace stdx = cuda::std;

template <class T, std::size_t Rank, class Policy = stdx::layout_stride, class Index = int>
using Span = stdx::mdspan<T, stdx::dextents<Index, Rank>, Policy>;

struct Doubling : stdx::default_accessor<float> {
  using reference = float;
  static float access(const float* data, std::size_t i) { return 2 * data[i]; }
};

static_assert(!StridedMdspan<stdx::mdspan<float, stdx::dextents<int, 1>, stdx::layout_right, Doubling>>);
static_assert(!StridedMdspan<std::span<float>>);

TEST(Mdspan, BecomesAView) {
  float storage[24] = {};
  const TensorView rows = from_mdspan(stdx::mdspan<float, stdx::extents<std::size_t, 2, 3, 4>>(storage));
  EXPECT_EQ(to_string(rows), "float32 (2, 3, 4) with byte strides (48, 16, 4) on cpu");
  EXPECT_EQ(rows.data(), storage);
  const TensorView columns = from_mdspan(Span<const float, 2, stdx::layout_left>(storage, 4, 6), {DeviceType::cuda, 1});
  EXPECT_EQ(to_string(columns), "read-only float32 (4, 6) with byte strides (4, 16) on cuda:1");
  EXPECT_EQ(from_mdspan(Span<float, 0, stdx::layout_right>(storage)).rank(), 0);
  EXPECT_EQ(from_mdspan(Span<float, 2, stdx::layout_right>(nullptr, 0, 3)).size(), 0);
}

TEST(Mdspan, AddressesTheSameElementsOrIsRefused) {
  Random random(7);
  std::vector<float> storage(8192);
  float* const base = &storage[4096];
  int accepted = 0;
  for (int trial = 0; trial < 2000; ++trial) {
    const Layout layout = random.layout(3, 3);
    Span<float, 3> span;
    try {
      span = to_mdspan<Span<float, 3>>(TensorView(base, layout));
    } catch (const Error& error) {
      EXPECT_EQ(error.code(), ErrorCode::needs_copy);
      EXPECT_FALSE(layout.is_dense() && layout.offset_from_low_addr_ptr_to_logical_ptr() == 0) << layout;
      continue;
    }
    ++accepted;
    const TensorView back = from_mdspan(span);
    ASSERT_EQ(back.shape(), layout.shape());
    for (const auto& [index, offset] : IndexIter(layout)) {
      ASSERT_EQ(&span(index[0], index[1], index[2]), base + offset) << layout;
      ASSERT_EQ(static_cast<float*>(back.data()) + back.layout().offset_of(index), base + offset) << layout;
    }
  }
  EXPECT_THAT(accepted, testing::AllOf(testing::Gt(500), testing::Lt(1900)));
}

TEST(Mdspan, ChecksWhatItsTypePromises) {
  float storage[24] = {};
  const auto view = [&](const Layout& layout) { return TensorView(storage, layout); };
  const TensorView rows = view(Layout::contiguous({4, 6}));
  EXPECT_EQ((&to_mdspan<Span<const float, 2, stdx::layout_right>>(rows.as_readonly())(3, 5)), storage + 23);
  EXPECT_EQ((to_mdspan<Span<float, 0, stdx::layout_left>>(view(Layout(2, {}, {}))).data_handle()), storage + 2);
  EXPECT_ERROR((to_mdspan<Span<float, 2, stdx::layout_left>>(rows)), needs_copy, "stride on axis 0");
  EXPECT_ERROR((to_mdspan<Span<int, 2>>(rows)), unsupported_type, "elements are int32");
  EXPECT_ERROR((to_mdspan<Span<float, 2>>(rows.as_readonly())), read_only, "not const");
  EXPECT_ERROR((to_mdspan<Span<float, 3>>(rows)), invalid_argument, "rank 3");
  EXPECT_ERROR((to_mdspan<stdx::mdspan<float, stdx::extents<int, 4, 5>>>(rows)), invalid_argument, "extent 5");
  EXPECT_ERROR((to_mdspan<Span<float, 2>>(view(Layout(0, {2, 2}, {power_of_two(31), 1})))), overflow, "narrow");
  EXPECT_ERROR((to_mdspan<Span<float, 2>>(view(Layout(0, {2, 2}, {0, 1})))), needs_copy, "positive");
  EXPECT_ERROR((to_mdspan<Span<float, 2>>(view(Layout(0, {2, 2}, {1, 1})))), needs_copy, "nest");
  const TensorView odd(reinterpret_cast<char*>(storage) + 1, DType::float32, Layout::contiguous({2, 2}));
  EXPECT_ERROR((to_mdspan<Span<float, 2>>(odd)), needs_copy, "multiple of 4");
}

}  // namespace
}  // namespace restride::test
