// Conversions, bit for bit against the CPU's.
#include <cmath>
#include <limits>
#include <optional>

#include "convert/route.hpp"
#include "cpu/random_copies.hpp"
#include "cuda/engine.hpp"
#include "cuda/memory.hpp"
#include "restride/restride.hpp"

namespace restride::testing {
namespace {

using convert::is_complex;
using convert::kNumberTypes;
using detail::concat;

/// Random bits are nearly all too large or too small to round. This is near a tie or a limit of some type.
double random_number(Dice& dice) {
  if (dice.one_in(16)) return dice.pick({0.0, -0.0, 448.0, 464.0, 65520.0, std::numeric_limits<double>::infinity()});
  const auto bits = static_cast<int>(dice.pick({3, 4, 5, 9, 12, 25}));
  const auto top = static_cast<int>(dice.one_in(4) ? dice.between(-150, 130) : dice.between(-10, 65));
  const double tie = std::ldexp(static_cast<double>(dice.between(-(1 << bits), 1 << bits)), top - bits);
  return tie * (1 + dice.pick({0.0, 0.0, 0x1p-23, -0x1p-24, 0x1p-50, -0x1p-50}));
}

/// Makes about half of the elements such numbers, and large integers that are just off a tie.
void mix_in_numbers(Memory& memory, Dice& dice) {
  const DType type = memory.view().dtype();
  const DType part = convert::part_of(type.scalar());
  std::vector<double> numbers(std::min<std::int64_t>(memory.view().size(), 4096));
  for (double& number : numbers) number = random_number(dice);
  std::vector<std::byte> bytes(numbers.size() * part.size());
  const Layout row = Layout::contiguous({std::ssize(numbers)});
  copy(TensorView(numbers.data(), row), TensorView(bytes.data(), type.is_swapped() ? part.swapped() : part, row));
  const auto mix = [&](std::byte* element) {
    for (std::byte* number = element; number < element + type.size(); number += part.size()) {
      if (dice.one_in(2)) continue;
      std::memcpy(number, bytes.data() + dice.between(0, std::ssize(numbers) - 1) * part.size(), part.size());
      if (convert::is_integer(part.scalar()) && dice.one_in(2)) *number ^= std::byte{1};
    }
  };
  for_each_element(memory.view().shape(), mix, memory.modelled());
  memory.send();
}

bool is_convertible(Scalar from, Scalar to) { return !is_complex(from) || is_complex(to) || to == Scalar::boolean; }

/// By tiles, by single elements, and by vectors where there are any.
void every_pair_of_types(Effort effort) {
  Dice dice(11);
  const Shape shape{effort == Effort::full ? 4000 : 40, 36};
  for (int i = 0; i < kNumberTypes; ++i) {
    const auto from = static_cast<Scalar>(i);
    Memory transposed(permuted(from, {shape[1], shape[0]}, {1, 0}), kGpu, dice);
    Memory in_order(dense(from, shape), kGpu, dice);
    for (Memory* const src : {&transposed, &in_order}) mix_in_numbers(*src, dice);
    for (int j = 0; j < kNumberTypes; ++j) {
      const auto to = static_cast<Scalar>(j);
      for (int variant = 0; variant < 6 && is_convertible(from, to); ++variant) {
        const Memory& src = variant < 4 ? transposed : in_order;
        const CopyOptions options{.saturate = (variant & 1) != 0};
        const Memory dst(dense(to, shape), kGpu, dice);
        cuda::copy(src.view(), dst.view(), options, {.least_tiled_elements = variant < 2 ? 0 : 1 << 30});
        copy(src.modelled(), dst.modelled(), options);
        dst.verify(nullptr, concat("variant ", variant, " from ", src.view()), from != to);
      }
    }
  }
}

DType random_type(Dice& dice, Scalar first, Scalar last) {
  const DType type = static_cast<Scalar>(dice.between(static_cast<int>(first), static_cast<int>(last)));
  return dice.one_in(8) ? type.swapped() : type;
}

/// Absent, a number, or a tensor on either side that varies along some of the axes.
struct RandomCoefficient {
  RandomCoefficient(Dice& dice, Shape shape, bool allowed) {
    if (!allowed || dice.one_in(4)) return;
    if (dice.one_in(3)) {
      real = modelled = dice.pick({1 / 255.0, -0.5, 3.0, 1e-40, random_number(dice)});
      return;
    }
    for (std::int64_t& extent : shape) extent = dice.one_in(2) ? extent : 1;
    const DType type = dice.one_in(2) ? random_type(dice, Scalar::float32, Scalar::float64)
                                      : random_type(dice, Scalar::boolean, Scalar::float8_e5m2);
    const TensorView layout = random_view(dice, type, shape, true);
    const DeviceType place = dice.pick({kGpu, DeviceType::cpu});
    mix_in_numbers(memory.emplace(layout, place, dice, random_lead(dice, type)), dice);
    real = memory->view();
    modelled = memory->modelled();
  }

