/* restride for C, and for any language that can call C. The binary interface is stable.
 *
 * A call that fails returns a status other than RESTRIDE_OK, leaves a message for restride_last_error(), and has
 * written nothing, unless a GPU failed part of the way. Any thread may make any call. */
#ifndef RESTRIDE_RESTRIDE_H
#define RESTRIDE_RESTRIDE_H

#include <stddef.h>
#include <stdint.h>

#include "restride/detail/dlpack_global.h"
#include "restride/export.h"

#ifdef __cplusplus
extern "C" {
#endif

/** The numbers never change, and later releases may add to them. */
typedef enum restride_status {
  RESTRIDE_INTERNAL_ERROR = -1, /**< None of the others: a callback threw an exception, say. */
  RESTRIDE_OK = 0,
  RESTRIDE_INVALID_ARGUMENT = 1,
  RESTRIDE_OUT_OF_RANGE = 2,
  RESTRIDE_UNSUPPORTED_TYPE = 3,
  RESTRIDE_OVERFLOW = 4,
  RESTRIDE_READ_ONLY = 5,
  RESTRIDE_OVERLAP = 6,
  RESTRIDE_UNSUPPORTED_DEVICE = 7,
  RESTRIDE_OUT_OF_MEMORY = 8,
  RESTRIDE_BAD_DLPACK = 9,
  RESTRIDE_WORK_LIMIT = 10,
  RESTRIDE_NEEDS_COPY = 11,
  RESTRIDE_DEVICE_FAILURE = 12 /**< The GPU's runtime reported an error, perhaps of earlier work. */
} restride_status;

typedef enum restride_byte_order {
  RESTRIDE_NATIVE_ENDIAN = 0,
  RESTRIDE_LITTLE_ENDIAN = 1,
  RESTRIDE_BIG_ENDIAN = 2
} restride_byte_order;

/** Set one member, or neither to skip the step. */
typedef struct restride_coefficient {
  const double* value;
  const DLTensor* tensor; /**< Real numbers that broadcast to the destination. */
} restride_coefficient;

/** A parallel-for to use in place of restride's thread pool. */
typedef struct restride_executor {
  /** Calls `task(task_context, i)` once for each i in [0, count), in any order and on any threads, and returns when
   * every call has. Tasks never wait for each other. */
  void (*run)(void* context, int count, void (*task)(void* task_context, int i), void* task_context);
  void* context;
} restride_executor;

/** Supplies scratch memory and temporaries on the host. Set both functions or neither. */
typedef struct restride_allocator {
  /** Returns null when it cannot. */
  void* (*allocate)(void* context, size_t bytes, size_t alignment);
  void (*deallocate)(void* context, void* memory, size_t bytes, size_t alignment);
  void* context;
} restride_allocator;

/** Zero is every field's default, so start from `{.struct_size = sizeof(restride_options)}`, or pass null. Later
 * releases add fields only at the end, and an older library accepts them while they are zero. */
typedef struct restride_options {
  size_t struct_size;
  int32_t threads;        /**< The most to use; 0 means restride_get_num_threads(). */
  int32_t saturate;       /**< Not 0: clamp values that would wrap or become infinite. */
  int32_t src_byte_order; /**< A restride_byte_order, which DLTensor has no field for. */
  int32_t dst_byte_order;
  restride_coefficient scale; /**< The result is `src * scale + shift`. */
  restride_coefficient shift;
  /** A cudaStream_t of the GPU that the source or destination is on; null is the legacy default stream. A copy within
   * the GPU is only queued there. One from or to the host returns when it has finished with the host's memory. */
  void* stream;
  restride_executor executor;
  restride_allocator allocator;
} restride_options;

/** The message of this thread's last failed call, or "". Valid until its next failure. */
RESTRIDE_API const char* restride_last_error(void);

/** Sets each element of `dst` to the matching element of `src`, which broadcasts to its shape, converting its dtype.
 * Where they overlap, the result is as if `src` had been copied first. */
RESTRIDE_API restride_status restride_copy(const DLTensor* src, const DLTensor* dst, const restride_options* options);

/** Reports what restride_copy would do, for people to read. `*report` is valid until this thread's next report. */
RESTRIDE_API restride_status restride_explain(const DLTensor* src, const DLTensor* dst, const restride_options* options,
                                              const char** report);

/** The extent of one of a pattern's axes. */
typedef struct restride_axis_size {
  const char* name;
  int64_t extent;
} restride_axis_size;

/** Copies `src` to `dst` as an einops pattern such as "b n (h d) -> b h n d" says. `dst` has the result's shape.
 * `sizes` may be null if `size_count` is 0. */
RESTRIDE_API restride_status restride_rearrange(const DLTensor* src, const char* pattern,
                                                const restride_axis_size* sizes, size_t size_count, const DLTensor* dst,
                                                const restride_options* options);

/** Reorders a dense tensor's own memory, which then holds a row-major tensor whose axis i is the old axis `axes[i]`.
 * There are `ndim` axes. `*tensor` itself is not changed. `result`, unless null, gets the address of the new first
 * element: the old one's, unless a stride was negative. */
RESTRIDE_API restride_status restride_permute_inplace(const DLTensor* tensor, const int64_t* axes,
                                                      const restride_options* options, void** result);

/** A copy that is worked out once and run many times. Threads can share one. */
typedef struct restride_plan restride_plan;

/** Binds shapes, strides and dtypes, never addresses: `data` may be null. The plan copies all else that it needs, but
 * the executor's and allocator's contexts must outlive it. On failure `*plan` is null. */
RESTRIDE_API restride_status restride_plan_create(const DLTensor* src, const DLTensor* dst,
                                                  const restride_options* options, restride_plan** plan);

/** Does nothing with null. */
RESTRIDE_API void restride_plan_destroy(restride_plan* plan);

/** Takes the addresses of the first elements, that is `data` plus `byte_offset`. The tensors may overlap. */
RESTRIDE_API restride_status restride_plan_run(const restride_plan* plan, const void* src_data, void* dst_data);

/** The size of the `scratch` that each concurrent restride_plan_run_part needs. */
RESTRIDE_API restride_status restride_plan_scratch_bytes(const restride_plan* plan, size_t* bytes);

/** Does part `part` of `parts` on the calling thread, with no allocation or lock; together the parts are one run.
 * The tensors must not overlap. `scratch` may have any alignment. With a GPU, part 0 is restride_plan_run and the
 * others do nothing. */
RESTRIDE_API restride_status restride_plan_run_part(const restride_plan* plan, const void* src_data, void* dst_data,
                                                    int part, int parts, void* scratch);

/** As restride_explain. */
RESTRIDE_API restride_status restride_plan_describe(const restride_plan* plan, const char** report);

/** The most threads that a copy uses by default; at least 1. */
RESTRIDE_API restride_status restride_set_num_threads(int threads);
RESTRIDE_API restride_status restride_get_num_threads(int* threads);

#ifdef __cplusplus
}
#endif

#endif
