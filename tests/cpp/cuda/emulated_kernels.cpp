// Runs the kernels' own code on the CPU, checking and counting every access.
#include <algorithm>
#include <bitset>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "cuda/emulator.hpp"

namespace restride::testing::emulator {
namespace {

using cuda::kBlockThreads;
using cuda::kLineBytes;
using cuda::kSectorBytes;
using cuda::kWarpThreads;

enum class Space { read, written, shared };

/// Puts together the accesses that a warp's threads make in one instruction: each thread's nth from one line of the
/// source in one iteration.
class Counter {
 public:
  explicit Counter(Traffic& traffic) : traffic_(traffic) {}

  void begin_iteration(int key) {
    iteration_ = key;
    ++turn_;
  }

  /// An access of no bytes is one that the thread sits out.
  void note(int line, int lane, Space space, std::uintptr_t address, int bytes) {
    Tally& tally = tallies_[line % std::size(tallies_)];
    const int nth = tally.turn == turn_ ? tally.count : 0;
    tally = {turn_, nth + 1};
    if (bytes == 0) return;
    const std::uint64_t instruction =
        (std::uint64_t{iteration_ + 1U} << 32) + (line << 20) + (nth << 4) + static_cast<int>(space) * 4;
    if (space == Space::shared) {
      // Wide accesses are served a half or a quarter of the warp at a time.
      const int unit = std::max(bytes, 4);
      Request& request = requests_[instruction + lane * unit / kLineBytes];
      if (!request.add(address / unit)) return;
      const int depth = ++request.depth[address % kLineBytes / unit];
      if (depth > request.passes) traffic_.shared_passes += depth - std::exchange(request.passes, depth);
      if (request.count == 1) ++traffic_.least_shared_passes;
    } else if (requests_[instruction].add(address / kSectorBytes)) {
      ++traffic_.sectors_by_warp;
      if (block_sectors_.insert(address / kSectorBytes * 2 + (space == Space::read ? 1 : 0)).second)
        ++traffic_.sectors_by_block;
    }
  }

  void note_prefetch() { ++traffic_.prefetches; }

  void end_warp() { requests_.clear(); }

 private:
  /// The different sectors, or words of shared memory, that an instruction touches.
  struct Request {
    bool add(std::uintptr_t place) {
      for (int i = count; i-- > 0;) {
        if (places[i] == place) return false;
      }
      if (count == kWarpThreads) crash("more accesses in one instruction than a warp has threads");
      places[count++] = place;
      return true;
    }

    int count = 0;
    std::uintptr_t places[kWarpThreads];
    int passes = 0;
    std::uint8_t depth[kWarpThreads] = {};
  };

  /// A line's accesses so far, in the last turn in which it made any.
  struct Tally {
    int turn;
    int count;
  };

  Traffic& traffic_;
  int iteration_ = 0;
  /// A turn is one thread's iteration.
  int turn_ = 0;
  Tally tallies_[512] = {};
  std::unordered_map<std::uint64_t, Request> requests_;
  std::unordered_set<std::uintptr_t> block_sectors_;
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

  void await_earlier_work() { has_awaited_.set(index_); }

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

  void prefetch(const std::byte* address) {
    check_global(address, 1);
    if (counter_ != nullptr) counter_->note_prefetch();
  }

  /// Not 0, as on a GPU that keeps the first kilobyte for itself.
  [[nodiscard]] static int shared_base() { return 1024; }

  template <class T>
  T load_shared(int address, int line = __builtin_LINE()) {
    T value;
    std::memcpy(&value, shared<false, sizeof(T)>(address, line), sizeof(T));
    return value;
  }

  template <class T>
  void store_shared(int address, T value, int line = __builtin_LINE()) {
    std::memcpy(shared<true, sizeof(T)>(address, line), &value, sizeof(T));
  }

  template <class T>
  T load_entry(int table, int i, int line = __builtin_LINE()) {
    return load_shared<T>(shared_base() + table + i * int{sizeof(T)}, line);
  }

  template <class T>
  void store_entry(int table, int i, T value, int line = __builtin_LINE()) {
    store_shared(shared_base() + table + i * int{sizeof(T)}, value, line);
  }

  void stage(int address, const std::byte* from, int line = __builtin_LINE()) {
    store_shared(address, load<cuda::Vector<cuda::kVectorBytes>>(from, line), line);
  }

 private:
  static constexpr std::uint8_t kNever = 255;

  void note(int line, Space space, std::uintptr_t address, int bytes) {
    if (counter_ != nullptr) counter_->note(line, index_ % kWarpThreads, space, address, bytes);
  }

  [[gnu::noinline]] void check_global(const std::byte* address, int bytes) const {
    if (!has_awaited_[index_]) crash("an access to global memory that earlier work may still be using");
    if ((reinterpret_cast<std::uintptr_t>(address) & (bytes - 1)) != 0) crash("a misaligned access to global memory");
    for (const Fence& fence : fences_) {
      if (address < fence.end && fence.begin < address + bytes) crash("an access outside a tensor's span");
    }
  }

  [[gnu::noinline]] std::byte* global(Space space, const std::byte* address, int bytes, int line) {
    check_global(address, bytes);
    note(line, space, reinterpret_cast<std::uintptr_t>(address), bytes);
    return const_cast<std::byte*>(address);
  }

  /// Each byte may be written once, and read in later phases; so no order of the threads can change the outcome.
  template <bool kWrites, int kBytes>
  [[gnu::noinline]] std::byte* shared(int address, int line) {
    const int offset = address - shared_base();
    if (offset < 0 || offset + kBytes > std::ssize(shared_)) crash("an access outside shared memory");
    if (offset % kBytes != 0) crash("a misaligned access to shared memory");
    std::uint8_t phases[kBytes];
    std::memcpy(phases, &written_in_[offset], kBytes);
    for (const std::uint8_t phase : phases) {
      if (kWrites && phase != kNever) crash("a second write to shared memory");
      if (!kWrites && phase >= phase_) crash("a read of shared memory that was not written before the barrier");
    }
    if (kWrites) std::memset(&written_in_[offset], phase_, kBytes);
    note(line, Space::shared, address, kBytes);
    return shared_.data() + offset;
  }

  int block_;
  int phase_ = 0;
  int index_ = 0;
  std::bitset<kBlockThreads> has_awaited_;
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
  const auto counter = traffic != nullptr ? std::make_unique<Counter>(*traffic) : nullptr;
  Thread thread(block, launch.shared_bytes, fences, counter.get());
  using Run = void (*)(int, Thread&, const cuda::Arguments&);
  const auto [phases, run] = cuda::with_kernel(launch.kernel, [](auto kernel) {
    return std::pair<int, Run>(kernel.kPhases, &decltype(kernel)::template run<Thread>);
  });
  for (int phase = 0; phase < phases; ++phase) {
    for (int index = 0; index < kBlockThreads; ++index) {
      thread.become(phase, index);
      run(phase, thread, launch.arguments);
      if (counter && (index + 1) % kWarpThreads == 0) counter->end_warp();
    }
  }
}

}  // namespace restride::testing::emulator
