// Exchanges tensors with other libraries by DLPack, with no copy.
//
// Each function takes restride's declarations (restride::dlpack) or the official header's, included before or after
// this one. The `try_` forms give nothing where the others throw.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <utility>

#include "restride/detail/dlpack_import.hpp"
#include "restride/dlpack_abi.hpp"
#include "restride/tensor.hpp"
#include "restride/tensor_view.hpp"

namespace restride {

/// A writable view, which keeps no pointer into `tensor`'s shape or strides.
template <detail::AnyDLTensor T = dlpack::DLTensor>
[[nodiscard]] TensorView from_dlpack(const T& tensor) {
  return *detail::import_dltensor(detail::as_ours(tensor), 0, {"from_dlpack"});
}

template <detail::AnyDLTensor T>
[[nodiscard]] TensorView from_dlpack(const T* tensor) {
  if (tensor == nullptr) detail::fail(ErrorCode::bad_dlpack, "from_dlpack: the tensor is null");
  return from_dlpack(*tensor);
}

template <detail::AnyDLTensor T = dlpack::DLTensor>
[[nodiscard]] std::optional<TensorView> try_from_dlpack(const T& tensor) {
  return detail::import_dltensor(detail::as_ours(tensor), 0, {});
}

template <detail::AnyDLTensor T>
[[nodiscard]] std::optional<TensorView> try_from_dlpack(const T* tensor) {
  return tensor != nullptr ? try_from_dlpack(*tensor) : std::nullopt;
}

/// Takes over a legacy or versioned managed tensor, even on failure: its deleter runs exactly once, at the error or
/// when the last copy of the result goes.
template <detail::AnyManagedTensor Managed>
[[nodiscard]] Tensor from_dlpack(Managed* managed) {
  return *detail::import_managed(managed, {"from_dlpack"});
}

template <detail::AnyManagedTensor Managed>
[[nodiscard]] std::optional<Tensor> try_from_dlpack(Managed* managed) {
  return detail::import_managed(managed, {});
}

namespace detail {

/// Whether `data` is a handle there, which an offset cannot be added to. Where it is an address the offset is folded
/// in, because some consumers ignore `byte_offset`.
[[nodiscard]] constexpr bool has_handles(Device device) noexcept {
  return !device.is_cpu() && device.type != DeviceType::cuda && device.type != DeviceType::rocm &&
         device.type != DeviceType::oneapi;
}

/// An exported tensor, with all that it points to.
template <class Managed>
struct Export {
  Managed managed;
  Shape shape;
  Strides strides;
  std::shared_ptr<const void> owner;
};

template <AnyManagedTensor Managed>
[[nodiscard]] std::optional<Managed*> export_managed(const Tensor& tensor, Refusal refuse) {
  constexpr ErrorCode kBad = ErrorCode::bad_dlpack;
  const std::optional<dlpack::DLDataType> dtype = tensor.dtype().to_dlpack();
  if (!dtype) return refuse(kBad, "DLPack has no type for ", tensor.dtype());
  const std::optional<Layout> layout = tensor.try_layout();
  if (!layout) return refuse(kBad, "DLPack cannot express ", tensor, ": its strides are not whole elements");
  const std::uint64_t flags = (tensor.readonly() ? dlpack::kFlagReadOnly : 0) |
                              (tensor.dtype().is_padded() ? dlpack::kFlagIsSubbyteTypePadded : 0);
  if (!Versioned<Managed> && flags != 0) {
    return refuse(kBad, "a legacy tensor cannot say that it is ", tensor.readonly() ? "read-only" : "padded",
                  "; ask for a versioned one");
  }

  auto* const exported = new Export<Managed>{{}, layout->shape(), layout->strides(), tensor.owner()};
  Managed& managed = exported->managed;
  managed.manager_ctx = exported;
  managed.deleter = [](Managed* self) { delete static_cast<Export<Managed>*>(self->manager_ctx); };
  if constexpr (Versioned<Managed>) {
    managed.version = {dlpack::kMajorVersion, dlpack::kMinorVersion};
    managed.flags = flags;
  }
  auto& out = managed.dl_tensor;
  out.data = has_handles(tensor.device()) && tensor.allocation() != nullptr ? tensor.allocation() : tensor.data();
  out.byte_offset = reinterpret_cast<std::uintptr_t>(tensor.data()) - reinterpret_cast<std::uintptr_t>(out.data);
  out.device = {static_cast<decltype(out.device.device_type)>(tensor.device().type), tensor.device().id};
  out.ndim = tensor.rank();
  out.dtype = {dtype->code, dtype->bits, dtype->lanes};
  out.shape = exported->shape.data();
  out.strides = exported->strides.data();
  return &managed;
}

}  // namespace detail

/// A new managed tensor, of the legacy type if `Managed` is that. It always has strides, and shares in the tensor's
/// owner until the consumer calls its deleter. An error where DLPack cannot express the dtype, strides or flags.
template <detail::AnyManagedTensor Managed = dlpack::DLManagedTensorVersioned>
[[nodiscard]] Managed* to_dlpack(const Tensor& tensor) {
  return detail::export_managed<Managed>(tensor, {"to_dlpack"}).value_or(nullptr);
}

/// Exports a view, whose memory the caller must keep alive.
template <detail::AnyManagedTensor Managed = dlpack::DLManagedTensorVersioned>
[[nodiscard]] Managed* to_dlpack(const TensorView& view) {
  return to_dlpack<Managed>(Tensor(view, nullptr));
}

/// Null where `to_dlpack` would throw.
template <detail::AnyManagedTensor Managed = dlpack::DLManagedTensorVersioned>
[[nodiscard]] Managed* try_to_dlpack(const Tensor& tensor) {
  return detail::export_managed<Managed>(tensor, {}).value_or(nullptr);
}

template <class Managed>
Managed* Tensor::to_dlpack() const {
  return restride::to_dlpack<Managed>(*this);
}

namespace dlpack {

/// The table in a producer's chain that has this major version, or null.
[[nodiscard]] inline const DLPackExchangeAPI* find_exchange_api(const DLPackExchangeAPIHeader* header) noexcept {
  while (header != nullptr && header->version.major != kMajorVersion) header = header->prev_api;
  return reinterpret_cast<const DLPackExchangeAPI*>(header);
}

}  // namespace dlpack
}  // namespace restride
