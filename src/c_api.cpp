// The C API: translates its arguments, calls the C++ engine, and turns exceptions into statuses.
#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstring>
#include <exception>
#include <functional>
#include <memory_resource>
#include <new>
#include <string>

#include "per_thread.hpp"
#include "restride/detail/dlpack_import.hpp"
#include "restride/restride.h"
#include "restride/restride.hpp"

namespace restride {
namespace {

using detail::fail;

// Above any size that the options will reach; it stops an unset `struct_size` from being followed far.
constexpr std::size_t kMaxOptionsBytes = 1024;

thread_local const char* last_error = "";

// The texts that a thread's caller has been given pointers to.
struct Texts {
  ~Texts() { last_error = ""; }

  std::string error;
  std::string report;
};

restride_status record(restride_status status, const char* function, const char* cause) noexcept {
  try {
    last_error = (per_thread<Texts>().error = detail::concat(function, ": ", cause)).c_str();
  } catch (const std::bad_alloc&) {
    last_error = "restride: out of memory";
  }
  return status;
}

template <class Body>
restride_status guarded(const char* function, const Body& body) noexcept {
  try {
    body();
    return RESTRIDE_OK;
  } catch (const Error& error) {
    return record(static_cast<restride_status>(error.code()), function, error.what());
  } catch (const std::bad_alloc&) {
    return record(RESTRIDE_OUT_OF_MEMORY, function, "out of memory");
  } catch (const std::exception& error) {
    return record(RESTRIDE_INTERNAL_ERROR, function, error.what());
  } catch (...) {
    return record(RESTRIDE_INTERNAL_ERROR, function, "a callback threw something that is no std::exception");
  }
}

template <class T>
T* required(T* pointer, const char* name) {
  if (pointer == nullptr) fail(ErrorCode::invalid_argument, name, " is null");
  return pointer;
}

// Reads the options of any release: fields that the caller lacks are zero, and those that we lack must be.
restride_options read_options(const restride_options* given) {
  restride_options options{};
  if (given == nullptr) return options;
  const std::size_t size = given->struct_size;
  if (size == 0 || size % alignof(restride_options) != 0 || size > kMaxOptionsBytes) {
    fail(ErrorCode::invalid_argument, "struct_size is ", size, "; set it to sizeof(restride_options)");
  }
  const auto* bytes = reinterpret_cast<const unsigned char*>(given);
  const std::size_t known = std::min(size, sizeof options);
  if (std::any_of(bytes + known, bytes + size, [](unsigned char byte) { return byte != 0; })) {
    fail(ErrorCode::invalid_argument, "the options set a field beyond the ", sizeof options,
         " bytes that this release knows");
  }
  std::memcpy(&options, given, known);
  return options;
}

TensorView with_byte_order(const TensorView& view, int order, const char* name) {
  if (order < RESTRIDE_NATIVE_ENDIAN || order > RESTRIDE_BIG_ENDIAN) {
    fail(ErrorCode::invalid_argument, name, "_byte_order is ", order, ", which is no restride_byte_order");
  }
  const int foreign = std::endian::native == std::endian::little ? RESTRIDE_BIG_ENDIAN : RESTRIDE_LITTLE_ENDIAN;
  if (order != foreign || view.dtype().to_dlpack()->bits <= 8) return view;
  const DType swapped = view.dtype().swapped();
  if (!swapped.is_swapped()) fail(ErrorCode::unsupported_type, name, ": cannot swap the bytes of ", view.dtype());
  return TensorView::from_byte_strides(view.data(), swapped, view.shape(), view.byte_strides(), view.device());
}

// For calls that touch no element, and so take null data.
TensorView described(const DLTensor* tensor, const char* name, int order) {
  return with_byte_order(*detail::describe_dltensor(detail::as_ours(*required(tensor, name)), 0, {name}), order, name);
}

TensorView imported(const DLTensor* tensor, const char* name, int order = RESTRIDE_NATIVE_ENDIAN) {
  return with_byte_order(*detail::import_dltensor(detail::as_ours(*required(tensor, name)), 0, {name}), order, name);
}

Coefficient to_coefficient(const restride_coefficient& given, const char* name) {
  if (given.value != nullptr && given.tensor != nullptr) {
    fail(ErrorCode::invalid_argument, name, " has both a value and a tensor");
  }
  if (given.value != nullptr) return *given.value;
  if (given.tensor != nullptr) return imported(given.tensor, name);
  return {};
}

Executor to_executor(restride_executor given) {
  if (given.run == nullptr) return {};
  using Task = std::function<void(int)>;
  return [given](int count, const Task& task) {
    const auto call = [](void* context, int i) { (*static_cast<const Task*>(context))(i); };
    given.run(given.context, count, call, const_cast<Task*>(&task));
  };
}

class CallbackResource final : public std::pmr::memory_resource {
 public:
  explicit CallbackResource(const restride_allocator& allocator) : allocator_(allocator) {
    if ((allocator.allocate == nullptr) != (allocator.deallocate == nullptr)) {
      fail(ErrorCode::invalid_argument, "the allocator has only one of allocate and deallocate");
    }
  }

 private:
  void* do_allocate(std::size_t bytes, std::size_t alignment) override {
    void* const memory = allocator_.allocate(allocator_.context, bytes, alignment);
    if (memory == nullptr) fail(ErrorCode::out_of_memory, "the allocator refused ", bytes, " bytes");
    return memory;
  }

  void do_deallocate(void* memory, std::size_t bytes, std::size_t alignment) override {
    allocator_.deallocate(allocator_.context, memory, bytes, alignment);
  }

