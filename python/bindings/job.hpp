// One copy, from its Python arguments to its Python result.
#pragma once

#include <array>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "array.hpp"
#include "memory.hpp"
#include "restride/options.hpp"
#include "result.hpp"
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
    Result result = allocate_like(src_, source_, result_layout(shape), result_type(), operation_);
    ask_for_huge_pages(result.array.tensor);
    fill(result.array, move);
    return publish_like(src_, source_, std::move(result.object));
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
    if (involves_device(destination)) return fill_on_stream(destination, move);
    const LongWork scope(source(), destination.tensor);
    move(source(), destination.tensor, options());
  }

  using AnyMove = std::function<void(const TensorView&, const TensorView&, const CopyOptions&)>;
  [[nodiscard]] std::array<const Array*, 4> operands(const Array& destination) const;
  [[nodiscard]] bool involves_device(const Array& destination) const;
  void fill_on_stream(const Array& destination, const AnyMove& move) const;

  const char* operation_;
  nb::handle src_;
  Keywords keywords_;
  Array source_;
  std::unique_ptr<Options> options_;  // Null if none was given: just to make one would slow a small copy by a tenth.
};

}  // namespace restride::python
