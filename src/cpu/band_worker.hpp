// One thread's share of a large transposition, by way of bands. While a strip is read into one buffer, the last is
// written from another.
#pragma once

#include <cstddef>
#include <cstdint>

#include "cpu/arena.hpp"
#include "cpu/kernels/band_programs.hpp"
#include "cpu/strip_target.hpp"
#include "cpu/strips.hpp"
#include "cpu/uniform_conversion.hpp"
#include "plan/problem.hpp"

namespace restride::cpu {

/// Neither allocates nor locks.
class BandWorker {
 public:
  /// The operands do not overlap. `scratch` has `scratch_bytes`, at any alignment.
  BandWorker(const plan::Problem& problem, const Strips& strips, Isa isa, const plan::Pointers& pointers,
             void* scratch) noexcept;
  BandWorker(const BandWorker&) = delete;
  BandWorker& operator=(const BandWorker&) = delete;

  [[nodiscard]] static std::int64_t scratch_bytes(const Strips& strips) noexcept;

  /// When it returns, the claim's strips are wholly in the destination. There must be some.
  void run(Claim claim) noexcept;

 private:
  /// `rows_` has `listed` rows: the strip's, and then the next one's.
  void aim_fill(const Strip& strip, std::int64_t listed) noexcept;
  void aim_drain(const Strip& strip) noexcept;

  const Strips& strips_;
  const MoveKernels& move_kernels_;
  UniformConversion conversion_;
  Arena arena_;
  StripTarget target_;

  std::int64_t* rows_;
  std::int64_t* later_rows_;
  /// The buffer that is not being filled.
  std::byte* other_bands_;
  BandFill fill_;
  BandDrain drain_;
};

}  // namespace restride::cpu
