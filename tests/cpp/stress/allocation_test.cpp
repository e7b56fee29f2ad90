// Fails each allocation of an operation in turn. It must then write all of its result or nothing, and keep no memory.
#include <gtest/gtest.h>
#include <pthread.h>

#include <atomic>
#include <cstdlib>
#include <functional>
#include <new>

#include "restride/restride.h"
#include "stress/jobs.hpp"

namespace {

/// The heap of this program. Relaxed, or it would order the threads for ThreadSanitizer and so hide their races.
struct Heap {
  static constexpr auto kRelaxed = std::memory_order_relaxed;

  void* allocate(std::size_t bytes, std::size_t alignment) noexcept {
    const std::int64_t request = requests.fetch_add(1, kRelaxed);
    if (request >= first_refused.load(kRelaxed) && request <= last_refused.load(kRelaxed)) return nullptr;
    void* block = nullptr;
    if (posix_memalign(&block, std::max(alignment, alignof(std::max_align_t)), bytes) != 0) return nullptr;
    blocks.fetch_add(1, kRelaxed);
    return block;
  }

  void release(void* block) noexcept {
    if (block != nullptr) blocks.fetch_sub(1, kRelaxed);
    std::free(block);
  }

  std::atomic<std::int64_t> requests = 0;
  std::atomic<std::int64_t> blocks = 0;
  std::atomic<std::int64_t> first_refused = INT64_MAX;
  std::atomic<std::int64_t> last_refused = INT64_MAX;
};

constinit Heap heap;

}  // namespace

void* operator new(std::size_t bytes, std::align_val_t alignment) {
  if (void* const block = heap.allocate(bytes, static_cast<std::size_t>(alignment))) return block;
  throw std::bad_alloc();
}
void* operator new(std::size_t bytes) { return operator new(bytes, std::align_val_t{1}); }
void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept { return heap.allocate(bytes, 1); }
void operator delete(void* block) noexcept { heap.release(block); }
void operator delete(void* block, std::size_t /*bytes*/) noexcept { heap.release(block); }
void operator delete(void* block, std::align_val_t /*alignment*/) noexcept { heap.release(block); }
void operator delete(void* block, std::size_t /*bytes*/, std::align_val_t /*alignment*/) noexcept {
  heap.release(block);
}

namespace restride::testing {
namespace {

/// A new thread has no scratch yet, and frees what it took when it ends. Unlike `std::thread`, this calls no `new`.
template <class Body>
void on_new_thread(Body body) {
  const auto start = [](void* erased) -> void* {
    (*static_cast<Body*>(erased))();
    return nullptr;
  };
  pthread_t thread{};
  ASSERT_EQ(pthread_create(&thread, nullptr, start, &body), 0);
  pthread_join(thread, nullptr);
}

void each_on_a_new_thread(int count, const std::function<void(int)>& task) {
  for (int i = 0; i < count; ++i) on_new_thread([&] { task(i); });
}

using Operation = std::function<void(const CopyOptions&)>;

/// False if `operation` reports that memory ran out.
bool completes(const Operation& operation, const CopyOptions& options, std::int64_t first_refused, bool for_good) {
  bool completed = false;
  on_new_thread([&] {
    heap.requests = 0;
    heap.last_refused = for_good ? INT64_MAX : first_refused;
    heap.first_refused = first_refused;
    ErrorCode code = ErrorCode::out_of_memory;
    try {
      operation(options);
      completed = true;
    } catch (const Error& error) {
      code = error.code();
    } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): with no memory even for a message
    }
    heap.first_refused = INT64_MAX;
    EXPECT_EQ(code, ErrorCode::out_of_memory);
  });
  return completed;
}

void expect_all_or_nothing(const Fenced& written, const Operation& operation, CopyOptions options = {}) {
  options.threads = 3;
  options.executor = each_on_a_new_thread;
  const std::vector<std::byte> before = written.bytes();
  const auto restore = [&] { std::memcpy(written.memory.begin(), before.data(), before.size()); };

  for (std::pmr::memory_resource* const memory : {std::pmr::new_delete_resource(), decltype(options.memory){}}) {
    options.memory = memory;
    ASSERT_TRUE(completes(operation, options, INT64_MAX, false));
    const std::int64_t requests = heap.requests;
    const std::vector<std::byte> after = written.bytes();
    ASSERT_FALSE(written.holds(before));
    restore();

    int failures = 0;
    for (std::int64_t attempt = 0; attempt < 2 * requests; ++attempt) {
      const std::int64_t blocks = heap.blocks;
      const bool completed = completes(operation, options, attempt / 2, attempt % 2 == 1);
      ASSERT_EQ(heap.blocks, blocks) << "a leak at allocation " << attempt / 2;
      ASSERT_TRUE(written.holds(completed ? after : before)) << "at allocation " << attempt / 2;
      if (completed) restore();
      failures += completed ? 0 : 1;
    }
    EXPECT_GT(failures, 0);
  }
}

