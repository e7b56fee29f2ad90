// Runs a problem on the CPU. The operands must not overlap.
#pragma once

#include <cstdint>

#include "cpu/schedule.hpp"
#include "plan/problem.hpp"
#include "restride/options.hpp"

namespace restride::cpu {

/// Takes its threads and memory as `options` says. If it throws for want of memory, it has written nothing.
void run(const plan::Problem& problem, const Schedule& schedule, const plan::Pointers& pointers,
         const CopyOptions& options);

/// For each concurrent `run_part`.
[[nodiscard]] std::int64_t scratch_bytes(const plan::Problem& problem, const Schedule& schedule) noexcept;

/// See `Plan::run_part`.
void run_part(const plan::Problem& problem, const Schedule& schedule, const plan::Pointers& pointers, int part,
              int parts, void* scratch) noexcept;

}  // namespace restride::cpu
