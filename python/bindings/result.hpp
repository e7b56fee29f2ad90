// The way back from the engine: results of the same kind of array as their source.
#pragma once

#include "array.hpp"
#include "restride/layout.hpp"

namespace restride::python {

/// New memory, untouched: the object that holds it, and a writable view.
struct Result {
  nb::object object;
  Array array;
};

/// For a result of the same kind as `like`, on its device.
[[nodiscard]] Result allocate_like(nb::handle like, const Array& imported, const Layout& layout,
                                   const ElementType& type, const char* operation);

/// A new `Tensor` with a dense layout: on the GPU of `like` if that is `device`, and otherwise on the host.
[[nodiscard]] TensorObject allocate_tensor(const Array& like, Device device, const Layout& layout,
                                           const ElementType& type);

/// What the caller gets for a result of `allocate_like`, once it is filled.
[[nodiscard]] nb::object publish_like(nb::handle like, const Array& imported, nb::object result);

/// A dense `view` of all the memory of `like`, as the same kind of array.
[[nodiscard]] nb::object alias_like(nb::handle like, const Array& imported, const TensorView& view);

}  // namespace restride::python
