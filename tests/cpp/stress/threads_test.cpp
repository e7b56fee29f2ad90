// Whole copies beside other threads, across `fork`, and with no thread to be had.
#include <gtest/gtest.h>
#include <pthread.h>

#include <atomic>
#include <barrier>
#include <string>
#include <system_error>
#include <thread>

#include "cpu/child_process.hpp"
#include "job.hpp"
#include "restride/restride.h"
#include "stress/jobs.hpp"

namespace restride::testing {
namespace {

void copy_on_three_threads(const TensorView& src, const TensorView& dst) { copy(src, dst, {.threads = 3}); }

/// Calls `body(i)` on `count` threads that start together.
void on_threads(int count, const auto& body) {
  std::barrier start(count);
  std::vector<std::jthread> threads(count);
  for (int i = 0; i < count; ++i) {
    threads[i] = std::jthread([&, i] {
      start.arrive_and_wait();
      body(i);
    });
  }
}

/// The even or the odd indices of an axis.
TensorView half_of(const TensorView& view, std::int64_t axis, std::int64_t parity) {
  Shape shape = view.shape();
  Strides strides = view.byte_strides();
  std::byte* const first = static_cast<std::byte*>(view.data()) + parity * strides[axis];
  shape[axis] = (shape[axis] + 1 - parity) / 2;
  strides[axis] *= 2;
  return TensorView::from_byte_strides(first, view.dtype(), shape, strides);
}

// A store that wrote a gap back as it found it would be a race, which ThreadSanitizer sees even if it does no harm.
TEST(Threads, FillInterleavedHalvesOfOneArray) {
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    Dice dice(seed);
    const Shape shape = random_shape(dice, 6000);
    if (shape.empty()) continue;
    const std::int64_t axis = dice.one_in(2) ? std::ssize(shape) - 1 : dice.between(0, std::ssize(shape) - 1);
    const std::initializer_list<DType> types{DType::uint8, DType::int16, DType::int32, DType::int64};
    const DType from = dice.pick(types);
    const DType to = dice.one_in(2) ? from : dice.pick({DType::uint8, DType::float16, DType::float32});
    const Fenced src(random_view(dice, from, shape, true), dice);
    const Fenced dst(random_view(dice, to, shape, false), dice);
    const cpu::Tuning tuning = random_tuning(dice, cpu::runnable_isas()[seed % cpu::runnable_isas().size()]);

    std::vector<std::byte> expected = dst.bytes();
    std::byte* const first = &expected[static_cast<std::byte*>(dst.view.data()) - dst.memory.begin()];
    copy(src.view, TensorView::from_byte_strides(first, to, shape, dst.view.byte_strides()), {.threads = 1});
    on_threads(2, [&](int i) { copy(half_of(src.view, axis, i), half_of(dst.view, axis, i), {.threads = 2}, tuning); });
    ASSERT_TRUE(dst.holds(expected)) << "seed " << seed;
  }
}

TEST(Threads, ShareThePoolAPlanAndASource) {
  const Shape shape{301, 203};
  Dice dice(1);
  const Transposition shared(DType::float64, shape, dice);
  const Plan plan(shared.src.view, shared.dst.view, {.threads = 2});
  on_threads(4, [&](int caller) {
    Dice own_dice(caller);
    const Fenced dst(shared.dst.view, own_dice);
    const std::vector<std::byte> expected = dst.after_move(shared.src.view, dst.view);
    const TensorView stored(shared.src.view.data(), DType::float64, shared.src.view.layout().transpose());
    for (int round = 0; round < 12; ++round) {
      std::memset(dst.view.data(), 0, span_bytes(dst.view));
      const int way = (caller + round) % 3;
      if (way == 0) copy_on_three_threads(shared.src.view, dst.view);
      if (way == 1) plan.run(shared.src.view.data(), dst.view.data());
      if (way == 2) rearrange(stored, "a b -> b a", {}, dst.view, {.threads = 4});
      ASSERT_TRUE(dst.holds(expected)) << "way " << way;
    }
    EXPECT_TRUE(Permutation(DType::opaque(24), {223, 211}, {1, 0}, own_dice).is_done_with({.threads = 3}));
  });
}

TEST(Threads, RepeatACopyThroughItsTrials) {
  const Shape shape{223, 211};
  Dice dice(1);
  const Transposition first(DType::float64, shape, dice);
  const CopyOptions options{.threads = 2};
  const Plan plan(first.src.view, first.dst.view, options);
  ASSERT_NE(plan.describe().find("also tries one thread"), std::string::npos);
  on_threads(3, [&](int caller) {
    Dice own_dice(caller);
    const Transposition job(DType::float64, shape, own_dice);
    for (int run = 0; run < 40; ++run) {
      ASSERT_TRUE(job.is_done_by([&](const auto& src, const auto& dst) { plan.run(src.data(), dst.data()); }));
      ASSERT_TRUE(job.is_done_by([&](const auto& src, const auto& dst) { copy(src, dst, options); }));
    }
  });
}

TEST(Threads, EachKeepTheirOwnLastError) {
  on_threads(4, [](int caller) {
    for (int round = 0; round < 200; ++round) {
      ASSERT_EQ(restride_set_num_threads(-1 - caller), RESTRIDE_INVALID_ARGUMENT);
      std::this_thread::yield();
      ASSERT_TRUE(std::string(restride_last_error()).ends_with(std::to_string(-1 - caller)));
    }
  });
}

TEST(Threads, ACopyWhoseExecutorThrowsIsNotBegunOrIsComplete) {
  Dice dice(1);
  for (std::pmr::memory_resource* memory : {std::pmr::new_delete_resource(), {}}) {
    for (const int tasks_before_failing : {0, 1, 2}) {
      const auto failing = [&](int count, const std::function<void(int)>& task) {
        for (int i = 1; i <= std::min(tasks_before_failing, count); ++i) task(count - i);
        throw std::system_error(std::make_error_code(std::errc::resource_unavailable_try_again));
      };
      const Transposition job(DType::opaque(24), {523, 311}, dice);
      const std::vector<std::byte> before = job.dst.bytes();
      EXPECT_THROW(copy(job.src.view, job.dst.view, {.threads = 4, .executor = failing, .memory = memory}),
                   std::system_error);
      EXPECT_TRUE(job.dst.holds(tasks_before_failing == 0 ? before : job.expected)) << tasks_before_failing;
    }
  }
}

TEST(Threads, APermutationInPlaceOutlastsAnExecutorThatFails) {
  Dice dice(1);
  for (const int tasks_before_failing : {0, 1, 4, 9}) {
    int tasks_left = tasks_before_failing;
    bool failed = false;
    const auto failing = [&](int count, const std::function<void(int)>& task) {
      for (int i = 0; i < count; ++i) {
        failed = tasks_left-- <= 0;
        if (failed) throw std::system_error(std::make_error_code(std::errc::resource_unavailable_try_again));
        task(i);
      }
    };
    const Permutation job(DType::opaque(24), {223, 211}, {1, 0}, dice);
    EXPECT_TRUE(job.is_done_with({.threads = 4, .executor = failing})) << tasks_before_failing;
    EXPECT_TRUE(failed || tasks_before_failing >= 4);
  }
}

// Sanitizers and emulators cannot start a thread in the child of a threaded process, so their runs leave these out.

TEST(ForkedCopy, WorksInTheChildAndTheGrandchildAndAgainInTheParent) {
  Dice dice(1);
  const Transposition job(DType::float32, {501, 403}, dice);
  const auto copies = [&] { return job.is_done_by(copy_on_three_threads); };
  EXPECT_TRUE(copies());
  EXPECT_EQ(result_in_child([&] { return copies() && result_in_child(copies) == 1 && copies(); }), 1);
  EXPECT_TRUE(copies());
}

TEST(ForkedCopy, WorksWhileAnotherThreadIsCopying) {
  Dice dice(1);
  const Transposition theirs(DType::float32, {501, 403}, dice);
  const Transposition ours(DType::float32, {403, 501}, dice);
  std::atomic<int> their_copies = 0;
  const std::jthread other([&](const std::stop_token& stop) {
    for (; !stop.stop_requested(); ++their_copies) EXPECT_TRUE(theirs.is_done_by(copy_on_three_threads));
  });
  for (int round = 0; round < 50; ++round) {
    while (their_copies <= round) std::this_thread::yield();
    ASSERT_EQ(result_in_child([&] { return ours.is_done_by(copy_on_three_threads); }), 1);
  }
}

#ifdef __GLIBC__
TEST(ForkedCopy, WorksWhenNoThreadCanStart) {
  Dice dice(1);
  const Transposition transposition(DType::float32, {501, 403}, dice);
  const Permutation permutation(DType::opaque(24), {223, 211}, {1, 0}, dice);
  const auto without_threads = [&] {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, std::size_t{1} << 60);
    pthread_setattr_default_np(&attributes);
    pthread_t thread{};
    if (pthread_create(&thread, nullptr, [](void* nothing) { return nothing; }, nullptr) == 0) return false;
    return transposition.is_done_by(copy_on_three_threads) && permutation.is_done_with({.threads = 3});
  };
  EXPECT_EQ(result_in_child(without_threads), 1);
}
#endif

}  // namespace
}  // namespace restride::testing
