#include "result.hpp"

#include <cstdint>
#include <memory>
#include <optional>
#include <utility>

#include "cuda/streams.hpp"
#include "memory.hpp"
#include "numpy.hpp"
#include "python_function.hpp"

namespace restride::python {
namespace {

// Nothing where the library cannot allocate.
std::optional<Result> ask_library(const Array& like, const Layout& layout, const ElementType& type) {
  static PythonMember allocate("allocate");
  if (!like.library) return std::nullopt;
  const nb::object made = allocate.call(like.library, like.origin, layout, type);
  if (made.is_none()) return std::nullopt;
  Array array = nb::cast<const TensorObject&>(made[1]);
  array.origin = made[0];
  array.library = like.library;
  return Result{made[0], std::move(array)};
}

Array allocate_on_host(const Layout& layout, const ElementType& type) {
  Allocation memory = allocate_result(layout, type);
  Array array(TensorView(memory.get(), type.dtype, layout));
  array.owner = std::move(memory);
  return array;
}

// Bytes from the source's library share its pool, its streams and its graphs, whatever types it knows.
Array allocate_bytes_on_gpu(const Array& like, std::int64_t bytes) {
  const Device device = like.tensor.device();
  const Layout layout = Layout::contiguous({bytes});
  std::optional<Result> lent = ask_library(like, layout, {DType::uint8, {}});
  if (lent && lent->array.tensor.device() == device) return std::move(lent->array);

  std::shared_ptr<void> memory = cuda::allocate_shared(device.id, bytes);
  Array array(TensorView(memory.get(), DType::uint8, layout, device));
  array.owner = std::move(memory);
  return array;
}

Array allocate_on_gpu(const Array& like, const Layout& layout, const ElementType& type) {
  Array array = allocate_bytes_on_gpu(like, result_bytes(layout, type));
  array.tensor = TensorView(array.tensor.data(), type.dtype, layout, array.tensor.device());
  return array;
}

}  // namespace

Result allocate_like(nb::handle like, const Array& imported, const Layout& layout, const ElementType& type,
                     const char* operation) {
  return on_behalf_of(operation, [&]() -> Result {
    if (is_plain_ndarray(like)) {
      const nb::object ndarray = allocate_ndarray(layout, type);
      return {ndarray, read_ndarray(ndarray)};
    }
    if (!nb::isinstance<TensorObject>(like)) {
      if (std::optional<Result> result = ask_library(imported, layout, type)) return std::move(*result);
    }
    const TensorObject tensor = allocate_tensor(imported, imported.tensor.device(), layout, type);
    return {nb::cast(tensor), static_cast<const Array&>(tensor)};
  });
}

TensorObject allocate_tensor(const Array& like, Device device, const Layout& layout, const ElementType& type) {
  Array array = device.type == DeviceType::cuda ? allocate_on_gpu(like, layout, type) : allocate_on_host(layout, type);
  array.numpy_dtype = type.numpy;
  return TensorObject(std::move(array));
}

nb::object publish_like(nb::handle like, const Array& imported, nb::object result) {
  static PythonMember publish("publish");
  if (is_plain_ndarray(like) || nb::isinstance<TensorObject>(like)) return result;
  return publish.call(imported.library, result, like);
}

nb::object alias_like(nb::handle like, const Array& imported, const TensorView& view) {
  if (nb::isinstance<TensorObject>(like)) return nb::cast(with_view(nb::cast<const TensorObject&>(like), view));
  const TensorObject alias = with_view(TensorObject(imported), view);
  return imported.library ? call_python(imported.library.attr("alias"), like, alias) : wrap_in_ndarray(alias, like);
}

}  // namespace restride::python
