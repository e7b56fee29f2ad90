// Memory of any kind, beside a model on the host of what it should hold.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "cuda/checks.hpp"
#include "cuda/gpu.hpp"
#include "cuda/tuning.hpp"
#include "restride/options.hpp"
#include "restride/tensor_view.hpp"
#include "support/dice.hpp"

namespace restride::testing {

inline constexpr DeviceType kGpu = DeviceType::cuda;

class Memory {
 public:
  /// Holds the span of `layout`, `lead` bytes in, among random bytes.
  Memory(const TensorView& layout, DeviceType type, Dice& dice, std::int64_t lead = 0);

  /// `layout`, placed here.
  [[nodiscard]] const TensorView& view() const { return view_; }
  /// The same place in the model, of a view of this memory.
  [[nodiscard]] TensorView modelled(const TensorView& view) const;
  [[nodiscard]] TensorView modelled() const { return modelled(view_); }

  /// Makes the memory equal to the model.
  void send();
  /// Waits for the stream, and throws unless every byte is the model's. If `converted`, NaNs in `view()` are all alike.
  void verify(gpu::Stream stream, const std::string& context, bool converted = false) const;

 private:
  std::vector<std::byte> model_;
  std::shared_ptr<void> memory_;
  TensorView view_;
};

/// A stream for as long as this lives.
struct OwnStream : std::unique_ptr<void, void (*)(gpu::Stream)> {
  OwnStream() : unique_ptr(gpu::create_stream(), gpu::destroy_stream) {}
};

/// Mostly aligned to the element; sometimes to a line, or to nothing.
[[nodiscard]] std::int64_t random_lead(Dice& dice, DType dtype);

/// Mostly, one under which a small copy is tiled, launched and staged in many pieces as a large one would be.
[[nodiscard]] cuda::Tuning random_gpu_tuning(Dice& dice);

/// A dense array of this shape with its axes permuted, and no address.
[[nodiscard]] TensorView permuted(DType dtype, const Shape& shape, const Dims& axes);
[[nodiscard]] TensorView dense(DType dtype, const Shape& shape);

/// The plain loop, between views on the host of one shape and type. It reads all of the source first.
void copy_plainly(const TensorView& src, const TensorView& dst);

/// `rounds` at `Effort::emulated`.
[[nodiscard]] int scaled(Effort effort, int rounds);

void require(bool condition, const std::string& complaint);
void require_refusal(const std::function<void()>& action, ErrorCode code, std::string_view cause);

}  // namespace restride::testing
