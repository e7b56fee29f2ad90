// A copy that is worked out once and run many times.
#pragma once

#include <cstddef>
#include <memory>
#include <string>

#include "restride/export.h"
#include "restride/options.hpp"
#include "restride/tensor_view.hpp"

namespace restride {

/// Binds shapes, strides and dtypes, never addresses: it keeps its own copy of the values of `scale` and `shift`.
/// Threads can share one. `options.memory` must outlive it. With a GPU, it runs on `options.stream`; one
/// that keeps coefficients there waits for that stream when it is made, and for the device when it is destroyed.
class RESTRIDE_API Plan {
 public:
  Plan(const TensorView& src, const TensorView& dst, const CopyOptions& options = {});

  /// Copies between the tensors whose first elements are at these addresses. They may have any alignment, and overlap.
  void run(const void* src_data, void* dst_data) const;

  /// The size of the `scratch` that each concurrent `run_part` needs.
  [[nodiscard]] std::size_t scratch_bytes() const noexcept;

  /// Does part `part` of `parts` on the calling thread, with no allocation or lock; together the parts are one `run`.
  /// The operands must not overlap. `scratch` may have any alignment. With a GPU, use `run`: here part 0 calls it but
  /// cannot report a failure, and the other parts do nothing.
  void run_part(const void* src_data, void* dst_data, int part, int parts, void* scratch) const noexcept;

  /// A report for people; its wording may change between releases.
  [[nodiscard]] std::string describe() const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

}  // namespace restride
