#include "cuda/streams.hpp"

#include "cuda/resources.hpp"
#include "cuda/runtime.hpp"

namespace restride::cuda {

bool is_built() noexcept { return true; }

void check_reachable(int device) {
  on_device("", device, [] {});
}

std::shared_ptr<void> allocate_shared(int device, std::int64_t bytes) {
  const auto release_now = [device](void* memory) noexcept {
    if (runtime::is_unloaded()) return;
    ignoring_failure([&] { on_device("", device, [&] { runtime::release_now(memory); }); });
  };
  std::shared_ptr<void> memory;
  on_device("", device, [&] {
    if (bytes != 0) memory.reset(runtime::allocate_now(bytes), release_now);
  });
  return memory;
}

void wait(int device, Stream waiter, Stream producer) {
  if (waiter == producer) return;
  on_device("", device, [&] {
    const runtime::Event event = runtime::create_event();
    const auto hand_over = [&] {
      runtime::record(event, producer);
      runtime::wait(waiter, event);
    };
    and_finally(hand_over, [&] { runtime::destroy_event(event); });
  });
}

void synchronize(int device, Stream stream) {
  on_device("", device, [&] { runtime::wait_for_stream(stream); });
}

}  // namespace restride::cuda
