#include "torch.hpp"

#include <cstdint>
#include <exception>

#include "bindings.hpp"
#include "capsule.hpp"
#include "python_function.hpp"

namespace restride::python {
namespace {

// Never released, as the interpreter may go first.
struct {
  nb::handle library;
  nb::handle tensor_type;
  nb::handle dtype_type;
  nb::handle signs_of_fault;
  nb::handle forward_ad;
} pytorch;

bool shows_sign_of_fault(nb::handle tensor) {
  static PythonMember dual_level("_current_level");
  for (const nb::handle sign : nb::borrow<nb::tuple>(pytorch.signs_of_fault)) {
    if (to_bool(call_python(sign, tensor))) return true;
  }
  return nb::cast<int>(dual_level.of(pytorch.forward_ad)) >= 0;
}

// PyTorch has no negative strides, so the first element is the lowest.
bool lies_within(const TensorView& view, nb::handle storage) {
  static PythonMember data_ptr("data_ptr"), nbytes("nbytes");
  const auto base = nb::cast<std::uintptr_t>(data_ptr.call(storage));
  const auto first = reinterpret_cast<std::uintptr_t>(view.data());
  return base != 0 && first >= base &&
         first - base + view.byte_bounds().end <= nb::cast<std::uintptr_t>(nbytes.call(storage));
}

std::optional<Array> read_if_ordinary(nb::handle tensor) {
  static PythonMember untyped_storage("untyped_storage");
  if (shows_sign_of_fault(tensor)) return std::nullopt;
  const nb::object storage = untyped_storage.call(tensor);
  std::optional<Array> array = borrow_by_exchange_api(tensor, storage);
  if (!array || !lies_within(array->tensor, storage)) return std::nullopt;
  array->origin = nb::borrow(tensor);
  array->library = nb::borrow(pytorch.library);
  return array;
}

}  // namespace

bool is_plain_torch_tensor(nb::handle object) noexcept { return object.type().is(pytorch.tensor_type); }
bool is_torch_dtype(nb::handle object) noexcept { return object.type().is(pytorch.dtype_type); }

std::optional<Array> try_read_torch_tensor(nb::handle tensor) {
  try {
    return read_if_ordinary(tensor);
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_Exception)) throw;
    return std::nullopt;
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

void bind_torch(nb::module_& module) {
  module.def("introduce_torch", [](nb::handle library, nb::handle tensor_type, nb::handle dtype_type,
                                   const nb::tuple& signs_of_fault, nb::handle forward_ad) {
    pytorch = {library.inc_ref(), tensor_type.inc_ref(), dtype_type.inc_ref(), signs_of_fault.inc_ref(),
               forward_ad.inc_ref()};
  });
}

}  // namespace restride::python
