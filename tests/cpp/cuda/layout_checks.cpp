// Moves between layouts, against the plain loop.
#include <numeric>

#include "cpu/random_copies.hpp"
#include "cuda/engine.hpp"
#include "cuda/memory.hpp"
#include "cuda/runtime.hpp"
#include "restride/restride.hpp"

namespace restride::testing {
namespace {

using detail::concat;

DType random_element(Dice& dice) {
  if (dice.one_in(8)) return DType::opaque(dice.pick({3, 6, 12, 24, 32, 48, 1030}));
  return dice.pick({DType::uint8, DType::bfloat16, DType::float32, DType::float64, DType::complex128});
}

void check_move(const TensorView& from, const TensorView& to, Dice& dice, const cuda::Tuning& tuning,
                DeviceType src_place = kGpu, DeviceType dst_place = kGpu) {
  const Memory src(from, src_place, dice, random_lead(dice, from.dtype()));
  const Memory dst(to, dst_place, dice, random_lead(dice, to.dtype()));
  const OwnStream stream;
  cuda::copy(src.view(), dst.view(), {.stream = stream.get()}, tuning);
  copy_plainly(src.modelled(), dst.modelled());
  dst.verify(stream.get(), concat("from ", src.view()));
}

void check_random_move(Dice& dice, DeviceType src_place, DeviceType dst_place) {
  const DType type = random_element(dice);
  const Shape shape = random_shape(dice, std::min<std::int64_t>(20'000, 80'000 / type.size()));
  const TensorView from = random_view(dice, type, shape, true);
  const TensorView to = random_view(dice, type, shape, false);
  check_move(from, to, dice, random_gpu_tuning(dice), src_place, dst_place);
}

void random_layouts(Effort effort) {
  Dice dice(1);
  for (int round = scaled(effort, 700); round > 0; --round) check_random_move(dice, kGpu, kGpu);
}

void host_and_managed_memory(Effort effort) {
  Dice dice(2);
  for (int round = scaled(effort, 80); round > 0; --round) {
    const DeviceType other = round % 10 == 0   ? DeviceType::cuda_host
                             : round % 10 == 1 ? DeviceType::cuda_managed
                                               : DeviceType::cpu;
    check_random_move(dice, other, kGpu);
    check_random_move(dice, kGpu, other);
  }
}

/// These need no buffer if they are pinned, and no kernel if both sides are alike.
void dense_host_memory(Effort effort) {
  Dice dice(8);
  for (int round = scaled(effort, 60); round > 0; --round) {
    const DType type = dice.pick({DType::uint8, DType::float32, DType::opaque(3)});
    const Shape shape{dice.between(1, 9), dice.between(1, 40), dice.between(1, 40)};
    const Layout layout = Layout::contiguous(shape).swap_axes(dice.between(0, 2), dice.between(0, 2));
    const TensorView host(nullptr, type, dice.one_in(2) ? layout : layout.flip(dice.between(0, 2)));
    const TensorView gpu = dice.pick({host, dense(type, host.shape()), random_view(dice, type, host.shape(), false)});
    const DeviceType place = dice.one_in(4) ? DeviceType::cpu : DeviceType::cuda_host;
    check_move(host, gpu, dice, random_gpu_tuning(dice), place, kGpu);
    check_move(gpu, host, dice, random_gpu_tuning(dice), kGpu, place);
  }
}

/// CUDA refuses a transfer that runs from a pinned block into whatever follows it.
void partly_pinned_memory(Effort /*effort*/) {
  constexpr std::int64_t kPage = 1 << 16;
  Dice dice(9);
  for (const std::vector<int>& pages : {std::vector{0}, {1}, {2}, {0, 2}, {0, 1, 2}}) {
    const Memory host(dense(DType::uint8, {4 * kPage}), DeviceType::cpu, dice);
    auto* first = static_cast<std::byte*>(host.view().data());
    first += -reinterpret_cast<std::uintptr_t>(first) % kPage;
    const Memory gpu(dense(DType::uint8, {3 * kPage}), kGpu, dice);
    const TensorView part(first, DType::uint8, gpu.view().layout());
    const TensorView mirrored(first, DType::uint8, part.layout().flip(0));
    for (const int page : pages) gpu::pin(first + page * kPage, kPage);
    cuda::copy(part, gpu.view(), {}, {.piece_bytes = kPage * 3 / 4});
    copy(gpu.view(), mirrored);
    for (const int page : pages) gpu::unpin(first + page * kPage);
    copy_plainly(host.modelled(part), host.modelled(mirrored));
    host.verify(nullptr, "there and back");
  }
}

/// At the sizes that the default tuning tiles.
void everyday_layouts(Effort effort) {
  Dice dice(3);
  const std::int64_t more = effort == Effort::full ? 8 : 1;
  const auto check = [&](DType type, const Layout& layout) {
    check_move({nullptr, type, layout}, dense(type, layout.shape()), dice, {});
  };
  for (const DType type : {DType::uint8, DType::bfloat16, DType::float32, DType::float64, DType::complex128}) {
    check(type, Layout::contiguous({384 * more, 352}).transpose());
    check(type, Layout::contiguous({367, 359 * more}).transpose());
  }
  const Layout image = Layout::contiguous({200 * more, 224, 3});
  for (const DType type : {DType::uint8, DType::float32}) {
    check(type, image.permute({2, 0, 1}));
    check(type, image.flip(2));
    check(type, image.flip(1).permute({1, 0, 2}));
    check(type, Layout::contiguous({3, 200 * more, 224}).permute({1, 2, 0}));
    check(type, Layout::contiguous({200 * more, 224, 4}).slice(2, 0, 3, 1));
    check(type, Layout::contiguous({3}).broadcast_as(image.shape()));
  }
  // A grid with a dimension for the first axis would not fit.
  check(DType::float64, Layout::contiguous({65536, 2, effort == Effort::full ? 16 : 2}).swap_axes(1, 2));
}

void rank_64(Effort /*effort*/) {
  Dice dice(4);
  Shape shape(kMaxRank, 1);
  for (int i = 0; i < 15; ++i) shape[4 * i + 1] = 2;
  for (int round = 0; round < 4; ++round) {
    std::vector<std::size_t> order(kMaxRank);
    std::iota(order.begin(), order.end(), 0);
    dice.shuffle(order);
    const TensorView from = permuted(DType::complex64, shape, Dims(order.begin(), order.end()));
    check_move(from, dense(DType::complex64, from.shape()), dice,
               {.least_tiled_elements = round % 2 == 0 ? 0 : 1 << 30});
  }
}

void overlapping_views(Effort effort) {
  Dice dice(5);
  for (int round = scaled(effort, 200); round > 0; --round) {
    const DType type = dice.pick({DType::uint8, DType::float32, DType::complex128});
    const Shape shape = random_shape(dice, 5000);
    const TensorView from = random_view(dice, type, shape, true);
    const TensorView to = random_view(dice, type, shape, false);
    const std::int64_t bytes = std::max(span_bytes(from), span_bytes(to)) + 4 * type.size();
    const Memory memory(dense(DType::uint8, {bytes}), kGpu, dice);
    const auto place = [&](const TensorView& view) {
      std::byte* const begin = static_cast<std::byte*>(memory.view().data()) + dice.between(0, 4) * type.size();
      return TensorView::from_byte_strides(begin - view.byte_bounds().begin, type, shape, view.byte_strides(), {kGpu});
    };
    const TensorView src = place(from);
    const TensorView dst = place(to);
    const OwnStream stream;
    cuda::copy(src, dst, {.stream = stream.get()}, random_gpu_tuning(dice));
    copy_plainly(memory.modelled(src), memory.modelled(dst));
    memory.verify(stream.get(), concat("from ", src, " to ", dst));
  }
}

/// Only a little of the memory is ever touched.
void spans_past_32_bits(Effort /*effort*/) {
  constexpr std::int64_t kSide = 72;
  constexpr std::int64_t kPitch = (std::int64_t{1} << 26) + 4;
  constexpr std::int64_t kRowBytes = kSide * sizeof(float);
  Dice dice(6);
  const std::shared_ptr<void> sparse = cuda::allocate_shared(0, kSide * kPitch);
  for (const std::int64_t pitch : {kPitch, -kPitch}) {
    for (const std::int64_t least_tiled : {0, 1 << 30}) {
      std::byte* const first = static_cast<std::byte*>(sparse.get()) + (pitch < 0 ? (kSide - 1) * kPitch : 0);
      const TensorView rows = TensorView::from_byte_strides(first, DType::float32, {kSide, kSide}, {pitch, 4}, {kGpu});
      const Memory src(permuted(DType::float32, rows.shape(), {1, 0}), kGpu, dice);
      const Memory read_back(src.view(), kGpu, dice);
      const Memory written(dense(DType::float32, rows.shape()), kGpu, dice);
      cuda::copy(src.view(), rows, {}, {.least_tiled_elements = least_tiled});
      cuda::copy(rows, read_back.view(), {}, {.least_tiled_elements = least_tiled});
      for (std::int64_t i = 0; i < kSide; ++i) {
        std::byte* const row = static_cast<std::byte*>(written.view().data()) + i * kRowBytes;
        cuda::runtime::transfer(first + i * pitch, row, kRowBytes, nullptr);
      }
      for (const Memory* const result : {&written, &read_back}) {
        copy_plainly(src.modelled(), result->modelled());
        result->verify(nullptr, concat("by way of ", rows));
      }
    }
  }
}

/// With the default tuning: several launches, and many pieces each way. Fewer elements where that would be too slow.
void elements_past_31_bits(Effort effort) {
  Dice dice(7);
  const std::int64_t side = effort == Effort::full ? 5800 : 58;
  const TensorView from = permuted(DType::uint8, {side, side, 64}, {2, 1, 0});
  const Memory src(from, DeviceType::cpu, dice);
  const Memory uploaded(from, kGpu, dice);
  const Memory reversed(dense(DType::uint8, from.shape()), kGpu, dice);
  const Memory dst(reversed.view(), DeviceType::cpu, dice);
  copy(src.view(), uploaded.view());
  copy(uploaded.view(), reversed.view());
  copy(reversed.view(), dst.view());
  copy(src.modelled(), dst.modelled());
  dst.verify(nullptr, "there and back");
}

}  // namespace

std::vector<Check> layout_checks() {
  return {{"random_layouts", random_layouts},
          {"host_and_managed_memory", host_and_managed_memory},
          {"dense_host_memory", dense_host_memory},
          {"partly_pinned_memory", partly_pinned_memory},
          {"everyday_layouts", everyday_layouts},
          {"rank_64", rank_64},
          {"overlapping_views", overlapping_views},
          {"spans_past_32_bits", spans_past_32_bits},
          {"elements_past_31_bits", elements_past_31_bits}};
}

}  // namespace restride::testing
