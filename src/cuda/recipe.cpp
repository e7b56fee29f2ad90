#include "cuda/recipe.hpp"

#include "convert/route.hpp"

namespace restride::cuda {

using convert::is_float;
using convert::Mode;

namespace {

Scalar unsigned_of(int width) {
  if (width == 2) return Scalar::uint16;
  return width == 4 ? Scalar::uint32 : Scalar::uint64;
}

}  // namespace

Encoding make_encoding(DType type, std::int64_t offsets) {
  const Scalar part = convert::part_of(type.scalar());
  const auto width = static_cast<std::uint8_t>(DType(part).size());
  return {part, width, type.is_swapped(), type.is_swapped() || offsets % width != 0, part != type.scalar()};
}

Recipe make_recipe(const convert::Conversion& conversion, std::int64_t src_offsets, std::int64_t dst_offsets) {
  Recipe recipe{.from = make_encoding(conversion.from, src_offsets),
                .to = make_encoding(conversion.to, dst_offsets),
                .enters_with_care = false,
                .leaving = conversion.saturate ? Mode::saturate : Mode::plain,
                .applies = {conversion.scaled, conversion.shifted}};
  Scalar& to = recipe.to.type;
  if (conversion.is_affine()) {
    if (!is_float(to)) recipe.leaving = Mode::quantise;
  } else if (recipe.from.type == to && !(conversion.saturate && is_float(to))) {
    // The bits stay as they are, which a hub of floats would not promise of a NaN.
    recipe.from.type = to = unsigned_of(recipe.to.width);
    recipe.leaving = Mode::plain;
  } else {
    recipe.enters_with_care = is_float(to) ? to != Scalar::float64 : conversion.saturate;
  }
  return recipe;
}

Scalar choose_hub(const Recipe& recipe) {
  const Scalar from = recipe.from.type;
  const Scalar to = recipe.to.type;
  if (!is_float(from) && !is_float(to) && !recipe.applies[0] && !recipe.applies[1]) return Scalar::int64;
  return convert::fits_float32(from) && convert::fits_float32(to) ? Scalar::float32 : Scalar::float64;
}

}  // namespace restride::cuda
