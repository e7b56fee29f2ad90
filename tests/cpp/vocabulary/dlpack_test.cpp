// DLPack, with the official header included first. tests/cpp/consumers/no_exceptions.cpp includes it last.
#include <dlpack/dlpack.h>
// The order above and below is under test.
#include <cstddef>
#include <thread>

#include "restride/dlpack.hpp"
#include "restride/overlap.hpp"
#include "vocabulary/support.hpp"

namespace restride::test {
namespace {

#define SAME_TYPE(Type) \
  static_assert(sizeof(::Type) == sizeof(dlpack::Type) && alignof(::Type) == alignof(dlpack::Type))
#define SAME_FIELD(Type, field)                                             \
  static_assert(offsetof(::Type, field) == offsetof(dlpack::Type, field) && \
                sizeof(decltype(::Type::field)) == sizeof(decltype(dlpack::Type::field)))
#define SAME_CODE(name) static_assert(static_cast<int>(::name) == static_cast<int>(dlpack::name))
#define SAME_DEVICE(name, ours) \
  SAME_CODE(name);              \
  static_assert(static_cast<int>(::name) == static_cast<int>(DeviceType::ours))

SAME_TYPE(DLPackVersion);
SAME_FIELD(DLPackVersion, major);
SAME_FIELD(DLPackVersion, minor);
SAME_TYPE(DLDevice);
SAME_FIELD(DLDevice, device_type);
SAME_FIELD(DLDevice, device_id);
SAME_TYPE(DLDataType);
SAME_FIELD(DLDataType, code);
SAME_FIELD(DLDataType, bits);
SAME_FIELD(DLDataType, lanes);
SAME_TYPE(DLTensor);
SAME_FIELD(DLTensor, data);
SAME_FIELD(DLTensor, device);
SAME_FIELD(DLTensor, ndim);
SAME_FIELD(DLTensor, dtype);
SAME_FIELD(DLTensor, shape);
SAME_FIELD(DLTensor, strides);
SAME_FIELD(DLTensor, byte_offset);
SAME_TYPE(DLManagedTensor);
SAME_FIELD(DLManagedTensor, dl_tensor);
SAME_FIELD(DLManagedTensor, manager_ctx);
SAME_FIELD(DLManagedTensor, deleter);
SAME_TYPE(DLManagedTensorVersioned);
SAME_FIELD(DLManagedTensorVersioned, version);
SAME_FIELD(DLManagedTensorVersioned, manager_ctx);
SAME_FIELD(DLManagedTensorVersioned, deleter);
SAME_FIELD(DLManagedTensorVersioned, flags);
SAME_FIELD(DLManagedTensorVersioned, dl_tensor);
SAME_TYPE(DLPackExchangeAPIHeader);
SAME_FIELD(DLPackExchangeAPIHeader, version);
SAME_FIELD(DLPackExchangeAPIHeader, prev_api);
SAME_TYPE(DLPackExchangeAPI);
SAME_FIELD(DLPackExchangeAPI, header);
SAME_FIELD(DLPackExchangeAPI, managed_tensor_allocator);
SAME_FIELD(DLPackExchangeAPI, managed_tensor_from_py_object_no_sync);
SAME_FIELD(DLPackExchangeAPI, managed_tensor_to_py_object_no_sync);
SAME_FIELD(DLPackExchangeAPI, dltensor_from_py_object_no_sync);
SAME_FIELD(DLPackExchangeAPI, current_work_stream);
SAME_DEVICE(kDLCPU, cpu);
SAME_DEVICE(kDLCUDA, cuda);
SAME_DEVICE(kDLCUDAHost, cuda_host);
SAME_DEVICE(kDLOpenCL, opencl);
SAME_DEVICE(kDLVulkan, vulkan);
SAME_DEVICE(kDLMetal, metal);
SAME_DEVICE(kDLVPI, vpi);
SAME_DEVICE(kDLROCM, rocm);
SAME_DEVICE(kDLROCMHost, rocm_host);
SAME_DEVICE(kDLExtDev, ext_dev);
SAME_DEVICE(kDLCUDAManaged, cuda_managed);
SAME_DEVICE(kDLOneAPI, oneapi);
SAME_DEVICE(kDLWebGPU, webgpu);
SAME_DEVICE(kDLHexagon, hexagon);
SAME_DEVICE(kDLMAIA, maia);
SAME_DEVICE(kDLTrn, trn);
SAME_CODE(kDLInt);
SAME_CODE(kDLUInt);
SAME_CODE(kDLFloat);
SAME_CODE(kDLOpaqueHandle);
SAME_CODE(kDLBfloat);
SAME_CODE(kDLComplex);
SAME_CODE(kDLBool);
SAME_CODE(kDLFloat8_e3m4);
SAME_CODE(kDLFloat8_e4m3);
SAME_CODE(kDLFloat8_e4m3b11fnuz);
SAME_CODE(kDLFloat8_e4m3fn);
SAME_CODE(kDLFloat8_e4m3fnuz);
SAME_CODE(kDLFloat8_e5m2);
SAME_CODE(kDLFloat8_e5m2fnuz);
SAME_CODE(kDLFloat8_e8m0fnu);
SAME_CODE(kDLFloat6_e2m3fn);
SAME_CODE(kDLFloat6_e3m2fn);
SAME_CODE(kDLFloat4_e2m1fn);
static_assert(dlpack::kMajorVersion == DLPACK_MAJOR_VERSION && dlpack::kMinorVersion <= DLPACK_MINOR_VERSION);
static_assert(dlpack::kFlagReadOnly == DLPACK_FLAG_BITMASK_READ_ONLY);
static_assert(dlpack::kFlagIsCopied == DLPACK_FLAG_BITMASK_IS_COPIED);
static_assert(dlpack::kFlagIsSubbyteTypePadded == DLPACK_FLAG_BITMASK_IS_SUBBYTE_TYPE_PADDED);

// A producer of a float64 (3, 4) tensor in the official types, which counts its deleter's calls.
class DLPack : public testing::Test {
 protected:
  template <class Managed>
  static void count_deletion(Managed* self) {
    ++*static_cast<int*>(self->manager_ctx);
  }