/// Of a rank at which shapes allocate, and large enough for several threads.
class OutOfMemory : public ::testing::Test {
 protected:
  const Shape shape{5, 2, 3, 2, 3, 2, 3, 2, 3, 7};
  Dice dice{1};
  const Fenced src{unplaced(DType::int64, Layout::column_major(shape)), dice};
  const Fenced dst{unplaced(DType::int64, Layout::contiguous(shape)), dice};
  /// These overlap the destination, and so are copied aside.
  const TensorView dst_reordered{dst.view.data(), DType::int64, Layout::column_major(shape)};
  const TensorView dst_bytes{dst.view.data(), DType::uint8, Layout::contiguous(shape)};
};

TEST_F(OutOfMemory, Copy) {
  expect_all_or_nothing(dst, [&](const CopyOptions& options) { copy(src.view, dst.view, options); });
}

// With so many threads, some are new and have no scratch.
TEST_F(OutOfMemory, InThePoolsWorkers) {
  const Transposition job(DType::int64, {640, 640}, dice);
  const auto on_this_thread = [](int count, const std::function<void(int)>& task) {
    for (int i = 0; i < count; ++i) task(i);
  };
  copy(job.src.view, job.dst.view, {.threads = 48, .executor = on_this_thread});
  const Plan plan(job.src.view, job.dst.view, {.threads = 48});
  const auto run = [&](const TensorView& from, const TensorView& to) { plan.run(from.data(), to.data()); };
  std::memset(job.dst.view.data(), 0, span_bytes(job.dst.view));

  heap.requests = 0;
  heap.last_refused = INT64_MAX;
  heap.first_refused = 0;
  bool is_right = true;
  for (int tries = 0; tries < 2000 && is_right && heap.requests < 20; ++tries) is_right = job.is_done_by(run);
  heap.first_refused = INT64_MAX;
  EXPECT_TRUE(is_right);
  EXPECT_GE(heap.requests, 20);
}

TEST_F(OutOfMemory, CopyWithEveryInputSetAside) {
  expect_all_or_nothing(dst, [&](const CopyOptions& options) { copy(dst_reordered, dst.view, options); },
                        {.scale = dst_bytes, .shift = dst_bytes});
}

TEST_F(OutOfMemory, Plan) {
  const auto plan_and_run = [&](const CopyOptions& options) {
    const Plan plan(src.view, dst.view, options);
    (void)plan.describe();
    plan.run(dst.view.data(), dst.view.data());
  };
  expect_all_or_nothing(dst, plan_and_run, {.shift = dst_bytes});
}

TEST_F(OutOfMemory, Rearrange) {
  const TensorView flat(dst.view.data(), DType::int64, Layout::contiguous({dst.view.size()}));
  expect_all_or_nothing(dst, [&](const CopyOptions& options) {
    rearrange(src.view, "(a b c d e) f g h i j k l m n -> (n m l k a b c d e f g h i j)",
              {{"a", 1}, {"b", 1}, {"c", 1}, {"d", 1}}, flat, options);
  });
}

TEST_F(OutOfMemory, PermuteInplace) {
  const Permutation with_leftovers(DType::opaque(24), {223, 211}, {1, 0}, dice);
  const Permutation of_high_rank(DType::int64, shape, {9, 8, 7, 6, 5, 4, 3, 2, 1, 0}, dice);
  for (const Permutation* job : {&with_leftovers, &of_high_rank}) {
    expect_all_or_nothing(job->array,
                          [&](const CopyOptions& options) { permute_inplace(job->array.view, job->axes, options); });
  }
}

TEST_F(OutOfMemory, DLPackAndTheCApi) {
  const auto through_c = [&](const CopyOptions& /*options*/) {
    const Tensor from = from_dlpack(to_dlpack(src.view));
    const auto release = [](DLManagedTensor* managed) { managed->deleter(managed); };
    using Managed = std::unique_ptr<DLManagedTensor, decltype(release)>;
    const Managed in(to_dlpack<DLManagedTensor>(from));
    const Managed out(to_dlpack<DLManagedTensor>(dst.view));
    restride_options options{};
    options.struct_size = sizeof options;
    options.threads = 1;
    const restride_status status = restride_copy(&in->dl_tensor, &out->dl_tensor, &options);
    if (status != RESTRIDE_OK) throw Error(static_cast<ErrorCode>(status), restride_last_error());
  };
  expect_all_or_nothing(dst, through_c);
}

}  // namespace
}  // namespace restride::testing
