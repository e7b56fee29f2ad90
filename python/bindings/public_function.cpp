#include "public_function.hpp"

#include <algorithm>

namespace restride::python {

Signature::Signature(std::string_view doc) : name_(doc.substr(0, doc.find('('))) {
  constexpr std::string_view kSeparator = ", ";
  bool keyword_only = false;
  for (std::size_t begin = name_.size() + 1, last = doc.find(")\n"); begin < last;) {
    const std::string_view item = doc.substr(begin, std::min(doc.find(kSeparator, begin), last) - begin);
    begin += item.size() + kSeparator.size();
    if (item == "/") {
      positional_only_ = parameters_.size();
    } else if (item == "*") {
      keyword_only = true;
    } else if (item.starts_with("**")) {
      takes_other_keywords_ = true;
    } else {
      const std::string name(item.substr(0, item.find('=')));
      parameters_.push_back(steal_or_throw(PyUnicode_InternFromString(name.c_str())).release());
      if (name == item) ++required_;
      if (!keyword_only) ++most_positional_;
    }
  }
}

std::size_t Signature::find(PyObject* keyword) const {
  const auto first = parameters_.begin() + static_cast<std::ptrdiff_t>(positional_only_);
  // A keyword that was written in the caller's source is interned too.
  auto found = std::find_if(first, parameters_.end(), [&](nb::handle name) { return name.is(keyword); });
  if (found == parameters_.end()) {
    found = std::find_if(first, parameters_.end(), [&](nb::handle name) { return name.equal(nb::handle(keyword)); });
  }
  return found - parameters_.begin();
}

nb::object Signature::match(PyObject* const* values, std::size_t positional, PyObject* keywords,
                            std::span<nb::handle> slots) const {
  constexpr ErrorCode kTypeError = ErrorCode::unsupported_type;
  if (positional > most_positional_) {
    fail(kTypeError, name_, "() takes at most ", most_positional_, " positional arguments, but ", positional,
         " were given");
  }
  std::copy_n(values, positional, slots.begin());
  nb::object others;
  if (takes_other_keywords_) slots.back() = others = nb::dict();
  for (Py_ssize_t i = 0, count = keywords == nullptr ? 0 : PyTuple_Size(keywords); i < count; ++i) {
    PyObject* const keyword = PyTuple_GetItem(keywords, i);
    const nb::handle value = values[positional + i];
    if (const std::size_t slot = find(keyword); slot < parameters_.size()) {
      if (slots[slot]) fail(kTypeError, name_, "() got multiple values for argument ", brief(keyword));
      slots[slot] = value;
    } else if (takes_other_keywords_) {
      others[nb::handle(keyword)] = value;
    } else {
      fail(kTypeError, name_, "() got an unexpected keyword argument ", brief(keyword));
    }
  }
  for (std::size_t slot = positional; slot < parameters_.size(); ++slot) {
    if (slots[slot]) continue;
    if (slot < required_) fail(kTypeError, name_, "() is missing its argument ", brief(parameters_[slot]));
    slots[slot] = Py_None;
  }
  return others;
}

}  // namespace restride::python
