#include "numpy.hpp"

#define NPY_NO_DEPRECATED_API NPY_1_23_API_VERSION
#define NPY_TARGET_VERSION NPY_1_23_API_VERSION
#include <numpy/arrayobject.h>

#include <array>
#include <cstdlib>
#include <string>
#include <tuple>
#include <unordered_map>

#include "bindings.hpp"
#include "memory.hpp"
#include "python_function.hpp"
#include "threads.hpp"

namespace restride::python {
namespace {

constexpr const char* kRules = "restride._libraries.numpy";

PyArrayObject* as_array(nb::handle object) { return reinterpret_cast<PyArrayObject*>(object.ptr()); }

// By NumPy's type number; opaque for all but the plain numbers.
constexpr auto kPlainNumbers = [] {
  std::array<DType, NPY_HALF + 1> table;
  table[NPY_BOOL] = DType::boolean;
  table[NPY_BYTE] = DType::of<npy_byte>();
  table[NPY_UBYTE] = DType::of<npy_ubyte>();
  table[NPY_SHORT] = DType::of<npy_short>();
  table[NPY_USHORT] = DType::of<npy_ushort>();
  table[NPY_INT] = DType::of<npy_int>();
  table[NPY_UINT] = DType::of<npy_uint>();
  table[NPY_LONG] = DType::of<npy_long>();
  table[NPY_ULONG] = DType::of<npy_ulong>();
  table[NPY_LONGLONG] = DType::of<npy_longlong>();
  table[NPY_ULONGLONG] = DType::of<npy_ulonglong>();
  table[NPY_HALF] = DType::float16;
  table[NPY_FLOAT] = DType::float32;
  table[NPY_DOUBLE] = DType::float64;
  table[NPY_CFLOAT] = DType::complex64;
  table[NPY_CDOUBLE] = DType::complex128;
  return table;
}();

// ml_dtypes gives its types DLPack's names.
DType named_number(const std::string& name, std::int64_t size) {
  if (name == DType::bfloat16.name()) return DType::bfloat16;
  for (std::uint8_t code = dlpack::kDLFloat8_e3m4; code <= dlpack::kDLFloat8_e8m0fnu; ++code) {
    if (const DType dtype = DType::from_dlpack({code, 8, 1}); dtype.name() == name) return dtype;
  }
  return DType::opaque(size);
}

DType other_dtype(PyArray_Descr* descr) {
  static PythonFunction check_dtype(kRules, "check_dtype");
  // A type that a package has registered keeps its number for the life of the process.
  static std::unordered_map<int, DType> registered;
  if (const auto known = registered.find(descr->type_num); known != registered.end()) return known->second;
  const nb::handle dtype(reinterpret_cast<PyObject*>(descr));
  check_dtype(dtype);
  const std::int64_t size = PyDataType_ELSIZE(descr);
  if (!PyTypeNum_ISUSERDEF(descr->type_num)) return DType::opaque(size);
  return registered[descr->type_num] = named_number(nb::str(nb::getattr(dtype, "name")).c_str(), size);
}

DType engine_dtype(PyArray_Descr* descr) {
  const auto number = static_cast<std::size_t>(descr->type_num);
  const bool plain = number < kPlainNumbers.size() && kPlainNumbers[number].scalar() != Scalar::opaque;
  const DType dtype = plain ? kPlainNumbers[number] : other_dtype(descr);
  return PyArray_ISNBO(descr->byteorder) ? dtype : dtype.swapped();
}

// How NumPy resizes and frees a result, which thus owns its memory like any other array.
PyDataMem_Handler allocator = {"restride",
                               1,
                               {nullptr, [](void*, std::size_t bytes) { return std::malloc(bytes); },
                                [](void*, std::size_t count, std::size_t size) { return std::calloc(count, size); },
                                [](void*, void* block, std::size_t bytes) { return std::realloc(block, bytes); },
                                [](void*, void* block, std::size_t) { std::free(block); }}};
nb::handle allocator_capsule;

nb::object make_ndarray(const TensorView& view, const ElementType& type) {
  nb::object dtype = numpy_dtype_of(type);
  if (dtype.is_none()) fail(ErrorCode::unsupported_type, "NumPy has no dtype for ", type);
  const detail::SmallVector<npy_intp, detail::kInlineRank> shape(view.shape().begin(), view.shape().end());
  const detail::SmallVector<npy_intp, detail::kInlineRank> strides(view.byte_strides().begin(),
                                                                   view.byte_strides().end());
  const int flags = view.readonly() ? 0 : NPY_ARRAY_WRITEABLE;
  return steal_or_throw(PyArray_NewFromDescr(&PyArray_Type, reinterpret_cast<PyArray_Descr*>(dtype.release().ptr()),
                                             view.rank(), shape.data(), strides.data(), view.data(), flags, nullptr));
}

// Whether the memory is held through a subclass of `ndarray`, as that of a `memmap` is.
bool may_be_mapped(const Array& array) {
  nb::object holder = array.origin;
  if (!holder || !(PyArray_Check(holder.ptr()) || PyMemoryView_Check(holder.ptr()))) return false;
  while (holder && !holder.is_none()) {
    if (is_plain_ndarray(holder)) {
      holder = nb::borrow(PyArray_BASE(as_array(holder)));
    } else if (PyArray_Check(holder.ptr())) {
      return true;
    } else if (PyMemoryView_Check(holder.ptr())) {
      holder = holder.attr("obj");
    } else if (PyObject_CheckBuffer(holder.ptr()) != 0) {
      return false;
    } else {
      holder = nb::getattr(holder, "base", nb::none());  // What `as_strided` puts between two arrays has one.
    }
  }
  return false;
}

}  // namespace

bool is_plain_ndarray(nb::handle object) noexcept { return PyArray_CheckExact(object.ptr()); }

Array read_ndarray(nb::handle ndarray) {
  PyArrayObject* const array = as_array(ndarray);
  const DType dtype = engine_dtype(PyArray_DESCR(array));
  const int rank = PyArray_NDIM(array);
  const npy_intp* const shape = PyArray_DIMS(array);
  const npy_intp* const strides = PyArray_STRIDES(array);
  void* const first = PyArray_DATA(array);
  const detail::Address address = PyArray_ISWRITEABLE(array) ? detail::Address(first) : static_cast<const void*>(first);
  Array result([&] {
    return TensorView::from_byte_strides(address, dtype, Shape(shape, shape + rank), Strides(strides, strides + rank));
  });
  result.origin = nb::borrow(ndarray);
  result.numpy_dtype = nb::borrow(reinterpret_cast<PyObject*>(PyArray_DESCR(array)));
  return result;
}

bool is_numpy_dtype(nb::handle object) noexcept { return PyArray_DescrCheck(object.ptr()); }

ElementType element_type_of_dtype(nb::handle numpy_dtype) {
  if (!is_numpy_dtype(numpy_dtype)) fail(ErrorCode::unsupported_type, brief(numpy_dtype), " is no dtype");
  return {engine_dtype(reinterpret_cast<PyArray_Descr*>(numpy_dtype.ptr())), nb::borrow(numpy_dtype)};
}

nb::object allocate_ndarray(const Layout& layout, const ElementType& type) {
  Allocation memory = allocate_result(layout, type);
  nb::object ndarray = make_ndarray(TensorView(memory.get(), type.dtype, layout), type);
  // The same as allocating between two calls of PyDataMem_SetHandler, which would cost more than a small copy.
  reinterpret_cast<PyArrayObject_fields*>(ndarray.ptr())->mem_handler = allocator_capsule.inc_ref().ptr();
  PyArray_ENABLEFLAGS(as_array(ndarray), NPY_ARRAY_OWNDATA);
  std::ignore = memory.release();
  return ndarray;
}

nb::object wrap_in_ndarray(const Array& array, nb::handle base) {
  nb::object ndarray = make_ndarray(array.tensor, array.type());
  if (PyArray_SetBaseObject(as_array(ndarray), base.inc_ref().ptr()) != 0) throw nb::python_error();
  return ndarray;
}

void check_record_destination(const Array& array, const char* operation) {
  static PythonFunction check(kRules, "check_record_destination");
  if (array.tensor.dtype().scalar() != Scalar::opaque || !array.origin || !PyArray_Check(array.origin.ptr())) return;
  if (PyArray_TYPE(as_array(array.origin)) == NPY_VOID) on_behalf_of(operation, [&] { check(array.origin); });
}

std::optional<TensorView> seen_from_mapping_of(const Array& other, const Array& array) {
  static PythonFunction mapping_distance(kRules, "mapping_distance");
  if (!may_be_mapped(array) || !may_be_mapped(other)) return std::nullopt;
  const auto distance = nb::cast<std::int64_t>(mapping_distance(array.origin, other.origin));
  if (distance == 0) return std::nullopt;
  const TensorView& view = array.tensor;
  return TensorView::from_byte_strides(detail::advance(view.data(), static_cast<std::uint64_t>(distance)), view.dtype(),
                                       view.shape(), view.byte_strides());
}

void bind_numpy(nb::module_& module) {
  if (PyArray_ImportNumPyAPI() != 0) throw nb::python_error();
  allocator_capsule = nb::capsule(&allocator, "mem_handler").release();
  module.def("allocate_ndarray", &allocate_ndarray);
  module.def("import_ndarray", [](nb::handle ndarray) {
    if (!PyArray_Check(ndarray.ptr())) fail(ErrorCode::unsupported_type, brief(ndarray), " is no ndarray");
    Array array = read_ndarray(ndarray);
    array.owner = share(ndarray);
    return TensorObject(std::move(array));
  });
}

}  // namespace restride::python
