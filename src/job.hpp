// What `copy`, `Plan` and `explain` have in common.
#pragma once

#include "cpu/schedule.hpp"
#include "cpu/tuning.hpp"
#include "plan/problem.hpp"
#include "restride/options.hpp"
#include "restride/tensor_view.hpp"

namespace restride {

/// A copy that has been checked and scheduled for the CPU. Holds no address.
struct Job {
  /// Throws `Error` unless `src` can be copied into `dst`.
  Job(const TensorView& src, const TensorView& dst, const CopyOptions& options, const cpu::Tuning& tuning);

  plan::Problem problem;
  cpu::Schedule schedule;
};

/// Whether the caller leaves both threads and scratch to the library.
[[nodiscard]] inline bool takes_own_resources(const CopyOptions& options) noexcept {
  return !options.executor && options.memory == nullptr;
}

/// Whether an input must be set aside before `dst` is written.
[[nodiscard]] bool may_overlap(const TensorView& input, const TensorView& dst);

/// Whether a copy would give every element the bytes that it already has.
[[nodiscard]] bool is_onto_itself(const plan::Problem& problem, const plan::Pointers& pointers) noexcept;

/// Throws `Error` if a view with elements has no address.
void check_address(const void* data, std::int64_t elements, const char* role);

/// `restride::copy` on the CPU, with any tuning.
void copy(const TensorView& src, const TensorView& dst, const CopyOptions& options, const cpu::Tuning& tuning);

}  // namespace restride
