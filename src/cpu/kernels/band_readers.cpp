// Finds the reader that takes a kind of cell into an exchange.
#include "cpu/kernels/target.hpp"

#if defined(__AVX2__) && !defined(RESTRIDE_HAS_LINE_VECTORS)

#include "cpu/kernels/exchange_fill.hpp"
#include "cpu/kernels/vector_cells.hpp"

namespace restride::cpu::RESTRIDE_TARGET {
namespace {

using namespace cells;

template <int Width>
const BandReader* find_of_width(std::int64_t step) noexcept {
  if (step == Width) return &kBandReader<PlainCells<Width>>;
  return step == 2 * Width ? &kBandReader<SteppedCells<Width>, SeparateCells<Width>> : nullptr;
}

template <class From>
const BandReader* find_to_float8(Scalar to) noexcept {
  if (to == Scalar::float8_e4m3fn) return &kBandReader<Float8Cells<From, convert::Float8E4M3>>;
  return to == Scalar::float8_e5m2 ? &kBandReader<Float8Cells<From, convert::Float8E5M2>> : nullptr;
}

}  // namespace

const BandReader* find_moving_reader(std::int64_t width, std::int64_t step) noexcept {
  if (width == 1) return find_of_width<1>(step);
  if (width == 2) return find_of_width<2>(step);
  if (step != width) return nullptr;
  if (width == 4) return &kBandReader<PlainCells<4>>;
  return width == 8 ? &kBandReader<PlainCells<8>> : nullptr;
}

const BandReader* find_casting_reader(Scalar from, Scalar to) noexcept {
  if (from == Scalar::bfloat16) return find_to_float8<BFloat16>(to);
  if (from != Scalar::float32) return nullptr;
  if (to == Scalar::float16) return &kBandReader<CastCells<float, Float16>>;
  return to == Scalar::bfloat16 ? &kBandReader<CastCells<float, BFloat16>> : find_to_float8<float>(to);
}

}  // namespace restride::cpu::RESTRIDE_TARGET

#endif
