#include "cpu/coefficient_tile.hpp"

#include <algorithm>
#include <cstring>

#include "convert/conversion.hpp"

namespace restride::cpu {

using plan::Axis;
using plan::Operand;

namespace {

/// Coefficients are real numbers.
constexpr std::int64_t kWidestCoefficient = 8;

bool varies(std::span<const Axis> axes, Operand operand) noexcept {
  return std::ranges::any_of(axes, [&](const Axis& axis) { return axis.stride[operand] != 0; });
}

}  // namespace

CoefficientTile::CoefficientTile(std::span<Axis> tile, std::size_t row_rank, Operand operand, DType type, DType compute,
                                 Isa isa, Arena& arena) noexcept
    : converter_(convert::Conversion{.from = type, .to = compute}, isa),
      step_(varies(tile.first(row_rank), operand) ? compute.size() : 0) {
  plan::Axes held;
  std::int64_t count = 1;
  for (std::size_t i = 0; i < tile.size(); ++i) {
    std::int64_t& stride = tile[i].stride[operand];
    if (i < row_rank ? step_ == 0 : stride == 0) continue;
    held.push_back({tile[i].extent, {stride, count * type.size()}});
    stride = count * compute.size();
    count *= tile[i].extent;
  }
  while (!held.empty() && held.back().stride[plan::kSrc] == 0) held.pop_back();
  period_ = count_elements(held);
  period_bytes_ = period_ * compute.size();
  bytes_ = count * compute.size();
  values_ = arena.take<std::byte>(bytes_);
  if (period_ == 1) return;
  // Its span may meet the destination's.
  gather_ = Move(held, type.size(), Gaps::forbidden, isa, arena);
  gathered_ = type == compute ? values_ : arena.take<std::byte>(period_ * type.size());
}

std::int64_t CoefficientTile::room_for(std::span<const Axis> tile, Operand operand, DType compute) noexcept {
  if (!varies(tile, operand)) tile = {};
  const std::int64_t count = count_elements(tile);
  return Move::room_for(tile) + Arena::room_for<std::byte>(count * compute.size()) +
         Arena::room_for<std::byte>(count * kWidestCoefficient);
}

void CoefficientTile::load(const std::byte* first) noexcept {
  if (first == loaded_) return;
  loaded_ = first;
  if (period_ == 1) {
    converter_(first, values_, 1);
  } else {
    gather_(first, gathered_, nullptr);
    if (gathered_ != values_) converter_(gathered_, values_, period_);
  }
  for (std::int64_t done = period_bytes_; done < bytes_; done *= 2) {
    std::memcpy(values_ + done, values_, static_cast<std::size_t>(std::min(done, bytes_ - done)));
  }
}

}  // namespace restride::cpu
