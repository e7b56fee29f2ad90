// One thread's share of a tiled copy: a pipeline.
//
// While the kernels work on a tile, the pump prefetches part of the next panel and, if the copy streams, writes out
// the last tile.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "cpu/arena.hpp"
#include "cpu/claim.hpp"
#include "cpu/kernels/pump.hpp"
#include "cpu/panel_lines.hpp"
#include "cpu/schedule.hpp"
#include "cpu/tile_program.hpp"
#include "plan/panel_walk.hpp"
#include "plan/problem.hpp"
#include "plan/tile_walk.hpp"

namespace restride::cpu {

/// Neither allocates nor locks.
class TileWorker {
 public:
  /// The schedule is a tiled one, and the operands do not overlap. `scratch` has the size that it names, at any
  /// alignment.
  TileWorker(const plan::Problem& problem, const Schedule& schedule, const plan::Pointers& pointers, void* scratch,
             Uses runs) noexcept;

  /// Turns to other operands, or to new values in the same. Their spans may meet only if the first ones' did.
  void aim(const plan::Pointers& pointers) noexcept;

  /// When it returns, the claim's panels are wholly in the destination. There must be some.
  void run(Claim claim) noexcept;

 private:
  /// Made when first needed: many workers never meet an edge.
  TileProgram& program_for(const plan::Tile& tile) noexcept;
  void run_pumped(const plan::Tile& tile, std::int64_t panel_elements) noexcept;
  void queue_prefetch(const plan::Panel& panel) noexcept;
  void queue_drain(const plan::Tile& tile, const StagedRows& rows) noexcept;

  const plan::Problem& problem_;
  const Schedule& schedule_;
  const PumpKernels& pump_kernels_;
  Uses runs_;
  plan::Pointers pointers_;
  plan::TileWalk tiles_;
  Arena arena_;
  std::array<TileProgram*, plan::kTileShapes> programs_{};

  TileBuffers buffers_;
  /// Takes turns with `buffers_.finished`.
  std::byte* draining_ = nullptr;
  Pump pump_;

  std::optional<PanelLines> src_lines_;
  std::optional<PanelLines> dst_lines_;
  /// Of the prefetches that are queued.
  std::int64_t src_steps_ = 0;
  std::int64_t dst_steps_ = 0;

  /// See `Drain::has_lone_rows`; or 0.
  std::int64_t lone_row_bytes_ = 0;
  CarrySlots slots_;
};

}  // namespace restride::cpu
