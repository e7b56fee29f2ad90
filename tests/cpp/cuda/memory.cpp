#include "cuda/memory.hpp"

#include <algorithm>
#include <cstring>
#include <stdexcept>

#include "convert/oracle.hpp"
#include "convert/route.hpp"
#include "cpu/random_copies.hpp"
#include "cuda/resources.hpp"

namespace restride::testing {
namespace {

namespace runtime = cuda::runtime;

/// Shows a write just past the end.
constexpr std::int64_t kTailBytes = 48;

std::shared_ptr<void> allocate(DeviceType type, std::int64_t bytes) {
  if (type == DeviceType::cpu) return std::shared_ptr<std::byte[]>(new std::byte[bytes]);
  if (type == DeviceType::cuda_host) return {runtime::allocate_pinned(bytes), [](void*) {}};
  if (type == DeviceType::cuda) return cuda::allocate_shared(0, bytes);
  return {gpu::allocate_managed(bytes),
          [](void* memory) { cuda::ignoring_failure([&] { runtime::release_now(memory); }); }};
}

bool is_nan(const std::byte* number, DType part, bool swapped) {
  std::array<std::byte, 8> bytes{};
  std::copy_n(number, part.size(), bytes.begin());
  if (swapped) std::reverse(bytes.begin(), bytes.begin() + part.size());
  return oracle::value_of(part.scalar(), std::bit_cast<std::uint64_t>(bytes)).kind == oracle::Real::Kind::nan;
}

}  // namespace

Memory::Memory(const TensorView& layout, DeviceType type, Dice& dice, std::int64_t lead)
    : model_(lead + span_bytes(layout) + kTailBytes), memory_(allocate(type, std::ssize(model_))), view_(layout) {
  std::byte* const begin = static_cast<std::byte*>(memory_.get()) + lead;
  view_ = TensorView::from_byte_strides(begin - layout.byte_bounds().begin, layout.dtype(), layout.shape(),
                                        layout.byte_strides(), {type, 0});
  if (type != DeviceType::cpu) gpu::fence(begin, begin + span_bytes(layout));
  dice.fill(model_.data(), model_.size());
  send();
}

TensorView Memory::modelled(const TensorView& view) const {
  const std::ptrdiff_t offset = static_cast<std::byte*>(view.data()) - static_cast<std::byte*>(memory_.get());
  return TensorView::from_byte_strides(const_cast<std::byte*>(model_.data()) + offset, view.dtype(), view.shape(),
                                       view.byte_strides());
}

void Memory::send() {
  runtime::transfer(model_.data(), memory_.get(), std::ssize(model_), nullptr);
  runtime::wait_for_stream(nullptr);
}

void Memory::verify(gpu::Stream stream, const std::string& context, bool converted) const {
  std::vector<std::byte> actual(model_.size());
  if (view_.device().type == DeviceType::cpu || view_.device().type == DeviceType::cuda_host) {
    // With no wait: the host's memory must be ready when a copy returns.
    std::memcpy(actual.data(), memory_.get(), actual.size());
  } else {
    runtime::transfer(memory_.get(), actual.data(), std::ssize(actual), stream);
    runtime::wait_for_stream(stream);
  }
  const auto equal = [&] { return std::memcmp(actual.data(), model_.data(), actual.size()) == 0; };
  if (equal()) return;
  if (const DType type = view_.dtype(); converted) {
    const DType part = convert::part_of(type.scalar());
    const auto forgive_nans = [&](const std::byte* element) {
      for (const std::byte* wanted = element; wanted < element + type.size(); wanted += part.size()) {
        std::byte* const got = actual.data() + (wanted - model_.data());
        if (is_nan(wanted, part, type.is_swapped()) && is_nan(got, part, type.is_swapped())) {
          std::memcpy(got, wanted, part.size());
        }
      }
    };
    for_each_element(view_.shape(), forgive_nans, modelled());
    if (equal()) return;
  }
  const auto [got, wanted] = std::mismatch(actual.begin(), actual.end(), model_.begin());
  const std::ptrdiff_t offset = &*wanted - static_cast<std::byte*>(modelled().data());
  throw std::runtime_error(detail::concat(context, ": byte ", offset, " of ", view_, " is ", static_cast<int>(*got),
                                          " and not ", static_cast<int>(*wanted)));
}

std::int64_t random_lead(Dice& dice, DType dtype) {
  if (dice.one_in(3)) return 0;
  return dice.between(1, 40) * (dice.one_in(6) ? 1 : dtype.size());
}

cuda::Tuning random_gpu_tuning(Dice& dice) {
  cuda::Tuning tuning;
  if (dice.one_in(8)) return tuning;
  tuning.least_tiled_elements = 0;
  tuning.least_tile_bytes = dice.pick<std::int64_t>({dice.between(200, 5000), 16 << 10, tuning.most_tile_bytes});
  if (dice.one_in(3)) tuning.most_row_bytes = dice.between(32, 512);
  if (dice.one_in(6)) tuning.most_launch_elements = dice.between(500, 5000);
  if (dice.one_in(2)) tuning.piece_bytes = dice.between(2000, 50'000);
  return tuning;
}

TensorView permuted(DType dtype, const Shape& shape, const Dims& axes) {
  return {nullptr, dtype, Layout::contiguous(shape).permute(axes)};
}

TensorView dense(DType dtype, const Shape& shape) { return {nullptr, dtype, Layout::contiguous(shape)}; }

void copy_plainly(const TensorView& src, const TensorView& dst) {
  const std::int64_t width = dst.dtype().size();
  std::vector<std::byte> values(dst.size() * width);
  std::byte* next = values.data();
  for_each_element(dst.shape(), [&](const std::byte* from) { next = std::copy_n(from, width, next); }, src);
  next = values.data();
  for_each_element(dst.shape(), [&](std::byte* to) { std::copy_n(std::exchange(next, next + width), width, to); }, dst);
}

int scaled(Effort effort, int rounds) {
  if (effort == Effort::emulated) return rounds;
  return effort == Effort::full ? 10 * rounds : (rounds + 3) / 4;
}

void require(bool condition, const std::string& complaint) {
  if (!condition) throw std::runtime_error(complaint);
}

void require_refusal(const std::function<void()>& action, ErrorCode code, std::string_view cause) {
  try {
    action();
  } catch (const Error& error) {
    const bool as_wanted = error.code() == code && std::string_view(error.what()).find(cause) != std::string_view::npos;
    return require(as_wanted, detail::concat("refused for another cause than '", cause, "': ", error.what()));
  }
  require(false, detail::concat("not refused for '", cause, "'"));
}

}  // namespace restride::testing
