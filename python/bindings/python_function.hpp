// Calls from the extension to the parts of the package that are written in Python.
#pragma once

#include <unistd.h>

#include <array>

#include "arguments.hpp"

namespace restride::python {

/// Runs a call to the C API that may wait for the GIL. Before 3.14, Python ends a thread that does so during its exit
/// by unwinding the thread's stack, and destructors would run without the GIL. This waits instead, as 3.14 does.
template <class Call>
auto wait_if_exiting(Call call) noexcept {
  try {
    return call();
  } catch (...) {
    for (;;) pause();
  }
}

template <class... Arguments>
nb::object call_python(nb::handle function, const Arguments&... arguments) {
  const auto call = [function](const auto&... objects) {
    const std::array<PyObject*, sizeof...(objects)> stack{objects.ptr()...};
    return wait_if_exiting([&] { return PyObject_Vectorcall(function.ptr(), stack.data(), stack.size(), nullptr); });
  };
  return steal_or_throw(call(nb::cast(arguments)...));
}

/// A function that is imported on first use, since its module imports this one. Meant to be a static variable: it
/// takes no lock to initialise, and has no destructor to run after the interpreter has gone.
class PythonFunction {
 public:
  constexpr PythonFunction(const char* module, const char* name) : module_(module), name_(name) {}

  template <class... Arguments>
  nb::object operator()(const Arguments&... arguments) {
    if (function_ == nullptr) function_ = nb::getattr(nb::module_::import_(module_), name_).release().ptr();
    return call_python(function_, arguments...);
  }

 private:
  const char* module_;
  const char* name_;
  PyObject* function_ = nullptr;
};

/// An attribute or a method of any object, by a name that is interned on first use. Also meant to be static.
class PythonMember {
 public:
  constexpr explicit PythonMember(const char* name) : text_(name) {}

  nb::object of(nb::handle object) {
    PyObject* const key = name();
    return steal_or_throw(wait_if_exiting([&] { return PyObject_GetAttr(object.ptr(), key); }));
  }

  /// Makes no bound method.
  template <class... Arguments>
  nb::object call(nb::handle object, const Arguments&... arguments) {
    const auto call_with = [object, key = name()](const auto&... objects) {
      const std::array stack{object.ptr(), objects.ptr()...};
      return wait_if_exiting([&] { return PyObject_VectorcallMethod(key, stack.data(), stack.size(), nullptr); });
    };
    return steal_or_throw(call_with(nb::cast(arguments)...));
  }

 private:
  PyObject* name() {
    if (name_ == nullptr) name_ = steal_or_throw(PyUnicode_InternFromString(text_)).release().ptr();
    return name_;
  }

  const char* text_;
  PyObject* name_ = nullptr;
};

/// Puts the operation's name before the message of an error that the package raised with its cause alone.
inline void add_operation(const nb::python_error& error, const char* operation) {
  for (PyObject* type : {PyExc_TypeError, PyExc_ValueError, PyExc_BufferError, PyExc_MemoryError}) {
    if (error.type().ptr() != type) continue;
    error.value().attr("args") = nb::make_tuple(nb::str("{}: {}").format(operation, error.value()));
  }
}

/// Returns `call()`, with the operation's name put before the message of any error.
template <class Call>
auto on_behalf_of(const char* operation, Call call) {
  try {
    return call();
  } catch (const nb::python_error& error) {
    add_operation(error, operation);
    throw;
  } catch (const Error& error) {
    fail(error.code(), operation, ": ", error.what());
  }
}

}  // namespace restride::python
