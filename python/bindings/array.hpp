// Any Python array as the engine sees it.
#pragma once

#include <concepts>
#include <memory>
#include <utility>

#include "arguments.hpp"
#include "element_type.hpp"
#include "restride/tensor_view.hpp"

namespace restride::python {

/// What every operation's array arguments become. It must be dropped with the GIL held.
struct Array {
  explicit Array(TensorView view) noexcept : tensor(std::move(view)) {}
  /// Builds the view where it will stay, as moving one is a good part of what a small copy costs.
  template <std::invocable Make>
  explicit Array(Make make) : tensor(make()) {}

  TensorView tensor;
  /// As in `ElementType`.
  nb::object numpy_dtype;
  /// The foreign array that this is a view of, and the `Library` that holds the rules for it; a plain ndarray has none.
  nb::object origin;
  nb::object library;
  /// Null where `origin` is enough to keep the memory alive. Declared after it, so a producer outlives its deleter.
  std::shared_ptr<const void> owner;
  /// As in `Tensor`.
  void* allocation = nullptr;
  /// It came by a capsule that could not say "read-only", so it loses nothing if it leaves by one.
  bool legacy = false;

  [[nodiscard]] ElementType type() const { return {tensor.dtype(), numpy_dtype}; }
};

/// `restride.Tensor`: an array, and the memory that `with_layout` may reach.
struct TensorObject : Array {
  explicit TensorObject(Array array) : Array(std::move(array)), storage(tensor.byte_bounds()) {}

  /// The span of the array that was first viewed, in bytes from `tensor.data()`.
  Bounds storage;
};

/// The one way in, for every kind of array and every operation.
[[nodiscard]] Array import_array(nb::handle object, const char* operation);

/// `import_array`, but a `Tensor` is returned as it is.
[[nodiscard]] nb::object view_of(nb::handle object, const char* operation);

/// Tells the array's library that its memory has changed.
void report_write(const Array& array);

/// The same memory, writable, as seen from `device`.
[[nodiscard]] TensorView on_device(const TensorView& view, Device device);

/// The same array and owner under another view, whose first element may be elsewhere in the storage.
[[nodiscard]] TensorObject with_view(const TensorObject& object, TensorView view);

}  // namespace restride::python
