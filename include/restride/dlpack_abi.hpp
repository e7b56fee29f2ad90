// The binary interface of DLPack 1.3, under its own names but in restride's namespace, so that it can sit beside any
// version of the official header.
#pragma once

#include <cstdint>

namespace restride::dlpack {

inline constexpr std::uint32_t kMajorVersion = 1;
inline constexpr std::uint32_t kMinorVersion = 3;

/// Another major version has another binary interface; a minor version only adds codes.
struct DLPackVersion {
  std::uint32_t major;
  std::uint32_t minor;
};

// NOLINTBEGIN(readability-identifier-naming, performance-enum-size): DLPack chose these names and sizes.
enum DLDeviceType : std::int32_t {
  kDLCPU = 1,
  kDLCUDA = 2,
  kDLCUDAHost = 3,
  kDLOpenCL = 4,
  kDLVulkan = 7,
  kDLMetal = 8,
  kDLVPI = 9,
  kDLROCM = 10,
  kDLROCMHost = 11,
  kDLExtDev = 12,
  kDLCUDAManaged = 13,
  kDLOneAPI = 14,
  kDLWebGPU = 15,
  kDLHexagon = 16,
  kDLMAIA = 17,
  kDLTrn = 18,
};

enum DLDataTypeCode : std::uint8_t {
  kDLInt = 0,
  kDLUInt = 1,
  kDLFloat = 2,
  kDLOpaqueHandle = 3,
  kDLBfloat = 4,
  kDLComplex = 5,
  kDLBool = 6,
  kDLFloat8_e3m4 = 7,
  kDLFloat8_e4m3 = 8,
  kDLFloat8_e4m3b11fnuz = 9,
  kDLFloat8_e4m3fn = 10,
  kDLFloat8_e4m3fnuz = 11,
  kDLFloat8_e5m2 = 12,
  kDLFloat8_e5m2fnuz = 13,
  kDLFloat8_e8m0fnu = 14,
  kDLFloat6_e2m3fn = 15,
  kDLFloat6_e3m2fn = 16,
  kDLFloat4_e2m1fn = 17,
};
// NOLINTEND(readability-identifier-naming, performance-enum-size)

struct DLDevice {
  DLDeviceType device_type;
  std::int32_t device_id;
};

/// Always in native byte order.
struct DLDataType {
  std::uint8_t code;    ///< A `DLDataTypeCode`.
  std::uint8_t bits;    ///< Per lane.
  std::uint16_t lanes;  ///< 1 unless an element is a short vector.

  friend constexpr bool operator==(const DLDataType&, const DLDataType&) = default;
};

/// Owns nothing.
struct DLTensor {
  void* data;  ///< May be null if there are no elements. On some devices a handle, not an address.
  DLDevice device;
  std::int32_t ndim;
  DLDataType dtype;
  std::int64_t* shape;        ///< `ndim` extents; may be null at rank 0.
  std::int64_t* strides;      ///< In elements. Null, from producers before 1.2, means row-major.
  std::uint64_t byte_offset;  ///< From `data` to the first element.
};

/// The legacy owner, which has no version and no flags.
struct DLManagedTensor {
  DLTensor dl_tensor;
  void* manager_ctx;                       ///< The producer's own.
  void (*deleter)(DLManagedTensor* self);  ///< The consumer calls it once, to free all of this. May be null.
};

inline constexpr std::uint64_t kFlagReadOnly = 1;
/// The producer made a copy, which the consumer alone holds.
inline constexpr std::uint64_t kFlagIsCopied = 2;
/// Elements of a sub-byte type have whole bytes each; otherwise they are packed.
inline constexpr std::uint64_t kFlagIsSubbyteTypePadded = 4;

/// In another major version, only `version` and `deleter` may be read.
struct DLManagedTensorVersioned {
  DLPackVersion version;
  void* manager_ctx;
  void (*deleter)(DLManagedTensorVersioned* self);
  std::uint64_t flags;
  DLTensor dl_tensor;
};

struct DLPackExchangeAPIHeader {
  DLPackVersion version;
  DLPackExchangeAPIHeader* prev_api;  ///< The same producer's table for an older version, or null.
};

/// The table in a Python type's `__dlpack_c_exchange_api__`, a capsule named "dlpack_exchange_api" that lives as long
/// as the process. Each function returns 0 on success, and none synchronises a stream. All but the allocator need the
/// GIL and report failure as a Python exception.
struct DLPackExchangeAPI {
  DLPackExchangeAPIHeader header;
  /// Allocates a tensor with the prototype's dtype, shape and device.
  int (*managed_tensor_allocator)(DLTensor* prototype, DLManagedTensorVersioned** out, void* error_ctx,
                                  void (*set_error)(void* error_ctx, const char* kind, const char* message));
  int (*managed_tensor_from_py_object_no_sync)(void* py_object, DLManagedTensorVersioned** out);
  /// Takes ownership of `tensor`.
  int (*managed_tensor_to_py_object_no_sync)(DLManagedTensorVersioned* tensor, void** out_py_object);
  /// May be null. What `out` points to is valid only until control returns to Python.
  int (*dltensor_from_py_object_no_sync)(void* py_object, DLTensor* out);
  int (*current_work_stream)(DLDeviceType device_type, std::int32_t device_id, void** out_stream);
};

}  // namespace restride::dlpack
