#include "dlpack.hpp"

#include <cstdint>
#include <memory>
#include <type_traits>
#include <utility>

#include "bindings.hpp"
#include "job.hpp"
#include "public_function.hpp"
#include "python_function.hpp"
#include "restride/dlpack.hpp"
#include "threads.hpp"

namespace restride::python {
namespace {

using Legacy = dlpack::DLManagedTensor;
using Versioned = dlpack::DLManagedTensorVersioned;

// A consumer renames the capsule, to say that the deleter is now its to call.
template <class Managed>
constexpr const char* kFreshName = std::is_same_v<Managed, Legacy> ? "dltensor" : "dltensor_versioned";
template <class Managed>
constexpr const char* kUsedName = std::is_same_v<Managed, Legacy> ? "used_dltensor" : "used_dltensor_versioned";

template <class Managed>
Managed* unconsumed(PyObject* capsule) {
  if (PyCapsule_IsValid(capsule, kFreshName<Managed>) == 0) return nullptr;
  return static_cast<Managed*>(PyCapsule_GetPointer(capsule, kFreshName<Managed>));
}

template <class Managed>
TensorObject adopt(Managed* managed, bool readonly) {
  const Tensor tensor = from_dlpack(managed);
  Array array(readonly ? tensor.as_readonly() : tensor.view());
  // A deleter may run Python code, which must not see an exception that is on its way elsewhere.
  array.owner.reset(tensor.owner().get(), [producer = tensor.owner()](const void*) mutable {
    const nb::error_scope pending;
    producer.reset();
  });
  array.allocation = tensor.allocation();
  array.legacy = std::is_same_v<Managed, Legacy>;
  return TensorObject(std::move(array));
}

template <class Managed>
TensorObject consume(nb::handle capsule, Managed* managed, bool readonly) {
  PyCapsule_SetName(capsule.ptr(), kUsedName<Managed>);
  return adopt(managed, readonly);
}

TensorObject import_capsule(nb::handle capsule, bool readonly) {
  if (auto* const managed = unconsumed<Versioned>(capsule.ptr())) return consume(capsule, managed, readonly);
  if (auto* const managed = unconsumed<Legacy>(capsule.ptr())) return consume(capsule, managed, readonly);
  fail(ErrorCode::bad_dlpack, nb::repr(capsule).c_str(), " is not an unused DLPack capsule; each can be used once");
}

// None where the producer has no table of this major version.
nb::object import_by_exchange_api(nb::handle table, nb::handle object, bool readonly) {
  constexpr const char* kName = "dlpack_exchange_api";
  if (PyCapsule_IsValid(table.ptr(), kName) == 0) return nb::none();
  const dlpack::DLPackExchangeAPI* const api = dlpack::find_exchange_api(
      static_cast<dlpack::DLPackExchangeAPIHeader*>(PyCapsule_GetPointer(table.ptr(), kName)));
  if (api == nullptr) return nb::none();
  Versioned* managed = nullptr;
  if (wait_if_exiting([&] { return api->managed_tensor_from_py_object_no_sync(object.ptr(), &managed); }) != 0) {
    if (PyErr_Occurred() != nullptr) throw nb::python_error();
    fail(ErrorCode::bad_dlpack, "the exchange API of ", nb::inst_name(object).c_str(), " failed and gave no reason");
  }
  return nb::cast(adopt(managed, readonly));
}

template <class Managed>
nb::object make_capsule(const Tensor& tensor, [[maybe_unused]] bool copied) {
  auto* const managed = to_dlpack<Managed>(tensor);
  if constexpr (std::is_same_v<Managed, Versioned>) managed->flags |= copied ? dlpack::kFlagIsCopied : 0;
  PyObject* const capsule = PyCapsule_New(managed, kFreshName<Managed>, [](PyObject* dying) {
    if (auto* const unused = unconsumed<Managed>(dying)) unused->deleter(unused);
  });
  if (capsule == nullptr) managed->deleter(managed);
  return steal_or_throw(capsule);
}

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

TensorView on_device(const TensorView& view, Device device) {
  const TensorView moved =
      TensorView::from_byte_strides(view.data(), view.dtype(), view.shape(), view.byte_strides(), device);
  return view.readonly() ? moved.as_readonly() : moved;
}

// restride queues no work on a device, so the consumer's stream has only the producer's to wait for. The producer sees
// to that whenever it is asked for a capsule.
void make_ready_for(nb::handle stream, const TensorObject& object) {
  static PythonFunction request_capsule("restride._libraries.other", "request_capsule");
  constexpr std::int64_t kNoSynchronisation = -1;
  const Device device = object.tensor.device();
  const bool numbered = PyLong_Check(stream.ptr()) != 0;
  if (numbered && to_integer(stream, "__dlpack__", "stream") == kNoSynchronisation) return;
  if (device.type == DeviceType::cpu) {
    if (stream.is_none()) return;
    fail(ErrorCode::invalid_argument, "__dlpack__: stream is ", brief(stream),
         ", but the CPU has no streams; pass None");
  }
  if (!object.origin || !nb::hasattr(object.origin, "__dlpack__")) return;
  if (device.type == DeviceType::cuda_host || device.type == DeviceType::rocm_host) return;
  // DLPack calls CUDA's default stream 1, but some consumers send CUDA's own 0.
  request_capsule(object.origin, numbered && !to_bool(stream) ? nb::none() : nb::borrow(stream));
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
  if (is_reachable(here, wanted) && !must_copy) return nb::cast(with_view(object, on_device(object.tensor, wanted)));
  if (here.is_cpu() && wanted == Device{}) return nb::cast(dense_copy(object, object.type()));
  if (!copy.is_none() && !must_copy) {
    fail(ErrorCode::needs_copy, kOperation, ": moving a tensor from ", here, " to ", wanted, " needs a copy");
  }
  if (!x.is(object.origin) || !nb::hasattr(x, "__dlpack__")) {
    fail(ErrorCode::unsupported_device, kOperation, ": restride cannot copy from ", here, " to ", wanted);
  }
  // Only the producer can reach the memory.
  const nb::object capsule =
      x.attr("__dlpack__")(nb::arg("max_version") = nb::make_tuple(dlpack::kMajorVersion, dlpack::kMinorVersion),
                           nb::arg("dl_device") = dlpack_pair(wanted), nb::arg("copy") = true);
  return nb::cast(import_capsule(capsule, false));
}

}  // namespace

nb::tuple dlpack_device_of(const TensorObject& object) { return dlpack_pair(object.tensor.device()); }

nb::object export_capsule(nb::pointer_and_handle<TensorObject> self, nb::handle stream, nb::handle max_version,
                          nb::handle dl_device, nb::handle copy) {
  constexpr const char* kOperation = "__dlpack__";
  const Device here = self.p->tensor.device();
  const Device wanted = dl_device.is_none() ? here : to_device(dl_device, kOperation, "dl_device");
  if (!is_reachable(here, wanted)) {
    fail(ErrorCode::unsupported_device, kOperation, ": cannot move a tensor from ", here, " to ", wanted);
  }
  const bool versioned = !max_version.is_none() && to_pair(max_version, kOperation, "max_version")[0] >= 1;
  const bool copied = to_bool(copy);
  make_ready_for(stream, *self.p);

  // A copy can have the byte order that DLPack needs.
  const nb::object holder =
      copied ? nb::cast(dense_copy(*self.p, {self.p->tensor.dtype().native(), {}})) : nb::borrow(self.h);
  const auto& object = nb::cast<const TensorObject&>(holder);
  const TensorView& source = object.tensor;
  const bool readonly = source.readonly() && (versioned || !object.legacy);
  const TensorView view = TensorView::from_byte_strides(source.data(), source.dtype(), source.shape(),
                                                        source.byte_strides(), copied ? source.device() : wanted);
  const Tensor tensor(readonly ? view.as_readonly() : view, share(holder), object.allocation);
  return versioned ? make_capsule<Versioned>(tensor, copied) : make_capsule<Legacy>(tensor, copied);
}

void bind_dlpack(nb::module_& module) {
  module.attr("DLPACK_VERSION") = nb::make_tuple(dlpack::kMajorVersion, dlpack::kMinorVersion);
  module.def("import_capsule", &import_capsule, nb::arg("capsule").none(), nb::arg("readonly"));
  module.def("import_by_exchange_api", &import_by_exchange_api);
  def_public<from_dlpack_object>(
      module,
      "from_dlpack(x, /, *, device=None, copy=None)\n--\n\n"
      "The array API's spelling of `view`.\n\n"
      "`device` is 'cpu' or a pair as from `__dlpack_device__`. With `copy=True` the result has its own memory.");
}

}  // namespace restride::python
