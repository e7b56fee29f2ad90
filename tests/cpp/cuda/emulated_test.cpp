// The checks on the emulated GPU, and what only an emulator can show.
#include <gtest/gtest.h>

#include "cuda/emulator.hpp"
#include "cuda/engine.hpp"
#include "cuda/memory.hpp"
#include "cuda/runtime.hpp"
#include "restride/restride.hpp"

namespace restride::testing {
namespace {

using emulator::state;

class EmulatedGpu : public ::testing::TestWithParam<Check> {};

TEST_P(EmulatedGpu, Passes) {
  const emulator::State before = state();
  GetParam().run(Effort::emulated);
  EXPECT_EQ(state().allocations, before.allocations);
  if (std::string_view(GetParam().name).starts_with("random_")) {
    EXPECT_GT(state().tiled_launches - before.tiled_launches, 100);
    EXPECT_GT(state().gathering_launches - before.gathering_launches, 100);
  }
}

INSTANTIATE_TEST_SUITE_P(Check, EmulatedGpu, ::testing::ValuesIn(all_checks()),
                         [](const auto& check) { return std::string(check.param.name); });

TensorView on_second_gpu(const TensorView& view) {
  if (view.device().type != kGpu) return view;
  return TensorView::from_byte_strides(view.data(), view.dtype(), view.shape(), view.byte_strides(), {kGpu, 1});
}

bool has(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

TEST(Runtime, EveryFailureIsReportedAndClearedUp) {
  Dice dice(31);
  const Memory first(dense(DType::int16, {40, 40}), kGpu, dice);
  const Memory second(permuted(DType::int16, {40, 40}, {1, 0}), kGpu, dice);
  const Memory host(first.view(), DeviceType::cpu, dice);
  const Memory pinned(first.view(), DeviceType::cuda_host, dice);
  const TensorView transposed(first.view().data(), DType::int16, second.view().layout(), {kGpu});
  const std::pair<TensorView, TensorView> copies[] = {{second.view(), first.view()},  {transposed, first.view()},
                                                      {host.view(), second.view()},   {second.view(), host.view()},
                                                      {pinned.view(), second.view()}, {second.view(), pinned.view()}};
  const TensorView scale(host.view().data(), DType::int8, Layout::contiguous({40}));
  for (const auto& [src, dst] : copies) {
    for (int failing = 0;; ++failing) {
      const int allocations = state().allocations;
      state().failing_call = state().calls + failing;
      std::string message;
      try {
        cuda::copy(on_second_gpu(src), on_second_gpu(dst), {.scale = scale}, {.piece_bytes = 1000});
      } catch (const Error& error) {
        EXPECT_EQ(error.code(), ErrorCode::device_failure);
        message = error.what();
      }
      const bool failed = state().calls > std::exchange(state().failing_call, -1);
      ASSERT_EQ(message.starts_with("copy: on cuda:1, "), failed) << "call " << failing << ": " << message;
      if (!has(message, "set_device")) {
        EXPECT_EQ(cuda::runtime::current_device(), 0) << message;
      }
      if (!has(message, "restore_capture_mode")) {
        EXPECT_EQ(cuda::runtime::relax_capture_mode(), 0) << message;
      }
      EXPECT_EQ(state().allocations - allocations, has(message, "release") ? 1 : 0) << message;
      cuda::runtime::set_device(0);
      cuda::runtime::restore_capture_mode(0);
      cuda::synchronize(1, nullptr);
      if (!failed) break;
    }
  }
}

TEST(Runtime, WorkGoesToTheOperandsDevice) {
  Dice dice(32);
  const Memory src(permuted(DType::int16, {40, 40}, {1, 0}), kGpu, dice);
  const Memory dst(dense(DType::int16, {40, 40}), kGpu, dice);
  copy(on_second_gpu(src.view()), on_second_gpu(dst.view()));
  dst.verify(nullptr, "when only the first device has run");
  cuda::synchronize(1, nullptr);
  copy_plainly(src.modelled(), dst.modelled());
  dst.verify(nullptr, "when the second has");
}

TEST(Runtime, TransfersReuseTwoPinnedBuffers) {
  Dice dice(33);
  const Memory host(dense(DType::uint8, {3 * cuda::Tuning::kPinnedBytes}), DeviceType::cpu, dice);
  const Memory gpu(host.view(), kGpu, dice);
  const std::int64_t before = state().pinned_bytes;
  for (int i = 0; i < 2; ++i) {
    copy(host.view(), gpu.view());
    copy(gpu.view(), host.view());
  }
  EXPECT_LE(state().pinned_bytes - before, 2 * cuda::Tuning::kPinnedBytes);
  host.verify(nullptr, "there and back");
}

TEST(Runtime, APinnedBlockCrossesFromWhereItIs) {
  Dice dice(37);
  const Memory host(dense(DType::uint8, {64, 64}), DeviceType::cuda_host, dice);
  const Memory gpu(host.view(), kGpu, dice);
  const emulator::State before = state();
  cuda::copy(host.view(), gpu.view(), {}, {.piece_bytes = 64});
  cuda::copy(gpu.view(), host.view(), {}, {.piece_bytes = 64});
  EXPECT_EQ(state().host_waits - before.host_waits, 2);  // Buffers would take a wait for each piece.
  EXPECT_EQ(state().gathering_launches, before.gathering_launches);
  host.verify(nullptr, "there and back");
}

TEST(Runtime, AnAddressOffTheDeviceIsRefused) {
  Dice dice(34);
  const Memory src(dense(DType::int16, {4}), kGpu, dice);
  const Memory dst(src.view(), kGpu, dice);
  state().unreachable = src.view().data();
  require_refusal([&] { copy(src.view(), dst.view()); }, ErrorCode::unsupported_device, "the source is said to be on");
  state().unreachable = nullptr;
}

TEST(Runtime, InterleavedViewsAreGatheredSoThatNoGapIsRead) {
  Dice dice(35);
  const Memory memory(dense(DType::float32, {64, 2, 12}), kGpu, dice);
  const auto half = [&](int which) {
    return TensorView(memory.view().data(), DType::float32, memory.view().layout().select(1, which).flip(1), {kGpu});
  };
  const emulator::State before = state();
  cuda::copy(half(0), half(1), {.shift = 0}, {.least_tiled_elements = 0});
  EXPECT_EQ(state().host_waits, before.host_waits);
  EXPECT_EQ(state().gathering_launches, before.gathering_launches + 1);
  EXPECT_EQ(state().tiled_launches, before.tiled_launches);
}

TEST(EmulatorDeathTest, CatchesAReadPastTheSpan) {
  Dice dice(36);
  const Memory src(permuted(DType::uint8, {41, 41}, {1, 0}), kGpu, dice, 5);
  const Memory dst(dense(DType::uint8, {41, 41}), kGpu, dice);
  const auto read_whole_vectors = [&] {
    state().tamper = [](cuda::Launch& launch) { launch.arguments.ragged = false; };
    cuda::copy(src.view(), dst.view(), {}, {.least_tiled_elements = 0});
    cuda::synchronize(0, nullptr);
  };
  EXPECT_DEATH(read_whole_vectors(), "outside a tensor's span");
}

TEST(Explain, DescribesLaunchesWithoutCallingTheRuntime) {
  const auto on_gpu = [](const Layout& layout) { return TensorView(nullptr, DType::float32, layout, {kGpu}); };
  const Layout rows = Layout::contiguous({4096, 4096});
  const int calls = state().calls;
  EXPECT_TRUE(has(explain(on_gpu(rows.transpose()), on_gpu(rows)), "tiles in shared memory, moving 4-byte"));
  EXPECT_TRUE(has(explain(on_gpu(rows.flip(0)), on_gpu(rows)), "tiles in shared memory, moving 16-byte"));
  const auto explain_cast = [&](DType from, DType to) {
    const Layout flat = Layout::contiguous({1 << 20});
    return explain(TensorView(nullptr, from, flat, {DeviceType::cuda}),
                   TensorView(nullptr, to, flat, {DeviceType::cuda}));
  };
  EXPECT_TRUE(has(explain_cast(DType::bfloat16, DType::float8_e4m3fn), "gather, converting vectors through float32"));
  EXPECT_TRUE(has(explain_cast(DType::bfloat16, DType::float32), "tiles in shared memory"));
  EXPECT_TRUE(has(explain_cast(DType::int8, DType::uint8), "one cudaMemcpyAsync"));
  EXPECT_TRUE(has(Plan(on_gpu(rows), on_gpu(rows)).describe(), "cudaMemcpyAsync"));
  EXPECT_TRUE(has(Plan(on_gpu(rows), on_gpu(rows), {.scale = 2}).describe(), "converting through float32"));
  EXPECT_TRUE(has(explain(dense(DType::uint8, rows.shape()), on_gpu(rows)), "to cuda:0 through pinned buffers"));
  EXPECT_EQ(state().calls, calls);
}

}  // namespace
}  // namespace restride::testing
