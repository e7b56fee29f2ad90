#include <cstdint>
#include <optional>

#include "array.hpp"
#include "bindings.hpp"
#include "dlpack.hpp"
#include "indexing.hpp"
#include "numpy.hpp"
#include "public_function.hpp"
#include "python_function.hpp"
#include "streams.hpp"

namespace restride::python {
namespace {

void check_addressable(const TensorObject& self, const char* operation) {
  if (!self.tensor.dtype().is_packed()) return;
  fail(ErrorCode::unsupported_type, operation, ": elements of ", self.tensor.dtype(),
       " share bytes and have no address");
}

// The layout counts units of that many bytes from the tensor's first element.
TensorObject relaid(const TensorObject& self, const Layout& layout, std::int64_t unit) {
  const TensorView& tensor = self.tensor;
  const TensorView units(tensor.data(), DType::opaque(unit), layout);
  return with_view(self, TensorView::from_byte_strides(units.data(), tensor.dtype(), units.shape(),
                                                       units.byte_strides(), tensor.device()));
}

// Applies a `Layout` operation. It counts elements where the strides allow, and otherwise bytes.
template <class Change>
TensorObject changed(const TensorObject& self, const char* operation, Change change) {
  check_addressable(self, operation);
  if (const std::optional<Layout> layout = self.tensor.try_layout()) {
    return relaid(self, change(*layout), self.tensor.dtype().size());
  }
  return relaid(self, change(Layout(0, self.tensor.shape(), self.tensor.byte_strides())), 1);
}

// In elements, from the lowest address in the storage that an element could have.
std::int64_t storage_offset(const TensorObject& self) { return -self.storage.begin / self.tensor.dtype().size(); }

Layout layout_of(const TensorObject& self) { return self.tensor.layout().with_offset(storage_offset(self)); }

TensorObject with_layout(const TensorObject& self, const Layout& layout) {
  check_addressable(self, "with_layout");
  const std::int64_t itemsize = self.tensor.dtype().size();
  const std::int64_t capacity = storage_offset(self) + self.storage.end / itemsize;
  if (layout.size() == 0) return relaid(self, layout, itemsize);
  if (const Bounds bounds = layout.bounds(); bounds.begin < 0 || bounds.end > capacity) {
    fail(ErrorCode::out_of_range, "with_layout: ", layout, " reaches elements ", bounds.begin, " to ", bounds.end - 1,
         ", but the storage holds ", capacity);
  }
  return relaid(self, layout.with_offset(layout.offset() - storage_offset(self)), itemsize);
}

std::int64_t length_of(const TensorObject& self) {
  if (self.tensor.rank() == 0) fail(ErrorCode::unsupported_type, "len: a Tensor of rank 0 has no length");
  return self.tensor.shape()[0];
}

nb::object dtype_of(const TensorObject& self) {
  nb::object dtype = numpy_dtype_of(self.type());
  return dtype.is_none() ? to_str(self.tensor.dtype().name()) : dtype;
}

nb::object as_ndarray(nb::pointer_and_handle<TensorObject> self, nb::handle dtype, nb::handle copy) {
  const Device device = self.p->tensor.device();
  if (!device.is_cpu()) fail(ErrorCode::unsupported_device, "__array__: NumPy cannot reach memory on ", device);
  on_behalf_of("__array__", [&] { make_ready_on_host(*self.p); });
  nb::object ndarray = wrap_in_ndarray(*self.p, self.h);
  if (!dtype.is_none() && !ndarray.attr("dtype").equal(dtype)) {
    if (copy.is_none() || to_bool(copy)) return ndarray.attr("astype")(dtype);
    fail(ErrorCode::needs_copy, "__array__: converting ", self.p->type(), " to ", brief(dtype), " needs a copy");
  }
  return to_bool(copy) ? ndarray.attr("copy")("K") : ndarray;
}

nb::object view_array(nb::handle object) { return view_of(object, "view"); }

}  // namespace

void bind_tensor(nb::module_& module) {
  nb::class_<TensorObject> type(module, "Tensor", nb::is_final(), nb::pooled(),
                                "A strided view that keeps its memory alive. `view` and `from_dlpack` make one.");
  make_public(type);
  type.def_prop_ro("layout", &layout_of,
                   "In elements, from the lowest address of the array that was first viewed.\n\n"
                   "ValueError where the strides are not whole elements.")
      .def_prop_ro("dtype", &dtype_of, "NumPy's dtype, or the name of a DLPack type that NumPy lacks.")
      .def_prop_ro(
          "device", [](const TensorObject& self) { return to_str(to_string(self.tensor.device())); },
          "'cpu', 'cuda:0'.")
      .def_prop_ro("readonly", [](const TensorObject& self) { return self.tensor.readonly(); })
      .def_prop_ro("shape", [](const TensorObject& self) { return to_tuple(self.tensor.shape()); })
      .def_prop_ro("ndim", [](const TensorObject& self) { return self.tensor.rank(); })
      .def("__len__", &length_of)
      .def(
          "__bool__", [](const TensorObject& /*self*/) { return true; }, "True whatever its length and its values.")
      .def_prop_ro("byte_strides", [](const TensorObject& self) { return to_tuple(self.tensor.byte_strides()); })
      .def_prop_ro(
          "address", [](const TensorObject& self) { return reinterpret_cast<std::uintptr_t>(self.tensor.data()); },
          "Of element (0, 0, ...).")
      .def(
          "__getitem__",
          [](const TensorObject& self, nb::handle key) {
            return changed(self, "index", [&](const Layout& layout) { return index_layout(layout, key); });
          },
          nb::arg("key").none(), "NumPy's basic indexing. The result is a `Tensor`, at rank 0 too.")
      .def(
          "flip",
          [](const TensorObject& self, nb::handle axis) {
            return changed(self, "flip",
                           [&](const Layout& layout) { return layout.flip(to_integer(axis, "flip", "axis")); });
          },
          nb::arg("axis"), "Reverses an axis.")
      .def(
          "permute",
          [](const TensorObject& self, nb::handle axes) {
            return changed(self, "permute",
                           [&](const Layout& layout) { return layout.permute(to_dims(axes, "permute", "axes")); });
          },
          nb::arg("axes"), "Axis `i` of the result is axis `axes[i]`.")
      .def("with_layout", &with_layout, nb::arg("layout"),
           "The same storage under a layout that counts as `layout` does, and must stay inside it.")
      .def("__dlpack__", &export_capsule, nb::kw_only(), nb::arg("stream") = nb::none(),
           nb::arg("max_version") = nb::none(), nb::arg("dl_device") = nb::none(), nb::arg("copy") = nb::none())
      .def("__dlpack_device__", &dlpack_device_of)
      .def("__array__", &as_ndarray, nb::arg("dtype") = nb::none(), nb::arg("copy") = nb::none())
      .def("__repr__", [](const TensorObject& self) {
        const TensorView& tensor = self.tensor;
        return nb::str("Tensor(shape={}, byte_strides={}, dtype={}, device={}{})")
            .format(to_tuple(tensor.shape()), to_tuple(tensor.byte_strides()), dtype_of(self),
                    to_str(to_string(tensor.device())), tensor.readonly() ? ", readonly=True" : "");
      });
  module.def("byte_span", [](const TensorObject& object) { return object.storage.end - object.storage.begin; });
  def_public<view_array>(
      module,
      "view(obj)\n--\n\n"
      "A `Tensor` on the memory of a NumPy, PyTorch, CuPy or JAX array, a DLPack producer or a buffer. Never a copy.");
}

}  // namespace restride::python
