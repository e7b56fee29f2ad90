#include "order.hpp"

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <string_view>
#include <utility>

namespace restride::python {
namespace {

// NumPy's rule, so that axes of extent 1 and ties fall where its users expect.
void follow(const TensorView& like, Dims& axes) {
  if (like.is_contiguous()) return;
  if (like.is_column_major()) return std::reverse(axes.begin(), axes.end());
  std::stable_sort(axes.begin(), axes.end(), [&strides = like.byte_strides()](std::int64_t a, std::int64_t b) {
    return detail::magnitude(strides[a]) > detail::magnitude(strides[b]);
  });
}

}  // namespace

Dims to_axis_order(nb::handle order, int rank, const TensorView* like, const char* operation) {
  if (!nb::isinstance<nb::str>(order) && !order.is_none()) {
    const Dims axes = to_dims(order, operation, "order");
    return detail::normalize_permutation(detail::concat(operation, ": order").c_str(), axes, rank);
  }
  const std::string_view name = order.is_none() ? "C" : to_text(order, operation, "order");
  Dims axes;
  axes.resize(rank);
  std::iota(axes.begin(), axes.end(), 0);
  if (name == "F" || name == "f") {
    std::reverse(axes.begin(), axes.end());
  } else if (name == "K" || name == "k") {
    if (like != nullptr) follow(*like, axes);
  } else if (name != "C" && name != "c") {
    fail(ErrorCode::invalid_argument, operation, ": order is ", brief(order),
         ", not 'C', 'F', 'K' or the axes from slowest to fastest");
  }
  return axes;
}

Layout dense_layout(const Shape& shape, const Dims& axis_order) {
  Strides strides = shape;
  std::int64_t stride = 1;
  for (auto axis = axis_order.rbegin(); axis != axis_order.rend(); ++axis) {
    strides[*axis] = stride;
    stride = detail::scale_stride(stride, std::max<std::int64_t>(shape[*axis], 1));
  }
  return {0, shape, std::move(strides)};
}

bool is_dense_in(const Dims& axis_order, const TensorView& view) {
  const Layout bytes = Layout(0, view.shape(), view.byte_strides()).permute(axis_order);
  return detail::is_dense_in(detail::Major::row, bytes.shape(), bytes.strides(), view.dtype().size());
}

}  // namespace restride::python
