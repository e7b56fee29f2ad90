#include "job.hpp"

#include <algorithm>
#include <variant>

#include "restride/overlap.hpp"

namespace restride {
namespace {

/// Copying an input aside costs about as much per element as the overlap test does per guess; so a small copy gives up
/// on the test sooner, but never before it has settled everyday interleavings.
constexpr std::int64_t kLeastOverlapWork = 1000;

void check_device(const TensorView* view, const char* role) {
  if (view == nullptr || view->device().is_cpu()) return;
  detail::fail(ErrorCode::unsupported_device, "copy: ", role, " is on ", view->device(),
               view->device().type == DeviceType::cuda ? ", but neither the source nor the destination is"
                                                       : ", and restride reaches only the CPU and CUDA GPUs");
}

}  // namespace

Job::Job(const TensorView& src, const TensorView& dst, const CopyOptions& options, const cpu::Tuning& tuning)
    : problem(src, dst, options), schedule(problem, tuning, options.threads) {
  check_device(&src, "the source");
  check_device(&dst, "the destination");
  check_device(std::get_if<TensorView>(&options.scale), "scale");
  check_device(std::get_if<TensorView>(&options.shift), "shift");
}

bool may_overlap(const TensorView& input, const TensorView& dst) {
  return overlaps(input, dst, std::clamp(input.size(), kLeastOverlapWork, kDefaultWorkLimit)) != Overlap::no;
}

bool is_onto_itself(const plan::Problem& problem, const plan::Pointers& pointers) noexcept {
  const auto in_step = [](const plan::Axis& axis) { return axis.stride[plan::kSrc] == axis.stride[plan::kDst]; };
  return pointers.src == pointers.dst && problem.conversion.is_identity() && std::ranges::all_of(problem.axes, in_step);
}

void check_address(const void* data, std::int64_t elements, const char* role) {
  if (data == nullptr && elements != 0) {
    detail::fail(ErrorCode::invalid_argument, "copy: ", role, " has elements, but its address is null");
  }
}

}  // namespace restride
