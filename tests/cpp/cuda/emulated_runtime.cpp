// The CUDA runtime, emulated. It is as lazy as CUDA allows, and refuses what CUDA refuses.
#include <sys/mman.h>

#include <cstdlib>
#include <cstring>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "cuda/emulator.hpp"
#include "cuda/gpu.hpp"
#include "cuda/runtime.hpp"

namespace restride::testing::emulator {
namespace {

using Task = std::function<void()>;

/// Larger blocks are mapped, so that the pages and the sanitizer's shadow of a sparse tensor cost nothing.
constexpr std::int64_t kMostHeapBytes = 1 << 28;
constexpr std::size_t kAlignment = 256;

struct Queue {
  void run_until(std::int64_t count) {
    for (; done < count; ++done) {
      const Task task = std::move(pending.front());
      pending.pop_front();
      task();
    }
  }
  [[nodiscard]] std::int64_t end() const { return done + std::ssize(pending); }
  void push(Task task) { (graph != nullptr ? *graph : pending).push_back(std::move(task)); }

  std::deque<Task> pending;
  std::int64_t done = 0;
  /// Where tasks go during a capture.
  std::deque<Task>* graph = nullptr;
};

/// What an event last recorded.
struct Mark {
  void reach() const {
    if (queue != nullptr) queue->run_until(count);
  }

  int device;
  Queue* queue = nullptr;
  std::int64_t count = 0;
};

struct Block {
  std::int64_t bytes;
  std::vector<Fence> fences;
};

struct Machine {
  std::recursive_mutex mutex;
  std::map<std::pair<int, cuda::Stream>, Queue> queues;
  std::map<const std::byte*, Block> blocks;
  /// Where each page-locked block ends, by where it begins.
  std::map<const std::byte*, const std::byte*> pinned;
  std::deque<char> stream_names;
};

/// Never destroyed, as tensors may be released while the process exits.
Machine& machine() {
  static Machine& machine = *new Machine;
  return machine;
}

thread_local int device = 0;
thread_local int capture_mode = 0;

/// Begins a call of the runtime.
[[nodiscard]] std::unique_lock<std::recursive_mutex> begin_call(const char* call) {
  std::unique_lock lock(machine().mutex);
  if (state().calls++ == state().failing_call) detail::fail(ErrorCode::device_failure, call, " was made to fail");
  return lock;
}

Queue& queue_of(cuda::Stream stream) {
  return machine().queues[{device, reinterpret_cast<std::uintptr_t>(stream) == 1 ? nullptr : stream}];
}

Mark& mark_of(cuda::runtime::Event event) { return *reinterpret_cast<Mark*>(event); }

std::byte* new_block(std::int64_t bytes) {
  void* memory = nullptr;
  if (bytes > kMostHeapBytes) {
    memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  } else if (posix_memalign(&memory, kAlignment, bytes) == 0) {
    std::memset(memory, 0xCD, bytes);
  }
  if (memory == nullptr || memory == MAP_FAILED)
    detail::fail(ErrorCode::out_of_memory, "no room for ", bytes, " bytes");
  machine().blocks[static_cast<std::byte*>(memory)] = {bytes, {}};
  return static_cast<std::byte*>(memory);
}

void delete_block(void* memory) {
  const auto block = machine().blocks.extract(static_cast<std::byte*>(memory));
  if (block.empty()) crash("a release of memory that is not allocated");
  if (block.mapped().bytes > kMostHeapBytes) {
    munmap(memory, block.mapped().bytes);
  } else {
    std::free(memory);
  }
}

/// Null if the address is not page-locked.
const std::byte* end_of_pinned(const void* address) {
  const auto after = machine().pinned.upper_bound(static_cast<const std::byte*>(address));
  return after != machine().pinned.begin() && address < std::prev(after)->second ? std::prev(after)->second : nullptr;
}

bool leaves_pinned(const void* address, std::int64_t bytes) {
  const std::byte* const end = end_of_pinned(address);
  return end != nullptr && end - static_cast<const std::byte*>(address) < bytes;
}

void run_kernel(cuda::Launch launch) {
  if (state().tamper != nullptr) state().tamper(launch);
  std::vector<Fence> fences;
  for (const auto& [first, block] : machine().blocks)
    fences.insert(fences.end(), block.fences.begin(), block.fences.end());
  for (int block = 0; block < launch.blocks; ++block) run_block(launch, block, fences, state().traffic);
}

}  // namespace

State& state() {
  static State state;
  return state;
}

}  // namespace restride::testing::emulator

