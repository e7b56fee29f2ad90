// A DLTensor is imported exactly when it is valid, is released once, and is exported as it came. The C API plans any
// that is valid, however large, in bounded scratch; a small one it copies as a loop would, or leaves alone.
#include <optional>

#include "cpu/random_copies.hpp"
#include "fuzz.hpp"
#include "restride/dlpack.hpp"
#include "restride/restride.h"

namespace restride::testing {
namespace {

/// Larger tensors are planned but not copied.
constexpr std::int64_t kMostCopiedBytes = 20'000;

/// Row-major, with an extent of 0 counting as 1. Too few if they do not fit.
Strides implied_strides(const Shape& shape) {
  Strides strides;
  Wide stride = 1;
  for (std::size_t axis = shape.size(); axis-- > 0 && fits(stride); stride *= std::max<std::int64_t>(shape[axis], 1)) {
    strides.insert(strides.begin(), static_cast<std::int64_t>(stride));
  }
  return strides;
}

DLDataType wild_type(Dice& dice) {
  const auto code = static_cast<std::uint8_t>(dice.between(0, dice.one_in(8) ? 255 : 6));
  const auto bits = static_cast<std::uint8_t>(dice.one_in(8) ? dice.between(0, 255) : 8 << dice.between(0, 4));
  return {code, bits, static_cast<std::uint16_t>(dice.one_in(8) ? wild_number(dice) : 1)};
}

/// A DLTensor with no data, whose lists are exactly as long as it says.
struct Descriptor {
  Descriptor(Dice& dice, const Shape& extents, DLDataType type) : shape(extents.begin(), extents.end()) {
    const bool has_strides = !dice.one_in(3);
    const Strides steps = has_strides ? wild_numbers(dice, std::ssize(shape)) : implied_strides(extents);
    strides.assign(steps.begin(), steps.end());
    tensor = {.data = nullptr,
              .device = {dice.one_in(16) ? static_cast<DLDeviceType>(dice.between(0, 31)) : kDLCPU, 0},
              .ndim = static_cast<std::int32_t>(dice.one_in(64) ? -dice.between(1, 1L << 31) : std::ssize(shape)),
              .dtype = type,
              .shape = dice.one_in(64) ? nullptr : shape.data(),
              .strides = has_strides ? strides.data() : nullptr,
              .byte_offset = static_cast<std::uint64_t>(dice.between(0, 255))};
    const std::int64_t width = (type.bits * type.lanes + 7) / 8;
    valid = tensor.ndim >= 0 && (tensor.shape != nullptr || shape.empty()) && width != 0 &&
            is_valid(0, extents, steps, width);
  }
  Descriptor(const Descriptor&) = delete;

  /// Points the tensor at new memory, if it is valid and small.
  std::optional<Filled> memory;
  void allocate(Dice& dice) {
    if (!valid) return;
    tensor.data = this;
    const TensorView layout = from_dlpack(tensor);
    if (std::max(span_bytes(layout), layout.size() * layout.dtype().size()) > kMostCopiedBytes) return;
    tensor.data = detail::advance(memory.emplace(layout, dice).view.data(), 0 - tensor.byte_offset);
  }

