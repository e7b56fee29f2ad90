// A view that keeps its memory alive.
#pragma once

#include <memory>
#include <utility>

#include "restride/tensor_view.hpp"

namespace restride {

/// A `TensorView` and a share in whatever owns its memory. Copies share both; the last one to go releases the owner,
/// on whichever thread that happens.
class Tensor : public TensorView {
 public:
  /// `allocation` is where the device's buffer starts. It matters only on devices that name a buffer by a handle
  /// (OpenCL, Vulkan, Metal), where `data()` is that handle plus an offset.
  Tensor(TensorView view, std::shared_ptr<const void> owner, void* allocation = nullptr) noexcept
      : TensorView(std::move(view)), owner_(std::move(owner)), allocation_(allocation) {}

  [[nodiscard]] const TensorView& view() const noexcept { return *this; }
  [[nodiscard]] const std::shared_ptr<const void>& owner() const noexcept { return owner_; }
  [[nodiscard]] void* allocation() const noexcept { return allocation_; }

  /// Another view of the same memory, with the same owner. Its bounds are not checked.
  [[nodiscard]] Tensor with_view(TensorView view) const noexcept { return {std::move(view), owner_, allocation_}; }

  /// `restride::to_dlpack(*this)`; defined in restride/dlpack.hpp.
  template <class Managed = dlpack::DLManagedTensorVersioned>
  [[nodiscard]] Managed* to_dlpack() const;

 private:
  std::shared_ptr<const void> owner_;
  void* allocation_;
};

template <>
inline constexpr bool detail::kPrintable<Tensor> = true;

}  // namespace restride
