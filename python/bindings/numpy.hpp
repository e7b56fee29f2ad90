// NumPy's arrays and dtypes, read and made through its C API. The rules for them are in restride/_libraries/numpy.py.
#pragma once

#include <cstdint>
#include <optional>

#include "array.hpp"
#include "element_type.hpp"

namespace restride::python {

/// An `ndarray` and not a subclass, which may mean more than its memory says.
[[nodiscard]] bool is_plain_ndarray(nb::handle object) noexcept;

/// Reads the fields of any `ndarray`.
[[nodiscard]] Array read_ndarray(nb::handle ndarray);

[[nodiscard]] bool is_numpy_dtype(nb::handle object) noexcept;
[[nodiscard]] ElementType element_type_of_dtype(nb::handle numpy_dtype);

/// An aligned array that owns its memory.
[[nodiscard]] nb::object allocate_ndarray(const Layout& layout, const ElementType& type);

/// An `ndarray` on the memory of `array`, which `base` keeps alive.
[[nodiscard]] nb::object wrap_in_ndarray(const Array& array, nb::handle base);

/// Refuses a destination of records that cannot be written whole.
void check_record_destination(const Array& array, const char* operation);

/// The memory of `array` at the addresses that it has in `other`, if the two are separate mappings of one file.
[[nodiscard]] std::optional<TensorView> seen_from_mapping_of(const Array& other, const Array& array);

}  // namespace restride::python