  std::vector<std::int64_t> shape;
  std::vector<std::int64_t> strides;
  DLTensor tensor{};
  bool valid;
};

void check_export(const Tensor& tensor, const Descriptor& given) {
  auto* const exported = tensor.to_dlpack();
  const dlpack::DLTensor& out = exported->dl_tensor;
  REQUIRE(std::ranges::equal(std::span(out.shape, out.ndim), given.shape));
  REQUIRE(std::memcmp(&out.dtype, &given.tensor.dtype, sizeof out.dtype) == 0);
  REQUIRE(std::memcmp(&out.device, &given.tensor.device, sizeof out.device) == 0);
  for (int axis = 0; axis < out.ndim && tensor.size() != 0; ++axis) {
    REQUIRE(out.strides[axis] == given.strides[axis] || out.shape[axis] == 1);
  }
  const Tensor again = from_dlpack(exported);
  REQUIRE(again.data() == tensor.data() && again.dtype() == tensor.dtype() && again.readonly() == tensor.readonly());
}

void check_import(Dice& dice, const Descriptor& given) {
  int releases = 0;
  DLManagedTensorVersioned managed{
      .version = {dice.one_in(16) ? static_cast<std::uint32_t>(dice.any()) : 1, 0},
      .manager_ctx = &releases,
      .deleter = [](DLManagedTensorVersioned* self) { ++*static_cast<int*>(self->manager_ctx); },
      .flags = static_cast<std::uint64_t>(dice.between(0, 255)),
      .dl_tensor = given.tensor};
  managed.dl_tensor.data = dice.one_in(8) ? nullptr : &releases;
  const bool empty = std::ranges::count(given.shape, 0) != 0;
  const bool valid = given.valid && managed.version.major == 1 && (managed.dl_tensor.data != nullptr || empty);

  REQUIRE(try_from_dlpack(&managed).has_value() == valid);
  const bool imported = succeeds([&] {
    const Tensor tensor = from_dlpack(&managed);
    REQUIRE(releases == 1 && tensor.readonly() == ((managed.flags & 1) != 0));
    REQUIRE(empty || tensor.data() == detail::advance(&releases, given.tensor.byte_offset));
    check_export(tensor, given);
  });
  REQUIRE(imported == valid && releases == 2);
}

restride_status check_plan(const Descriptor& src, const Descriptor& dst, const restride_options& options) {
  restride_plan* plan = nullptr;
  const char* report = nullptr;
  const restride_status status = restride_plan_create(&src.tensor, &dst.tensor, &options, &plan);
  REQUIRE(status == restride_explain(&src.tensor, &dst.tensor, &options, &report));
  REQUIRE(status != RESTRIDE_INTERNAL_ERROR && status != RESTRIDE_OUT_OF_MEMORY);
  REQUIRE((status == RESTRIDE_OK) == (plan != nullptr));
  if (plan == nullptr) return status;
  REQUIRE(src.valid && dst.valid);
  std::size_t scratch = 0;
  REQUIRE(restride_plan_scratch_bytes(plan, &scratch) == RESTRIDE_OK && scratch <= (4 << 20));
  restride_plan_destroy(plan);
  return status;
}

void check_copy(const Descriptor& src, const Descriptor& dst, const restride_options& options, restride_status status) {
  const TensorView& from = src.memory->view;
  const TensorView& to = dst.memory->view;
  std::vector<std::byte> expected = dst.memory->bytes;
  REQUIRE(restride_copy(&src.tensor, &dst.tensor, &options) == status);
  if (status == RESTRIDE_OK && to.size() != 0) {
    if (from.dtype() != to.dtype() || options.src_byte_order != 0 || options.scale.value != nullptr) return;
    const auto move = [&](const std::byte* in, const std::byte* out) {
      std::memcpy(&expected[out - dst.memory->bytes.data()], in, to.dtype().size());
    };
    for_each_element(to.shape(), move, TensorView(from.data(), from.dtype(), from.layout().broadcast_as(to.shape())),
                     to);
  }
  REQUIRE(dst.memory->bytes == expected);
}

}  // namespace

void fuzz(std::span<const std::uint8_t> input) {
  Dice dice(input);
  const Shape shape = wild_numbers(dice, wild_rank(dice));
  const DLDataType type = wild_type(dice);
  Descriptor src(dice, dice.one_in(8) ? wild_numbers(dice, wild_rank(dice)) : shape, type);
  Descriptor dst(dice, shape, dice.one_in(3) ? wild_type(dice) : type);
  check_import(dice, src);

  static constexpr double kScale = 2;
  restride_options options{};
  options.struct_size = sizeof options;
  options.threads = dice.one_in(4) ? static_cast<std::int32_t>(wild_number(dice)) : 1;
  options.src_byte_order = dice.one_in(8) ? static_cast<std::int32_t>(dice.between(-1, 3)) : 0;
  options.scale.value = dice.one_in(8) ? &kScale : nullptr;
  const restride_status status = check_plan(src, dst, options);

  src.allocate(dice);
  dst.allocate(dice);
  if (src.memory && dst.memory) check_copy(src, dst, options, status);
}

}  // namespace restride::testing