  [[nodiscard]] bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }

  restride_allocator allocator_;
};

// The caller's options as the engine takes them. It cannot be copied, as `engine` points to `memory`.
struct Options {
  explicit Options(const restride_options* options) : given(read_options(options)) {}
  Options(const Options&) = delete;
  Options& operator=(const Options&) = delete;

  restride_options given;
  CallbackResource memory{given.allocator};
  CopyOptions engine{.threads = given.threads,
                     .saturate = given.saturate != 0,
                     .scale = to_coefficient(given.scale, "scale"),
                     .shift = to_coefficient(given.shift, "shift"),
                     .stream = given.stream,
                     .executor = to_executor(given.executor),
                     .memory = given.allocator.allocate != nullptr ? &memory : nullptr};
};

void publish(std::string text, const char** report) {
  *required(report, "report") = (per_thread<Texts>().report = std::move(text)).c_str();
}

}  // namespace
}  // namespace restride

using namespace restride;

struct restride_plan {
  restride_plan(const DLTensor* src, const DLTensor* dst, const restride_options* given)
      : options(given),
        plan(described(src, "src", options.given.src_byte_order), described(dst, "dst", options.given.dst_byte_order),
             options.engine),
        empty(detail::is_empty(Shape(dst->shape, dst->shape + dst->ndim))),
        on_gpu(src->device.device_type == kDLCUDA || dst->device.device_type == kDLCUDA) {}

  Options options;
  Plan plan;
  bool empty;
  bool on_gpu;
};

const char* restride_last_error() { return last_error; }

restride_status restride_copy(const DLTensor* src, const DLTensor* dst, const restride_options* options) {
  return guarded(__func__, [&] {
    const Options read(options);
    copy(imported(src, "src", read.given.src_byte_order), imported(dst, "dst", read.given.dst_byte_order), read.engine);
  });
}

restride_status restride_explain(const DLTensor* src, const DLTensor* dst, const restride_options* options,
                                 const char** report) {
  return guarded(__func__, [&] {
    const Options read(options);
    publish(explain(described(src, "src", read.given.src_byte_order), described(dst, "dst", read.given.dst_byte_order),
                    read.engine),
            report);
  });
}

restride_status restride_rearrange(const DLTensor* src, const char* pattern, const restride_axis_size* sizes,
                                   size_t size_count, const DLTensor* dst, const restride_options* options) {
  return guarded(__func__, [&] {
    const Options read(options);
    AxisSizes named;
    for (size_t i = 0; i < size_count; ++i) {
      const restride_axis_size& size = required(sizes, "sizes")[i];
      named.emplace_back(required(size.name, "an axis's name"), size.extent);
    }
    rearrange(imported(src, "src", read.given.src_byte_order), required(pattern, "pattern"), named,
              imported(dst, "dst", read.given.dst_byte_order), read.engine);
  });
}

restride_status restride_permute_inplace(const DLTensor* tensor, const int64_t* axes, const restride_options* options,
                                         void** result) {
  return guarded(__func__, [&] {
    const Options read(options);
    const TensorView view = imported(tensor, "tensor", read.given.src_byte_order);
    if (view.dtype() != imported(tensor, "tensor", read.given.dst_byte_order).dtype()) {
      fail(ErrorCode::invalid_argument, "src_byte_order and dst_byte_order differ, but bytes are only moved");
    }
    if (view.rank() > 0) required(axes, "axes");
    void* const first = permute_inplace(view, Dims(axes, axes + view.rank()), read.engine).data();
    if (result != nullptr) *result = first;
  });
}

restride_status restride_plan_create(const DLTensor* src, const DLTensor* dst, const restride_options* options,
                                     restride_plan** plan) {
  return guarded(__func__, [&] {
    *required(plan, "plan") = nullptr;
    *plan = new restride_plan(src, dst, options);
  });
}

void restride_plan_destroy(restride_plan* plan) { delete plan; }

restride_status restride_plan_run(const restride_plan* plan, const void* src_data, void* dst_data) {
  return guarded(__func__, [&] { required(plan, "plan")->plan.run(src_data, dst_data); });
}

restride_status restride_plan_scratch_bytes(const restride_plan* plan, size_t* bytes) {
  return guarded(__func__, [&] { *required(bytes, "bytes") = required(plan, "plan")->plan.scratch_bytes(); });
}

restride_status restride_plan_run_part(const restride_plan* plan, const void* src_data, void* dst_data, int part,
                                       int parts, void* scratch) {
  return guarded(__func__, [&] {
    if (part < 0 || part >= parts) fail(ErrorCode::out_of_range, "there is no part ", part, " of ", parts);
    if (required(plan, "plan")->empty) return;
    if (plan->on_gpu) return part == 0 ? plan->plan.run(src_data, dst_data) : void();
    if (plan->plan.scratch_bytes() != 0) required(scratch, "scratch");
    plan->plan.run_part(required(src_data, "src_data"), required(dst_data, "dst_data"), part, parts, scratch);
  });
}

restride_status restride_plan_describe(const restride_plan* plan, const char** report) {
  return guarded(__func__, [&] { publish(required(plan, "plan")->plan.describe(), report); });
}

restride_status restride_set_num_threads(int threads) {
  return guarded(__func__, [&] { set_num_threads(threads); });
}

restride_status restride_get_num_threads(int* threads) {
  return guarded(__func__, [&] { *required(threads, "threads") = get_num_threads(); });
}
