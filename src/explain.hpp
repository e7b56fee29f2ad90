// The report behind `explain` and `Plan::describe`.
#pragma once

#include <optional>
#include <string>

#include "job.hpp"

namespace restride {

/// `job` was made from the other arguments. Overlap is reported only between views that have addresses.
[[nodiscard]] std::string report(const Job& job, const TensorView& src, const TensorView& dst,
                                 const CopyOptions& options, const std::optional<cpu::Schedule>& rival = {});

}  // namespace restride
