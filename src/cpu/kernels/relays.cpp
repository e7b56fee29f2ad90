// Finds the relay for a kind of cell.
#include "cpu/kernels/target.hpp"

#if defined(__AVX2__) && !defined(RESTRIDE_HAS_LINE_VECTORS)

#include "cpu/kernels/relay.hpp"
#include "cpu/kernels/vector_cells.hpp"

namespace restride::cpu::RESTRIDE_TARGET {
namespace {

using namespace cells;

template <int Width>
void relay_stepped(const StripProgram& program, Prefetch& ahead) noexcept {
  if (program.may_read_gaps) return relay<SteppedCells<Width>>(program, ahead);
  using enum StripColumns::Fit;
  (program.columns.fit == cached ? relay_blocks<SeparateCells<Width>, cached>
                                 : relay_blocks<SeparateCells<Width>, ragged>)(program, ahead);
}

template <int Width>
StripKernel find_of_width(std::int64_t step) noexcept {
  if (step == Width) return relay<PlainCells<Width>>;
  return step == 2 * Width ? relay_stepped<Width> : nullptr;
}

StripKernel find_to_float32(Scalar from) noexcept {
  if (from == Scalar::uint8) return relay<CastCells<std::uint8_t, float>>;
  if (from == Scalar::int32) return relay<CastCells<std::int32_t, float>>;
  if (from == Scalar::int16) return relay<CastCells<std::int16_t, float>>;
  if (from == Scalar::float16) return relay<CastCells<Float16, float>>;
  if (from == Scalar::float64) return relay<CastCells<double, float>>;
  return from == Scalar::bfloat16 ? relay<CastCells<BFloat16, float>> : nullptr;
}

}  // namespace

StripKernel find_moving_relay(std::int64_t width, std::int64_t step) noexcept {
  if (width == 1) return find_of_width<1>(step);
  if (width == 2) return find_of_width<2>(step);
  if (width == 4) return find_of_width<4>(step);
  if (width == 8) return find_of_width<8>(step);
  if (step != width) return nullptr;
  if (width == 3) return relay<Triples<1>>;
  if (width == 6) return relay<Triples<2>>;
  return width == 16 ? relay<PlainCells<16>> : nullptr;
}

StripKernel find_casting_relay(Scalar from, Scalar to) noexcept {
  if (to == Scalar::float32) return find_to_float32(from);
  if (from != Scalar::float32) return nullptr;
  // Casts to float8 are quicker in bands.
  if (to == Scalar::float16) return relay<CastCells<float, Float16>>;
  return to == Scalar::bfloat16 ? relay<CastCells<float, BFloat16>> : nullptr;
}

}  // namespace restride::cpu::RESTRIDE_TARGET

#endif
