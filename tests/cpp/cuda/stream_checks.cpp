// The order of work on streams and in graphs, through each public entry point.
#include <cstring>

#include "cuda/engine.hpp"
#include "cuda/memory.hpp"
#include "cuda/runtime.hpp"
#include "restride/restride.h"
#include "restride/restride.hpp"

namespace restride::testing {
namespace {

constexpr std::int64_t kSide = 48;
constexpr std::int64_t kBytes = kSide * kSide * sizeof(std::int32_t);

/// A transposition whose source gets its values only from earlier work on a stream.
struct LateTransposition {
  explicit LateTransposition(DeviceType src_place = kGpu, DeviceType dst_place = kGpu)
      : src(values.view(), src_place, dice), dst(dense(DType::int32, {kSide, kSide}), dst_place, dice) {}

  void produce(gpu::Stream stream) const {
    gpu::delay(stream);
    cuda::runtime::transfer(values.view().data(), src.view().data(), kBytes, stream);
  }

  void verify(gpu::Stream stream, const char* context) const {
    copy_plainly(values.modelled(), dst.modelled());
    dst.verify(stream, context);
  }

  Dice dice{21};
  Memory values{permuted(DType::int32, {kSide, kSide}, {1, 0}), kGpu, dice};
  Memory src;
  Memory dst;
};

void through_c(const TensorView& src, const TensorView& dst, gpu::Stream stream, bool planned) {
  std::int64_t shape[] = {kSide, kSide};
  std::int64_t by_column[] = {1, kSide};
  const DLTensor from{src.data(), {kDLCUDA, 0}, 2, {kDLInt, 32, 1}, shape, by_column, 0};
  const DLTensor to{dst.data(), {kDLCUDA, 0}, 2, {kDLInt, 32, 1}, shape, nullptr, 0};
  restride_options options{};
  options.struct_size = sizeof options;
  options.stream = stream;
  const auto check = [](restride_status status) { require(status == RESTRIDE_OK, restride_last_error()); };
  if (!planned) return check(restride_copy(&from, &to, &options));
  restride_plan* plan = nullptr;
  check(restride_plan_create(&from, &to, &options, &plan));
  const std::unique_ptr<restride_plan, void (*)(restride_plan*)> owner(plan, restride_plan_destroy);
  for (const int part : {0, 1}) check(restride_plan_run_part(plan, from.data, to.data, part, 2, nullptr));
}

void every_entry_point_keeps_to_its_stream(Effort effort) {
  using Entry = void (*)(const TensorView& src, const TensorView& dst, gpu::Stream stream);
  const Entry entries[] = {
      [](const auto& src, const auto& dst, auto stream) { copy(src, dst, {.stream = stream}); },
      [](const auto& src, const auto& dst, auto stream) { rearrange(src, "a b -> a b", {}, dst, {.stream = stream}); },
      [](const auto& src, const auto& dst, auto stream) {
        Plan(src, dst, {.stream = stream}).run(src.data(), dst.data());
      },
      [](const auto& src, const auto& dst, auto stream) {
        Plan(src, dst, {.stream = stream}).run_part(src.data(), dst.data(), 0, 2, nullptr);
      },
      [](const auto& src, const auto& dst, auto stream) { through_c(src, dst, stream, false); },
      [](const auto& src, const auto& dst, auto stream) { through_c(src, dst, stream, true); }};
  const OwnStream own;
  for (const Entry entry : entries) {
    const LateTransposition job;
    entry(job.src.view(), job.dst.view(), own.get());  // The first launch of a kernel may wait while it is loaded.
    job.produce(own.get());
    entry(job.src.view(), job.dst.view(), own.get());
    require(effort == Effort::slight || gpu::is_busy(own.get()), "the copy waited for its stream");
    job.verify(own.get(), "after earlier work");
  }
}

void default_streams(Effort /*effort*/) {
  for (const std::uintptr_t number : {0, 1, 2}) {
    const auto stream = reinterpret_cast<gpu::Stream>(number);
    const LateTransposition job;
    job.produce(stream);
    copy(job.src.view(), job.dst.view(), {.stream = stream});
    job.verify(stream, "on a default stream");
  }
}

void one_stream_waits_for_another(Effort /*effort*/) {
  const OwnStream producer;
  const OwnStream consumer;
  const LateTransposition job;
  job.produce(producer.get());
  cuda::wait(0, consumer.get(), producer.get());
  copy(job.src.view(), job.dst.view(), {.stream = consumer.get()});
  job.verify(consumer.get(), "after another stream's work");
}

void the_host_waits_for_earlier_work(Effort /*effort*/) {
  const OwnStream stream;
  for (const bool uploads : {false, true}) {
    const LateTransposition job(uploads ? DeviceType::cuda_host : kGpu, uploads ? kGpu : DeviceType::cpu);
    job.produce(stream.get());
    copy(job.src.view(), job.dst.view(), {.stream = stream.get()});
    job.verify(stream.get(), "between host and GPU");
  }
}

/// A source with gaps is read by the CPU, which no stream holds back.
void the_host_waits_to_read_pinned_memory(Effort /*effort*/) {
  const OwnStream stream;
  LateTransposition job(DeviceType::cuda_host, kGpu);
  const Layout gapped = job.src.view().layout().slice(1, {}, {}, 2);
  const Memory dst(dense(DType::int32, gapped.shape()), kGpu, job.dice);
  job.produce(stream.get());
  copy(TensorView(job.src.view().data(), DType::int32, gapped, job.src.view().device()), dst.view(),
       {.stream = stream.get()});
  copy_plainly(TensorView(job.values.modelled().data(), DType::int32, gapped), dst.modelled());
  dst.verify(stream.get(), "from pinned memory with gaps");
}

/// The first upload's pinned buffer is still waiting for its turn when the later ones want it.
void uploads_on_several_streams(Effort /*effort*/) {
  Dice dice(22);
  const OwnStream streams[3];
  const TensorView layout = dense(DType::int32, {kSide, kSide});
  std::vector<Memory> results;
  for (std::size_t i = 0; i < std::size(streams); ++i) results.emplace_back(layout, kGpu, dice);
  for (std::size_t i = 0; i < std::size(streams); ++i) {
    const Memory src(layout, DeviceType::cpu, dice);
    if (i == 0) gpu::delay(streams[i].get());
    copy(src.view(), results[i].view(), {.stream = streams[i].get()});
    copy_plainly(src.modelled(), results[i].modelled());
  }
  for (std::size_t i = 0; i < std::size(streams); ++i) results[i].verify(streams[i].get(), "uploaded");
}

/// The memory is not said to be pinned. It goes through the buffers if it fits them, and otherwise from where it is.
void an_upload_is_done_with_pinned_memory(Effort effort) {
  Dice dice(25);
  const OwnStream stream;
  for (const std::int64_t piece_bytes : {kBytes, kBytes / 8}) {
    const Memory src(dense(DType::int32, {kSide, kSide}), DeviceType::cuda_host, dice);
    const Memory dst(src.view(), kGpu, dice);
    const TensorView on_host(src.view().data(), DType::int32, src.view().layout());
    gpu::delay(stream.get());
    cuda::copy(on_host, dst.view(), {.stream = stream.get()}, {.piece_bytes = piece_bytes});
    require(effort == Effort::slight || piece_bytes < kBytes || gpu::is_busy(stream.get()), "a small upload waited");
    std::memset(src.view().data(), 0, kBytes);
    copy_plainly(src.modelled(), dst.modelled());
    dst.verify(stream.get(), "from memory that was then cleared");
  }
}

/// A kernel may start before the one ahead of it has ended. Here each reads first what that one writes last.
void each_copy_of_a_chain_sees_the_last(Effort effort) {
  Dice dice(26);
  const OwnStream stream;
  const std::int64_t side = effort == Effort::full ? 1500 : kSide;
  for (const std::int64_t least_tiled : {0, 1 << 30}) {
    const Memory pair[] = {{dense(DType::int32, {side, side}), kGpu, dice},
                           {dense(DType::int32, {side, side}), kGpu, dice}};
    const auto chain = [&](bool modelled) {
      for (int link = 0; link < 9; ++link) {
        const Memory& src = pair[link % 2];
        const Memory& dst = pair[1 - link % 2];
        const TensorView turned(src.view().data(), DType::int32, src.view().layout().transpose().flip(0), {kGpu});
        if (modelled) {
          copy(src.modelled(turned), dst.modelled(), {.shift = 1});
        } else {
          cuda::copy(turned, dst.view(), {.shift = 1, .stream = stream.get()}, {.least_tiled_elements = least_tiled});
        }
      }
    };
    gpu::delay(stream.get());
    chain(false);
    gpu::capture(stream.get(), [&] { chain(false); })();
    chain(true);
    chain(true);
    pair[1].verify(stream.get(), "at the end of a chain");
  }
}

void graphs_replay_copies(Effort /*effort*/) {
  Dice dice(23);
  const OwnStream stream;
  const Memory image(permuted(DType::uint8, {224, 224, 3}, {2, 0, 1}), kGpu, dice);
  const Memory planes(dense(DType::float32, {3, 224, 224}), kGpu, dice);
  const Memory square(dense(DType::int32, {kSide, kSide}), kGpu, dice);
  const TensorView transposed(square.view().data(), DType::int32, square.view().layout().transpose(), {kGpu});
  std::vector<double> scales{0.5, 0.25, 3};
  const CopyOptions options{
      .scale = TensorView(scales.data(), Layout::contiguous({3, 1, 1})), .shift = -1, .stream = stream.get()};
  const auto replay = gpu::capture(stream.get(), [&] {
    copy(image.view(), planes.view(), options);
    copy(transposed, square.view(), {.stream = stream.get()});
  });
  square.verify(stream.get(), "before the graph ran");
  copy(image.modelled(), planes.modelled(), options);
  scales.assign(3, 0);
  for (int run = 0; run < 2; ++run) {
    replay();
    copy_plainly(square.modelled(transposed), square.modelled());
    square.verify(stream.get(), "transposed onto itself by a graph");
    planes.verify(stream.get(), "normalised by a graph");
  }
}

void graphs_refuse_host_memory(Effort /*effort*/) {
  const OwnStream stream;
  const LateTransposition job(DeviceType::cpu, kGpu);
  const CopyOptions options{.stream = stream.get()};
  const auto replay = gpu::capture(stream.get(), [&] {
    require_refusal([&] { copy(job.src.view(), job.dst.view(), options); }, ErrorCode::invalid_argument, "capturing");
    require_refusal([&] { copy(job.dst.view(), job.src.view(), options); }, ErrorCode::invalid_argument, "capturing");
    copy(job.values.view(), job.dst.view(), options);
  });
  replay();
  job.verify(stream.get(), "the capture survives a refusal");
}

void plans_keep_their_coefficients(Effort /*effort*/) {
  Dice dice(24);
  const OwnStream stream;
  for (const DeviceType place : {kGpu, DeviceType::cpu}) {
    for (const std::int64_t channels : {3, 100}) {
      const Memory src(dense(DType::uint8, {kSide, channels}), kGpu, dice);
      const Memory dst(dense(DType::float32, {kSide, channels}), kGpu, dice);
      Memory scale(dense(DType::int16, {channels}), place, dice);
      const Plan plan(src.view(), dst.view(), {.scale = scale.view(), .stream = stream.get()});
      copy(src.modelled(), dst.modelled(), {.scale = scale.modelled()});
      dice.fill(static_cast<std::byte*>(scale.modelled().data()), 2 * channels);
      scale.send();
      const auto replay = gpu::capture(stream.get(), [&] { plan.run(src.view().data(), dst.view().data()); });
      replay();
      dst.verify(stream.get(), "by a plan");
    }
  }
}

void other_devices_are_refused(Effort /*effort*/) {
  const LateTransposition job;
  const auto on = [](const Memory& memory, Device device) {
    return TensorView(memory.view().data(), DType::int32, memory.view().layout(), device);
  };
  const auto refuses = [&](Device from, Device to, std::string_view cause) {
    require_refusal([&] { copy(on(job.src, from), on(job.dst, to)); }, ErrorCode::unsupported_device, cause);
  };
  refuses({kGpu, 0}, {kGpu, 1}, "copy: the destination is on cuda:1, but the source is on cuda:0");
  refuses({DeviceType::metal, 0}, {kGpu, 0}, "the source is on metal:0");
  refuses({kGpu, 999}, {kGpu, 999}, "copy: on cuda:999, ");
  require(cuda::runtime::current_device() == 0, "the current device changed");
  job.dst.verify(nullptr, "after refusals");
}

}  // namespace

std::vector<Check> stream_checks() {
  return {{"every_entry_point_keeps_to_its_stream", every_entry_point_keeps_to_its_stream},
          {"default_streams", default_streams},
          {"one_stream_waits_for_another", one_stream_waits_for_another},
          {"the_host_waits_for_earlier_work", the_host_waits_for_earlier_work},
          {"the_host_waits_to_read_pinned_memory", the_host_waits_to_read_pinned_memory},
          {"uploads_on_several_streams", uploads_on_several_streams},
          {"an_upload_is_done_with_pinned_memory", an_upload_is_done_with_pinned_memory},
          {"each_copy_of_a_chain_sees_the_last", each_copy_of_a_chain_sees_the_last},
          {"graphs_replay_copies", graphs_replay_copies},
          {"graphs_refuse_host_memory", graphs_refuse_host_memory},
          {"plans_keep_their_coefficients", plans_keep_their_coefficients},
          {"other_devices_are_refused", other_devices_are_refused}};
}

}  // namespace restride::testing
