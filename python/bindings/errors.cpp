#include "errors.hpp"

#include <new>

#include "arguments.hpp"
#include "bindings.hpp"

namespace restride::python {
namespace {

// NumPy raises IndexError for an index, ValueError for a buffer's bounds, and for an axis something that is both.
PyObject* out_of_range_type = nullptr;

PyObject* exception_type(ErrorCode code) {
  switch (code) {
    case ErrorCode::out_of_range:
      return out_of_range_type;
    case ErrorCode::unsupported_type:
      return PyExc_TypeError;
    case ErrorCode::unsupported_device:
    case ErrorCode::bad_dlpack:
      return PyExc_BufferError;
    case ErrorCode::out_of_memory:
      return PyExc_MemoryError;
    case ErrorCode::device_failure:
      return PyExc_RuntimeError;
    default:
      return PyExc_ValueError;
  }
}

}  // namespace

void raise_in_python(const std::exception_ptr& thrown) noexcept {
  try {
    std::rethrow_exception(thrown);
  } catch (nb::python_error& error) {
    error.restore();
  } catch (const Error& error) {
    PyErr_Format(exception_type(error.code()), "%s", error.what());
  } catch (const std::bad_alloc&) {
    PyErr_NoMemory();
  } catch (const std::exception& error) {
    PyErr_Format(PyExc_RuntimeError, "%s", error.what());
  }
}

void bind_errors(nb::module_& module) {
  const nb::tuple bases = nb::make_tuple(nb::handle(PyExc_IndexError), nb::handle(PyExc_ValueError));
  out_of_range_type =
      steal_or_throw(PyErr_NewException("restride._core.OutOfRangeError", bases.ptr(), nullptr)).release().ptr();
  module.attr("OutOfRangeError") = nb::handle(out_of_range_type);
  nb::register_exception_translator(
      [](const std::exception_ptr& thrown, void* /*payload*/) { raise_in_python(thrown); });
}

}  // namespace restride::python
