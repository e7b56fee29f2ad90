#include <array>
#include <variant>

#include "cpu/engine.hpp"
#include "cpu/tiny_copy.hpp"
#include "cuda/engine.hpp"
#include "job.hpp"
#include "recent_copies.hpp"
#include "restride/restride.hpp"
#include "snapshot.hpp"

namespace restride {
namespace {

bool may_overlap(const Coefficient& coefficient, const TensorView& dst) {
  const auto* const view = std::get_if<TensorView>(&coefficient);
  return view != nullptr && may_overlap(*view, dst);
}

/// Sets aside the inputs that `dst` overlaps, and copies from there.
[[gnu::noinline]] void copy_overlapping(TensorView src, const TensorView& dst, CopyOptions options,
                                        const cpu::Tuning& tuning) {
  const std::array inputs{&src, std::get_if<TensorView>(&options.scale), std::get_if<TensorView>(&options.shift)};
  std::array<cpu::Buffer, inputs.size()> storage;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i] != nullptr && may_overlap(*inputs[i], dst)) snapshot(*inputs[i], storage[i], options, tuning);
  }
  const Job job(src, dst, options, tuning);
  cpu::run(job.problem, job.schedule, plan::make_pointers(src.data(), dst.data(), options), options);
}

}  // namespace

void copy(const TensorView& src, const TensorView& dst, const CopyOptions& options, const cpu::Tuning& tuning) {
  const Job job(src, dst, options, tuning);
  const plan::Problem& problem = job.problem;
  if (problem.elements == 0) return;

  const plan::Pointers pointers = plan::make_pointers(src.data(), dst.data(), options);
  check_address(pointers.src, problem.elements, "the source");
  check_address(pointers.dst, problem.elements, "the destination");
  if (problem.conversion.scaled) check_address(pointers.scale, problem.elements, "scale");
  if (problem.conversion.shifted) check_address(pointers.shift, problem.elements, "shift");

  if (is_onto_itself(problem, pointers)) return;
  if ((problem.spans_meet(pointers) && may_overlap(src, dst)) || may_overlap(options.scale, dst) ||
      may_overlap(options.shift, dst)) {
    return copy_overlapping(src, dst, options, tuning);
  }
  cpu::run(problem, job.schedule, pointers, options);
}

void copy(const TensorView& src, const TensorView& dst, const CopyOptions& options) {
  if (cuda::takes(src, dst)) [[unlikely]] {
    return cuda::copy(src, dst, options);
  }
  const cpu::Tuning& tuning = cpu::default_tuning();
  if (cpu::try_tiny_copy(src, dst, options) || try_recent_copy(src, dst, options, tuning)) return;
  copy(src, dst, options, tuning);
}

}  // namespace restride
