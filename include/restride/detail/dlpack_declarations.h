/* The binary interface of DLPack 1.3, under DLPack's own names. It has no include guard, because it is read twice: into
 * a namespace by restride/dlpack_abi.hpp, and globally by restride/detail/dlpack_global.h. Both supply <stdint.h>. */

/** Another major version has another binary interface; a minor version only adds codes. */
typedef struct DLPackVersion {
  uint32_t major;
  uint32_t minor;
} DLPackVersion;

#ifdef __cplusplus
typedef enum DLDeviceType : int32_t {
#else
typedef enum DLDeviceType {
#endif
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
} DLDeviceType;

typedef enum DLDataTypeCode {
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
} DLDataTypeCode;

typedef struct DLDevice {
  DLDeviceType device_type;
  int32_t device_id;
} DLDevice;

/** Always in native byte order. */
typedef struct DLDataType {
  uint8_t code;   /**< A `DLDataTypeCode`. */
  uint8_t bits;   /**< Per lane. */
  uint16_t lanes; /**< 1 unless an element is a short vector. */
} DLDataType;

/** Owns nothing. */
typedef struct DLTensor {
  void* data; /**< May be null if there are no elements. On some devices a handle, not an address. */
  DLDevice device;
  int32_t ndim;
  DLDataType dtype;
  int64_t* shape;       /**< `ndim` extents; may be null at rank 0. */
  int64_t* strides;     /**< In elements. Null, from producers before 1.2, means row-major. */
  uint64_t byte_offset; /**< From `data` to the first element. */
} DLTensor;

/** The legacy owner, which has no version and no flags. */
typedef struct DLManagedTensor {
  DLTensor dl_tensor;
  void* manager_ctx;                             /**< The producer's own. */
  void (*deleter)(struct DLManagedTensor* self); /**< The consumer calls it once, to free all this. May be null. */
} DLManagedTensor;

/** In another major version, only `version` and `deleter` may be read. */
typedef struct DLManagedTensorVersioned {
  DLPackVersion version;
  void* manager_ctx;
  void (*deleter)(struct DLManagedTensorVersioned* self);
  uint64_t flags;
  DLTensor dl_tensor;
} DLManagedTensorVersioned;

typedef struct DLPackExchangeAPIHeader {
  DLPackVersion version;
  struct DLPackExchangeAPIHeader* prev_api; /**< The same producer's table for an older version, or null. */
} DLPackExchangeAPIHeader;

/** The table in a Python type's `__dlpack_c_exchange_api__`, a capsule named "dlpack_exchange_api" that lives as long
 * as the process. Each function returns 0 on success, and none synchronises a stream. All but the allocator need the
 * GIL and report failure as a Python exception. */
typedef struct DLPackExchangeAPI {
  DLPackExchangeAPIHeader header;
  /** Allocates a tensor with the prototype's dtype, shape and device. */
  int (*managed_tensor_allocator)(DLTensor* prototype, DLManagedTensorVersioned** out, void* error_ctx,
                                  void (*set_error)(void* error_ctx, const char* kind, const char* message));
  int (*managed_tensor_from_py_object_no_sync)(void* py_object, DLManagedTensorVersioned** out);
  /** Takes ownership of `tensor`. */
  int (*managed_tensor_to_py_object_no_sync)(DLManagedTensorVersioned* tensor, void** out_py_object);
  /** May be null. What `out` points to is valid only until control returns to Python. */
  int (*dltensor_from_py_object_no_sync)(void* py_object, DLTensor* out);
  int (*current_work_stream)(DLDeviceType device_type, int32_t device_id, void** out_stream);
} DLPackExchangeAPI;
