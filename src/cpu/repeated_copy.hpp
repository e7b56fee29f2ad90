// What a copy gains by being run again: trials of a rival schedule, and tables that are made only once.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "cpu/buffer.hpp"
#include "cpu/prepared_copy.hpp"
#include "cpu/schedule.hpp"
#include "cpu/trials.hpp"
#include "plan/problem.hpp"
#include "restride/options.hpp"

namespace restride::cpu {

[[nodiscard]] bool repays_keeping_tables(const plan::Problem& problem, const Schedule& schedule) noexcept;

/// A small copy does without tables or tiles only to save making them. This is its schedule if it need make them just
/// once; or nothing, if that is `planned`.
[[nodiscard]] std::optional<Schedule> find_prepared_schedule(const plan::Problem& problem, const Schedule& planned,
                                                             const Tuning& tuning);

/// For one thread at a time, which leaves both workers and scratch to the library.
class RepeatedCopy {
 public:
  /// The arguments must outlive it.
  RepeatedCopy(const plan::Problem& problem, const Schedule& planned, const Tuning& tuning) noexcept
      : problem_(problem), planned_(planned), tuning_(tuning) {}
  /// Its members refer to each other.
  RepeatedCopy(const RepeatedCopy&) = delete;
  RepeatedCopy& operator=(const RepeatedCopy&) = delete;

  /// As `cpu::run`. The spans of the operands must not meet.
  void run(const plan::Pointers& pointers, const CopyOptions& options);

 private:
  /// One worker's share. It has lines of its own, as that worker writes to it.
  struct alignas(plan::kLineBytes) Part {
    Part() noexcept {}  // NOLINT(modernize-use-equals-default): that would have all its room zeroed

    Buffer scratch;
    std::optional<PreparedCopy> copy;
  };

  /// None if they would not repay their memory, or there is not enough of that.
  [[nodiscard]] std::vector<Part> make_parts(const Schedule& schedule, const plan::Pointers& pointers) const noexcept;

  const plan::Problem& problem_;
  const Schedule& planned_;
  const Tuning& tuning_;
  bool has_run_ = false;
  /// Takes the place of the planned schedule from the second run on.
  std::optional<Schedule> prepared_;
  std::optional<Trials> trials_;
  /// Of the planned or prepared schedule, and of its rival.
  std::array<std::vector<Part>, 2> parts_;
};

}  // namespace restride::cpu
