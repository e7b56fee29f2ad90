#include "cpu/stepped_cast.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <type_traits>
#include <utility>

#include "convert/route.hpp"
#include "cpu/float_mode.hpp"
#include "cpu/kernel_tables.hpp"
#include "cpu/tuning.hpp"

namespace restride::cpu {
namespace {

using convert::kNumberTypes;
using plan::kDst;
using plan::kSrc;

template <class From, class To>
void cast_row(Loop row, const std::byte* from, std::byte* to) noexcept {
#pragma GCC unroll 4
  for (std::int64_t i = 0; i < row.count; ++i) {
    From number;
    std::memcpy(&number, from + i * row.from, sizeof number);
    const To result = convert::cast<To, convert::Mode::plain>(number);
    std::memcpy(to + i * row.to, &result, sizeof result);
    asm volatile("");  // Or the compiler adds a vectorised copy for contiguous rows, which never come here.
  }
}

template <Scalar kFrom, Scalar kTo>
consteval SteppedCast::Kernel kernel_for() {
  using From = convert::Number<kFrom>;
  using To = convert::Number<kTo>;
  // Vectors do better with narrower numbers, and with the clamping of floats into integers.
  constexpr bool kIsOneInstruction = std::is_integral_v<From>
                                         ? std::is_arithmetic_v<To>
                                         : std::is_floating_point_v<From> && std::is_floating_point_v<To>;
  if constexpr (kIsOneInstruction && sizeof(From) >= 4 && kFrom != kTo) return cast_row<From, To>;
  return nullptr;
}

template <int... kPairs>
consteval auto list_kernels(std::integer_sequence<int, kPairs...> /*pairs*/) {
  return std::array<SteppedCast::Kernel, sizeof...(kPairs)>{
      kernel_for<Scalar(kPairs / kNumberTypes), Scalar(kPairs % kNumberTypes)>()...};
}

SteppedCast::Kernel find_stepped_kernel(const convert::Conversion& conversion) noexcept {
  static constexpr auto kKernels = list_kernels(std::make_integer_sequence<int, kNumberTypes * kNumberTypes>{});
  if (!conversion.is_plain() || conversion.is_affine() || conversion.is_identity()) return nullptr;
  return kKernels[static_cast<int>(conversion.from.scalar()) * kNumberTypes + static_cast<int>(conversion.to.scalar())];
}

}  // namespace

bool SteppedCast::is_worthwhile(const plan::Axes& tile, const plan::Problem& problem, Isa isa) noexcept {
  if (move_kernels(isa).has_line_vectors || tile.empty() || tile[0].extent < kShortConversion) return false;
  const plan::Offsets& step = tile[0].stride;
  // A shuffle closes the gaps between narrower numbers several at a time.
  const bool reads_one_by_one = problem.src_width() == 8 && std::abs(step[kSrc]) > problem.src_width();
  const bool writes_one_by_one = step[kDst] > problem.dst_width();
  return (reads_one_by_one || writes_one_by_one) && find_stepped_kernel(problem.conversion) != nullptr &&
         order_by_stride(tile, kSrc)[0] == 0;
}

SteppedCast::SteppedCast(const plan::Axes& tile, const plan::Problem& problem, Isa isa, Arena& arena) noexcept
    : kernel_(find_stepped_kernel(problem.conversion)),
      pump_kernels_(&pump_kernels(isa)),
      width_(std::max(problem.src_width(), problem.dst_width())),
      row_{tile[0].extent, tile[0].stride[kSrc], tile[0].stride[kDst]},
      between_rows_(arena.keep<plan::Axis>(std::span(tile).subspan(1))) {}

void SteppedCast::operator()(const std::byte* from, std::byte* to, Pump* pump) const noexcept {
  const StandardFloatMode mode;
  const std::int64_t stretch = pump != nullptr ? plan::ceil_div(pump->step, width_) : row_.count;
  for_each_offset(between_rows_, {}, [&](const plan::Offsets& row) {
    for (std::int64_t done = 0; done < row_.count; done += stretch) {
      const std::int64_t count = std::min(stretch, row_.count - done);
      kernel_({count, row_.from, row_.to}, from + row[kSrc] + done * row_.from, to + row[kDst] + done * row_.to);
      if (pump != nullptr) pump_kernels_->advance(*pump, count * width_);
    }
  });
}

}  // namespace restride::cpu
