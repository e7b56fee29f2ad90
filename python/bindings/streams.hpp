// Orders restride's work on a GPU with that of the libraries whose arrays it touches.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "array.hpp"
#include "cuda/streams.hpp"

namespace restride::python {

/// The stream for one operation: the first that an operand's library calls current, or else the default one.
///
/// To each library the operation must seem to run on that library's own stream: after what is queued there, and before
/// what comes next, which may reuse the memory. Where a library names no stream, only waiting can promise the second.
class StreamOrder {
 public:
  /// Makes every operand ready on `stream()`; or, if none is a GPU's own memory, for the CPU. Null ones are skipped.
  explicit StreamOrder(std::span<const Array* const> operands);

  [[nodiscard]] cuda::Stream stream() const { return stream_; }

  /// To be called once the work is queued. It may wait, and does not need the GIL.
  void finish() const;

 private:
  int device_ = 0;
  cuda::Stream stream_ = nullptr;
  std::vector<cuda::Stream> others_;
  bool must_wait_ = false;
};

/// An input's view, which says so if its memory is pinned: work on a stream may still be filling that.
[[nodiscard]] TensorView as_input_of_gpu(const Array& array);

/// Waits for the work that is queued on managed memory, before the CPU touches it. Other memory needs nothing.
void make_ready_on_host(const Array& array);

/// Makes the array ready for a consumer that gave this as the `stream` of `__dlpack__`.
void hand_over(const Array& array, nb::handle stream);

}  // namespace restride::python
