#include "streams.hpp"

#include <algorithm>
#include <cstdint>
#include <utility>

#include "python_function.hpp"
#include "threads.hpp"

namespace restride::python {
namespace {

// DLPack's numbers for streams, beside their addresses.
constexpr std::int64_t kNoSynchronisation = -1;
constexpr std::int64_t kLegacyDefault = 1;

// The default stream has two names, which must compare equal.
cuda::Stream to_stream(nb::handle number, const char* operation) {
  const std::int64_t value = number.is_none() ? 0 : to_integer(number, operation, "stream");
  return value == kLegacyDefault ? nullptr : reinterpret_cast<cuda::Stream>(value);
}

bool is_on_gpu(const Array* array) { return array != nullptr && array->tensor.device().type == DeviceType::cuda; }
bool is_managed(const Array* array) {
  return array != nullptr && array->tensor.device().type == DeviceType::cuda_managed;
}

bool is_pinned(const Array& array) {
  static PythonMember ask("is_pinned");
  if (array.tensor.device().type != DeviceType::cpu) return array.tensor.device().type == DeviceType::cuda_host;
  return array.library && to_bool(ask.call(array.library, array.origin));
}

std::optional<cuda::Stream> current_stream(const Array& array, int gpu) {
  static PythonMember ask("current_stream");
  if (!array.library) return std::nullopt;
  const nb::object number = ask.call(array.library, array.origin, gpu);
  return number.is_none() ? std::nullopt : std::optional(to_stream(number, "current_stream"));
}

bool are_of_one_type(const Array& a, const Array& b) {
  return a.library && a.library.is(b.library) && a.origin.type().is(b.origin.type());
}

// A producer makes its array ready for a stream whenever it is asked for a capsule. None is the default stream.
bool ask_producer(const Array& array, nb::handle stream) {
  static PythonFunction request_capsule("restride._libraries.dlpack", "request_capsule");
  if (!array.origin || !nb::hasattr(array.origin, "__dlpack__")) return false;
  request_capsule(array.origin, stream);
  return true;
}

// False if the array's library names no stream, or restride cannot reach its GPU.
bool wait_for_own_stream(const Array& array, nb::handle stream) {
  const int gpu = array.tensor.device().id;
  const std::optional<cuda::Stream> own = current_stream(array, gpu);
  if (!own) return false;
  const cuda::Stream consumer = to_stream(stream, "__dlpack__");
  try {
    if (consumer != *own) cuda::wait(gpu, consumer, *own);
  } catch (const Error& error) {
    if (error.code() == ErrorCode::unsupported_device) return false;
    fail(error.code(), "__dlpack__: ", error.what());
  }
  return true;
}

}  // namespace

StreamOrder::StreamOrder(std::span<const Array* const> operands) {
  const auto first = std::ranges::find_if(operands, is_on_gpu);
  if (first == operands.end()) {
    for (const Array* operand : operands) {
      if (operand != nullptr) make_ready_on_host(*operand);
    }
    return;
  }
  const Device device = (*first)->tensor.device();
  device_ = device.id;
  cuda::check_reachable(device_);

  std::vector<const Array*> streamless;
  const Array* first_with_stream = nullptr;
  for (const Array* operand : operands) {
    if (operand == nullptr) continue;
    // An operand on another GPU is left for the engine to refuse.
    const bool on_this_gpu = operand->tensor.device() == device || is_managed(operand);
    if (!on_this_gpu && !is_pinned(*operand)) continue;
    if (first_with_stream != nullptr && are_of_one_type(*first_with_stream, *operand)) continue;
    const std::optional<cuda::Stream> own = current_stream(*operand, device_);
    if (!own) {
      if (on_this_gpu) streamless.push_back(operand);
    } else if (first_with_stream == nullptr) {
      first_with_stream = operand;
      stream_ = *own;
    } else if (*own != stream_ && std::ranges::find(others_, *own) == others_.end()) {
      others_.push_back(*own);
    }
  }
  for (const cuda::Stream other : others_) cuda::wait(device_, stream_, other);
  for (const Array* operand : streamless) {
    ask_producer(*operand, stream_ == nullptr ? nb::none() : nb::cast(reinterpret_cast<std::uintptr_t>(stream_)));
  }
  must_wait_ = !streamless.empty();
}

void StreamOrder::finish() const {
  if (must_wait_) return cuda::synchronize(device_, stream_);
  for (const cuda::Stream other : others_) cuda::wait(device_, other, stream_);
}

TensorView as_input_of_gpu(const Array& array) {
  return is_pinned(array) ? on_device(array.tensor, {DeviceType::cuda_host, 0}) : array.tensor;
}

void make_ready_on_host(const Array& array) {
  if (!is_managed(&array)) return;
  const std::optional<cuda::Stream> own = current_stream(array, array.tensor.device().id);
  if (!own) ask_producer(array, nb::none());
  try {
    const LongWork wait(CpuThreads::none);
    cuda::synchronize(array.tensor.device().id, own.value_or(nullptr));
  } catch (const Error& error) {
    // The CPU can reach this memory even where restride cannot reach the GPU; the waiting is then the caller's.
    if (error.code() != ErrorCode::unsupported_device) throw;
  }
}

void hand_over(const Array& array, nb::handle stream) {
  constexpr const char* kOperation = "__dlpack__";
  const Device device = array.tensor.device();
  const bool numbered = PyLong_Check(stream.ptr()) != 0;
  if (numbered && to_integer(stream, kOperation, "stream") == kNoSynchronisation) return;
  if (device.type == DeviceType::cpu && !stream.is_none()) {
    fail(ErrorCode::invalid_argument, kOperation, ": stream is ", brief(stream),
         ", but the CPU has no streams; pass None");
  }
  if (device.is_cpu() && !is_managed(&array)) return;
  // restride's own work on the array is done, or is ordered on its producer's stream. Its own wait comes first, as the
  // `__dlpack__` of PyTorch and of CuPy are right only while the array's GPU is the current one.
  if (is_on_gpu(&array) && wait_for_own_stream(array, stream)) return;
  // Some consumers send CUDA's 0.
  ask_producer(array, numbered && !to_bool(stream) ? nb::none() : nb::borrow(stream));
}

}  // namespace restride::python
