#include "restride/plan.hpp"

#include <array>
#include <mutex>
#include <optional>
#include <variant>

#include "cpu/engine.hpp"
#include "cpu/repeated_copy.hpp"
#include "cuda/engine.hpp"
#include "explain.hpp"
#include "job.hpp"
#include "restride/restride.hpp"
#include "snapshot.hpp"

namespace restride {
namespace {

TensorView at(detail::Address first, const TensorView& view) {
  return TensorView::from_byte_strides(first, view.dtype(), view.shape(), view.byte_strides(), view.device());
}

/// As `cuda::keep_coefficients`, for the CPU.
std::shared_ptr<const void> keep_coefficients(const TensorView& src, const TensorView& dst, CopyOptions& options) {
  // Refuses bad operands, each by its role, before any coefficient is read.
  (void)Job(src, dst, options, cpu::default_tuning());
  const auto kept = std::make_shared<std::array<cpu::Buffer, 2>>();
  const auto keep = [&](Coefficient& coefficient, cpu::Buffer& storage, const char* role) {
    auto* const view = std::get_if<TensorView>(&coefficient);
    if (view == nullptr) return;
    check_address(view->data(), view->size(), role);
    snapshot(*view, storage, options, cpu::default_tuning());
  };
  keep(options.scale, (*kept)[0], "scale");
  keep(options.shift, (*kept)[1], "shift");
  return kept;
}

}  // namespace

struct Plan::State {
  State(const TensorView& given_src, const TensorView& given_dst, const CopyOptions& given)
      : src(at(nullptr, given_src)), dst(at(nullptr, given_dst)), options(given) {
    if (cuda::takes(src, dst)) {
      coefficients = cuda::keep_coefficients(given_src, given_dst, options);
    } else {
      coefficients = keep_coefficients(given_src, given_dst, options);
      tuning = cpu::default_tuning();
      tuning.lone_untiled_traffic = 0;  // Those who call `run_part` have threads of their own.
      const Job& made = job.emplace(given_src, given_dst, options, tuning);
      // A gather has neither tables nor a rival.
      if (takes_own_resources(options) &&
          cpu::choose_method(made.problem, tuning, cpu::Uses::many) != cpu::Method::gather)
        repeated.emplace(made.problem, made.schedule, tuning);
    }
  }

  void run(const Job& planned, const plan::Pointers& pointers) const {
    if (repeated) {
      // Any thread that comes meanwhile makes tables of its own, and so never waits.
      if (const std::unique_lock turn(repeated_mutex, std::try_to_lock); turn) return repeated->run(pointers, options);
    }
    cpu::run(planned.problem, planned.schedule, pointers, options);
  }

  TensorView src;
  TensorView dst;
  CopyOptions options;
  /// The memory that `options` refers to, in place of the caller's.
  std::shared_ptr<const void> coefficients;
  cpu::Tuning tuning;
  /// None for a GPU, whose kernels depend on the addresses' alignment.
  std::optional<Job> job;
  mutable std::mutex repeated_mutex;
  mutable std::optional<cpu::RepeatedCopy> repeated;
};

Plan::Plan(const TensorView& src, const TensorView& dst, const CopyOptions& options)
    : state_(std::make_shared<const State>(src, dst, options)) {}

void Plan::run(const void* src_data, void* dst_data) const {
  const State& state = *state_;
  if (const std::optional<Job>& job = state.job) {
    const plan::Pointers pointers = plan::make_pointers(src_data, dst_data, state.options);
    check_address(src_data, job->problem.elements, "the source");
    check_address(dst_data, job->problem.elements, "the destination");
    if (!job->problem.spans_meet(pointers)) return state.run(*job, pointers);
  }
  copy(at(src_data, state.src), at(dst_data, state.dst), state.options);
}

std::size_t Plan::scratch_bytes() const noexcept {
  const std::optional<Job>& job = state_->job;
  return job ? static_cast<std::size_t>(cpu::scratch_bytes(job->problem, job->schedule)) : 0;
}

void Plan::run_part(const void* src_data, void* dst_data, int part, int parts, void* scratch) const noexcept {
  if (const std::optional<Job>& job = state_->job) {
    return cpu::run_part(job->problem, job->schedule, plan::make_pointers(src_data, dst_data, state_->options), part,
                         parts, scratch);
  }
  try {
    if (part == 0 && parts > 0) run(src_data, dst_data);
  } catch (...) {  // NOLINT(bugprone-empty-catch): as documented, only `run` can report what a GPU refuses.
  }
}

std::string Plan::describe() const {
  const State& state = *state_;
  if (!state.job) return explain(state.src, state.dst, state.options);
  return report(*state.job, state.src, state.dst, state.options, state.repeated ? &state.tuning : nullptr);
}

}  // namespace restride
