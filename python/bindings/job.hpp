// One copy, from its Python arguments to its Python result.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "array.hpp"
#include "memory.hpp"
#include "restride/options.hpp"
#include "threads.hpp"

namespace restride::python {

/// What `copy`, `explain` and `rearrange` take beside their source.
struct Keywords {
  nb::handle out = Py_None;
  nb::handle dtype = Py_None;
  nb::handle order = Py_None;
  nb::handle scale = Py_None;
  nb::handle shift = Py_None;
  nb::handle saturate = Py_None;
  nb::handle threads = Py_None;
};

/// Imports the inputs of a copy and holds them for as long as it lives.
class Job {
 public:
  Job(const char* operation, nb::handle src, const Keywords& keywords);

  [[nodiscard]] const TensorView& source() const { return source_.tensor; }

  /// Calls `move(source, destination, options)` on `out`, or else on a new array, and returns that. A new array has the
  /// source's shape unless it is given another.
  template <class Move>
  nb::object run(Move move, const Shape* shape = nullptr) const {
    if (!keywords_.out.is_none()) {
      const Array destination = import_out();
      fill(destination, move);
      report_write(destination);
      return nb::borrow(keywords_.out);
    }
    nb::object result = allocate_like(src_, source_, result_layout(shape), result_type(), operation_);
    const Array destination = import_array(result, operation_);
    ask_for_huge_pages(destination.tensor);
    fill(destination, move);
    return publish_like(src_, source_, std::move(result));
  }

  [[nodiscard]] std::string explain() const;

 private:
  struct Options {
    CopyOptions values;
    std::optional<Array> scale;
    std::optional<Array> shift;
  };

  [[nodiscard]] const CopyOptions& options() const {
    static const CopyOptions defaults;
    return options_ ? options_->values : defaults;
  }

  Coefficient to_coefficient(const char* name, nb::handle value, std::optional<Array>& holder) const;
  [[nodiscard]] ElementType result_type() const;
  [[nodiscard]] Layout result_layout(const Shape* new_shape) const;
  [[nodiscard]] Array import_out() const;
  void check_convertible(const ElementType& to) const;
  void check_mappings(const char* name, const Array& input, const Array& out) const;

  template <class Move>
  void fill(const Array& destination, Move move) const {
    const LongWork scope(source(), destination.tensor);
    move(source(), destination.tensor, options());
  }

  const char* operation_;
  nb::handle src_;
  Keywords keywords_;
  Array source_;
  std::unique_ptr<Options> options_;  // Null if none was given: just to make one would slow a small copy by a tenth.
};

/// A new row-major `Tensor` with the values of `source`.
[[nodiscard]] TensorObject dense_copy(const Array& source, const ElementType& type);

}  // namespace restride::python
