// The `order` argument: how the axes of a new array lie in memory.
#pragma once

#include "arguments.hpp"
#include "restride/layout.hpp"
#include "restride/tensor_view.hpp"

namespace restride::python {

/// The axes from slowest to fastest. "K" follows `like`, and is "C" without one.
[[nodiscard]] Dims to_axis_order(nb::handle order, int rank, const TensorView* like, const char* operation);

/// The dense layout whose axes lie in that order.
[[nodiscard]] Layout dense_layout(const Shape& shape, const Dims& axis_order);

/// Whether the view is dense with its axes in that order, none of them reversed.
[[nodiscard]] bool is_dense_in(const Dims& axis_order, const TensorView& view);

}  // namespace restride::python
