// All that is done to a tile of one shape.
//
//   source --pack--> buffer --rearrange--> buffer --convert--> buffer --stream or scatter--> destination
//
// Rearranging knows only element widths, and converting only contiguous rows, so kernels number widths plus type pairs
// and not their product. A step that has nothing to do is left out with its buffer: a copy that fits in the cache and
// converts nothing is a single rearrangement. Long rows that narrow are converted in place of packing. Pixels, and
// wide numbers that must be moved one at a time anyway, are cast on their way.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "cpu/arena.hpp"
#include "cpu/kernels/pump.hpp"
#include "cpu/move.hpp"
#include "cpu/pixel_cast.hpp"
#include "cpu/schedule.hpp"
#include "cpu/stepped_cast.hpp"
#include "cpu/streamed_move.hpp"
#include "cpu/tile_conversion.hpp"
#include "plan/problem.hpp"

namespace restride::cpu {

struct TileBuffers {
  std::byte* packed = nullptr;
  /// Each holds a `Staging` of the tile: before conversion, and as the destination will have it.
  std::byte* unconverted = nullptr;
  std::byte* finished = nullptr;
};

/// The rows that a streamed tile leaves in `TileBuffers::finished`.
struct StagedRows {
  /// Where each belongs, from the tile's first element in the destination.
  std::span<const std::int64_t> offsets;
  std::int64_t bytes = 0;
  std::int64_t pitch = 0;
  /// As in `Drain`.
  std::int64_t pieces = 1;
  /// As in `Drain`, provided that the first starts on a line.
  bool is_whole_lines = false;
};

class TileProgram {
 public:
  /// `runs` is how often it serves the whole copy.
  TileProgram(const plan::Axes& tile, const plan::Problem& problem, const Schedule& schedule, Gaps gaps, Arena& arena,
              Uses runs) noexcept;

  /// The most of an arena that a program takes, for this tile or a shorter one.
  [[nodiscard]] static std::int64_t room_for(const plan::Axes& tile, const plan::Problem& problem,
                                             const Schedule& schedule) noexcept;

  /// If the schedule streams, the result is left in the buffer for the pump.
  void run(const plan::Pointers& tile, const TileBuffers& buffers, Pump* pump) noexcept;

  void forget_coefficients() noexcept {
    if (pixel_cast_) pixel_cast_->forget_coefficients();
    if (narrow_) narrow_->forget_coefficients();
    if (convert_) convert_->forget_coefficients();
  }

  [[nodiscard]] std::int64_t elements() const noexcept { return elements_; }
  /// The bytes of work that `run` reports to the pump.
  [[nodiscard]] std::int64_t work() const noexcept { return work_; }
  [[nodiscard]] const StagedRows& staged_rows() const noexcept { return staged_rows_; }

  [[nodiscard]] std::string describe() const;

 private:
  std::optional<Move> pack_;
  /// In place of packing, and of the later conversion.
  std::optional<TileConversion> narrow_;
  std::optional<Move> rearrange_;
  /// Each is in place of all the others.
  std::optional<StreamedMove> streamed_;
  std::optional<SteppedCast> stepped_cast_;
  std::optional<PixelCast> pixel_cast_;
  std::optional<TileConversion> convert_;
  std::optional<Move> scatter_;
  bool stages_result_ = false;
  std::int64_t elements_ = 0;
  bool pivots_ = false;
  std::int64_t work_ = 0;
  StagedRows staged_rows_;
};

}  // namespace restride::cpu
