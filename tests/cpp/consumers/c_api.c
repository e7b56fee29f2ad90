/* The C API, from C11. */
#include <restride/restride.h>
#if __has_include(<dlpack/dlpack.h>)
#include <dlpack/dlpack.h>
#endif
#include <string.h>
#include <threads.h>

#include "check.h"

#define DIMS(...) ((int64_t[]){__VA_ARGS__})
#define OPTIONS(...) (&(restride_options){.struct_size = sizeof(restride_options), __VA_ARGS__})
#define CHECK_OK(call) CHECK((call) == RESTRIDE_OK || (puts(restride_last_error()), 0))
#define CHECK_FAILS(call, status, text) \
  CHECK(((call) == (status) && strstr(restride_last_error(), text)) || (puts(restride_last_error()), 0))
#define CHECK_HOLDS(array, type, ...) CHECK(memcmp(array, (type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__})) == 0)

/* The binary interface. */
_Static_assert(RESTRIDE_OK == 0 && RESTRIDE_OVERLAP == 6 && RESTRIDE_NEEDS_COPY == 11, "statuses never change");
_Static_assert(offsetof(restride_options, struct_size) == 0 && offsetof(restride_options, scale) == 24 &&
                   offsetof(restride_options, stream) == 56 && offsetof(restride_options, allocator) == 80,
               "fields never move");

static const DLDataType kInt8 = {kDLInt, 8, 1};
static const DLDataType kInt32 = {kDLInt, 32, 1};
static const DLDataType kFloat32 = {kDLFloat, 32, 1};

static DLTensor matrix(void* data, DLDataType dtype, int64_t* shape, int64_t* strides) {
  return (DLTensor){data, {kDLCPU, 0}, 2, dtype, shape, strides, 0};
}

static void copies_between_layouts(void) {
  int32_t in[7] = {-1, 0, 1, 2, 3, 4, 5};
  int32_t out[6] = {0};
  DLTensor src = matrix(in, kInt32, DIMS(3, 2), DIMS(1, 3));
  src.byte_offset = sizeof(int32_t);
  const DLTensor dst = matrix(out, kInt32, DIMS(3, 2), NULL);
  CHECK_OK(restride_copy(&src, &dst, NULL));
  CHECK_HOLDS(out, int32_t, 0, 3, 1, 4, 2, 5);

  const char* report = NULL;
  CHECK_OK(restride_explain(&src, &dst, NULL, &report));
  CHECK(strstr(report, "int32"));

  const DLTensor empty = matrix(NULL, kInt32, DIMS(0, 3), NULL);
  CHECK_OK(restride_copy(&empty, &empty, NULL));
}

static void converts(void) {
  int32_t in[2] = {300, -1};
  int8_t narrow[2];
  float real[2];
  float shifts[2] = {1, 2};
  const DLTensor src = matrix(in, kInt32, DIMS(1, 2), NULL);
  const DLTensor to_narrow = matrix(narrow, kInt8, DIMS(1, 2), NULL);
  const DLTensor to_real = matrix(real, kFloat32, DIMS(1, 2), NULL);
  const DLTensor shift = matrix(shifts, kFloat32, DIMS(1, 2), NULL);
  const double half = 0.5;
  CHECK_OK(restride_copy(&src, &to_narrow, NULL));
  CHECK_HOLDS(narrow, int8_t, 44, -1);
  CHECK_OK(restride_copy(&src, &to_narrow, OPTIONS(.saturate = 1)));
  CHECK_HOLDS(narrow, int8_t, 127, -1);
  CHECK_OK(restride_copy(&src, &to_real, OPTIONS(.scale.value = &half, .shift.tensor = &shift)));
  CHECK(real[0] == 151 && real[1] == 1.5);
  CHECK_FAILS(restride_copy(&src, &to_real, OPTIONS(.scale = {&half, &shift})), RESTRIDE_INVALID_ARGUMENT, "both");
}

