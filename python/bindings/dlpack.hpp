// The array API's side of DLPack: `from_dlpack` and `__dlpack__`, with their devices, streams and copies.
#pragma once

#include "array.hpp"

namespace restride::python {

/// `__dlpack_device__`.
[[nodiscard]] nb::tuple dlpack_device_of(const TensorObject& object);

/// `__dlpack__`.
[[nodiscard]] nb::object export_capsule(nb::pointer_and_handle<TensorObject> self, nb::handle stream,
                                        nb::handle max_version, nb::handle dl_device, nb::handle copy);

}  // namespace restride::python
