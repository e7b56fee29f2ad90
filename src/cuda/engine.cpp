#include "cuda/engine.hpp"

#include <array>
#include <variant>

#include "cuda/kernels/arguments.hpp"
#include "cuda/launches.hpp"
#include "cuda/resources.hpp"
#include "cuda/staging.hpp"
#include "job.hpp"
#include "snapshot.hpp"

namespace restride::cuda {
namespace {

constexpr const char* kOperation = "copy: ";
constexpr const char* kRoles[] = {"the source", "the destination", "scale", "shift"};

using Slots = std::array<std::uint64_t, kInlineValues>;

/// In the order of `plan::Operand`; null for a coefficient that is no tensor.
std::array<const TensorView*, plan::kOperands> operands_of(const TensorView& src, const TensorView& dst,
                                                           const CopyOptions& options) {
  return {&src, &dst, std::get_if<TensorView>(&options.scale), std::get_if<TensorView>(&options.shift)};
}

bool is_on_gpu(const TensorView& view) {
  return view.device().type == DeviceType::cuda || view.device().type == DeviceType::cuda_managed;
}

bool fits_inline(const TensorView& view) { return !is_on_gpu(view) && Compaction(view, 1).bytes <= kInlineValues; }

/// A kernel that met a wrong address would leave the device unusable for the whole process.
void check_on_device(const TensorView& view, const char* role, Stream stream) {
  // Memory that a graph allocates has no place until the graph runs.
  if (!is_on_gpu(view) || runtime::reaches(view.data()) || runtime::is_capturing(stream)) return;
  detail::fail(ErrorCode::unsupported_device, role, " is said to be on ", view.device(),
               ", but its address is not one that this GPU can reach");
}

/// Work on the stream may still be writing pinned memory, which the CPU is about to read.
void wait_if_pinned(const TensorView& input, Stream stream) {
  if (input.device().type != DeviceType::cuda_host) return;
  check_not_capturing(stream);
  runtime::wait_for_stream(stream);
}

Work make_work(const plan::Problem& problem, const TensorView& src, const TensorView& dst, const CopyOptions& options) {
  Work work(problem, plan::make_pointers(src.data(), dst.data(), options));
  work.reads_gaps = !problem.spans_meet(work.pointers);
  work.inlined[0] = std::holds_alternative<double>(options.scale);
  work.inlined[1] = std::holds_alternative<double>(options.shift);
  return work;
}

/// No input overlaps the destination, and any coefficient on the host is in `Slots`.
void run(const plan::Problem& problem, const TensorView& src, const TensorView& dst, const CopyOptions& options,
         const Tuning& tuning) {
  Work work = make_work(problem, src, dst, options);
  const auto operands = operands_of(src, dst, options);
  for (const std::size_t which : {0, 1}) {
    if (const TensorView* const view = operands[plan::kScale + which]) work.inlined[which] = !is_on_gpu(*view);
  }
  if (!is_on_gpu(dst)) return download(work, options, tuning);
  if (is_on_gpu(src)) return enqueue(work, tuning, options.stream);
  upload(work, src.device().type == DeviceType::cuda_host, options, tuning);
}

/// Makes `view` refer to a copy of it on the GPU, in the memory that `allocate(bytes)` gives.
template <class Allocate>
void move_to_gpu(TensorView& view, Device device, const Allocate& allocate, const CopyOptions& options,
                 const Tuning& tuning) {
  const Compaction compaction(view, view.dtype().size());
  void* const memory = allocate(compaction.bytes);
  const TensorView from = compaction.distinct_of(view);
  const TensorView to = compaction.at(memory, view.dtype(), compaction.distinct, device);
  const CopyOptions plain{
      .threads = options.threads, .stream = options.stream, .executor = options.executor, .memory = options.memory};
  run(plan::Problem(from, to, plain), from, to, plain, tuning);
  view = compaction.at(memory, view.dtype(), view.shape(), device);
}

/// Makes a view that `fits_inline` refer to a copy of it in `slots`.
void move_to_slots(TensorView& view, Slots& slots, const CopyOptions& options) {
  const Compaction compaction(view, sizeof(Slots::value_type));
  const DType type = view.dtype().native();
  wait_if_pinned(view, options.stream);
  copy_on_host(compaction.distinct_of(view), compaction.at(slots.data(), type, compaction.distinct), options);
  view = compaction.at(slots.data(), type, view.shape());
}

/// Sets aside the inputs that `dst` overlaps and the coefficients that are on the host, and copies from there.
void run_from_copies(TensorView src, bool src_overlaps, const TensorView& dst, CopyOptions options,
                     const Tuning& tuning) {
  const Device device = device_of(src, dst);
  const std::array inputs{std::get_if<TensorView>(&options.scale), std::get_if<TensorView>(&options.shift), &src};
  std::array<Slots, 2> slots{};
  std::array<Temporary, inputs.size()> temporaries;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    TensorView* const input = inputs[i];
    const auto allocate = [&](std::int64_t bytes) {
      temporaries[i].allocate(bytes, options.stream);
      return temporaries[i].data();
    };
    if (input == nullptr) continue;
    if (input != &src && fits_inline(*input)) {
      move_to_slots(*input, slots[i], options);
    } else if (input == &src ? src_overlaps : !is_on_gpu(*input) || may_overlap(*input, dst)) {
      move_to_gpu(*input, device, allocate, options, tuning);
    }
  }
  run(plan::Problem(src, dst, options), src, dst, options, tuning);
  for (Temporary& temporary : temporaries) temporary.release();
}

}  // namespace

