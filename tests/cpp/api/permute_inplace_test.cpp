#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <map>
#include <numeric>
#include <random>
#include <vector>

#include "inplace/permute.hpp"
#include "inplace/schedule.hpp"
#include "restride/restride.hpp"

namespace restride {
namespace {

using Bytes = std::vector<std::uint8_t>;
using Random = std::mt19937_64;

/// A dense layout in any order and direction, and a permutation of its axes.
struct Case {
  Case(const Shape& shape, std::int64_t element_bytes, Random& random)
      : dtype(DType::opaque(element_bytes)),
        layout(Layout::contiguous(shape).permute(shuffled(shape, random))),
        axes(shuffled(shape, random)) {
    for (int axis = 0; axis < layout.rank(); ++axis) {
      if (random() % 5 == 0) layout = layout.flip(axis);
    }
  }
  Case(const Shape& shape, DType type, Dims order)
      : dtype(type), layout(Layout::contiguous(shape)), axes(std::move(order)) {}

  static Dims shuffled(const Shape& shape, Random& random) {
    Dims order(shape.size(), 0);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::shuffle(order, random);
    return order;
  }

  [[nodiscard]] std::int64_t bytes() const { return layout.size() * dtype.size(); }

  [[nodiscard]] Bytes random_bytes(Random& random) const {
    Bytes data(bytes());
    for (std::size_t at = 0; at < data.size(); at += 8) {
      const std::uint64_t word = random();
      std::memcpy(&data[at], &word, std::min<std::size_t>(8, data.size() - at));
    }
    return data;
  }

  [[nodiscard]] Bytes expected(const Bytes& before) const {
    Bytes after(before.size());
    std::uint8_t* next = after.data();
    const Layout permuted = layout.permute(axes);
    for (const auto& element : IndexIter(permuted)) {
      next = std::copy_n(before.data() + element.offset * dtype.size(), dtype.size(), next);
    }
    return after;
  }

  [[nodiscard]] inplace::Gather gather() const {
    inplace::Axes source;
    for (const std::int64_t axis : axes)
      source.push_back({layout.shape()[axis], layout.strides()[axis] * dtype.size()});
    return {layout.offset() * dtype.size(), source, dtype.size()};
  }

  [[nodiscard]] std::string name() const { return detail::concat(dtype, " ", layout, " axes ", axes); }

  DType dtype;
  Layout layout;
  Dims axes;
};

/// About `size` elements, shared very unevenly among the axes.
Shape random_shape(double size, int rank, Random& random) {
  Shape shape;
  for (int left = rank; left > 0; --left) {
    const double share = left == 1 ? 1 : std::uniform_real_distribution(0.0, 2.0 / left)(random);
    shape.push_back(std::max<std::int64_t>(std::llround(std::pow(size, share)), 1));
    size /= static_cast<double>(shape.back());
  }
  return shape;
}

/// Tracks the most that was in use, and refuses to pass a limit.
class MeteredMemory : public std::pmr::memory_resource {
 public:
  std::size_t limit = SIZE_MAX;
  std::size_t in_use = 0;
  std::size_t peak = 0;

