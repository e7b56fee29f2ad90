#include "restride/plan.hpp"

#include <variant>

#include "cpu/engine.hpp"
#include "explain.hpp"
#include "job.hpp"
#include "restride/restride.hpp"
#include "snapshot.hpp"

namespace restride {
namespace {

TensorView at(detail::Address first, const TensorView& view) {
  return TensorView::from_byte_strides(first, view.dtype(), view.shape(), view.byte_strides(), view.device());
}

/// Options whose coefficients no longer depend on the caller's memory.
struct OwnedOptions {
  explicit OwnedOptions(const CopyOptions& given) : options(given) {
    own(options.scale, scale, "scale");
    own(options.shift, shift, "shift");
  }

  void own(Coefficient& coefficient, cpu::Buffer& storage, const char* role) const {
    auto* const view = std::get_if<TensorView>(&coefficient);
    if (view == nullptr) return;
    check_address(view->data(), view->size(), role);
    snapshot(*view, storage, options, cpu::default_tuning());
  }

  CopyOptions options;
  cpu::Buffer scale;
  cpu::Buffer shift;
};

}  // namespace

struct Plan::State : OwnedOptions {
  State(const TensorView& given_src, const TensorView& given_dst, const CopyOptions& given)
      : OwnedOptions(given),
        job(given_src, given_dst, options, cpu::default_tuning()),
        src(at(nullptr, given_src)),
        dst(at(nullptr, given_dst)) {}

  Job job;
  TensorView src;
  TensorView dst;
};

Plan::Plan(const TensorView& src, const TensorView& dst, const CopyOptions& options) {
  // Refuses bad operands, each by its role, before any coefficient is read.
  (void)Job(src, dst, options, cpu::default_tuning());
  state_ = std::make_shared<const State>(src, dst, options);
}

void Plan::run(const void* src_data, void* dst_data) const {
  const State& state = *state_;
  const plan::Pointers pointers = plan::make_pointers(src_data, dst_data, state.options);
  check_address(src_data, state.job.problem.elements, "the source");
  check_address(dst_data, state.job.problem.elements, "the destination");
  if (state.job.problem.spans_meet(pointers)) {
    copy(at(src_data, state.src), at(dst_data, state.dst), state.options);
  } else {
    cpu::run(state.job.problem, state.job.schedule, pointers, state.options);
  }
}

std::size_t Plan::scratch_bytes() const noexcept {
  return static_cast<std::size_t>(cpu::scratch_bytes(state_->job.problem, state_->job.schedule));
}

void Plan::run_part(const void* src_data, void* dst_data, int part, int parts, void* scratch) const noexcept {
  cpu::run_part(state_->job.problem, state_->job.schedule, plan::make_pointers(src_data, dst_data, state_->options),
                part, parts, scratch);
}

std::string Plan::describe() const { return report(state_->job, state_->src, state_->dst, state_->options); }

}  // namespace restride
