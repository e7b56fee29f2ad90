// Rearranges a box of elements that is in the cache, or on its way there, with the kernel that suits its strides.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <variant>

#include "cpu/arena.hpp"
#include "cpu/isa.hpp"
#include "cpu/kernels/move.hpp"
#include "cpu/tuning.hpp"
#include "plan/axes.hpp"
#include "plan/problem.hpp"

namespace restride::cpu {

/// Whether a move may read the bytes between its source's elements.
enum class Gaps { readable, forbidden };

/// Where the spans meet, the source's gaps may be elements of the destination that another thread is writing.
[[nodiscard]] inline Gaps gaps_of(const plan::Problem& problem, const plan::Pointers& pointers) noexcept {
  return problem.spans_meet(pointers) ? Gaps::forbidden : Gaps::readable;
}

/// Copies from operand `kSrc` of some axes to their operand `kDst`, which it does not overlap.
class Move {
 public:
  Move() = default;
  /// The move's tables live in `arena`.
  Move(std::span<const plan::Axis> axes, std::int64_t width, Gaps gaps, Isa isa, Arena& arena, Uses uses = Uses::many,
       const MoveGoals& goals = {}) noexcept;

  /// The most of an arena that a move over these axes, or over shorter ones, takes.
  [[nodiscard]] static std::int64_t room_for(std::span<const plan::Axis> axes, const MoveGoals& goals = {}) noexcept;

  /// Reports about one byte of work to `pump`, if there is one, per byte moved.
  void operator()(const std::byte* from, std::byte* to, Pump* pump) const noexcept;

  [[nodiscard]] std::string describe() const;

 private:
  const MoveKernels* kernels_ = nullptr;
  std::int64_t from_origin_ = 0;
  std::int64_t to_origin_ = 0;
  std::variant<Gather, Transposition, ThinTransposition, FewChannels, ChannelSquares, std::span<const Shuffle>,
               const Weave*>
      program_;
};

/// Moves along simplified axes at once and with no tables, for copies too small to repay them.
void gather_now(std::span<const plan::Axis> axes, std::int64_t width, Isa isa, const std::byte* from,
                std::byte* to) noexcept;

}  // namespace restride::cpu
