#include "dlpack.hpp"

#include <cstdint>
#include <utility>

#include "bindings.hpp"
#include "capsule.hpp"
#include "job.hpp"
#include "public_function.hpp"
#include "python_function.hpp"
#include "restride/restride.hpp"
#include "streams.hpp"
#include "threads.hpp"

namespace restride::python {
namespace {

Dims to_pair(nb::handle value, const char* operation, const char* name) {
  Dims pair = to_dims(value, operation, name);
  if (pair.size() != 2) fail(ErrorCode::invalid_argument, operation, ": ", name, " is ", pair, ", not two integers");
  return pair;
}

Device to_device(nb::handle value, const char* operation, const char* name) {
  const Dims pair = to_pair(value, operation, name);
  if (!std::in_range<std::int32_t>(pair[0]) || !std::in_range<std::int32_t>(pair[1])) {
    fail(ErrorCode::unsupported_device, operation, ": ", name, " ", pair, " is no DLPack device");
  }
  return {static_cast<DeviceType>(pair[0]), static_cast<std::int32_t>(pair[1])};
}

nb::tuple dlpack_pair(Device device) { return nb::make_tuple(static_cast<int>(device.type), device.id); }

// Pinned and managed memory is the CPU's too.
bool is_reachable(Device memory, Device from) { return memory == from || (from == Device{} && memory.is_cpu()); }

// For a library whose own fields say more than its capsules do.
TensorObject import_memory(std::uintptr_t address, nb::handle shape, nb::handle byte_strides, const ElementType& type,
                           nb::handle device, nb::handle owner) {
  Array array(TensorView::from_byte_strides(reinterpret_cast<void*>(address), type.dtype,
                                            to_dims(shape, "view", "shape"), to_dims(byte_strides, "view", "strides"),
                                            to_device(device, "view", "device")));
  array.numpy_dtype = type.numpy;
  array.owner = share(owner);
  return TensorObject(std::move(array));
}

bool is_copy_from_gpu(Device from, Device to) {
  return from.type == DeviceType::cuda && (to == Device{} || to == from);
}

// A new row-major `Tensor` with the values of the `Tensor` `source`.
nb::object dense_copy(nb::handle source, Device device, const ElementType& type, const char* operation) {
  const auto& like = nb::cast<const TensorObject&>(source);
  TensorObject result = on_behalf_of(
      operation, [&] { return allocate_tensor(like, device, Layout::contiguous(like.tensor.shape()), type); });
  ask_for_huge_pages(result.tensor);
  const nb::object out = nb::cast(std::move(result));
  return Job(operation, source, {.out = out}).run(restride::copy);
}

// For a producer that knows DLPack's `dl_device` and `copy`.
TensorObject ask_for_copy(nb::handle producer, Device device) {
  const nb::tuple version = nb::make_tuple(dlpack::kMajorVersion, dlpack::kMinorVersion);
  return import_capsule(producer.attr("__dlpack__")(nb::arg("max_version") = version,
                                                    nb::arg("dl_device") = dlpack_pair(device), nb::arg("copy") = true),
                        false);
}

nb::object from_dlpack_object(nb::handle x, nb::handle device, nb::handle copy) {
  constexpr const char* kOperation = "from_dlpack";
  const nb::object viewed = view_of(x, kOperation);
  const auto& object = nb::cast<const TensorObject&>(viewed);
  const Device here = object.tensor.device();
  Device wanted = here;
  if (nb::isinstance<nb::str>(device)) {
    const std::string_view name = to_text(device, kOperation, "device");
    if (name != to_string(here) && name != "cpu") {
      fail(ErrorCode::unsupported_device, kOperation, ": cannot move a tensor from ", here, " to ", name);
    }
    if (name == "cpu") wanted = Device{};
  } else if (!device.is_none()) {
    wanted = to_device(device, kOperation, "device");
  }
  const bool must_copy = to_bool(copy);
  if (is_reachable(here, wanted) && !must_copy) {
    if (wanted != here) on_behalf_of(kOperation, [&] { make_ready_on_host(object); });
    return nb::cast(with_view(object, on_device(object.tensor, wanted)));
  }
  if (!copy.is_none() && !must_copy) {
    fail(ErrorCode::needs_copy, kOperation, ": moving a tensor from ", here, " to ", wanted, " needs a copy");
  }
  // A producer can always reach its own device, which this build may not.
  const bool on_host = here.is_cpu() && wanted == Device{};
  const bool on_one_gpu = here.type == DeviceType::cuda && wanted == here && cuda::is_built();
  if (!on_host && !on_one_gpu && x.is(object.origin) && nb::hasattr(x, "__dlpack__")) {
    return nb::cast(ask_for_copy(x, wanted));
  }
  if (!on_host && !is_copy_from_gpu(here, wanted)) {
    fail(ErrorCode::unsupported_device, kOperation, ": restride cannot copy from ", here, " to ", wanted);
  }
  return dense_copy(viewed, wanted, object.type(), kOperation);
}

}  // namespace

nb::tuple dlpack_device_of(const TensorObject& object) { return dlpack_pair(object.tensor.device()); }

nb::object export_capsule(nb::pointer_and_handle<TensorObject> self, nb::handle stream, nb::handle max_version,
                          nb::handle dl_device, nb::handle copy) {
  constexpr const char* kOperation = "__dlpack__";
  const Device here = self.p->tensor.device();
  const Device wanted = dl_device.is_none() ? here : to_device(dl_device, kOperation, "dl_device");
  const bool may_copy = copy.is_none() || to_bool(copy);
  if (!is_reachable(here, wanted) && !(may_copy && is_copy_from_gpu(here, wanted))) {
    fail(ErrorCode::unsupported_device, kOperation, ": cannot move a tensor from ", here, " to ", wanted);
  }
  const bool versioned = !max_version.is_none() && to_pair(max_version, kOperation, "max_version")[0] >= 1;
  const bool copied = to_bool(copy) || !is_reachable(here, wanted);

  // A copy can have the byte order that DLPack needs. It leaves as a capsule, so its NumPy dtype is never seen.
  const ElementType native{self.p->tensor.dtype().native(), self.p->numpy_dtype};
  const nb::object holder = copied ? dense_copy(self.h, wanted, native, kOperation) : nb::borrow(self.h);
  const auto& object = nb::cast<const TensorObject&>(holder);
  const TensorView& source = object.tensor;
  // The stream belongs to the device that was asked for, and a copy that was made on the host is ready for all.
  if (!copied || here.type == DeviceType::cpu || !source.device().is_cpu()) hand_over(object, stream);
  if (!copied && wanted != here) on_behalf_of(kOperation, [&] { make_ready_on_host(object); });

  const TensorView view = on_device(source, copied ? source.device() : wanted);
  const bool readonly = source.readonly() && (versioned || !object.legacy);
  return make_capsule(Tensor(readonly ? view.as_readonly() : view, share(holder), object.allocation), versioned,
                      copied);
}

void bind_dlpack(nb::module_& module) {
  module.def("import_memory", &import_memory);
  def_public<from_dlpack_object>(
      module,
      "from_dlpack(x, /, *, device=None, copy=None)\n--\n\n"
      "The array API's spelling of `view`.\n\n"
      "`device` is 'cpu' or a pair as from `__dlpack_device__`. With `copy=True` the result has its own memory.");
}

}  // namespace restride::python
