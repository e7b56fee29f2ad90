// Converts the next panel of a strip into a buffer, a piece at a time, while the last one is transposed from another.
//
// The source's lines are used as soon as they arrive, so only the buffers need room in L2, and at a pitch that suits
// it. That also serves a copy with nothing to convert, if its own pitch does not suit L2.
#pragma once

#include <cstddef>
#include <cstdint>

#include "cpu/arena.hpp"
#include "cpu/kernels/pump.hpp"
#include "cpu/strip_walk.hpp"
#include "cpu/uniform_conversion.hpp"

namespace restride::cpu {

class PanelConverter {
 public:
  PanelConverter(const Strips& strips, const UniformConversion& conversion, Isa isa, Arena& arena) noexcept;

  /// The most of an arena that one takes.
  [[nodiscard]] static std::int64_t room_for(const Strips& strips) noexcept;

  /// Takes on a panel whose rows are found from `first`. The other buffer keeps the last one.
  void start(const std::byte* first, const StripPanel& panel) noexcept;
  /// Converts until `part` of `whole` is done, `kPrefetchStreams` rows side by side. Reports the bytes read to `pump`.
  void advance(std::int64_t part, std::int64_t whole, Pump& pump) noexcept;

  /// The buffer of the panel last taken on, and the offsets of its rows.
  [[nodiscard]] const std::byte* buffer() const noexcept { return buffer_; }
  [[nodiscard]] const std::int64_t* rows() const noexcept { return buffer_rows_; }

 private:
  const Strips& strips_;
  const UniformConversion& conversion_;
  const PumpKernels& pump_kernels_;
  std::int64_t* buffer_rows_;
  std::byte* buffer_;
  std::byte* other_buffer_;

  const std::byte* src_ = nullptr;
  const std::int64_t* src_rows_ = nullptr;
  std::int64_t height_ = 0;
  /// In pieces.
  std::int64_t count_ = 0;
  std::int64_t done_ = 0;
  /// Of the next piece.
  std::int64_t row_ = 0;
  std::int64_t column_ = 0;
};

}  // namespace restride::cpu