  ::DLManagedTensorVersioned* versioned(std::uint64_t flags = 0) {
    versioned_ = {{1, 0}, &deletions, count_deletion, flags, tensor};
    return &versioned_;
  }

  ::DLManagedTensor* legacy() {
    legacy_ = {tensor, &deletions, count_deletion};
    return &legacy_;
  }

  void describe(::DLDataType dtype, const Shape& new_shape, const Strides& new_strides) {
    shape = new_shape;
    strides = new_strides;
    tensor.dtype = dtype;
    tensor.ndim = static_cast<int>(shape.size());
    tensor.shape = shape.data();
    tensor.strides = strides.empty() ? nullptr : strides.data();
  }

  // Every way in refuses the tensor, and calls the deleter once.
  void expect_refused(ErrorCode code, const char* text) {
    deletions = 0;
    expect_error([&] { static_cast<void>(from_dlpack(tensor)); }, code, text, __FILE__, __LINE__);
    expect_error([&] { static_cast<void>(from_dlpack(legacy())); }, code, text, __FILE__, __LINE__);
    expect_error([&] { static_cast<void>(from_dlpack(versioned())); }, code, text, __FILE__, __LINE__);
    EXPECT_FALSE(try_from_dlpack(tensor) || try_from_dlpack(versioned())) << text;
    EXPECT_EQ(deletions, 3) << text;
  }

  static constexpr ::DLDataType kFloat64{kDLFloat, 64, 1};
  double storage[16] = {};
  Shape shape{3, 4};
  Strides strides{4, 1};
  ::DLTensor tensor{storage, {kDLCPU, 0}, 2, kFloat64, shape.data(), strides.data(), 0};
  int deletions = 0;

