// Rearranges a box of elements straight into memory, with streaming stores and no staging buffer.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <variant>

#include "cpu/arena.hpp"
#include "cpu/kernels/move.hpp"
#include "cpu/move.hpp"
#include "cpu/schedule.hpp"
#include "plan/axes.hpp"

namespace restride::cpu {

/// Takes no more of an arena than a `Move` would.
class StreamedMove {
 public:
  /// Nothing, and then nothing is taken, unless a kernel can make long runs of the result in order. Shuffles and short
  /// columns are taken if there is an outlet, and the other kernels if there is none.
  [[nodiscard]] static std::optional<StreamedMove> make(std::span<const plan::Axis> axes, std::int64_t width, Gaps gaps,
                                                        const Schedule& schedule, Arena& arena) noexcept;

  /// The stores are not ordered until a pump is flushed.
  void operator()(const std::byte* from, std::byte* to, Pump* pump) const noexcept;

  [[nodiscard]] std::string describe() const;

 private:
  using Program = std::variant<WideCells, FewChannels, StreamedShuffles, Transposition>;

  StreamedMove(const MoveKernels& kernels, const plan::Offsets& origin, const Program& program) noexcept
      : kernels_(&kernels), origin_(origin), program_(program) {}

  const MoveKernels* kernels_;
  plan::Offsets origin_;
  Program program_;
};

}  // namespace restride::cpu
