// How a C++ function becomes one of the package's public functions.
//
// These are Python's own built-in functions. Those of nanobind cannot be pickled or inspected, so could not be sent to
// a process pool, and matching their keywords would be a tenth of the cost of a small copy.
#pragma once

#include <array>
#include <cstddef>
#include <exception>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "arguments.hpp"
#include "errors.hpp"

namespace restride::python {

/// A function's parameters, read from the first line of its docstring: `f(a, /, b=1, *, c=None, **keywords)`.
class Signature {
 public:
  explicit Signature(std::string_view doc);

  [[nodiscard]] const char* name() const { return name_.c_str(); }

  /// Sorts the arguments of a vectorcall into one slot for each parameter. One that was left out gets None, which the
  /// function must take as its default. A `**` parameter gets a dict, which the result keeps alive.
  nb::object match(PyObject* const* values, std::size_t positional, PyObject* keywords,
                   std::span<nb::handle> slots) const;

 private:
  [[nodiscard]] std::size_t find(PyObject* keyword) const;

  std::string name_;
  std::vector<nb::handle> parameters_;  // Interned, and never released.
  std::size_t required_ = 0;
  std::size_t positional_only_ = 0;
  std::size_t most_positional_ = 0;
  bool takes_other_keywords_ = false;
};

template <class... Handles>
constexpr std::size_t count_parameters(nb::object (* /*function*/)(Handles...)) {
  return sizeof...(Handles);
}

/// `Function` takes a handle for each parameter. `doc` has the signature, a line `--`, an empty line, and the text.
template <auto Function>
void def_public(nb::module_& module, const char* doc) {
  static const Signature signature(doc);
  const auto call =
      +[](PyObject* /*module*/, PyObject* const* values, Py_ssize_t positional, PyObject* keywords) -> PyObject* {
    try {
      std::array<nb::handle, count_parameters(Function)> slots;
      const nb::object other_keywords = signature.match(values, positional, keywords, slots);
      return std::apply(Function, slots).release().ptr();
    } catch (const std::exception&) {
      raise_in_python(std::current_exception());
      return nullptr;
    }
  };
  static PyMethodDef method{signature.name(), reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(call)),
                            METH_FASTCALL | METH_KEYWORDS, doc};
  module.attr(method.ml_name) = steal_or_throw(PyCFunction_NewEx(&method, module.ptr(), nb::str("restride").ptr()));
}

}  // namespace restride::python
