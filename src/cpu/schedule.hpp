// The decisions about how the CPU does a problem.
#pragma once

#include <cstdint>
#include <optional>

#include "cpu/isa.hpp"
#include "cpu/method.hpp"
#include "cpu/scratch_sizes.hpp"
#include "cpu/strips.hpp"
#include "cpu/tuning.hpp"
#include "cpu/unstaged.hpp"
#include "plan/problem.hpp"
#include "plan/tiling.hpp"

namespace restride::cpu {

/// Where a copy that outgrows L2 expects to find its operands.
enum class Residence { by_size, l3, memory };

struct Schedule {
  /// `threads` is the most to use; 0 for the default.
  Schedule(const plan::Problem& problem, const Tuning& tuning, int threads, Residence residence = Residence::by_size,
           Uses uses = Uses::one);

  /// Whether the copy is cut into units that workers share.
  [[nodiscard]] bool is_divided() const noexcept { return method == Method::tiles || method == Method::strips; }
  /// Whether no worker has enough to do for another to help with it.
  [[nodiscard]] bool has_fixed_parts() const noexcept { return workers == 1 || least_claim * workers >= units; }
  [[nodiscard]] bool is_streamed() const noexcept { return streams || streams_from_registers || streams_in_pieces; }
  [[nodiscard]] bool expects_memory() const noexcept {
    return is_streamed() || prefetches || (strips && !strips->is_cached);
  }
  /// What counts against the limits that depend on the size of L3.
  [[nodiscard]] std::int64_t traffic_per_l3(const Tuning& tuning) const noexcept;

  Isa isa;
  MoveGoals moves;
  /// The other members apply only if the copy is divided.
  Method method;
  /// The bytes that pass through the cache.
  std::int64_t traffic = 0;
  bool prefetches = false;
  /// Whether the result is staged and written with streaming stores.
  bool streams = false;
  /// Whether the kernel of a tile does its own streaming stores instead. See also `UnstagedTiles::has_outlet`.
  bool streams_from_registers = false;
  bool has_outlet = false;
  /// Whether each few lines of a row are converted into a buffer and streamed at once, with no pump.
  bool streams_in_pieces = false;
  /// How far ahead an outlet's kernel or those pieces prefetch along a sweep of the source, in bytes of either sign; or
  /// 0.
  std::int64_t lead = 0;
  int workers = 1;
  /// Panels of tiles, or strips: how many there are, and the fewest that a worker claims at once.
  std::int64_t units = 1;
  std::int64_t least_claim = 1;

  /// For `Method::tiles`. See `is_worth_packing` and `is_worth_scattering`.
  bool packs = false;
  bool scatters = false;
  /// Only if it packs: see `find_pivot`.
  std::optional<std::size_t> pivot;
  /// Whether tiles are converted before they are rearranged, and not after. They are then not packed.
  bool narrows_first = false;
  /// Whether short rows are converted as they lie, many in a call, and not joined first.
  bool keeps_short_rows = false;
  /// Whether tiles take a `PixelCast` where they can.
  bool casts_pixels = false;
  /// Whether a tile of a few planes converts a little of each in turn. From memory, and with no pump, the hardware
  /// prefetcher then fetches them sooner.
  bool converts_side_by_side = false;
  std::int64_t pump_step;
  plan::Tiling tiling;
  ScratchSizes scratch;
  /// For `Method::strips`.
  std::optional<Strips> strips;

 private:
  struct Runs;

  /// These choose whether to prefetch, stream and use strips, and adjust the goals for plain stores to that. The second
  /// is for a copy that outgrows the caches.
  void suit_caches(const plan::Problem& problem, const Tuning& tuning, Residence residence,
                   plan::TileGoals& goals) noexcept;
  void suit_memory(const plan::Problem& problem, const Tuning& tuning, const Runs& panel,
                   plan::TileGoals& goals) noexcept;
  /// For tiles that stay in the caches.
  void suit_shared_rows(const plan::Problem& problem, const Tuning& tuning, bool may_order, bool is_sequential,
                        plan::TileGoals& goals) noexcept;
  void stream_from_registers(const UnstagedTiles& tiles, plan::TileGoals& goals) noexcept;
  /// Drops the passes before and after the move of a tile, if a weave does without them.
  void prefer_weave(const plan::Problem& problem, const plan::Axes& tile) noexcept;
  void cut_tiles(const plan::Problem& problem, const Tuning& tuning, plan::TileGoals goals) noexcept;
};

}  // namespace restride::cpu