 private:
  ::DLManagedTensorVersioned versioned_{};
  ::DLManagedTensor legacy_{};
};

TEST_F(DLPack, ImportsNegativeStridesAtAByteOffset) {
  strides[1] = -1;
  tensor.byte_offset = 3 * sizeof(double);
  const TensorView view = from_dlpack(tensor);
  EXPECT_EQ(view.data(), storage + 3);
  EXPECT_EQ(view.dtype(), DType::float64);
  EXPECT_EQ(view.byte_strides(), Strides({32, -8}));
  EXPECT_FALSE(view.readonly());
}

TEST_F(DLPack, NullStridesAreRowMajorAndAreWrittenOnExport) {
  describe(kFloat64, {2, 3}, {});
  dlpack::DLManagedTensor* const out = to_dlpack<dlpack::DLManagedTensor>(from_dlpack(&tensor));
  EXPECT_EQ(Strides(out->dl_tensor.strides, out->dl_tensor.strides + 2), Strides({3, 1}));
  out->deleter(out);
}

TEST_F(DLPack, KeepsTheStrideOfAnAxisOfExtentOne) {
  for (const int64_t outer : {77, 1}) {
    describe({kDLInt, 32, 1}, {1, 77}, {outer, 1});
    EXPECT_EQ(from_dlpack(tensor).layout().strides(), strides);
    EXPECT_TRUE(from_dlpack(tensor).is_contiguous());
  }
}

TEST_F(DLPack, AcceptsEmptyRankZeroAndUnalignedTensors) {
  describe({kDLBfloat, 16, 1}, {4}, {});
  tensor.byte_offset = 1;
  EXPECT_EQ(from_dlpack(tensor).data(), reinterpret_cast<char*>(storage) + 1);
  describe(kFloat64, {}, {});
  tensor.shape = nullptr;
  EXPECT_EQ(from_dlpack(tensor).size(), 1);
  describe({kDLFloat, 32, 1}, {1, 8, 0, 128}, {0, 5, 7, 1});
  EXPECT_TRUE(from_dlpack(tensor).is_contiguous());
  describe({kDLInt, 32, 1}, {0, 3}, {});
  tensor.data = nullptr;
  EXPECT_TRUE(from_dlpack(tensor).is_contiguous());
  EXPECT_EQ(from_dlpack(tensor).data(), nullptr);
}

TEST_F(DLPack, TakesTheOfficialDataTypeAndTriesAPointer) {
  float value = 0;
  ::DLTensor scalar{&value, {kDLCPU, 0}, 0, {kDLFloat, 32, 1}, nullptr, nullptr, 0};
  EXPECT_EQ(DType::from_dlpack(scalar.dtype), DType::float32);
  EXPECT_TRUE(try_from_dlpack(&scalar).has_value());
  EXPECT_FALSE(try_from_dlpack(static_cast<const ::DLTensor*>(nullptr)).has_value());
}

TEST_F(DLPack, RefusesMalformedTensors) {
  tensor.ndim = -1;
  expect_refused(ErrorCode::bad_dlpack, "from_dlpack: ndim is -1");
  tensor.ndim = INT32_MAX;
  expect_refused(ErrorCode::bad_dlpack, "ndim is 2147483647");
  describe(kFloat64, {2, -3}, {});
  expect_refused(ErrorCode::bad_dlpack, "an extent is negative");
  tensor.shape = nullptr;
  expect_refused(ErrorCode::bad_dlpack, "shape is null");
  describe({kDLFloat, 32, 0}, {2}, {});
  expect_refused(ErrorCode::bad_dlpack, "0 lanes");
  describe(kFloat64, {2}, {power_of_two(61)});
  expect_refused(ErrorCode::overflow, "bytes");
  describe(kFloat64, {2, power_of_two(40), power_of_two(40)}, {});
  expect_refused(ErrorCode::overflow, "strides");
  describe(kFloat64, {2}, {});
  tensor.data = nullptr;
  expect_refused(ErrorCode::bad_dlpack, "data is null");
  EXPECT_ERROR(from_dlpack(static_cast<::DLManagedTensor*>(nullptr)), bad_dlpack, "null");
}

TEST_F(DLPack, ReadsNothingOfAnotherMajorVersion) {
  tensor.shape = reinterpret_cast<int64_t*>(8);
  ::DLManagedTensorVersioned* const future = versioned();
  future->version = {2, 0};
  EXPECT_ERROR(from_dlpack(future), bad_dlpack, "DLPack 2.0");
  EXPECT_EQ(deletions, 1);
}

TEST_F(DLPack, TheLastHolderCallsTheDeleterOnAnyThread) {
  ::DLManagedTensorVersioned* out = nullptr;
  {
    const Tensor imported = from_dlpack(legacy());
    out = imported.with_view(imported.as_readonly()).to_dlpack<::DLManagedTensorVersioned>();
  }
  EXPECT_EQ(deletions, 0);
  EXPECT_EQ(out->dl_tensor.data, storage);
  std::thread(out->deleter, out).join();
  EXPECT_EQ(deletions, 1);

  ::DLManagedTensor* const unowned = legacy();
  unowned->deleter = nullptr;
  EXPECT_EQ(from_dlpack(unowned).size(), 12);
}

TEST_F(DLPack, ReadOnlyTravelsOnlyByTheVersionedTensor) {
  const Tensor imported = from_dlpack(versioned(DLPACK_FLAG_BITMASK_READ_ONLY | DLPACK_FLAG_BITMASK_IS_COPIED));
  EXPECT_TRUE(imported.readonly());
  dlpack::DLManagedTensorVersioned* const out = to_dlpack(imported);
  EXPECT_EQ(out->flags, dlpack::kFlagReadOnly);
  EXPECT_EQ(out->version.minor, 3U);
  out->deleter(out);
  EXPECT_ERROR(to_dlpack<::DLManagedTensor>(imported), bad_dlpack, "read-only");
}

TEST_F(DLPack, ExportsStridesInElements) {
  const auto view = [&](DType dtype, const Strides& bytes) {
    return Tensor(TensorView::from_byte_strides(storage + 2, dtype, {4, 3}, bytes), nullptr);
  };
  EXPECT_EQ(from_dlpack(to_dlpack(view(DType::uint32, {-4, 16}))).layout().strides(), Strides({-1, 4}));
  EXPECT_ERROR(to_dlpack(view(DType::complex64, {28, 8})), bad_dlpack, "not whole elements");
  EXPECT_ERROR(to_dlpack(view(DType::uint32.swapped(), {12, 4})), bad_dlpack, "big-endian uint32");
  EXPECT_ERROR(to_dlpack(view(DType::opaque(4), {12, 4})), bad_dlpack, "opaque(4)");
  EXPECT_EQ(try_to_dlpack(view(DType::opaque(4), {12, 4})), nullptr);
}

TEST_F(DLPack, EveryDtypePassesThrough) {
  for (std::uint8_t code = 0; code < 24; ++code) {
    for (const std::uint8_t bits : {1, 4, 6, 8, 16, 32, 64, 128}) {
      for (const std::uint16_t lanes : {1, 2, 3}) {
        for (const std::uint64_t flags : {std::uint64_t{0}, dlpack::kFlagIsSubbyteTypePadded}) {
          describe({code, bits, lanes}, {3, 4}, {1, 3});
          const Tensor imported = from_dlpack(versioned(flags));
          const bool sub_byte = bits * lanes % 8 != 0;
          EXPECT_EQ(imported.dtype().is_packed(), sub_byte && flags == 0);
          dlpack::DLManagedTensorVersioned* const out = to_dlpack(imported);
          EXPECT_TRUE((out->dl_tensor.dtype == dlpack::DLDataType{code, bits, lanes})) << imported;
          EXPECT_EQ(out->flags, sub_byte ? flags : 0);
          EXPECT_EQ(from_dlpack(out).layout().strides(), strides);
        }
      }
    }
  }
}

TEST_F(DLPack, NamesTypesThatAreNoScalar) {
  const DType vector = DType::from_dlpack({kDLFloat, 32, 4});
  EXPECT_EQ(vector.name(), "float32x4");
  EXPECT_EQ(vector.size(), 16);
  EXPECT_EQ(vector.scalar(), Scalar::opaque);
  EXPECT_EQ(DType::from_dlpack({99, 8, 1}).name(), "dlpack(code=99, bits=8)");

  const DType packed = DType::from_dlpack({kDLFloat4_e2m1fn, 4, 1});
  EXPECT_EQ(packed.name(), "float4_e2m1fn");
  EXPECT_ERROR(TensorView(storage, packed, Layout(1, {2}, {1})), unsupported_type, "no address");
  const TensorView nibbles(storage, packed, Layout::contiguous({8}));
  EXPECT_EQ(overlaps(nibbles, TensorView(reinterpret_cast<char*>(storage) + 6, Layout())), Overlap::unknown);
}

TEST_F(DLPack, EveryDevicePassesThroughAndHandlesKeepTheirOffset) {
  tensor.byte_offset = 16;
  for (int type = 1; type < 24; ++type) {
    tensor.device = {static_cast<::DLDeviceType>(type), 3};
    dlpack::DLManagedTensorVersioned* const out = to_dlpack(from_dlpack(legacy()));
    EXPECT_EQ(out->dl_tensor.device.device_type, type);
    EXPECT_EQ(out->dl_tensor.device.device_id, 3);
    if (type == kDLCPU || type == kDLCUDA || type == kDLOpenCL || type == kDLMetal) {
      EXPECT_EQ(out->dl_tensor.byte_offset, type <= kDLCUDA ? 0U : 16U);
    }
    EXPECT_EQ(from_dlpack(out).data(), storage + 2);
  }
}

TEST_F(DLPack, FindsTheExchangeTableOfThisMajorVersion) {
  dlpack::DLPackExchangeAPI ours{};
  ours.header.version = {1, 9};
  dlpack::DLPackExchangeAPIHeader newer{{2, 0}, &ours.header};
  EXPECT_EQ(dlpack::find_exchange_api(&newer), &ours);
  newer.prev_api = nullptr;
  EXPECT_EQ(dlpack::find_exchange_api(&newer), nullptr);
}

}  // namespace
}  // namespace restride::test
