// Plans the kernel that takes any short axes, flips and steps in one pass.
//
// A vector that is loaded holds the box of elements that starts the source, and one that is stored the box that starts
// the result. What the two boxes share is a cell. A block is the least box that holds both, and is a matrix of cells.
#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "cpu/arena.hpp"
#include "cpu/kernels/weave.hpp"
#include "cpu/move_programs.hpp"

namespace restride::cpu {

struct WeaveBlock {
  /// As large as the kernel allows. Elements must have at most a lane.
  explicit WeaveBlock(const Box& box) noexcept;

  [[nodiscard]] int rounds() const noexcept;
  [[nodiscard]] int bytes() const noexcept { return loads * stores * cell_bytes; }

  /// For each axis, how many elements along it are in a vector of `kSrc`, and in one of `kDst`.
  plan::PerAxis<std::array<int, 2>> reach;
  int loads = 1;
  int stores = 1;
  int cell_bytes = 0;

 private:
  void count_vectors(std::int64_t width) noexcept;
};

[[nodiscard]] const Weave* make_weave(const Box& box, const WeaveBlock& block, Arena& arena) noexcept;

inline constexpr std::int64_t kMostListedBlocks = 64;
inline constexpr std::int64_t kRoomForWeave = Arena::room_for<Weave>(1) + Arena::room_for<Place>(kMostListedBlocks) +
                                              Arena::room_for<OverlappingLoop>(kMaxRank + 1);

[[nodiscard]] std::string describe(const Weave& weave);

}  // namespace restride::cpu
