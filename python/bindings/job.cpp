#include "job.hpp"

#include <algorithm>

#include "numpy.hpp"
#include "order.hpp"
#include "python_function.hpp"
#include "restride/overlap.hpp"
#include "restride/restride.hpp"
#include "streams.hpp"

namespace restride::python {

Job::Job(const char* operation, nb::handle src, const Keywords& keywords)
    : operation_(operation), src_(src), keywords_(keywords), source_(import_array(src, operation)) {
  const auto& [out, dtype, order, scale, shift, saturate, threads] = keywords;
  if (scale.is_none() && shift.is_none() && saturate.is_none() && threads.is_none()) return;
  options_ = std::make_unique<Options>();
  CopyOptions& values = options_->values;
  values.saturate = to_bool(saturate);
  if (!threads.is_none()) values.threads = to_thread_count(threads, operation);
  if (!scale.is_none()) values.scale = to_coefficient("scale", scale, options_->scale);
  if (!shift.is_none()) values.shift = to_coefficient("shift", shift, options_->shift);
}

std::string Job::explain() const {
  notice_worker_process();
  if (!keywords_.out.is_none()) return restride::explain(source(), import_out().tensor, options());
  const Device device = source().device().is_cpu() ? Device{} : source().device();
  const TensorView result(nullptr, result_type().dtype, result_layout(nullptr), device);
  return restride::explain(source(), result, options());
}

Coefficient Job::to_coefficient(const char* name, nb::handle value, std::optional<Array>& holder) const {
  static PythonFunction to_numbers("restride._dtypes", "to_numbers");
  if (PyFloat_Check(value.ptr()) || PyLong_Check(value.ptr())) {
    const double number = PyFloat_AsDouble(value.ptr());
    if (PyErr_Occurred() == nullptr) return number;
    PyErr_Clear();
    fail(ErrorCode::overflow, operation_, ": ", name, " is ", brief(value), ", which no float can hold");
  }
  const bool listed = PyList_Check(value.ptr()) || PyTuple_Check(value.ptr());
  const nb::object array = listed ? on_behalf_of(operation_, [&] { return to_numbers(value); }) : nb::borrow(value);
  return holder.emplace(import_array(array, operation_)).tensor;
}

// The engine knows dates, strings and records only by their size, so it could not tell them apart.
void Job::check_convertible(const ElementType& to) const {
  const ElementType from = source_.type();
  if ((from.dtype.scalar() != Scalar::opaque && to.dtype.scalar() != Scalar::opaque) || same_meaning(from, to)) return;
  fail(ErrorCode::unsupported_type, operation_, ": cannot convert ", from, " to ", to);
}

ElementType Job::result_type() const {
  if (keywords_.dtype.is_none()) return source_.type();
  ElementType type = to_element_type(keywords_.dtype, operation_);
  check_convertible(type);
  return type;
}

Layout Job::result_layout(const Shape* new_shape) const {
  const Shape& shape = new_shape != nullptr ? *new_shape : source().shape();
  const TensorView* const like = new_shape != nullptr ? nullptr : &source();
  return dense_layout(shape, to_axis_order(keywords_.order, static_cast<int>(shape.size()), like, operation_));
}

Array Job::import_out() const {
  Array out = import_array(keywords_.out, operation_);
  if (!keywords_.dtype.is_none()) {
    if (const ElementType asked = to_element_type(keywords_.dtype, operation_); !same_meaning(asked, out.type())) {
      fail(ErrorCode::unsupported_type, operation_, ": dtype is ", asked, ", but out holds ", out.type());
    }
  }
  // `out` has its own order, but a mistake is still one.
  if (!keywords_.order.is_none()) (void)to_axis_order(keywords_.order, out.tensor.rank(), nullptr, operation_);
  check_convertible(out.type());
  check_record_destination(out, operation_);
  check_mappings("src", source_, out);
  if (options_ && options_->scale) check_mappings("scale", *options_->scale, out);
  if (options_ && options_->shift) check_mappings("shift", *options_->shift, out);
  return out;
}

// The engine finds overlap by address, and two mappings of one file have different ones.
void Job::check_mappings(const char* name, const Array& input, const Array& out) const {
  const std::optional<TensorView> seen = seen_from_mapping_of(out, input);
  if (!seen || overlaps(*seen, out.tensor) == Overlap::no) return;
  fail(ErrorCode::overlap, operation_, ": ", name,
       " and out are two memmaps that overlap in one file; open it once, and take both from that memmap");
}

std::array<const Array*, 4> Job::operands(const Array& destination) const {
  return {&source_, &destination, options_ && options_->scale ? &*options_->scale : nullptr,
          options_ && options_->shift ? &*options_->shift : nullptr};
}

bool Job::involves_device(const Array& destination) const {
  return std::ranges::any_of(operands(destination), [](const Array* operand) {
    return operand != nullptr && operand->tensor.device().type != DeviceType::cpu;
  });
}

void Job::fill_on_stream(const Array& destination, const AnyMove& move) const {
  const StreamOrder order = on_behalf_of(operation_, [&] { return StreamOrder(operands(destination)); });
  CopyOptions on_stream = options();
  on_stream.stream = order.stream();
  if (options_ && options_->scale) on_stream.scale = as_input_of_gpu(*options_->scale);
  if (options_ && options_->shift) on_stream.shift = as_input_of_gpu(*options_->shift);
  const TensorView source = as_input_of_gpu(source_);
  const bool involves_host = std::ranges::any_of(operands(destination), [](const Array* operand) {
    return operand != nullptr && operand->tensor.device().is_cpu();
  });
  // Even a small copy may wait for all that is queued before it.
  const LongWork scope(involves_host ? CpuThreads::possible : CpuThreads::none);
  move(source, destination.tensor, on_stream);
  on_behalf_of(operation_, [&] { order.finish(); });
}

}  // namespace restride::python
