// Copies between the DLPack tensors, layouts and overlaps that have broken other libraries.
#include <array>
#include <complex>
#include <memory_resource>
#include <numeric>

#include "restride/dlpack.hpp"
#include "restride/restride.hpp"
#include "vocabulary/support.hpp"

namespace restride::test {
namespace {

using ::testing::ElementsAre;

template <class T>
std::vector<T> counting(std::size_t count) {
  std::vector<T> values(count);
  std::iota(values.begin(), values.end(), T{0});
  return values;
}

template <class T>
std::vector<T> gather(const TensorView& src) {
  std::vector<T> out(src.size());
  copy(src, TensorView(out.data(), src.dtype(), Layout::contiguous(src.shape())));
  return out;
}

// Gives up to `limit` bytes at a time.
class Rationed : public std::pmr::memory_resource {
 public:
  explicit Rationed(std::size_t limit) : limit_(limit) {}

 private:
  void* do_allocate(std::size_t bytes, std::size_t alignment) override {
    if (bytes > limit_) throw std::bad_alloc();
    return std::pmr::new_delete_resource()->allocate(bytes, alignment);
  }
  void do_deallocate(void* memory, std::size_t bytes, std::size_t alignment) override {
    std::pmr::new_delete_resource()->deallocate(memory, bytes, alignment);
  }
  [[nodiscard]] bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }

  std::size_t limit_;
};

TEST(DLPackCopy, ReversesRows) {
  std::vector<double> values = counting<double>(12);
  Shape shape{3, 4};
  Strides strides{4, -1};
  const dlpack::DLTensor tensor{values.data(), {dlpack::kDLCPU, 0}, 2, {dlpack::kDLFloat, 64, 1},
                                shape.data(),  strides.data(),      24};
  EXPECT_THAT(gather<double>(from_dlpack(tensor)), ElementsAre(3, 2, 1, 0, 7, 6, 5, 4, 11, 10, 9, 8));
}

TEST(DLPackCopy, RefusesAReadOnlyProducerAsDestination) {
  const int constant = 1;
  const int other = 2;
  const Tensor imported = from_dlpack(to_dlpack(TensorView(&constant, Layout())));
  EXPECT_THAT(gather<int>(imported), ElementsAre(1));
  EXPECT_ERROR(copy(TensorView(&other, Layout()), imported), read_only, "read-only");
}

TEST(DLPackCopy, TakesStridesThatDLPackCannotExpress) {
  using Complex = std::complex<float>;
  const std::vector<float> values = counting<float>(14);
  const TensorView view = TensorView::from_byte_strides(values.data(), DType::complex64, {2, 3}, {28, 8});
  EXPECT_EQ(gather<Complex>(view), (std::vector<Complex>{{0, 1}, {2, 3}, {4, 5}, {7, 8}, {9, 10}, {11, 12}}));
  EXPECT_ERROR(to_dlpack(view), bad_dlpack, "whole elements");
}

TEST(DLPackCopy, StartsOneElementIntoABuffer) {
  const std::vector<std::uint16_t> bits = counting<std::uint16_t>(1025);
  const Tensor tensor = from_dlpack(to_dlpack(TensorView(bits.data(), DType::bfloat16, Layout(1, {1024}, {1}))));
  EXPECT_EQ(gather<std::uint16_t>(tensor), std::vector(bits.begin() + 1, bits.end()));
}

TEST(DLPackCopy, MovesVectorLanesAsOneElementAndRefusesWhatItCannotAddress) {
  using Pair = std::array<int, 2>;
  const std::vector<int> values = counting<int>(4);
  const Layout backwards(1, {2}, {-1});
  EXPECT_EQ(gather<Pair>(TensorView(values.data(), DType::from_dlpack({dlpack::kDLInt, 32, 2}), backwards)),
            (std::vector<Pair>{{2, 3}, {0, 1}}));
  const DType packed = DType::from_dlpack({dlpack::kDLFloat4_e2m1fn, 4, 1});
  EXPECT_ERROR(gather<char>(TensorView(values.data(), packed, backwards.flip(0))), unsupported_type, "float4_e2m1fn");
  EXPECT_ERROR(gather<int>(TensorView(values.data(), backwards, {DeviceType::vulkan, 0})), unsupported_device,
               "vulkan");
}

TEST(LayoutCopy, FlattensColumnMajor) {
  const std::vector<int> values = counting<int>(8);
  EXPECT_THAT(gather<int>(TensorView(values.data(), Layout(0, {2, 2, 2}, {1, 2, 4}))),
              ElementsAre(0, 4, 2, 6, 1, 5, 3, 7));
}

TEST(OverlapCopy, ShiftsOntoItself) {
  std::vector<int> values{1, 2, 3, 4};
  copy(TensorView(values.data(), Layout(0, {3}, {1})), TensorView(values.data(), Layout(1, {3}, {1})));
  EXPECT_THAT(values, ElementsAre(1, 1, 2, 3));
}

TEST(OverlapCopy, TransposesOntoItself) {
  std::vector<int> values = counting<int>(16);
  copy(TensorView(values.data(), Layout::contiguous({4, 4})), TensorView(values.data(), Layout::column_major({4, 4})));
  EXPECT_THAT(values, ElementsAre(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15));
}

TEST(OverlapCopy, RefusesADestinationThatOverlapsItself) {
  const int one = 1;
  std::vector<int> out(31);
  for (const Layout& layout : {Layout(0, {5, 6}, {0, 1}), Layout(0, {2, 2, 10}, {11, 10, 1})}) {
    EXPECT_ERROR(copy(TensorView(&one, Layout()), TensorView(out.data(), layout)), overlap, "overlap");
  }
  EXPECT_EQ(out, std::vector<int>(31));
}

TEST(OverlapCopy, EvenOntoOddElementsNeedsNoTemporary) {
  constexpr int kCount = 1 << 20;
  std::vector<int> values = counting<int>(2 * kCount);
  const TensorView even(values.data(), Layout(0, {kCount}, {2}));
  Rationed memory(kCount * sizeof(int) / 2);
  copy(even, TensorView(values.data(), Layout(1, {kCount}, {2})), {.threads = 1, .memory = &memory});
  for (int i = 0; i < 2 * kCount; ++i) ASSERT_EQ(values[i], i - (i % 2));

  // The ration does catch a temporary.
  EXPECT_ANY_THROW(
      copy(even, TensorView(values.data(), Layout(kCount - 1, {kCount}, {-1})), {.threads = 1, .memory = &memory}));
}

}  // namespace
}  // namespace restride::test
