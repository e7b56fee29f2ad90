#include "restride/rearrange.hpp"

#include <variant>

#include "cause.hpp"
#include "rearrange/binding.hpp"
#include "rearrange/pattern.hpp"
#include "restride/detail/reshape.hpp"
#include "restride/error.hpp"
#include "restride/restride.hpp"

namespace restride {
namespace {

using patterns::Binding;
using patterns::ElementaryAxis;
using patterns::Place;

/// Runs `work`, and adds to any error the operation, the pattern and, if there is one, the source's shape.
template <class Work>
auto with_context(std::string_view pattern, const Shape* shape, Work work) {
  try {
    return work();
  } catch (const Error& error) {
    const std::string quoted = pattern.size() > kMaxPatternLength ? "" : detail::concat('"', pattern, '"');
    const std::string on_shape = shape == nullptr ? "" : detail::concat(" on shape ", *shape);
    detail::fail(error.code(), "rearrange: ", quoted.empty() ? "" : quoted + on_shape + ": ", cause_of(error));
  }
}

/// The same elements with an axis for each elementary one. Splitting an axis is a view whatever its stride, which is
/// why the destination is split where einops would join the source.
TensorView split(const TensorView& view, const Strides& byte_strides, const Binding& binding,
                 Place ElementaryAxis::* side) {
  Shape shape;
  Strides strides;
  if (detail::count_elements(binding.result_shape) == 0) {
    shape = strides = {0};
  } else {
    for (auto axis = binding.axes.rbegin(); axis != binding.axes.rend(); ++axis) {
      const Place place = *axis.*side;
      shape.push_back(axis->extent);
      strides.push_back(byte_strides[place.axis] * place.step);
    }
  }
  TensorView result =
      TensorView::from_byte_strides(view.data(), view.dtype(), std::move(shape), std::move(strides), view.device());
  return view.readonly() ? result.as_readonly() : result;
}

void split_coefficient(Coefficient& coefficient, std::string_view name, const Binding& binding) {
  auto* const view = std::get_if<TensorView>(&coefficient);
  if (view == nullptr) return;
  const std::optional<Strides> strides =
      detail::broadcast_strides(view->shape(), view->byte_strides(), binding.result_shape);
  if (!strides) {
    detail::fail(ErrorCode::invalid_argument, name, " of shape ", view->shape(),
                 " does not broadcast to the result's shape ", binding.result_shape);
  }
  *view = split(*view, *strides, binding, &ElementaryAxis::in_result);
}

}  // namespace

void rearrange(const TensorView& src, std::string_view pattern, const AxisSizes& sizes, const TensorView& dst,
               const CopyOptions& options) {
  with_context(pattern, &src.shape(), [&] {
    const Binding binding = patterns::bind(patterns::parse(pattern), src.shape(), sizes);
    if (dst.shape() != binding.result_shape) {
      detail::fail(ErrorCode::invalid_argument, "the result has shape ", binding.result_shape,
                   ", but the destination has ", dst.shape());
    }
    CopyOptions split_options = options;
    split_coefficient(split_options.scale, "scale", binding);
    split_coefficient(split_options.shift, "shift", binding);
    copy(split(src, src.byte_strides(), binding, &ElementaryAxis::in_source),
         split(dst, dst.byte_strides(), binding, &ElementaryAxis::in_result), split_options);
  });
}

Shape rearranged_shape(const Shape& shape, std::string_view pattern, const AxisSizes& sizes) {
  return with_context(pattern, &shape,
                      [&] { return patterns::bind(patterns::parse(pattern), shape, sizes).result_shape; });
}

std::vector<std::string> pattern_axes(std::string_view pattern) {
  const patterns::Pattern parsed = with_context(pattern, nullptr, [&] { return patterns::parse(pattern); });
  std::vector<std::string> names;
  for (const std::string_view name : parsed.left.names) {
    if (name != patterns::kEllipsis) names.emplace_back(name);
  }
  return names;
}

}  // namespace restride
