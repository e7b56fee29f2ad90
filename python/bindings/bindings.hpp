// The topics that make up the extension module, and how they publish a name.
#pragma once

#include "arguments.hpp"

namespace restride::python {

void bind_layout(nb::module_& module);
void bind_stride_pattern(nb::module_& module);
void bind_element_type(nb::module_& module);
void bind_tensor(nb::module_& module);
void bind_numpy(nb::module_& module);
void bind_dlpack(nb::module_& module);
void bind_copy(nb::module_& module);
void bind_rearrange(nb::module_& module);
void bind_overlap(nb::module_& module);
void bind_threads(nb::module_& module);

/// Gives a class its public name, which is the one that pickles store.
inline void make_public(nb::handle type) { type.attr("__module__") = "restride"; }

/// Publishes `Function` as one of Python's own built-in functions. Those of nanobind cannot be pickled or inspected, so
/// could not be sent to a process pool. `doc` begins with the signature, then a line `--` and an empty one.
template <auto Function, class... Arguments>
void def_public(nb::module_& module, const char* name, const char* doc, const Arguments&... arguments) {
  static PyObject* const target = nb::cpp_function(Function, nb::name(name), arguments...).release().ptr();
  const auto call = +[](PyObject* /*module*/, PyObject* const* values, Py_ssize_t count, PyObject* keywords) {
    return PyObject_Vectorcall(target, values, count, keywords);
  };
  static PyMethodDef method{name, reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(call)),
                            METH_FASTCALL | METH_KEYWORDS, doc};
  module.attr(name) = steal_or_throw(PyCFunction_NewEx(&method, module.ptr(), nb::str("restride").ptr()));
}

}  // namespace restride::python