void check_devices(const TensorView& src, const TensorView& dst, const CopyOptions& options) {
  const Device device = device_of(src, dst);
  const auto operands = operands_of(src, dst, options);
  for (std::size_t i = 0; i < operands.size(); ++i) {
    if (operands[i] == nullptr || operands[i]->device().is_cpu() || operands[i]->device() == device) continue;
    detail::fail(ErrorCode::unsupported_device, kOperation, kRoles[i], " is on ", operands[i]->device(), ", but ",
                 kRoles[src.device() == device ? plan::kSrc : plan::kDst], " is on ", device,
                 "; a copy can use one GPU and the host");
  }
}

void copy(const TensorView& src, const TensorView& dst, const CopyOptions& options, const Tuning& tuning) {
  const plan::Problem problem(src, dst, options);
  check_devices(src, dst, options);
  if (problem.elements == 0) return;
  const auto operands = operands_of(src, dst, options);
  for (std::size_t i = 0; i < operands.size(); ++i) {
    if (operands[i] != nullptr) check_address(operands[i]->data(), problem.elements, kRoles[i]);
  }

  on_device(kOperation, device_of(src, dst).id, [&] {
    for (std::size_t i = 0; i < operands.size(); ++i) {
      if (operands[i] != nullptr) check_on_device(*operands[i], kRoles[i], options.stream);
    }
    const plan::Pointers pointers = plan::make_pointers(src.data(), dst.data(), options);
    if (is_onto_itself(problem, pointers)) return;
    const bool src_overlaps = problem.spans_meet(pointers) && may_overlap(src, dst);
    if (src_overlaps || operands[plan::kScale] != nullptr || operands[plan::kShift] != nullptr) {
      return run_from_copies(src, src_overlaps, dst, options, tuning);
    }
    run(problem, src, dst, options, tuning);
  });
}

std::shared_ptr<const void> keep_coefficients(const TensorView& src, const TensorView& dst, CopyOptions& options) {
  (void)plan::Problem(src, dst, options);
  check_devices(src, dst, options);
  struct Kept {
    Slots slots{};
    std::shared_ptr<void> memory;
  };
  const auto kept = std::make_shared<std::array<Kept, 2>>();
  const Device device = device_of(src, dst);
  for (const std::size_t which : {0, 1}) {
    auto* const view = std::get_if<TensorView>(which == 0 ? &options.scale : &options.shift);
    if (view == nullptr || view->size() == 0) continue;
    const char* const role = kRoles[plan::kScale + which];
    check_address(view->data(), view->size(), role);
    Kept& place = (*kept)[which];
    on_device(kOperation, device.id, [&] {
      if (fits_inline(*view)) return move_to_slots(*view, place.slots, options);
      check_on_device(*view, role, options.stream);
      if (runtime::is_capturing(options.stream)) {
        detail::fail(ErrorCode::invalid_argument, "a plan cannot take its own copy of ", role,
                     " while the stream is capturing a graph; make the plan first");
      }
      const auto allocate = [&](std::int64_t bytes) {
        return (place.memory = allocate_shared(device.id, bytes)).get();
      };
      move_to_gpu(*view, device, allocate, options, kDefaultTuning);
      runtime::wait_for_stream(options.stream);
    });
  }
  return kept;
}

Report describe(const plan::Problem& problem, const TensorView& src, const TensorView& dst, const CopyOptions& options,
                bool interleaved) {
  const std::string device = to_string(device_of(src, dst));
  if (!is_on_gpu(src) || !is_on_gpu(dst)) {
    return {{"transfer", detail::concat(is_on_gpu(src) ? "from " : "to ", device, " through pinned buffers of ",
                                        Tuning::kPinnedBytes >> 20,
                                        " MiB, unless pinned and dense already; in the host's order and type")},
            {"kernel", "chosen for each piece, on " + device}};
  }
  Work work = make_work(problem, src, dst, options);
  work.reads_gaps = !interleaved;
  auto lines = describe_launches(work, kDefaultTuning);
  lines.emplace_back("device", device);
  return lines;
}

}  // namespace restride::cuda
