#include "capsule.hpp"

#include <cstdint>
#include <type_traits>
#include <utility>

#include "bindings.hpp"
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

template <class Managed>
nb::object wrap(const Tensor& tensor, [[maybe_unused]] bool copied) {
  auto* const managed = to_dlpack<Managed>(tensor);
  if constexpr (std::is_same_v<Managed, Versioned>) managed->flags |= copied ? dlpack::kFlagIsCopied : 0;
  PyObject* const capsule = PyCapsule_New(managed, kFreshName<Managed>, [](PyObject* dying) {
    if (auto* const unused = unconsumed<Managed>(dying)) unused->deleter(unused);
  });
  if (capsule == nullptr) managed->deleter(managed);
  return steal_or_throw(capsule);
}

// Null where the object's type has no table of this major version.
const dlpack::DLPackExchangeAPI* exchange_api_of(nb::handle object) {
  constexpr const char* kName = "dlpack_exchange_api";
  const nb::object table = nb::getattr(object.type(), "__dlpack_c_exchange_api__", nb::none());
  if (PyCapsule_IsValid(table.ptr(), kName) == 0) return nullptr;
  return dlpack::find_exchange_api(
      static_cast<dlpack::DLPackExchangeAPIHeader*>(PyCapsule_GetPointer(table.ptr(), kName)));
}

template <class Call>
void call_exchange_api(nb::handle object, Call call) {
  if (wait_if_exiting(call) == 0) return;
  if (PyErr_Occurred() != nullptr) throw nb::python_error();
  fail(ErrorCode::bad_dlpack, "the exchange API of ", nb::inst_name(object).c_str(), " failed and gave no reason");
}

// These three give None where the table, or their function in it, is missing.

nb::object import_by_exchange_api(nb::handle object, bool readonly) {
  const dlpack::DLPackExchangeAPI* const api = exchange_api_of(object);
  if (api == nullptr) return nb::none();
  Versioned* managed = nullptr;
  call_exchange_api(object, [&] { return api->managed_tensor_from_py_object_no_sync(object.ptr(), &managed); });
  return nb::cast(adopt(managed, readonly));
}

nb::object borrow_as_tensor(nb::handle object, nb::handle owner) {
  std::optional<Array> array = borrow_by_exchange_api(object, owner);
  return array ? nb::cast(TensorObject(std::move(*array))) : nb::none();
}

nb::object stream_by_exchange_api(nb::handle object, std::int32_t gpu) {
  const dlpack::DLPackExchangeAPI* const api = exchange_api_of(object);
  if (api == nullptr || api->current_work_stream == nullptr) return nb::none();
  void* stream = nullptr;
  call_exchange_api(object, [&] { return api->current_work_stream(dlpack::kDLCUDA, gpu, &stream); });
  return nb::int_(reinterpret_cast<std::uintptr_t>(stream));
}

}  // namespace

TensorObject import_capsule(nb::handle capsule, bool readonly) {
  if (auto* const managed = unconsumed<Versioned>(capsule.ptr())) return consume(capsule, managed, readonly);
  if (auto* const managed = unconsumed<Legacy>(capsule.ptr())) return consume(capsule, managed, readonly);
  fail(ErrorCode::bad_dlpack, nb::repr(capsule).c_str(), " is not an unused DLPack capsule; each can be used once");
}

std::optional<Array> borrow_by_exchange_api(nb::handle object, nb::handle owner) {
  const dlpack::DLPackExchangeAPI* const api = exchange_api_of(object);
  if (api == nullptr || api->dltensor_from_py_object_no_sync == nullptr) return std::nullopt;
  dlpack::DLTensor tensor{};
  call_exchange_api(object, [&] { return api->dltensor_from_py_object_no_sync(object.ptr(), &tensor); });
  Array array([&] { return from_dlpack(tensor); });
  array.owner = share(owner);
  array.allocation = tensor.data;
  return array;
}

nb::object make_capsule(const Tensor& tensor, bool versioned, bool copied) {
  return versioned ? wrap<Versioned>(tensor, copied) : wrap<Legacy>(tensor, copied);
}

void bind_capsule(nb::module_& module) {
  module.attr("DLPACK_VERSION") = nb::make_tuple(dlpack::kMajorVersion, dlpack::kMinorVersion);
  module.def("import_capsule", &import_capsule, nb::arg("capsule").none(), nb::arg("readonly"));
  module.def("import_by_exchange_api", &import_by_exchange_api);
  module.def("borrow_by_exchange_api", &borrow_as_tensor);
  module.def("stream_by_exchange_api", &stream_by_exchange_api);
}

}  // namespace restride::python
