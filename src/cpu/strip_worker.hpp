// One thread's share of a large transposition, read where it lies. While a panel is written, the next is prefetched.
#pragma once

#include <cstddef>
#include <cstdint>

#include "cpu/arena.hpp"
#include "cpu/kernels/strip_programs.hpp"
#include "cpu/strip_target.hpp"
#include "cpu/strips.hpp"
#include "cpu/uniform_conversion.hpp"
#include "plan/problem.hpp"

namespace restride::cpu {

/// Neither allocates nor locks.
class StripWorker {
 public:
  /// The operands do not overlap. `scratch` has `scratch_bytes`, at any alignment.
  StripWorker(const plan::Problem& problem, const Strips& strips, Isa isa, const plan::Pointers& pointers,
              void* scratch) noexcept;
  StripWorker(const StripWorker&) = delete;
  StripWorker& operator=(const StripWorker&) = delete;

  [[nodiscard]] static std::int64_t scratch_bytes(const Strips& strips) noexcept;

  /// When it returns, the claim's strips are wholly in the destination. There must be some.
  void run(Claim claim) noexcept;

 private:
  /// Points the program at a strip whose rows are in `rows_`.
  void aim(const Strip& strip) noexcept;
  /// These run it on some columns, counted from the first that the strip reads; or on those of them that have certain
  /// places in a `StripWrap::period`.
  void stream(Bounds columns) noexcept;
  void stream_in_each_period(const Strip& strip, Bounds columns, Bounds places) noexcept;
  /// After a strip that wraps: the bottom of the columns that none follows, and the top of those that follow none.
  void stream_ends(Strip strip) noexcept;

  [[nodiscard]] std::int64_t end_of_panel(std::int64_t column) const noexcept;
  /// Takes the rows to prefetch from `next_rows_`.
  void list_prefetches(const Strip& strip) noexcept;
  /// Lists them as a few pieces of one run instead, and returns true, if they span one and that suits the processor.
  bool list_one_run(const Strip& strip) noexcept;
  /// Spreads their prefetches, from a column to the end of its panel, over `work` bytes of the kernel's.
  void start_fetching(std::int64_t column, std::int64_t work) noexcept;

  const Strips& strips_;
  StripKernel kernel_;
  const PumpKernels& pump_kernels_;
  /// It also sets the mode of floats that `StripProgram::squares` need to cast.
  UniformConversion conversion_;
  Arena arena_;
  StripTarget target_;

  /// The source's offsets: for two strips, and in the order of prefetching.
  std::int64_t* rows_;
  std::int64_t* next_rows_;
  std::int64_t* prefetched_rows_;
  std::int64_t* prefetched_end_ = nullptr;
  /// The bytes in each piece, if they are listed as one run; or 0.
  std::int64_t piece_bytes_ = 0;

  StripProgram program_;
  Pump pump_;
};

}  // namespace restride::cpu
