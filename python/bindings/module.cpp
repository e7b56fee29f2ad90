#include <exception>

#include "arguments.hpp"
#include "bindings.hpp"

namespace restride::python {
namespace {

PyObject* exception_type(ErrorCode code, PyObject* out_of_range) {
  switch (code) {
    case ErrorCode::out_of_range:
      return out_of_range;
    case ErrorCode::unsupported_type:
      return PyExc_TypeError;
    case ErrorCode::unsupported_device:
    case ErrorCode::bad_dlpack:
      return PyExc_BufferError;
    case ErrorCode::out_of_memory:
      return PyExc_MemoryError;
    default:
      return PyExc_ValueError;
  }
}

void translate_errors(nb::module_& module) {
  // NumPy raises IndexError for an index, ValueError for a buffer's bounds, and for an axis something that is both.
  const nb::tuple bases = nb::make_tuple(nb::handle(PyExc_IndexError), nb::handle(PyExc_ValueError));
  nb::object out_of_range = steal_or_throw(PyErr_NewException("restride._core.OutOfRangeError", bases.ptr(), nullptr));
  module.attr("OutOfRangeError") = out_of_range;
  nb::register_exception_translator(
      [](const std::exception_ptr& thrown, void* payload) {
        try {
          std::rethrow_exception(thrown);
        } catch (const Error& error) {
          PyErr_Format(exception_type(error.code(), static_cast<PyObject*>(payload)), "%s", error.what());
        }
      },
      out_of_range.release().ptr());
}

}  // namespace
}  // namespace restride::python

NB_MODULE(_core, module) {  // NOLINT(performance-unnecessary-value-param): the macro chooses.
  using namespace restride::python;
  // Other libraries may rightly hold a tensor until the process ends.
  nb::set_leak_warnings(false);
  module.attr("__version__") = RESTRIDE_VERSION;
  translate_errors(module);
  bind_layout(module);
  bind_stride_pattern(module);
  bind_element_type(module);
  bind_tensor(module);
  bind_numpy(module);
  bind_dlpack(module);
  bind_copy(module);
  bind_rearrange(module);
  bind_overlap(module);
  bind_threads(module);
}
