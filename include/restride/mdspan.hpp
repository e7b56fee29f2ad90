// Views to and from std::mdspan and its likes (cuda::std::mdspan, Kokkos::mdspan), which are told by their members.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>
#include <utility>

#include "restride/detail/checked.hpp"
#include "restride/error.hpp"
#include "restride/layout.hpp"
#include "restride/tensor_view.hpp"

namespace restride {

/// An mdspan with strides, whose elements are plain memory: not one whose accessor scales or conjugates them.
template <class T>
concept StridedMdspan = std::same_as<typename T::data_handle_type, typename T::element_type*> &&
                        std::same_as<typename T::reference, typename T::element_type&> && T::is_always_strided();

namespace detail {

template <class Mapping, std::size_t... Axes>
[[nodiscard]] Layout layout_of(const Mapping& mapping, std::index_sequence<Axes...> /*axes*/) {
  using Index = typename Mapping::index_type;
  const Shape shape{mapping.extents().extent(Axes)...};
  // A mapping may place its first element anywhere, and can be asked only if there is one.
  const Index offset = is_empty(shape) ? 0 : mapping(static_cast<Index>(Axes * 0)...);
  return {static_cast<std::int64_t>(offset), shape, {mapping.stride(Axes)...}};
}

/// `layout_stride` asks that the strides be positive and, in some order, each cover the whole of the axis before.
[[nodiscard]] inline bool strides_nest(const Layout& layout) {
  Dims order;
  for (std::size_t axis = 0; axis < layout.shape().size(); ++axis) {
    if (layout.shape()[axis] > 1) order.push_back(static_cast<std::int64_t>(axis));
  }
  const auto stride = [&](std::int64_t axis) { return layout.strides()[static_cast<std::size_t>(axis)]; };
  std::sort(order.begin(), order.end(), [&](std::int64_t a, std::int64_t b) { return stride(a) < stride(b); });
  std::int64_t covered = 1;
  for (const std::int64_t axis : order) {
    if (stride(axis) < covered) return false;
    if (!try_mul(stride(axis), layout.shape()[static_cast<std::size_t>(axis)], covered)) covered = INT64_MAX;
  }
  return true;
}

template <class... Cause>
[[noreturn]] void refuse_mdspan(ErrorCode code, const TensorView& view, const Cause&... cause) {
  fail(code, "to_mdspan: ", view, ": ", cause...);
}

template <class Element>
void check_elements(const TensorView& view) {
  constexpr DType kWanted = DType::of<Element>();
  const DType dtype = view.dtype();
  // A class such as __half is opaque here, and may stand for any type of its size.
  const bool stands_in = kWanted == DType::opaque(dtype.size()) && !dtype.is_swapped() && !dtype.is_packed();
  if (dtype != kWanted && !stands_in) {
    refuse_mdspan(ErrorCode::unsupported_type, view, "the mdspan's elements are ", kWanted);
  }
  if (view.readonly() && !std::is_const_v<Element>) {
    refuse_mdspan(ErrorCode::read_only, view, "the mdspan's elements are not const");
  }
  if (view.size() != 0 && reinterpret_cast<std::uintptr_t>(view.data()) % alignof(Element) != 0) {
    refuse_mdspan(ErrorCode::needs_copy, view, "its address is not a multiple of ", alignof(Element));
  }
}

template <class Extents>
[[nodiscard]] Extents make_extents(const TensorView& view, const Layout& layout) {
  using Index = typename Extents::index_type;
  if (view.shape().size() != Extents::rank()) {
    refuse_mdspan(ErrorCode::invalid_argument, view, "the mdspan has rank ", Extents::rank());
  }
  bool fits = std::in_range<Index>(layout.bounds().end) && std::in_range<Index>(layout.size());
  for (std::size_t axis = 0; axis < view.shape().size(); ++axis) {
    const std::size_t fixed = Extents::static_extent(axis);
    if (fixed != std::dynamic_extent && std::cmp_not_equal(fixed, view.shape()[axis])) {
      refuse_mdspan(ErrorCode::invalid_argument, view, "the mdspan's axis ", axis, " has extent ", fixed);
    }
    fits &= std::in_range<Index>(view.shape()[axis]);
  }
  if (!fits) refuse_mdspan(ErrorCode::overflow, view, "the mdspan's index type is too narrow");
  return [&]<std::size_t... Axes>(std::index_sequence<Axes...>) {
    return Extents(static_cast<Index>(view.shape()[Axes])...);
  }(std::make_index_sequence<Extents::rank()>());
}

template <class Mapping>
[[nodiscard]] Mapping make_mapping(const TensorView& view) {
  using Extents = typename Mapping::extents_type;
  // Even an empty mdspan's strides must nest, so an empty view is given the dense ones of its shape without the zeros.
  Shape shape = view.shape();
  std::replace(shape.begin(), shape.end(), 0, 1);
  const Layout layout = view.size() == 0 ? Layout::contiguous(shape) : view.layout();
  const auto extents = make_extents<Extents>(view, layout);
  if constexpr (std::is_constructible_v<Mapping, Extents>) {  // Such as layout_right, which chooses its own strides.
    const Mapping mapping(extents);
    if constexpr (Extents::rank() > 0) {
      for (std::size_t axis = 0; axis < Extents::rank(); ++axis) {
        if (view.size() != 0 && shape[axis] > 1 && std::cmp_not_equal(mapping.stride(axis), layout.strides()[axis])) {
          refuse_mdspan(ErrorCode::needs_copy, view, "the mdspan's layout has another stride on axis ", axis);
        }
      }
    }
    return mapping;
  } else {
    if (!strides_nest(layout)) {
      refuse_mdspan(ErrorCode::needs_copy, view, "an mdspan's strides must be positive, and nest");
    }
    decltype(std::declval<Mapping>().strides()) strides{};
    for (std::size_t axis = 0; axis < strides.size(); ++axis) {
      strides[axis] = static_cast<typename Extents::index_type>(shape[axis] > 1 ? layout.strides()[axis] : 1);
    }
    return Mapping(extents, strides);
  }
}

}  // namespace detail

/// Read-only if the elements are const.
template <StridedMdspan Mdspan>
[[nodiscard]] TensorView from_mdspan(const Mdspan& mdspan, Device device = {}) {
  return {mdspan.data_handle(), detail::layout_of(mdspan.mapping(), std::make_index_sequence<Mdspan::rank()>()),
          device};
}

/// The same elements as an `Mdspan`. An error unless its element type, constness, rank, static extents, index type and
/// layout all fit the view. The device is the caller's to check.
template <StridedMdspan Mdspan>
[[nodiscard]] Mdspan to_mdspan(const TensorView& view) {
  detail::check_elements<typename Mdspan::element_type>(view);
  return Mdspan(static_cast<typename Mdspan::data_handle_type>(view.data()),
                detail::make_mapping<typename Mdspan::mapping_type>(view));
}

}  // namespace restride
