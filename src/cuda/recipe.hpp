// Spells out a conversion for the kernels.
#pragma once

#include <cstdint>

#include "convert/conversion.hpp"
#include "cuda/kernels/arguments.hpp"

namespace restride::cuda {

/// `offsets` is the union of the bits of every address at which such a number lies.
[[nodiscard]] Encoding make_encoding(DType type, std::int64_t offsets);

/// For a conversion that is no identity, and not between two complex types.
[[nodiscard]] Recipe make_recipe(const convert::Conversion& conversion, std::int64_t src_offsets,
                                 std::int64_t dst_offsets);

/// The type that the numbers pass through, such that they end with the same bits as on the CPU.
[[nodiscard]] Scalar choose_hub(const Recipe& recipe);

}  // namespace restride::cuda