namespace restride::cuda::runtime {

using namespace testing::emulator;

bool is_unloaded() noexcept { return false; }

int current_device() {
  const auto lock = begin_call("current_device");
  return device;
}

void set_device(int device) {
  const auto lock = begin_call("set_device");
  if (device < 0 || device >= state().devices) detail::fail(ErrorCode::unsupported_device, "there is no such device");
  testing::emulator::device = device;
}

int relax_capture_mode() {
  const auto lock = begin_call("relax_capture_mode");
  return std::exchange(capture_mode, 2);
}

void restore_capture_mode(int mode) {
  const auto lock = begin_call("restore_capture_mode");
  capture_mode = mode;
}

bool is_capturing(Stream stream) {
  const auto lock = begin_call("is_capturing");
  return queue_of(stream).graph != nullptr;
}

bool reaches(const void* address) {
  const auto lock = begin_call("reaches");
  return address != state().unreachable;
}

bool is_pinned(const void* address, std::int64_t bytes) {
  const auto lock = begin_call("is_pinned");
  return end_of_pinned(address) != nullptr && !leaves_pinned(address, bytes);
}

void* allocate(std::int64_t bytes, Stream /*stream*/) { return allocate_now(bytes); }

void release(void* memory, Stream stream) {
  const auto lock = begin_call("release");
  --state().allocations;
  // It goes with the task: once that has run, or with the graph that holds it.
  queue_of(stream).push([owner = std::shared_ptr<void>(memory, delete_block)] {});
}

void* allocate_now(std::int64_t bytes) {
  const auto lock = begin_call("allocate");
  void* const memory = new_block(bytes);
  ++state().allocations;
  return memory;
}

void release_now(void* memory) {
  const auto lock = begin_call("release_now");
  for (auto& [name, queue] : machine().queues) queue.run_until(queue.end());
  --state().allocations;
  delete_block(memory);
}

void* allocate_pinned(std::int64_t bytes) {
  const auto lock = begin_call("allocate_pinned");
  state().pinned_bytes += bytes;
  std::byte* const memory = new_block(bytes);
  machine().pinned[memory] = memory + bytes;
  return memory;
}

void transfer(const void* src, void* dst, std::int64_t bytes, Stream stream) {
  const auto lock = begin_call("transfer");
  if (leaves_pinned(src, bytes) || leaves_pinned(dst, bytes)) crash("a transfer past the end of a pinned block");
  queue_of(stream).push([=] { std::memcpy(dst, src, bytes); });
}

void launch(const Launch& launch, Stream stream) {
  const auto lock = begin_call("launch");
  if (launch.blocks < 1 || launch.shared_bytes > kSharedBytes) crash("a launch that no GPU would take");
  ++(launch.kernel.tiled ? state().tiled_launches : state().gathering_launches);
  queue_of(stream).push([launch] { run_kernel(launch); });
}

Event create_event() {
  const auto lock = begin_call("create_event");
  return reinterpret_cast<Event>(new Mark{device});
}

void destroy_event(Event event) {
  const std::unique_ptr<Mark> mark(&mark_of(event));
  const auto lock = begin_call("destroy_event");
}

void record(Event event, Stream stream) {
  const auto lock = begin_call("record");
  if (mark_of(event).device != device) crash("an event recorded on another device's stream");
  mark_of(event) = {device, &queue_of(stream), queue_of(stream).end()};
}

void wait(Stream stream, Event event) {
  const auto lock = begin_call("wait");
  queue_of(stream).push([mark = mark_of(event)] { mark.reach(); });
}

void wait_for_event(Event event) {
  const auto lock = begin_call("wait_for_event");
  ++state().host_waits;
  mark_of(event).reach();
}

void wait_for_stream(Stream stream) {
  const auto lock = begin_call("wait_for_stream");
  Queue& queue = queue_of(stream);
  if (queue.graph != nullptr) detail::fail(ErrorCode::device_failure, "a wait for a stream that is capturing");
  ++state().host_waits;
  queue.run_until(queue.end());
}

}  // namespace restride::cuda::runtime

namespace restride::testing::gpu {

using namespace emulator;

Stream create_stream() { return &machine().stream_names.emplace_back(); }

void destroy_stream(Stream stream) { cuda::runtime::wait_for_stream(stream); }

void delay(Stream /*stream*/) {}

bool is_busy(Stream stream) { return !queue_of(stream).pending.empty(); }

std::function<void()> capture(Stream stream, const std::function<void()>& work) {
  const auto graph = std::make_shared<std::deque<Task>>();
  Queue& queue = queue_of(stream);
  queue.graph = graph.get();
  const std::unique_ptr<Queue, void (*)(Queue*)> ender(&queue, [](Queue* captured) { captured->graph = nullptr; });
  work();
  return [graph, &queue] { queue.pending.insert(queue.pending.end(), graph->begin(), graph->end()); };
}

void* allocate_managed(std::int64_t bytes) { return cuda::runtime::allocate_now(bytes); }

void pin(std::byte* begin, std::int64_t bytes) { machine().pinned[begin] = begin + bytes; }

void unpin(std::byte* begin) { machine().pinned.erase(begin); }

void fence(const std::byte* begin, const std::byte* end) {
  auto& [first, block] = *std::prev(machine().blocks.upper_bound(begin));
  block.fences.clear();
  if (first < begin) block.fences.push_back({first, begin});
  if (end < first + block.bytes) block.fences.push_back({end, first + block.bytes});
}

}  // namespace restride::testing::gpu