static void follows_byte_order(void) {
  uint8_t in[4] = {1, 2, 3, 4};
  int32_t out = 0;
  DLTensor src = matrix(in, kInt32, DIMS(1, 1), NULL);
  DLTensor dst = matrix(&out, kInt32, DIMS(1, 1), NULL);
  CHECK_OK(restride_copy(&src, &dst, OPTIONS(.src_byte_order = RESTRIDE_BIG_ENDIAN)));
  CHECK(out == 0x01020304);
  CHECK_OK(restride_copy(&src, &dst, OPTIONS(.src_byte_order = RESTRIDE_LITTLE_ENDIAN)));
  CHECK(out == 0x04030201);
  CHECK_OK(restride_copy(&dst, &src, OPTIONS(.dst_byte_order = RESTRIDE_BIG_ENDIAN)));
  CHECK_HOLDS(in, uint8_t, 4, 3, 2, 1);
  CHECK_FAILS(restride_copy(&src, &dst, OPTIONS(.dst_byte_order = 3)), RESTRIDE_INVALID_ARGUMENT, "dst_byte_order");
  src.dtype = dst.dtype = (DLDataType){kDLInt, 16, 2};
  CHECK_FAILS(restride_copy(&src, &dst, OPTIONS(.src_byte_order = RESTRIDE_BIG_ENDIAN)), RESTRIDE_UNSUPPORTED_TYPE,
              "int16x2");
}

static void reads_older_and_newer_options(void) {
  int32_t in = 300;
  int8_t out = 0;
  const DLTensor src = matrix(&in, kInt32, DIMS(1, 1), NULL);
  const DLTensor dst = matrix(&out, kInt8, DIMS(1, 1), NULL);
  struct {
    restride_options known;
    int64_t future;
  } newer = {{.struct_size = sizeof newer, .saturate = 1}, 0};
  CHECK_OK(restride_copy(&src, &dst, &newer.known));
  CHECK(out == 127);
  newer.future = 1;
  CHECK_FAILS(restride_copy(&src, &dst, &newer.known), RESTRIDE_INVALID_ARGUMENT, "beyond");
  newer.known.struct_size = offsetof(restride_options, threads);
  CHECK_OK(restride_copy(&src, &dst, &newer.known));
  CHECK(out == 44);
  newer.known.struct_size = 0;
  CHECK_FAILS(restride_copy(&src, &dst, &newer.known), RESTRIDE_INVALID_ARGUMENT, "struct_size is 0");
}

static int has_no_error(void* unused) {
  (void)unused;
  return restride_last_error()[0] == '\0' && restride_set_num_threads(0) == RESTRIDE_INVALID_ARGUMENT;
}

static void refuses_before_writing(void) {
  int32_t in[6] = {1, 2, 3, 4, 5, 6};
  int32_t out[6] = {0};
  const DLTensor src = matrix(in, kInt32, DIMS(2, 3), NULL);
  DLTensor dst = matrix(out, kInt32, DIMS(3, 2), NULL);
  CHECK_FAILS(restride_copy(&src, &dst, NULL), RESTRIDE_INVALID_ARGUMENT, "(3, 2)");
  dst = matrix(out, kInt32, DIMS(2, 3), DIMS(0, 1));
  CHECK_FAILS(restride_copy(&src, &dst, NULL), RESTRIDE_OVERLAP, "overlap");
  dst.strides = DIMS(INT64_MAX, 1);
  CHECK_FAILS(restride_copy(&src, &dst, NULL), RESTRIDE_OVERFLOW, "restride_copy: dst: ");
  dst.strides = NULL;
  dst.device.device_type = kDLMetal;
  CHECK_FAILS(restride_copy(&src, &dst, NULL), RESTRIDE_UNSUPPORTED_DEVICE, "metal");
  dst = matrix(NULL, kInt32, DIMS(2, 3), NULL);
  CHECK_FAILS(restride_copy(&src, &dst, NULL), RESTRIDE_BAD_DLPACK, "data is null");
  CHECK_FAILS(restride_copy(NULL, &src, NULL), RESTRIDE_INVALID_ARGUMENT, "src is null");
  CHECK_HOLDS(out, int32_t, 0, 0, 0, 0, 0, 0);

  thrd_t thread;
  int separate = 0;
  CHECK(thrd_create(&thread, has_no_error, NULL) == thrd_success && thrd_join(thread, &separate) == thrd_success);
  CHECK(separate && strstr(restride_last_error(), "src is null"));
}