 private:
  void* do_allocate(std::size_t bytes, std::size_t alignment) override {
    if (in_use + bytes > limit) throw std::bad_alloc();
    peak = std::max(peak, in_use += bytes);
    return std::pmr::new_delete_resource()->allocate(bytes, alignment);
  }
  void do_deallocate(void* memory, std::size_t bytes, std::size_t alignment) override {
    in_use -= bytes;
    std::pmr::new_delete_resource()->deallocate(memory, bytes, alignment);
  }
  [[nodiscard]] bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }
};

/// Runs tasks one after another in a random order, so that none can rely on running before its neighbour.
Executor shuffling_executor(Random& random) {
  return [&random](int count, const std::function<void(int)>& task) {
    for (const std::int64_t i : Case::shuffled(Shape(count, 1), random)) task(static_cast<int>(i));
  };
}

TEST(PermuteInplace, TinyBudgetsReachEveryPass) {
  Random random(1);
  std::map<std::string, int> reached;
  for (int round = 0; round < 1500; ++round) {
    const std::int64_t element_bytes = std::array{1, 1, 2, 3, 4, 8, 37}[random() % 7];
    const auto between = [&](std::int64_t low, std::int64_t high) {
      return std::uniform_int_distribution(low, high)(random);
    };
    // Two leftovers need two long axes that nothing divides.
    const auto prime = [&] { return std::array{37, 41, 43, 47, 53, 59, 61, 67}[random() % 8]; };
    const Shape shape = round % 2 == 0 ? Shape{prime(), between(1, 2), prime()}
                                       : random_shape(3000, static_cast<int>(between(1, 6)), random);
    const Case test(shape, element_bytes, random);
    const inplace::Tuning tuning{.base_scratch_bytes = std::int64_t{16} << between(0, 6),
                                 .cached_slab_bytes = between(16, 512),
                                 .small_array_bytes = 0,
                                 .least_chunk_bytes = between(1, 16),
                                 .most_chunk_bytes = between(4, 200),
                                 .bytes_per_thread = between(1, 64),
                                 .chunk_overhead_bytes = static_cast<double>(between(0, 100)),
                                 .slab_overhead_bytes = static_cast<double>(between(0, 100))};
    CopyOptions options{.threads = static_cast<int>(between(1, 7))};
    if (round % 4 != 0) options.executor = shuffling_executor(random);

    Bytes data = test.random_bytes(random);
    const Bytes expected = test.expected(data);
    inplace::permute(reinterpret_cast<std::byte*>(data.data()), test.gather(), options, tuning);
    ASSERT_TRUE(data == expected) << "round " << round << ": " << test.name();

    const inplace::Schedule schedule = inplace::make_schedule(test.gather(), tuning);
    reached["two leftovers"] += schedule.leftovers.size() == 2;
    reached["slide together"] += schedule.slide_together.moves();
    reached["collect"] += schedule.collect.moves();
    reached["turn"] += schedule.turn.moves();
    reached["distribute"] += schedule.distribute.moves();
    reached["chunks in parts"] +=
        schedule.distribute.moves() && schedule.distribute.piece_bytes > tuning.most_chunk_bytes;
    reached["slide apart"] += schedule.slide_apart.moves();
  }
  for (const auto& [path, count] : reached) EXPECT_GE(count, 20) << path;
}

TEST(PermuteInplace, ReturnsARowMajorViewOfTheSameMemory) {
  Random random(2);
  for (int round = 0; round < 300; ++round) {
    const double size = round % 60 == 59 ? 4e5 : 200;
    const Case test(random_shape(size, static_cast<int>(random() % 12), random), 4, random);
    Bytes data = test.random_bytes(random);
    const Bytes expected = test.expected(data);
    const TensorView result = permute_inplace(TensorView(data.data(), DType::float32, test.layout), test.axes);
    ASSERT_TRUE(data == expected) << test.name();
    EXPECT_EQ(result.data(), data.data());
    EXPECT_EQ(result.dtype(), DType::float32);
    EXPECT_EQ(result.shape(), test.layout.permute(test.axes).shape());
    EXPECT_TRUE(result.is_contiguous());
  }
}

TEST(PermuteInplace, TakesNegativeAxesAndEmptyArrays) {
  std::vector<int> data{0, 1, 2, 3, 4, 5};
  permute_inplace(TensorView(data.data(), Layout::contiguous({2, 3})), {-1, 0});
  EXPECT_THAT(data, ::testing::ElementsAre(0, 3, 1, 4, 2, 5));
  const TensorView empty(nullptr, DType::int32, Layout::contiguous({2, 0, 3}));
  EXPECT_EQ(permute_inplace(empty, {2, 0, 1}).shape(), (Shape{3, 2, 0}));
}

TEST(PermuteInplace, EveryShapeHasAScheduleWithinTheMemoryBound) {
  Random random(3);
  const inplace::Tuning tuning;
  for (int round = 0; round < 1500; ++round) {
    const std::int64_t element_bytes = std::array{1, 1, 1, 2, 4, 16, 40'000'003}[random() % 7];
    const double bytes = std::exp2(std::uniform_real_distribution(24.0, 40.0)(random));
    Shape shape = random_shape(bytes / static_cast<double>(element_bytes), 2 + static_cast<int>(random() % 8), random);
    for (std::int64_t& extent : shape) extent |= round % 2;
    const Case test(shape, element_bytes, random);
    ASSERT_LE(inplace::make_schedule(test.gather(), tuning).least_scratch_bytes(tuning),
              tuning.scratch_budget(test.bytes()))
        << test.name();
  }
}

TEST(LargePermuteInplace, StaysWithinTheMemoryBoundOnManyThreads) {
  Random random(4);
  for (const Case& test : {Case({5003, 5009}, DType::uint8, {1, 0}), Case({12'000'017, 2}, DType::uint8, {1, 0}),
                           Case({3, 4'000'037}, DType::int16, {1, 0}), Case({211, 199, 151}, DType::int32, {2, 1, 0}),
                           Case({2, 2}, DType::opaque(20'000'003), {1, 0})}) {
    Bytes data = test.random_bytes(random);
    Bytes expected(data.size());
    const Layout permuted = test.layout.permute(test.axes);
    copy({data.data(), test.dtype, permuted}, {expected.data(), test.dtype, Layout::contiguous(permuted.shape())});
    MeteredMemory memory;
    permute_inplace(TensorView(data.data(), test.dtype, test.layout), test.axes,
                    {.threads = 512, .executor = shuffling_executor(random), .memory = &memory});
    EXPECT_TRUE(data == expected) << test.name();
    EXPECT_GT(memory.peak, 0);
    EXPECT_LT(memory.peak, data.size() / 20 + (16 << 20)) << test.name();
    EXPECT_EQ(memory.in_use, 0);
  }
}

template <class Call>
void expect_refusal(Call call, ErrorCode code, const char* cause) {
  using ::testing::AllOf, ::testing::HasSubstr, ::testing::Property, ::testing::StartsWith;
  EXPECT_THAT(call, ::testing::Throws<Error>(
                        AllOf(Property(&Error::code, code),
                              Property(&Error::what, AllOf(StartsWith("permute_inplace: "), HasSubstr(cause))))));
}

TEST(PermuteInplace, LeavesTheArrayAloneIfMemoryRunsOut) {
  Random random(5);
  const Case test({1031, 1033}, DType::int16, {1, 0});
  Bytes data = test.random_bytes(random);
  const TensorView view(data.data(), test.dtype, test.layout);
  MeteredMemory memory;
  permute_inplace(view, test.axes, {.memory = &memory});
  const Bytes before = data;
  memory.limit = memory.peak - 1;
  expect_refusal([&] { permute_inplace(view, test.axes, {.memory = &memory}); }, ErrorCode::out_of_memory, "allocate");
  EXPECT_TRUE(data == before);
}

TEST(PermuteInplace, RefusesBeforeWriting) {
  std::vector<int> data{0, 1, 2, 3, 4, 5};
  const Layout layout = Layout::contiguous({2, 3});
  const TensorView view(data.data(), layout);
  const auto refuses = [](const TensorView& array, const Dims& axes, const CopyOptions& options, ErrorCode code,
                          const char* cause) {
    expect_refusal([&] { permute_inplace(array, axes, options); }, code, cause);
  };
  refuses(view, {0, 0}, {}, ErrorCode::invalid_argument, "repeat axis 0");
  refuses(view, {0}, {}, ErrorCode::invalid_argument, "(0)");
  refuses(view, {0, 2}, {}, ErrorCode::out_of_range, "2");
  refuses(view, {1, 0}, {.threads = -1}, ErrorCode::invalid_argument, "-1");
  refuses(view, {1, 0}, {.scale = 2.0}, ErrorCode::invalid_argument, "scale");
  refuses(view.as_readonly(), {1, 0}, {}, ErrorCode::read_only, "read-only");
  refuses({data.data(), Layout(0, {2, 2}, {3, 1})}, {1, 0}, {}, ErrorCode::invalid_argument, "not dense");
  refuses({data.data(), Layout(0, {2, 3}, {0, 1})}, {1, 0}, {}, ErrorCode::invalid_argument, "not dense");
  refuses({nullptr, DType::int32, layout}, {1, 0}, {}, ErrorCode::invalid_argument, "null");
  refuses({data.data(), layout, {DeviceType::cuda, 0}}, {1, 0}, {}, ErrorCode::unsupported_device, "cuda");
  EXPECT_THAT(data, ::testing::ElementsAre(0, 1, 2, 3, 4, 5));
}

}  // namespace
}  // namespace restride
