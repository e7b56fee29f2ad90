// One thread's share of a large transposition, by way of an exchange: see `kernels/exchange_programs.hpp`.
#pragma once

#include <cstddef>
#include <cstdint>

#include "cpu/arena.hpp"
#include "cpu/float_mode.hpp"
#include "cpu/kernels/exchange_programs.hpp"
#include "cpu/strip_target.hpp"
#include "cpu/strips.hpp"
#include "plan/problem.hpp"

namespace restride::cpu {

/// Neither allocates nor locks.
class ExchangeWorker {
 public:
  /// The operands do not overlap. `scratch` has `scratch_bytes`, at any alignment.
  ExchangeWorker(const plan::Problem& problem, const Strips& strips, Isa isa, const plan::Pointers& pointers,
                 void* scratch) noexcept;
  ExchangeWorker(const ExchangeWorker&) = delete;
  ExchangeWorker& operator=(const ExchangeWorker&) = delete;

  [[nodiscard]] static std::int64_t scratch_bytes(const Strips& strips) noexcept;

  /// When it returns, the claim's strips are wholly in the destination. There must be some.
  void run(Claim claim) noexcept;

 private:
  /// Where a leg lies: its rows as a strip of their own, their offsets in the source, and its columns in that strip.
  struct Place {
    Strip strip;
    const std::int64_t* rows = nullptr;
    Bounds columns{};
  };

  /// These take the strip whose rows are in `rows_`. They go down each panel in turn.
  void cut_panels(const Strip& strip) noexcept;
  void cut_legs(const Strip& strip, Bounds panel) noexcept;
  /// Runs the leg before `next`, and prefetches on into that.
  void queue(const Place& next) noexcept;
  [[nodiscard]] Prefetch list_prefetches(const Place& leg, const Place& next) noexcept;
  /// For the last leg of a panel that wraps: the bottom of the columns that none follows, and the top of those that
  /// follow none.
  void run_ends(const Place& leg) noexcept;
  void run_leg(Exchange& exchange, const Place& leg, const Prefetch& ahead) noexcept;

  const Strips& strips_;
  StandardFloatMode mode_;
  const std::byte* src_;
  Arena arena_;
  StripTarget target_;

  /// The source's offsets: for a strip, for the queued leg, and in the order of prefetching.
  std::int64_t* rows_;
  std::int64_t* queued_rows_;
  std::int64_t* prefetched_rows_;
  Place queued_;

  Exchange exchange_;
  /// Ends are so small that they would leave the other one idle.
  Exchange exchange_of_ends_;
};

}  // namespace restride::cpu