  std::optional<Memory> memory;
  Coefficient real;
  Coefficient modelled;
};

void random_conversions(Effort effort) {
  Dice dice(12);
  for (int round = scaled(effort, 600); round > 0; --round) {
    const bool affine = !dice.one_in(3);
    const Scalar first = affine ? Scalar::int8 : Scalar::boolean;
    const Scalar last = affine ? Scalar::float8_e5m2 : Scalar::complex128;
    const DType from = random_type(dice, first, last);
    const DType to = random_type(dice, first, last);
    if (!is_convertible(from.scalar(), to.scalar())) continue;
    const Shape shape = random_shape(dice, 4000);
    const std::int64_t on_host = dice.between(0, 9);
    const TensorView src_layout = random_view(dice, from, shape, true);
    const TensorView dst_layout = random_view(dice, to, shape, false);
    Memory src(src_layout, on_host == 0 ? DeviceType::cpu : kGpu, dice, random_lead(dice, from));
    const Memory dst(dst_layout, on_host == 1 ? DeviceType::cpu : kGpu, dice, random_lead(dice, to));
    mix_in_numbers(src, dice);
    const RandomCoefficient scale(dice, shape, affine);
    const RandomCoefficient shift(dice, shape, affine);
    const bool saturate = dice.one_in(2);
    const OwnStream stream;
    cuda::copy(src.view(), dst.view(),
               {.saturate = saturate, .scale = scale.real, .shift = shift.real, .stream = stream.get()},
               random_gpu_tuning(dice));
    copy(src.modelled(), dst.modelled(), {.saturate = saturate, .scale = scale.modelled, .shift = shift.modelled});
    dst.verify(stream.get(), concat("round ", round, " from ", src.view()), true);
  }
}

/// Most of these rows are whole aligned vectors; the others miss that in one way.
void conversions_of_shared_rows(Effort effort) {
  Dice dice(15);
  for (int round = scaled(effort, 300); round > 0; --round) {
    const DType from =
        static_cast<Scalar>(dice.between(static_cast<int>(Scalar::int8), static_cast<int>(Scalar::float8_e5m2)));
    const DType to = dice.pick({DType::int8, DType::uint8, DType::float8_e4m3fn, DType::float8_e5m2, DType::float16});
    const auto rarely_more = [&] { return dice.one_in(12) ? dice.pick({1, 2, 4}) : 0; };
    const Shape shape{dice.between(1, 5), dice.between(1, 9), 8 * dice.between(1, 20) + rarely_more()};
    const auto rows = [&](DType type) {
      const std::int64_t pitch = shape[2] + 8 * dice.between(0, 2) + rarely_more();
      const Layout layout = dice.one_in(2) ? Layout::contiguous({shape[0], shape[1], pitch})
                                           : Layout::contiguous({shape[1], shape[0], pitch}).swap_axes(0, 1);
      return TensorView(nullptr, type, (dice.one_in(4) ? layout.flip(1) : layout).slice(2, 0, shape[2], 1));
    };
    const TensorView src_layout = rows(from);
    const TensorView dst_layout = rows(to);
    Memory src(src_layout, kGpu, dice, rarely_more() * from.size());
    const Memory dst(dst_layout, kGpu, dice, rarely_more() * to.size());
    mix_in_numbers(src, dice);
    const Shape varied{shape[0], shape[1], dice.one_in(6) ? shape[2] : 1};
    const bool affine = dice.one_in(2);
    const RandomCoefficient scale(dice, varied, affine);
    const RandomCoefficient shift(dice, varied, affine);
    const bool saturate = dice.one_in(2);
    cuda::copy(src.view(), dst.view(), {.saturate = saturate, .scale = scale.real, .shift = shift.real});
    copy(src.modelled(), dst.modelled(), {.saturate = saturate, .scale = scale.modelled, .shift = shift.modelled});
    dst.verify(nullptr, concat("round ", round, " from ", src.view()), true);
  }
}

/// A fused multiply-add would give other bits for many of these, and flushing to zero for all of the second kind.
void arithmetic_is_the_cpus(Effort /*effort*/) {
  Dice dice(13);
  for (const DType type : {DType::float32, DType::float64}) {
    const Memory src(permuted(DType::int16, {64, 64}, {1, 0}), kGpu, dice);
    const Memory dst(dense(type, {64, 64}), kGpu, dice);
    for (const CopyOptions& options : {CopyOptions{.scale = 0.1, .shift = 0.3}, CopyOptions{.scale = 1e-43}}) {
      for (const std::int64_t least_tiled : {0, 1 << 30}) {
        cuda::copy(src.view(), dst.view(), options, {.least_tiled_elements = least_tiled});
        copy(src.modelled(), dst.modelled(), options);
        dst.verify(nullptr, "scaled");
      }
    }
  }
}

void coefficients_inside_the_destination(Effort /*effort*/) {
  Dice dice(14);
  const Memory src(dense(DType::int16, {60, 50}), kGpu, dice);
  const Memory dst(src.view(), kGpu, dice);
  const TensorView first_row = TensorView::from_byte_strides(dst.view().data(), DType::int8, {50}, {1}, {kGpu});
  copy(src.view(), dst.view(), {.shift = first_row});
  copy(src.modelled(), dst.modelled(), {.shift = dst.modelled(first_row)});
  dst.verify(nullptr, "shifted by its own first row");
}

}  // namespace

std::vector<Check> conversion_checks() {
  return {{"every_pair_of_types", every_pair_of_types},
          {"random_conversions", random_conversions},
          {"conversions_of_shared_rows", conversions_of_shared_rows},
          {"arithmetic_is_the_cpus", arithmetic_is_the_cpus},
          {"coefficients_inside_the_destination", coefficients_inside_the_destination}};
}

}  // namespace restride::testing
