// A worker's side of the destination: where each strip's columns go, and the partial lines that wait between strips.
#pragma once

#include <cstddef>
#include <cstdint>

#include "cpu/arena.hpp"
#include "cpu/kernels/strip_programs.hpp"
#include "cpu/strip_walk.hpp"
#include "cpu/strip_wrap.hpp"
#include "cpu/strips.hpp"

namespace restride::cpu {

class StripTarget {
 public:
  StripTarget(const Strips& strips, Isa isa, std::byte* dst, Arena& arena) noexcept;

  /// The most of an arena that one takes.
  [[nodiscard]] static std::int64_t room_for(const Strips& strips) noexcept;

  /// Strips wrap, or a matrix's first is made short, if the others then start on lines.
  [[nodiscard]] StripWalk walk(Claim claim) const noexcept { return {strips_, wrap_, lead(), claim}; }
  [[nodiscard]] std::int64_t lead() const noexcept { return wrap_.rows != 0 ? 0 : lead_; }

  [[nodiscard]] const StripWrap& wrap() const noexcept { return wrap_; }

  [[nodiscard]] bool has_listed(const Strip& strip) const noexcept { return first_listed_ == strip.first_read; }
  /// The result holds until a call for a strip whose columns are not listed.
  [[nodiscard]] StripColumns columns_of(const Strip& strip) noexcept;

  /// Writes the partial lines, and orders the streaming stores before any later store.
  void flush() noexcept;

 private:
  [[nodiscard]] StripColumns::Fit fit_of(const Strip& strip, const std::byte* base) const noexcept;

  const Strips& strips_;
  const PumpKernels& pump_kernels_;
  std::byte* dst_;
  std::int64_t lead_;
  StripWrap wrap_;
  CarrySlots slots_;
  /// From column number `first_listed_` on.
  std::int64_t* offsets_;
  std::int64_t first_listed_ = -1;
};

}  // namespace restride::cpu