enum { kSide = 1024 };
static int32_t big_in[kSide][kSide];
static int32_t big_out[kSide][kSide];

/* Checks that `big_out` is the transpose of `big_in`, and clears it. */
static void check_transposed(void) {
  for (int i = 0; i < kSide; ++i) {
    for (int j = 0; j < kSide; ++j) CHECK(big_out[i][j] == big_in[j][i]);
  }
  memset(big_out, 0, sizeof big_out);
}

static void run_backwards(void* tasks, int count, void (*task)(void*, int), void* task_context) {
  *(int*)tasks += count;
  while (count-- > 0) task(task_context, count);
}

static void plans(void) {
  const DLTensor src = matrix(NULL, kInt32, DIMS(kSide, kSide), DIMS(1, kSide));
  const DLTensor dst = matrix(NULL, kInt32, DIMS(kSide, kSide), NULL);
  int tasks = 0;
  restride_plan* plan = NULL;
  CHECK_OK(restride_plan_create(&src, &dst, OPTIONS(.threads = 3, .executor = {run_backwards, &tasks}), &plan));
  CHECK_OK(restride_plan_run(plan, big_in, big_out));
  check_transposed();
  CHECK(tasks > 1);

  size_t bytes = 0;
  CHECK_OK(restride_plan_scratch_bytes(plan, &bytes));
  char* scratch = malloc(bytes + 1);
  for (int part = 0; part < 5; ++part) CHECK_OK(restride_plan_run_part(plan, big_in, big_out, part, 5, scratch + 1));
  check_transposed();
  CHECK_FAILS(restride_plan_run_part(plan, big_in, big_out, 5, 5, scratch), RESTRIDE_OUT_OF_RANGE, "part 5 of 5");
  CHECK_FAILS(restride_plan_run_part(plan, NULL, big_out, 0, 1, scratch), RESTRIDE_INVALID_ARGUMENT, "null");
  CHECK_FAILS(restride_plan_run(plan, big_in, NULL), RESTRIDE_INVALID_ARGUMENT, "null");
  free(scratch);

  const char* report = NULL;
  CHECK_OK(restride_plan_describe(plan, &report));
  CHECK(strstr(report, "1024"));
  restride_plan_destroy(plan);

  CHECK_FAILS(restride_plan_create(&src, NULL, NULL, &plan), RESTRIDE_INVALID_ARGUMENT, "dst is null");
  CHECK(plan == NULL);
  CHECK_FAILS(restride_plan_run(plan, big_in, big_out), RESTRIDE_INVALID_ARGUMENT, "plan is null");
  restride_plan_destroy(plan);
}

typedef struct {
  size_t budget;
  size_t held;
  size_t total;
} Pool;

static void* pool_allocate(void* context, size_t bytes, size_t alignment) {
  Pool* pool = context;
  if (pool->held + bytes > pool->budget) return NULL;
  pool->held += bytes;
  pool->total += bytes;
  return aligned_alloc(alignment, (bytes + alignment - 1) / alignment * alignment);
}

static void pool_deallocate(void* context, void* memory, size_t bytes, size_t alignment) {
  (void)alignment;
  ((Pool*)context)->held -= bytes;
  free(memory);
}

