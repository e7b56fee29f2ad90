#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <malloc.h>

#include <array>
#include <cstdlib>
#include <new>
#include <numeric>
#include <thread>
#include <vector>

#include "cpu/buffer.hpp"
#include "cpu/random_copies.hpp"
#include "restride/restride.hpp"

namespace {
thread_local int heap_allocations = 0;
}

[[gnu::noinline]] void* operator new(std::size_t bytes) {
  ++heap_allocations;
  if (void* const block = std::malloc(bytes)) return block;
  throw std::bad_alloc();
}
[[gnu::noinline]] void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  return std::malloc(bytes);
}
[[gnu::noinline]] void operator delete(void* block) noexcept { std::free(block); }
[[gnu::noinline]] void operator delete(void* block, std::size_t /*bytes*/) noexcept { std::free(block); }

namespace restride::testing {
namespace {

using ::testing::AllOf;
using ::testing::AnyOf;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

std::vector<float> counting(std::size_t count) {
  std::vector<float> values(count);
  std::iota(values.begin(), values.end(), 0.0F);
  return values;
}

TensorView rows_of(std::vector<float>& values, const Shape& shape) {
  return {values.data(), Layout::contiguous(shape)};
}

TensorView columns_of(std::vector<float>& values, const Shape& shape) {
  return {values.data(), Layout::column_major(shape)};
}

void expect_equal(const TensorView& a, const TensorView& b) {
  std::int64_t different = 0;
  const auto width = static_cast<std::size_t>(a.dtype().size());
  for_each_element(
      a.shape(), [&](const std::byte* x, const std::byte* y) { different += std::memcmp(x, y, width) != 0; }, a, b);
  EXPECT_EQ(different, 0);
}

TEST(Copy, BroadcastsTheSource) {
  std::vector<float> row = counting(3);
  std::vector<float> out(6);
  copy(rows_of(row, {3}), rows_of(out, {2, 3}));
  EXPECT_THAT(out, ElementsAre(0, 1, 2, 0, 1, 2));
  copy(rows_of(row, {2, 1}), rows_of(out, {2, 3}));
  EXPECT_THAT(out, ElementsAre(0, 0, 0, 1, 1, 1));
  copy(TensorView(&row[2], Layout::contiguous({})), rows_of(out, {2, 3}));
  EXPECT_THAT(out, Each(2));
}

TEST(Copy, TakesRank64) {
  Shape shape(64, 1);
  for (std::size_t axis = 0; axis < 64; axis += 5) shape[axis] = 2;
  std::vector<float> in = counting(1 << 13);
  std::vector<float> out(in.size());
  copy(columns_of(in, shape), rows_of(out, shape));
  expect_equal(columns_of(in, shape), rows_of(out, shape));
}

TEST(Copy, NeverLooksAtTheAddressOfAnEmptyTensor) {
  const TensorView empty = TensorView::from_byte_strides(nullptr, DType::float32, {1LL << 40, 0}, {1LL << 60, 4});
  const CopyOptions options{.scale = empty};
  EXPECT_NO_THROW(copy(empty, empty, options));
  EXPECT_NO_THROW(Plan(empty, empty, options).run(nullptr, nullptr));
  EXPECT_THAT(explain(empty, empty), HasSubstr("no elements"));
}

TEST(Copy, RefusesByNameBeforeWriting) {
  std::vector<float> in = counting(6);
  std::vector<float> out(6, -1);
  const TensorView src = rows_of(in, {2, 3});
  const TensorView dst = rows_of(out, {2, 3});
  const auto expect_refusal = [&](const TensorView& from, const TensorView& to, const CopyOptions& options,
                                  ErrorCode code, const char* cause) {
    try {
      copy(from, to, options);
      ADD_FAILURE() << cause;
    } catch (const Error& error) {
      EXPECT_EQ(error.code(), code) << error.what();
      EXPECT_THAT(error.what(), AllOf(HasSubstr("copy: "), HasSubstr(cause)));
    }
    EXPECT_THAT(out, Each(-1));
  };
  const TensorView nowhere(nullptr, DType::float32, Layout::contiguous({3}));
  const TensorView complex(in.data(), DType::complex64, Layout::contiguous({3}));
  const TensorView on_gpu(in.data(), Layout::contiguous({3}), {DeviceType::cuda, 1});

  expect_refusal(rows_of(in, {3, 2}), dst, {}, ErrorCode::invalid_argument, "source has shape (3, 2)");
  expect_refusal(rows_of(in, {1, 2, 3}), dst, {}, ErrorCode::invalid_argument, "destination's (2, 3)");
  expect_refusal(src, dst.as_readonly(), {}, ErrorCode::read_only, "read-only");
  expect_refusal(src, TensorView(out.data(), Layout(0, {2, 3}, {1, 1})), {}, ErrorCode::overlap, "overlaps itself");
  expect_refusal(nowhere, dst, {}, ErrorCode::invalid_argument, "null");
  expect_refusal(complex, dst, {}, ErrorCode::unsupported_type, "complex64");
  expect_refusal(on_gpu, dst, {}, ErrorCode::unsupported_device, "cuda:1");
  expect_refusal(src, dst, {.threads = -2}, ErrorCode::invalid_argument, "-2");
  expect_refusal(src, dst, {.scale = rows_of(in, {2})}, ErrorCode::invalid_argument, "scale has shape (2)");
  expect_refusal(src, dst, {.shift = complex}, ErrorCode::unsupported_type, "shift");
  expect_refusal(src, dst, {.shift = nowhere}, ErrorCode::invalid_argument, "shift");
  expect_refusal(src, dst, {.scale = on_gpu}, ErrorCode::unsupported_device, "scale");
  expect_refusal(src, dst, {.scale = 2, .memory = std::pmr::null_memory_resource()}, ErrorCode::out_of_memory, "bytes");
  expect_refusal(columns_of(out, {2, 3}), dst, {.memory = std::pmr::null_memory_resource()}, ErrorCode::out_of_memory,
                 "24 bytes");
}

TEST(Copy, ReadsCoefficientsBeforeOverwritingThem) {
  std::vector<float> in(3000, 2);
  std::vector<float> out = counting(3000);
  const TensorView reversed(out.data(), Layout::contiguous({3000}).flip(0));
  copy(rows_of(in, {3000}), rows_of(out, {3000}),
       {.scale = reversed, .shift = TensorView(&out[1], Layout::contiguous({}))});
  for (std::size_t i = 0; i < out.size(); ++i) ASSERT_EQ(out[i], static_cast<float>(2 * (2999 - i) + 1));
}

TEST(Copy, RunsOnTheCallersExecutor) {
  std::vector<float> in = counting(1 << 20);
  std::vector<float> out(in.size());
  int tasks = 0;
  const auto in_turn = [&](int count, const std::function<void(int)>& task) {
    for (int i = 0; i < count; ++i, ++tasks) task(i);
  };
  copy(columns_of(in, {1024, 1024}), rows_of(out, {1024, 1024}), {.threads = 5, .executor = in_turn});
  EXPECT_EQ(tasks, 5);
  expect_equal(columns_of(in, {1024, 1024}), rows_of(out, {1024, 1024}));
}

TEST(Copy, ATinyOneAllocatesNothing) {
  std::vector<float> in = counting(256);
  std::vector<float> out(in.size());
  const Shape shape(8, 2);
  const CopyOptions options{.memory = std::pmr::null_memory_resource()};
  copy(rows_of(in, {1}), rows_of(out, {1}));
  const int before = heap_allocations;
  copy(columns_of(in, shape), rows_of(out, shape), options);
  EXPECT_EQ(heap_allocations, before);
  expect_equal(columns_of(in, shape), rows_of(out, shape));
}

TEST(ForkedCopy, WorksInAnExitHandler) {
  const auto transpose = [] {
    std::vector<float> in = counting(1 << 16);
    std::vector<float> out(in.size());
    copy(columns_of(in, {256, 256}), rows_of(out, {256, 256}), {.threads = 1});
    if (out[1] != 256) std::abort();
  };
  const auto copy_and_exit = [&] {
    // Each block gets a mapping of its own, so that a use of freed scratch faults.
    mallopt(M_MMAP_THRESHOLD, 0);  // NOLINT(concurrency-mt-unsafe)
    transpose();
    std::atexit(transpose);
    std::exit(0);  // NOLINT(concurrency-mt-unsafe)
  };
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(copy_and_exit(), ::testing::ExitedWithCode(0), "");
}

TEST(Plan, BindsNoAddressAndKeepsItsCoefficients) {
  const Layout layout = Layout::contiguous({2, 2});
  std::vector<float> scale{10, 100};
  const Plan plan({nullptr, DType::float32, layout.transpose()}, {nullptr, DType::float32, layout},
                  {.scale = rows_of(scale, {2}), .shift = 0.5});
  scale = {0, 0};
  std::vector<float> in = counting(4);
  std::vector<float> out(4);
  plan.run(in.data(), out.data());
  EXPECT_THAT(out, ElementsAre(0.5, 200.5, 10.5, 300.5));
  plan.run(in.data(), in.data());
  EXPECT_EQ(in, out);
  EXPECT_THROW(plan.run(nullptr, out.data()), Error);
}

TEST(Plan, IsSharedBetweenThreads) {
  const Shape shape{300, 500};
  std::vector<float> in = counting(150'000);
  std::array<std::vector<float>, 4> outs;
  outs.fill(std::vector<float>(in.size()));
  const Plan plan(columns_of(in, shape), rows_of(outs[0], shape), {.threads = 2});
  {
    std::vector<std::jthread> threads;
    threads.reserve(outs.size());
    for (std::vector<float>& out : outs) threads.emplace_back([&] { plan.run(in.data(), out.data()); });
  }
  for (std::vector<float>& out : outs) expect_equal(columns_of(in, shape), rows_of(out, shape));
}

TEST(Plan, ScratchDoesNotGrowWithTheTensor) {
  for (std::uint64_t seed = 0; seed < 3000; ++seed) {
    Dice dice(seed);
    Shape shape = random_shape(dice, 1 << 24);
    for (std::int64_t& extent : shape) extent *= shape.size() < 5 && dice.one_in(2) ? 100 : 1;
    const std::initializer_list<DType> types{DType::uint8, DType::float16, DType::float32, DType::float64};
    const DType from = dice.pick(types);
    const TensorView src = random_view(dice, from, shape, true);
    const TensorView dst = random_view(dice, dice.one_in(2) ? from : dice.pick(types), shape, false);
    const Plan plan(src, dst, {.scale = dice.one_in(2) ? Coefficient(2.0) : Coefficient()});
    ASSERT_LE(plan.scratch_bytes(), 4 << 20) << plan.describe();
  }
}

TEST(Plan, ScratchStaysBoundedWithManyTracksOrArraysOfCoefficients) {
  const Shape shape{2, 65536, 1000};
  const Plan broadcast(TensorView::from_byte_strides(nullptr, DType::uint8, shape, {1, 8192, 0}),
                       TensorView(nullptr, DType::uint8, Layout::contiguous(shape)), {.threads = 8});
  EXPECT_LE(broadcast.scratch_bytes(), 4 << 20) << broadcast.describe();

  const std::vector<float> values(512, 2);
  const TensorView per_column(values.data(), Layout::contiguous({512}));
  for (const DType dtype : {DType::uint8, DType::float32, DType::int32}) {
    const Plan plan(TensorView(nullptr, dtype, Layout::column_major({512, 512})),
                    TensorView(nullptr, dtype, Layout::contiguous({512, 512})),
                    {.threads = 1, .scale = per_column, .shift = per_column});
    EXPECT_LE(plan.scratch_bytes(), 4 << 20) << plan.describe();
  }
}

TEST(Explain, ReportsThePlan) {
  const Layout hwc = Layout::contiguous({4096, 4096, 16});
  const TensorView dst(nullptr, DType::float32, Layout::contiguous({16, 4096, 4096}));
  const TensorView src(nullptr, DType::float32, hwc.permute({2, 0, 1}));
  const std::string report = explain(src, dst, {.threads = 8});
  EXPECT_THAT(report,
              AllOf(HasSubstr("(16, 16777216) with byte strides (4, 64) -> (67108864, 4)"), HasSubstr("would not do"),
                    AnyOf(HasSubstr("split 16 channels in registers"), HasSubstr("4-byte elements in registers")),
                    HasSubstr("threads      8"), HasSubstr("streaming"),
                    HasSubstr("33554432 cache lines; a naive loop moves 285212672 (8.5 times")));
  EXPECT_EQ(Plan(src, dst, {.threads = 8}).describe(), report);
  EXPECT_THAT(explain(dst, dst), HasSubstr("would do"));
}

TEST(Explain, ReportsTemporaries) {
  std::vector<float> values = counting(16);
  EXPECT_THAT(explain(columns_of(values, {4, 4}), rows_of(values, {4, 4})), HasSubstr("the source to a temporary"));
  EXPECT_THAT(explain(rows_of(values, {4, 4}), rows_of(values, {4, 4})), HasSubstr("the source is the destination"));
}

class LargeCopy : public ::testing::TestWithParam<std::int64_t> {};

// Past 2^31 and 2^32 elements.
TEST_P(LargeCopy, ReversesTheAxesOfBytes) {
  const std::int64_t n = GetParam();
  const Layout stored = Layout::contiguous({n, n, 64});
  const auto size = static_cast<std::size_t>(stored.size());
  const cpu::Buffer in(stored.size(), nullptr);
  const cpu::Buffer out(stored.size(), nullptr);
  // A prime period, so that no slip by a power of two goes unseen.
  constexpr std::size_t kPeriod = 1'000'003;
  Dice dice(1);
  dice.fill(in.data(), kPeriod);
  for (std::size_t i = kPeriod; i < size; i += kPeriod)
    std::memcpy(in.data() + i, in.data(), std::min(kPeriod, size - i));

  const Layout reversed = stored.transpose();
  copy({in.data(), DType::uint8, reversed}, {out.data(), DType::uint8, Layout::contiguous(reversed.shape())});
  for (std::int64_t sample = 0; sample < 2'000'000; ++sample) {
    const std::int64_t i = sample < 100'000 ? stored.size() - 1 - sample : dice.between(0, stored.size() - 1);
    ASSERT_EQ(out.data()[i], in.data()[(i % n * n + i / n % n) * 64 + i / n / n]) << i;
  }
}

INSTANTIATE_TEST_SUITE_P(, LargeCopy, ::testing::Values(5800, 8200));

TEST(LargeStride, ReachesPast2GiB) {
  constexpr std::int64_t kCount = 268'435'457;
  const cpu::Buffer in(8 * kCount, nullptr);
  const cpu::Buffer out(4 * kCount, nullptr);
  auto* const numbers = reinterpret_cast<std::uint32_t*>(in.data());
  std::iota(numbers, numbers + 2 * kCount, 0U);
  copy(TensorView::from_byte_strides(in.data(), DType::float32, {kCount}, {8}),
       {out.data(), DType::float32, Layout::contiguous({kCount})});
  std::int64_t different = 0;
  for (std::int64_t i = 0; i < kCount; ++i) different += reinterpret_cast<std::uint32_t*>(out.data())[i] != 2 * i;
  EXPECT_EQ(different, 0);
}

}  // namespace
}  // namespace restride::testing
