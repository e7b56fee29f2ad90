// The CUDA back end, as the entry points see it. A build without CUDA refuses every call.
#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "cuda/tuning.hpp"
#include "plan/problem.hpp"
#include "restride/options.hpp"
#include "restride/tensor_view.hpp"

namespace restride::cuda {

using Report = std::vector<std::pair<const char*, std::string>>;

/// Whether a copy is this back end's. Managed memory alone is the CPU's.
[[nodiscard]] inline bool takes(const TensorView& src, const TensorView& dst) noexcept {
  return src.device().type == DeviceType::cuda || dst.device().type == DeviceType::cuda;
}

/// The GPU that an operand is on, if the source or else the destination is on one.
[[nodiscard]] inline Device device_of(const TensorView& src, const TensorView& dst) noexcept {
  return src.device().type == DeviceType::cuda ? src.device() : dst.device();
}

/// Throws unless every operand is on that GPU or on the host.
void check_devices(const TensorView& src, const TensorView& dst, const CopyOptions& options);

/// `restride::copy`, with any tuning.
void copy(const TensorView& src, const TensorView& dst, const CopyOptions& options,
          const Tuning& tuning = kDefaultTuning);

/// Checks a copy's operands, and makes the coefficients in `options` refer to copies, which the result owns. Those that
/// are on the GPU are ready for any stream.
[[nodiscard]] std::shared_ptr<const void> keep_coefficients(const TensorView& src, const TensorView& dst,
                                                            CopyOptions& options);

/// Labelled lines about how a problem with elements would be done, for `explain`. Calls nothing of CUDA's.
[[nodiscard]] Report describe(const plan::Problem& problem, const TensorView& src, const TensorView& dst,
                              const CopyOptions& options, bool interleaved);

}  // namespace restride::cuda
