#include "cpu/pixel_cast.hpp"

#include <cstdlib>
#include <cstring>

#include "cpu/float_mode.hpp"
#include "cpu/kernel_tables.hpp"
#include "cpu/shared_order.hpp"
#include "restride/error.hpp"

namespace restride::cpu {

using plan::Axis;
using plan::kDst;
using plan::kScale;
using plan::kShift;
using plan::kSrc;

namespace {

void read_if_present(const Coefficients& coefficients, float& number) noexcept {
  if (coefficients.values != nullptr) std::memcpy(&number, coefficients.values, sizeof number);
}

}  // namespace

bool PixelCast::can_do(const plan::Axes& tile, const plan::Problem& problem, Isa isa) noexcept {
  if (tile.empty()) return false;
  const Axis& row = tile[0];
  const std::int64_t step = row.stride[kSrc];
  return step != 0 && step != 1 && std::abs(step) <= kWidestPixel && row.stride[kDst] == problem.dst_width() &&
         row.extent >= kShortestPixelRow && !coefficients_vary_along(row) &&
         pixel_kernel(isa, problem.conversion) != nullptr;
}

bool PixelCast::suits(const plan::Problem& problem, Isa isa) noexcept {
  return can_do(problem.axes, problem, isa) && problem.axes[0].extent >= kLongPixelRow;
}

PixelCast::PixelCast(plan::Axes tile, const plan::Problem& problem, const Schedule& schedule, Arena& arena) noexcept
    : kernel_(pixel_kernel(schedule.isa, problem.conversion)) {
  const convert::Conversion& conversion = problem.conversion;
  if (conversion.scaled) scale_ = {tile, 1, kScale, problem.scale_type, conversion.compute, schedule.isa, arena};
  if (conversion.shifted) shift_ = {tile, 1, kShift, problem.shift_type, conversion.compute, schedule.isa, arena};
  program_.pixels = tile[0].extent;
  program_.step = static_cast<int>(tile[0].stride[kSrc]);
  program_.streams = schedule.streams_from_registers;
  program_.lead = program_.step * schedule.moves.cells_ahead;

  plan::Axes outer;
  for (const Axis& axis : std::span(tile).subspan(1)) {
    const bool is_within_pixel = std::abs(axis.stride[kSrc]) < std::abs(program_.step) && axis.extent <= kWidestPixel;
    if (is_within_pixel && channels_.extent == 1) {
      channels_ = axis;
    } else {
      outer.push_back(axis);
    }
  }
  program_.plane_count = static_cast<int>(channels_.extent);
  outer_axes_ = arena.keep<Axis>(outer);
}

void PixelCast::operator()(const plan::Pointers& tile) noexcept {
  scale_.load(tile.scale);
  shift_.load(tile.shift);
  const StandardFloatMode mode;
  for_each_offset(outer_axes_, {}, [&](plan::Offsets at) {
    for (PixelPlane& plane : std::span(program_.planes, program_.plane_count)) {
      plane.from = tile.src + at[kSrc];
      plane.to = tile.dst + at[kDst];
      read_if_present(scale_.at(at[kScale], 0), plane.scale);
      read_if_present(shift_.at(at[kShift], 0), plane.shift);
      advance(at, channels_, 1);
    }
    kernel_(program_);
  });
}

std::string PixelCast::describe() const {
  return detail::concat("cast pixels to ", program_.plane_count, program_.plane_count == 1 ? " plane" : " planes",
                        " in registers");
}

}  // namespace restride::cpu
