#include "array.hpp"

#include <cstdint>
#include <optional>
#include <utility>

#include "numpy.hpp"
#include "python_function.hpp"
#include "torch.hpp"

namespace restride::python {
namespace {

Array adopt_foreign(nb::handle object) {
  static PythonFunction library_of("restride._libraries", "library_of");
  static PythonMember view("view");
  nb::object library = library_of(object.type());
  Array array = nb::cast<const TensorObject&>(view.call(library, object));
  array.origin = nb::borrow(object);
  array.library = std::move(library);
  return array;
}

}  // namespace

Array import_array(nb::handle object, const char* operation) {
  if (is_plain_ndarray(object)) return on_behalf_of(operation, [&] { return read_ndarray(object); });
  if (is_plain_torch_tensor(object)) {
    if (std::optional<Array> array = try_read_torch_tensor(object)) return std::move(*array);
  }
  if (nb::isinstance<TensorObject>(object)) return nb::cast<const TensorObject&>(object);
  return on_behalf_of(operation, [&] { return adopt_foreign(object); });
}

nb::object view_of(nb::handle object, const char* operation) {
  if (nb::isinstance<TensorObject>(object)) return nb::borrow(object);
  return nb::cast(TensorObject(import_array(object, operation)));
}

void report_write(const Array& array) {
  static PythonMember written("written");
  if (array.library) written.call(array.library, array.origin);
}

TensorView on_device(const TensorView& view, Device device) {
  return TensorView::from_byte_strides(view.data(), view.dtype(), view.shape(), view.byte_strides(), device);
}

TensorObject with_view(const TensorObject& object, TensorView view) {
  const auto moved = static_cast<std::int64_t>(reinterpret_cast<std::uintptr_t>(view.data()) -
                                               reinterpret_cast<std::uintptr_t>(object.tensor.data()));
  TensorObject result = object;
  result.tensor = object.tensor.readonly() ? view.as_readonly() : std::move(view);
  result.storage = {object.storage.begin - moved, object.storage.end - moved};
  return result;
}

}  // namespace restride::python
