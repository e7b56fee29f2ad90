// One thread's share of a large transposition. While the kernel streams a panel out, the next one is fetched.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "cpu/kernels/move.hpp"
#include "cpu/kernels/pump.hpp"
#include "cpu/panel_converter.hpp"
#include "cpu/strip_walk.hpp"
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

  /// When it returns, those strips are wholly in the destination.
  void run(std::int64_t first_strip, std::int64_t end_strip) noexcept;

 private:
  static void convert_block(const void* worker) noexcept;

  [[nodiscard]] const std::byte* first_read(const StripPanel& panel) const noexcept;
  [[nodiscard]] StripProgram::Fit fit_of(const StripPanel& panel) const noexcept;
  /// Points the program at a panel that has been fetched.
  void aim(const StripPanel& panel) noexcept;
  /// Spreads a panel's prefetches, and any conversion of it, over `work` bytes of the kernel's.
  void start_fetching(const StripPanel& panel, std::int64_t work) noexcept;
  void stream(const StripPanel& panel, bool converts_next) noexcept;

  const Strips& strips_;
  const MoveKernels& move_kernels_;
  const PumpKernels& pump_kernels_;
  plan::Pointers pointers_;
  UniformConversion conversion_;
  std::optional<PanelConverter> panel_converter_;
  /// By how many rows the first strip is short, so that the others start on lines.
  std::int64_t lead_;

  /// The source's offsets: for two strips, and in the order of prefetching.
  std::int64_t* rows_;
  std::int64_t* prefetched_rows_;
  /// The destination's offsets, from column number `first_listed_` on.
  std::int64_t* columns_;
  std::int64_t first_listed_ = -1;

  StripProgram program_;
  std::int64_t block_elements_ = 0;
  Pump pump_;
};

}  // namespace restride::cpu
