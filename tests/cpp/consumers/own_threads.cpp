// A runtime that is built without exceptions or RTTI, and drives a plan from its own threads and arena.
#include <restride/restride.h>

#include <cstdint>
#include <cstring>
#include <random>
#include <restride/dlpack.hpp>
#include <restride/restride.hpp>
#include <thread>
#include <vector>

#include "check.h"

namespace {

thread_local int allocations = 0;

constexpr int kWorkers = 3;
constexpr int kParts = 7;

// Hands the parts out to the workers, each with its own slice of one arena.
template <class RunPart>
void run_on_own_threads(std::size_t scratch_bytes, const RunPart& run_part) {
  std::vector<std::byte> arena(kWorkers * (scratch_bytes + 1));
  std::vector<std::jthread> workers(kWorkers);
  for (std::size_t worker = 0; worker < kWorkers; ++worker) {
    workers[worker] = std::jthread([&, worker] {
      std::byte* const scratch = &arena[worker * (scratch_bytes + 1)];
      for (int part = static_cast<int>(worker); part < kParts; part += kWorkers) run_part(part, scratch);
      CHECK(allocations == 0);
    });
  }
}

}  // namespace

void* operator new(std::size_t bytes) {
  ++allocations;
  return std::malloc(bytes);
}
void* operator new(std::size_t bytes, std::align_val_t alignment) {
  ++allocations;
  const auto unit = static_cast<std::size_t>(alignment);
  return std::aligned_alloc(unit, (bytes + unit - 1) / unit * unit);
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*bytes*/) noexcept { std::free(memory); }
void operator delete(void* memory, std::align_val_t /*alignment*/) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*bytes*/, std::align_val_t /*alignment*/) noexcept {
  std::free(memory);
}

int main() {
  using namespace restride;
  const Layout planar = Layout::contiguous({301, 203, 5}).permute({2, 0, 1}).flip(1);
  std::vector<std::uint16_t> in(static_cast<std::size_t>(planar.size()));
  std::mt19937_64 random(1);
  for (std::uint16_t& value : in) value = static_cast<std::uint16_t>(random());
  std::vector<float> expected;
  for (const auto& item : IndexIter(planar)) expected.push_back(in[static_cast<std::size_t>(item.offset)]);

  std::vector<float> out(in.size());
  const TensorView src(in.data(), planar);
  const TensorView dst(out.data(), Layout::contiguous(planar.shape()));
  const Plan plan(src, dst);
  run_on_own_threads(plan.scratch_bytes(),
                     [&](int part, void* scratch) { plan.run_part(src.data(), dst.data(), part, kParts, scratch); });
  CHECK(out == expected);
  CHECK(allocations > 0);

  // The same by the C API, which reports a failure where C++ would terminate.
  out.assign(out.size(), 0);
  DLManagedTensor* const from = to_dlpack<DLManagedTensor>(src);
  DLManagedTensor* const to = to_dlpack<DLManagedTensor>(dst);
  restride_plan* c_plan = nullptr;
  std::size_t scratch_bytes = 0;
  CHECK(restride_plan_create(&from->dl_tensor, &to->dl_tensor, nullptr, &c_plan) == RESTRIDE_OK);
  CHECK(restride_plan_scratch_bytes(c_plan, &scratch_bytes) == RESTRIDE_OK);
  run_on_own_threads(scratch_bytes, [&](int part, void* scratch) {
    CHECK(restride_plan_run_part(c_plan, src.data(), dst.data(), part, kParts, scratch) == RESTRIDE_OK);
  });
  restride_plan_destroy(c_plan);
  CHECK(out == expected);

  // This program and the library now each have a copy of the check that fails below, and the linker keeps ours.
  CHECK(from_dlpack(from->dl_tensor).data() == src.data());
  from->dl_tensor.ndim = -1;
  CHECK(restride_copy(&from->dl_tensor, &to->dl_tensor, nullptr) == RESTRIDE_BAD_DLPACK);
  CHECK(std::strstr(restride_last_error(), "ndim is -1") != nullptr);
  from->deleter(from);
  to->deleter(to);
}
