// Checks and reads DLPack's structures. They are told by their members, so the official ones work as well as ours.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>

#include "restride/detail/checked.hpp"
#include "restride/detail/geometry.hpp"
#include "restride/dlpack_abi.hpp"
#include "restride/tensor.hpp"
#include "restride/tensor_view.hpp"

namespace restride::detail {

template <class T>
concept AnyDLTensor = requires(const T& tensor) {
  tensor.dtype.lanes;
  tensor.byte_offset;
};

template <class T>
concept AnyManagedTensor = AnyDLTensor<decltype(T::dl_tensor)> && requires(T* managed) { managed->deleter(managed); };

template <class T>
concept Versioned = requires(const T& managed) { managed.version.major; };

template <AnyDLTensor T>
[[nodiscard]] dlpack::DLTensor as_ours(const T& tensor) noexcept {
  const auto& device = [&]() -> const auto& {
    if constexpr (requires { tensor.ctx; }) {
      return tensor.ctx;  // Its name before DLPack 0.4.
    } else {
      return tensor.device;
    }
  }();
  return {tensor.data,       {static_cast<dlpack::DLDeviceType>(device.device_type), device.device_id},
          tensor.ndim,       {tensor.dtype.code, tensor.dtype.bits, tensor.dtype.lanes},
          tensor.shape,      tensor.strides,
          tensor.byte_offset};
}

/// What becomes of a malformed tensor: an error that names `operation`, or without one, an empty result.
struct Refusal {
  const char* operation = nullptr;

  template <class... Parts>
  std::nullopt_t operator()(ErrorCode code, const Parts&... parts) const {
    if (operation != nullptr) fail(code, operation, ": ", parts...);
    return std::nullopt;
  }
};

/// Null data is let through, as a view that only describes.
[[nodiscard]] inline std::optional<TensorView> describe_dltensor(const dlpack::DLTensor& tensor, std::uint64_t flags,
                                                                 Refusal refuse) {
  constexpr ErrorCode kBad = ErrorCode::bad_dlpack;
  if (tensor.ndim < 0 || tensor.ndim > kMaxRank) return refuse(kBad, "ndim is ", tensor.ndim, ", not 0 to ", kMaxRank);
  if (tensor.ndim > 0 && tensor.shape == nullptr) return refuse(kBad, "ndim is ", tensor.ndim, " but shape is null");
  if (tensor.dtype.bits == 0 || tensor.dtype.lanes == 0) {
    return refuse(kBad, "the dtype has ", tensor.dtype.lanes, " lanes of ", tensor.dtype.bits, " bits");
  }
  const DType dtype = DType::from_dlpack(tensor.dtype, (flags & dlpack::kFlagIsSubbyteTypePadded) != 0);
  Shape shape(tensor.shape, tensor.shape + tensor.ndim);
  const std::optional<Strides> strides = tensor.strides != nullptr
                                             ? Strides(tensor.strides, tensor.strides + tensor.ndim)
                                             : dense_strides(shape, Major::row);
  if (!strides) return refuse(ErrorCode::overflow, "the strides of ", shape, " do not fit in 64 bits");
  if (const Flaw flaw = find_flaw_in_bytes(0, shape, *strides, dtype.size())) {
    return refuse(flaw.code == ErrorCode::overflow ? flaw.code : kBad, dtype, " ", shape, " with strides ", *strides,
                  ": ", flaw.cause);
  }
  void* const first = advance(tensor.data, is_empty(shape) ? 0 : tensor.byte_offset);
  const bool readonly = (flags & dlpack::kFlagReadOnly) != 0;
  return TensorView::from_byte_strides(readonly ? Address(static_cast<const void*>(first)) : Address(first), dtype,
                                       std::move(shape), to_byte_strides(*strides, dtype.size()),
                                       {static_cast<DeviceType>(tensor.device.device_type), tensor.device.device_id});
}

[[nodiscard]] inline std::optional<TensorView> import_dltensor(const dlpack::DLTensor& tensor, std::uint64_t flags,
                                                               Refusal refuse) {
  std::optional<TensorView> view = describe_dltensor(tensor, flags, refuse);
  if (view && view->data() == nullptr && view->size() != 0) {
    return refuse(ErrorCode::bad_dlpack, "data is null but shape ", view->shape(), " is not empty");
  }
  return view;
}

template <AnyManagedTensor Managed>
[[nodiscard]] std::optional<Tensor> import_managed(Managed* managed, Refusal refuse) {
  if (managed == nullptr) return refuse(ErrorCode::bad_dlpack, "the managed tensor is null");
  // Owned before anything can fail, so that the deleter runs once on every path.
  std::shared_ptr<const void> owner(managed, [](Managed* self) {
    if (self->deleter != nullptr) self->deleter(self);
  });
  std::uint64_t flags = 0;
  if constexpr (Versioned<Managed>) {
    if (managed->version.major != dlpack::kMajorVersion) {
      return refuse(ErrorCode::bad_dlpack, "the tensor is of DLPack ", managed->version.major, ".",
                    managed->version.minor, ", and only major version ", dlpack::kMajorVersion, " can be read");
    }
    flags = managed->flags;
  }
  std::optional<TensorView> view = import_dltensor(as_ours(managed->dl_tensor), flags, refuse);
  if (!view) return std::nullopt;
  return Tensor(std::move(*view), std::move(owner), managed->dl_tensor.data);
}

}  // namespace restride::detail
