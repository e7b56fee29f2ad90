// The report behind `explain` and `Plan::describe`.
#pragma once

#include <string>

#include "job.hpp"

namespace restride {

/// `job` was made from the other arguments. Overlap is reported only between views that have addresses.
/// `tuning_if_kept` is the job's, if that would be kept for further runs.
[[nodiscard]] std::string report(const Job& job, const TensorView& src, const TensorView& dst,
                                 const CopyOptions& options, const cpu::Tuning* tuning_if_kept = nullptr);

}  // namespace restride