static void takes_temporaries_from_the_allocator(void) {
  const DLTensor src = matrix(big_out, kInt32, DIMS(kSide, kSide), DIMS(1, kSide));
  const DLTensor dst = matrix(big_out, kInt32, DIMS(kSide, kSide), NULL);
  Pool pool = {0};
  const restride_options* options = OPTIONS(.threads = 1, .allocator = {pool_allocate, pool_deallocate, &pool});
  memcpy(big_out, big_in, sizeof big_out);
  CHECK_FAILS(restride_copy(&src, &dst, options), RESTRIDE_OUT_OF_MEMORY, "refused");
  pool.budget = 2 * sizeof big_out;
  CHECK_OK(restride_copy(&src, &dst, options));
  check_transposed();
  CHECK(pool.total >= sizeof big_out && pool.held == 0);
  CHECK_FAILS(restride_copy(&src, &dst, OPTIONS(.allocator.allocate = pool_allocate)), RESTRIDE_INVALID_ARGUMENT,
              "only one");
}

static void rearranges_and_permutes(void) {
  int32_t in[6] = {0, 1, 2, 3, 4, 5};
  int32_t out[6] = {0};
  const DLTensor src = matrix(in, kInt32, DIMS(1, 6), NULL);
  const DLTensor dst = matrix(out, kInt32, DIMS(3, 2), NULL);
  const restride_axis_size heads = {"h", 2};
  CHECK_OK(restride_rearrange(&src, "b (h d) -> (b d) h", &heads, 1, &dst, NULL));
  CHECK_HOLDS(out, int32_t, 0, 3, 1, 4, 2, 5);
  CHECK_FAILS(restride_rearrange(&src, "b (h d) -> (b d) h", NULL, 0, &dst, NULL), RESTRIDE_INVALID_ARGUMENT, "(h d)");
  CHECK_FAILS(restride_rearrange(&src, NULL, NULL, 0, &dst, NULL), RESTRIDE_INVALID_ARGUMENT, "pattern is null");

  CHECK_OK(restride_permute_inplace(&dst, DIMS(1, 0), NULL, NULL));
  CHECK_HOLDS(out, int32_t, 0, 1, 2, 3, 4, 5);
  const DLTensor flipped = matrix(out + 3, kInt32, DIMS(2, 3), DIMS(-3, 1));
  void* first = NULL;
  CHECK_OK(restride_permute_inplace(&flipped, DIMS(1, 0), NULL, &first));
  CHECK(first == out);
  CHECK_HOLDS(out, int32_t, 3, 0, 4, 1, 5, 2);
  CHECK_FAILS(restride_permute_inplace(&dst, NULL, NULL, NULL), RESTRIDE_INVALID_ARGUMENT, "axes is null");
  CHECK_FAILS(restride_permute_inplace(&dst, DIMS(1, 0), OPTIONS(.dst_byte_order = RESTRIDE_BIG_ENDIAN), NULL),
              RESTRIDE_INVALID_ARGUMENT, "differ");
}

static void sets_the_thread_count(void) {
  int threads = 0;
  CHECK_OK(restride_set_num_threads(3));
  CHECK_OK(restride_get_num_threads(&threads));
  CHECK(threads == 3);
}

/* By now the thread's own variables have been destroyed. */
static void works_in_an_exit_handler(void) {
  CHECK(strcmp(restride_last_error(), "") == 0);
  CHECK_FAILS(restride_get_num_threads(NULL), RESTRIDE_INVALID_ARGUMENT, "threads is null");
}

int main(void) {
  CHECK(atexit(works_in_an_exit_handler) == 0);
  for (int i = 0; i < kSide * kSide; ++i) big_in[i / kSide][i % kSide] = i;
  copies_between_layouts();
  converts();
  follows_byte_order();
  reads_older_and_newer_options();
  refuses_before_writing();
  plans();
  takes_temporaries_from_the_allocator();
  rearranges_and_permutes();
  sets_the_thread_count();
  return 0;
}
