// A pattern applied to a shape.
#pragma once

#include <cstdint>

#include "rearrange/pattern.hpp"
#include "restride/detail/small_vector.hpp"
#include "restride/rearrange.hpp"
#include "restride/shape.hpp"

namespace restride::patterns {

/// Where an elementary axis lies in a tensor: one step along it is `step` steps along the tensor's `axis`.
struct Place {
  int axis;
  std::int64_t step;
};

/// An axis that the pattern names, or one of those that its ellipsis stands for.
struct ElementaryAxis {
  std::int64_t extent;
  Place in_source;
  Place in_result;
};

struct Binding {
  /// Those of extent 1 are left out, so that a result with any element has fewer than 64.
  detail::SmallVector<ElementaryAxis, 8> axes;
  Shape result_shape;
};

/// Throws `Error` with the cause alone: the caller adds the operation, the pattern and the shape.
[[nodiscard]] Binding bind(const Pattern& pattern, const Shape& shape, const AxisSizes& sizes);

}  // namespace restride::patterns
