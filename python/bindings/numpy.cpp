#include "numpy.hpp"

#define NPY_NO_DEPRECATED_API NPY_1_23_API_VERSION
#define NPY_TARGET_VERSION NPY_1_23_API_VERSION
#include <numpy/arrayobject.h>

#include <cstdlib>
#include <string>
#include <unordered_map>

#include "bindings.hpp"
#include "memory.hpp"
#include "python_function.hpp"
#include "threads.hpp"

namespace restride::python {
namespace {

constexpr const char* kRules = "restride._libraries.numpy";

PyArrayObject* as_array(nb::handle object) { return reinterpret_cast<PyArrayObject*>(object.ptr()); }

std::optional<DType> plain_number(const PyArray_Descr* descr) {
  switch (descr->type_num) {
    case NPY_BOOL:
      return DType::boolean;
    case NPY_BYTE:
      return DType::int8;
    case NPY_UBYTE:
      return DType::uint8;
    case NPY_SHORT:
      return DType::int16;
    case NPY_USHORT:
      return DType::uint16;
    case NPY_INT:
      return DType::int32;
    case NPY_UINT:
      return DType::uint32;
    case NPY_LONG:
      return sizeof(long) == 8 ? DType::int64 : DType::int32;
    case NPY_ULONG:
      return sizeof(long) == 8 ? DType::uint64 : DType::uint32;
    case NPY_LONGLONG:
      return DType::int64;
    case NPY_ULONGLONG:
      return DType::uint64;
    case NPY_HALF:
      return DType::float16;
    case NPY_FLOAT:
      return DType::float32;
    case NPY_DOUBLE:
      return DType::float64;
    case NPY_CFLOAT:
      return DType::complex64;
    case NPY_CDOUBLE:
      return DType::complex128;
    default:
      return std::nullopt;
  }
}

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
  const std::optional<DType> number = plain_number(descr);
  const DType dtype = number ? *number : other_dtype(descr);
  return PyArray_ISNBO(descr->byteorder) ? dtype : dtype.swapped();
}

// NumPy frees and resizes an array with the allocator that made it, so results own their memory like any other array.
// It asks for zeros only as it makes an array of strings; they are left out, as a copy is about to fill it.
PyDataMem_Handler aligned_allocator = {
    "restride_aligned",
    1,
    {nullptr, [](void*, std::size_t bytes) { return allocate_aligned(bytes); },
     [](void*, std::size_t count, std::size_t size) { return allocate_aligned(count * size); },
     [](void*, void* block, std::size_t bytes) { return std::realloc(block, bytes); },
     [](void*, void* block, std::size_t) { std::free(block); }}};
PyObject* aligned_allocator_capsule = nullptr;

class UsingAlignedAllocator {
 public:
  UsingAlignedAllocator() : previous_(steal_or_throw(PyDataMem_SetHandler(aligned_allocator_capsule))) {}
  UsingAlignedAllocator(const UsingAlignedAllocator&) = delete;
  UsingAlignedAllocator& operator=(const UsingAlignedAllocator&) = delete;
  ~UsingAlignedAllocator() { Py_XDECREF(PyDataMem_SetHandler(previous_.ptr())); }

 private:
  nb::object previous_;
};

// Allocates if the view has no address.
nb::object make_ndarray(const TensorView& view, const ElementType& type) {
  nb::object dtype = numpy_dtype_of(type);
  if (dtype.is_none()) fail(ErrorCode::unsupported_type, "NumPy has no dtype for ", type);
  const detail::SmallVector<npy_intp, detail::kInlineRank> shape(view.shape().begin(), view.shape().end());
  const detail::SmallVector<npy_intp, detail::kInlineRank> strides(view.byte_strides().begin(),
                                                                   view.byte_strides().end());
  const int flags = view.data() == nullptr || view.readonly() ? 0 : NPY_ARRAY_WRITEABLE;
  return steal_or_throw(PyArray_NewFromDescr(&PyArray_Type, reinterpret_cast<PyArray_Descr*>(dtype.release().ptr()),
                                             view.rank(), shape.data(), strides.data(), view.data(), flags, nullptr));
}

// Whether the memory belongs to something other than NumPy's own allocator, as that of a mapped file does.
bool may_be_mapped(const Array& array) {
  PyObject* holder = array.origin.ptr();
  if (holder == nullptr || !(PyArray_Check(holder) || PyMemoryView_Check(holder))) return false;
  while (holder != nullptr && PyArray_Check(holder)) holder = PyArray_BASE(as_array(holder));
  return holder != nullptr;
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
  return {.origin = nb::borrow(ndarray),
          .tensor = {TensorView::from_byte_strides(address, dtype, Shape(shape, shape + rank),
                                                   Strides(strides, strides + rank)),
                     nullptr},
          .numpy_dtype = nb::borrow(reinterpret_cast<PyObject*>(PyArray_DESCR(array)))};
}

ElementType element_type_of_dtype(nb::handle numpy_dtype) {
  if (!PyArray_DescrCheck(numpy_dtype.ptr())) fail(ErrorCode::unsupported_type, brief(numpy_dtype), " is no dtype");
  return {engine_dtype(reinterpret_cast<PyArray_Descr*>(numpy_dtype.ptr())), nb::borrow(numpy_dtype)};
}

nb::object allocate_ndarray(const Layout& layout, const ElementType& type) {
  const UsingAlignedAllocator scope;
  return make_ndarray(TensorView(nullptr, type.dtype, layout), type);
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
  const Tensor& view = array.tensor;
  return TensorView::from_byte_strides(detail::advance(view.data(), static_cast<std::uint64_t>(distance)), view.dtype(),
                                       view.shape(), view.byte_strides());
}

void bind_numpy(nb::module_& module) {
  if (PyArray_ImportNumPyAPI() != 0) throw nb::python_error();
  aligned_allocator_capsule = nb::capsule(&aligned_allocator, "mem_handler").release().ptr();
  module.def("allocate_ndarray", &allocate_ndarray);
  module.def("import_ndarray", [](nb::handle ndarray) {
    if (!PyArray_Check(ndarray.ptr())) fail(ErrorCode::unsupported_type, brief(ndarray), " is no ndarray");
    Array array = read_ndarray(ndarray);
    array.tensor = Tensor(array.tensor, share(ndarray));
    return TensorObject(std::move(array));
  });
}

}  // namespace restride::python
