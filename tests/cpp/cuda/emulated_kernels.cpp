// Runs the kernels' own code on the CPU, checking and counting every access.
#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <vector>

#include "cuda/emulator.hpp"

namespace restride::testing::emulator {
namespace {

using cuda::kBlockThreads;
using cuda::kLineBytes;
using cuda::kSectorBytes;
using cuda::kWarpThreads;

enum class Space { read, written, shared };

template <class T>
std::int64_t count_distinct(std::vector<T>& items) {
  std::sort(items.begin(), items.end());
  return std::unique(items.begin(), items.end()) - items.begin();
}

/// Puts together the accesses that a warp's threads make in one instruction: each thread's nth from one line of the
/// source in one iteration.
class Counter {
 public:
  explicit Counter(Traffic& traffic) : traffic_(traffic) {}

  void begin_iteration(int key) {
    iteration_ = key;
    seen_.clear();
  }

  void note(int line, int lane, Space space, std::uintptr_t address, int bytes) {
    const auto nth = static_cast<int>(std::count(seen_.begin(), seen_.end(), line));
    seen_.push_back(line);
    if (bytes == 0) return;
    Request& request = requests_[{iteration_, line, nth, static_cast<int>(space)}];
    if (space == Space::shared) {
      // Wide accesses are served a half or a quarter of the warp at a time.
      const int unit = std::max(bytes, 4);
      request.push_back(
          {static_cast<std::uintptr_t>(lane * unit / kLineBytes), address % kLineBytes / unit, address / kLineBytes});
      return;
    }
    request.push_back({address / kSectorBytes});
    block_sectors_.push_back(address / kSectorBytes * 2 + (space == Space::read ? 1 : 0));
  }

  void end_warp() {
    for (auto& [key, request] : requests_) {
      request.resize(count_distinct(request));
      if (key.back() != static_cast<int>(Space::shared)) {
        traffic_.sectors_by_warp += std::ssize(request);
        continue;
      }
      std::array<std::array<int, kWarpThreads>, 4> depth{};
      for (const auto& [part, bank, line] : request) ++depth[part][bank];
      for (const auto& banks : depth) {
        const int passes = *std::max_element(banks.begin(), banks.end());
        traffic_.shared_passes += passes;
        traffic_.least_shared_passes += std::min(passes, 1);
      }
    }
    requests_.clear();
  }

  void end_block() { traffic_.sectors_by_block += count_distinct(block_sectors_); }

 private:
  using Request = std::vector<std::array<std::uintptr_t, 3>>;

  Traffic& traffic_;
  int iteration_ = 0;
  std::vector<int> seen_;
  std::map<std::array<int, 4>, Request> requests_;
  std::vector<std::uintptr_t> block_sectors_;
};

/// As `cuda::DeviceThread`; it stands for each thread of a block in turn.
class Thread {
 public:
  Thread(int block, int shared_bytes, std::span<const Fence> fences, Counter* counter)
      : block_(block), shared_(shared_bytes), written_in_(shared_bytes, kNever), fences_(fences), counter_(counter) {}

  void become(int phase, int index) {
    phase_ = phase;
    index_ = index;
    begin_iteration(-1);
  }

  [[nodiscard]] int block() const { return block_; }
  [[nodiscard]] int index() const { return index_; }

  void begin_iteration(int key) {
    if (counter_ != nullptr) counter_->begin_iteration(key);
  }

  template <class T>
  T load(const std::byte* address, int line = __builtin_LINE()) {
    T value;
    std::memcpy(&value, global(Space::read, address, sizeof(T), line), sizeof(T));
    return value;
  }

  template <class T>
  void store(std::byte* address, T value, int line = __builtin_LINE()) {
    std::memcpy(global(Space::written, address, sizeof(T), line), &value, sizeof(T));
  }

  template <class T>
  void store_if(bool wanted, std::byte* base, std::int64_t offset, T value, int line = __builtin_LINE()) {
    if (wanted) return store(base + offset, value, line);
    note(line, Space::written, 0, 0);
  }

  template <class T>
  T load_entry(int table, int i, int line = __builtin_LINE()) {
    T value;
    std::memcpy(&value, shared(false, table + i * int{sizeof(T)}, sizeof(T), line), sizeof(T));
    return value;
  }

  template <class T>
  void store_entry(int table, int i, T value, int line = __builtin_LINE()) {
    std::memcpy(shared(true, table + i * int{sizeof(T)}, sizeof(T), line), &value, sizeof(T));
  }

  void stage(int offset, const std::byte* address, int line = __builtin_LINE()) {
    store_entry(offset, 0, load<cuda::Vector<cuda::kVectorBytes>>(address, line), line);
  }

 private:
  static constexpr std::uint8_t kNever = 255;

  void note(int line, Space space, std::uintptr_t address, int bytes) {
    if (counter_ != nullptr) counter_->note(line, index_ % kWarpThreads, space, address, bytes);
  }

  [[gnu::noinline]] std::byte* global(Space space, const std::byte* address, int bytes, int line) {
    if ((reinterpret_cast<std::uintptr_t>(address) & (bytes - 1)) != 0) crash("a misaligned access to global memory");
    for (const Fence& fence : fences_) {
      if (address < fence.end && fence.begin < address + bytes) crash("an access outside a tensor's span");
    }
    note(line, space, reinterpret_cast<std::uintptr_t>(address), bytes);
    return const_cast<std::byte*>(address);
  }

  /// Each byte may be written once, and read in later phases; so no order of the threads can change the outcome.
  [[gnu::noinline]] std::byte* shared(bool writes, int offset, int bytes, int line) {
    if (offset < 0 || offset + bytes > std::ssize(shared_)) crash("an access outside shared memory");
    if ((offset & (bytes - 1)) != 0) crash("a misaligned access to shared memory");
    for (std::uint8_t& phase : std::span(written_in_.data() + offset, bytes)) {
      if (writes && phase != kNever) crash("a second write to shared memory");
      if (!writes && phase >= phase_) crash("a read of shared memory that was not written before the barrier");
      if (writes) phase = static_cast<std::uint8_t>(phase_);
    }
    note(line, Space::shared, offset, bytes);
    return shared_.data() + offset;
  }

  int block_;
  int phase_ = 0;
  int index_ = 0;
  std::vector<std::byte> shared_;
  std::vector<std::uint8_t> written_in_;
  std::span<const Fence> fences_;
  Counter* counter_;
};

}  // namespace

void crash(const char* cause) {
  std::fprintf(stderr, "emulated GPU: %s\n", cause);
  std::abort();
}

void run_block(const cuda::Launch& launch, int block, std::span<const Fence> fences, Traffic* traffic) {
  Traffic unused;
  Counter counter(traffic != nullptr ? *traffic : unused);
  Thread thread(block, launch.shared_bytes, fences, traffic != nullptr ? &counter : nullptr);
  using Run = void (*)(int, Thread&, const cuda::Arguments&);
  const auto [phases, run] = cuda::with_kernel(launch.kernel, [](auto kernel) {
    return std::pair<int, Run>(kernel.kPhases, &decltype(kernel)::template run<Thread>);
  });
  for (int phase = 0; phase < phases; ++phase) {
    for (int index = 0; index < kBlockThreads; ++index) {
      thread.become(phase, index);
      run(phase, thread, launch.arguments);
      if ((index + 1) % kWarpThreads == 0) counter.end_warp();
    }
  }
  counter.end_block();
}

}  // namespace restride::testing::emulator
