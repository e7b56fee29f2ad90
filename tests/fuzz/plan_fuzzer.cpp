// A copy is refused exactly when it should be, and then writes nothing. Otherwise, however it is planned and run, it
// agrees with a loop that gathers each operand, converts one dense row, and scatters the result.
#include <array>
#include <cmath>
#include <optional>

#include "cpu/isa.hpp"
#include "cpu/random_copies.hpp"
#include "fuzz.hpp"
#include "job.hpp"
#include "restride/restride.hpp"

namespace restride::testing {
namespace {

using Bytes = std::vector<std::byte>;

constexpr std::int64_t kMostElements = 2000;
constexpr std::int64_t kMostSpanBytes = 100'000;

DType some_type(Dice& dice) {
  if (dice.one_in(6)) return DType::opaque(dice.one_in(8) ? dice.between(41, 1100) : dice.between(1, 40));
  const DType number = static_cast<Scalar>(dice.between(0, static_cast<int>(Scalar::opaque) - 1));
  return dice.one_in(6) ? number.swapped() : number;
}

/// Now and then with an axis dropped, or with an extent or a stride that is arbitrary.
TensorView some_view(Dice& dice, DType dtype, Shape shape, bool is_input) {
  if (is_input && !shape.empty() && dice.one_in(8)) shape.erase(shape.begin());
  if (!shape.empty() && dice.one_in(16)) shape[dice.between(0, std::ssize(shape) - 1)] = dice.between(0, 2);
  Strides strides = random_view(dice, dtype, shape, is_input).byte_strides();
  while (!shape.empty() && dice.one_in(8)) strides[dice.between(0, std::ssize(shape) - 1)] = dice.between(-128, 127);
  return TensorView::from_byte_strides(nullptr, dtype, shape, strides);
}

TensorView at(const void* first, const TensorView& view) {
  return TensorView::from_byte_strides(const_cast<void*>(first), view.dtype(), view.shape(), view.byte_strides());
}

TensorView row(Bytes& bytes, DType dtype) {
  return {bytes.data(), dtype, Layout::contiguous({std::ssize(bytes) / dtype.size()})};
}

/// The elements of `view` broadcast to `shape`, in row-major order; nothing if it does not broadcast.
std::optional<Bytes> gather(const TensorView& view, const Shape& shape) {
  const std::int64_t added = std::ssize(shape) - view.rank();
  if (added < 0) return std::nullopt;
  Strides strides(shape.size(), 0);
  for (std::int64_t axis = 0; axis < view.rank(); ++axis) {
    if (view.shape()[axis] == 1) continue;
    if (view.shape()[axis] != shape[added + axis]) return std::nullopt;
    strides[added + axis] = view.byte_strides()[axis];
  }
  Bytes bytes;
  for_each_element(
      shape, [&](const std::byte* from) { bytes.insert(bytes.end(), from, from + view.dtype().size()); },
      TensorView::from_byte_strides(view.data(), view.dtype(), shape, strides));
  return bytes;
}

bool has_shared_bytes(const TensorView& view) {
  std::vector<const std::byte*> starts;
  for_each_element(view.shape(), [&](const std::byte* start) { starts.push_back(start); }, view);
  std::ranges::sort(starts);
  return std::ranges::adjacent_find(starts, [&](auto a, auto b) { return b - a < view.dtype().size(); }) !=
         starts.end();
}

/// The destination's elements in row-major order after the copy; nothing if it must be refused.
std::optional<Bytes> predict(const TensorView& src, const TensorView& dst, CopyOptions options) {
  std::array<std::optional<Bytes>, 3> rows;
  TensorView from = src;
  const std::array inputs{&from, std::get_if<TensorView>(&options.scale), std::get_if<TensorView>(&options.shift)};
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i] == nullptr) continue;
    rows[i] = gather(*inputs[i], dst.shape());
    if (!rows[i]) return std::nullopt;
    *inputs[i] = row(*rows[i], inputs[i]->dtype());
  }
  if (dst.readonly() || has_shared_bytes(dst)) return std::nullopt;
  if (src.dtype() == dst.dtype() && options.scale.index() == 0 && options.shift.index() == 0) return rows[0];
  Bytes result(static_cast<std::size_t>(dst.size() * dst.dtype().size()));
  if (!succeeds([&] { copy(from, row(result, dst.dtype()), options); })) return std::nullopt;
  return result;
}

/// A conversion may give a NaN any payload.
bool differ_only_in_nans(Bytes a, Bytes b, DType dtype) {
  if (dtype.scalar() < Scalar::float16 || dtype.scalar() == Scalar::opaque) return false;
  const auto widen = [&](Bytes& bytes) {
    std::vector<double> parts(2 * bytes.size() / dtype.size());
    copy(row(bytes, dtype), {parts.data(), DType::complex128, Layout::contiguous({parts.size() / 2})});
    return parts;
  };
  return std::ranges::equal(widen(a), widen(b), [](double x, double y) {
    return std::isnan(x) ? std::isnan(y) : x == y && std::signbit(x) == std::signbit(y);
  });
}

void run_somehow(Dice& dice, const TensorView& src, const TensorView& dst, const CopyOptions& options, bool apart) {
  if (!dice.one_in(4)) {
    const std::span<const cpu::Isa> isas = cpu::runnable_isas();
    return copy(src, dst, options, random_tuning(dice, isas[dice.between(0, std::ssize(isas) - 1)]));
  }
  if (dice.one_in(3)) return copy(src, dst, options);
  const Plan plan(src, dst, options);
  if (!apart || dice.one_in(2)) return plan.run(src.data(), dst.data());
  Bytes scratch(plan.scratch_bytes());
  const auto parts = static_cast<int>(dice.between(1, 5));
  for (int part = parts; part-- > 0;) plan.run_part(src.data(), dst.data(), part, parts, scratch.data());
}

}  // namespace

void fuzz(std::span<const std::uint8_t> input) {
  Dice dice(input);
  const DType type = some_type(dice);
  const Shape shape = random_shape(dice, std::min(kMostElements, kMostSpanBytes / 4 / type.size()));
  const TensorView dst_layout = some_view(dice, type, shape, false);
  if (span_bytes(dst_layout) > kMostSpanBytes) return;
  const auto some_skew = [&] { return dice.one_in(2) ? dice.between(1, 63) : 0; };
  Filled out(dst_layout, dice, some_skew());
  const TensorView dst = dice.one_in(64) ? out.view.as_readonly() : out.view;

  // An input has memory of its own, or lies somewhere in the destination's.
  std::array<std::optional<Filled>, 3> memories;
  bool apart = true;
  const auto make_input = [&](std::optional<Filled>& memory, DType dtype) {
    TensorView layout = some_view(dice, dtype, shape, true);
    if (span_bytes(layout) > kMostSpanBytes) layout = TensorView(nullptr, dtype, Layout());
    const std::int64_t slack = span_bytes(dst) - span_bytes(layout);
    if (slack < 0 || dice.one_in(2)) return memory.emplace(layout, dice, some_skew()).view;
    apart = false;
    return at(out.bytes.data() + dice.between(0, slack) - layout.byte_bounds().begin, layout);
  };
  const TensorView src = make_input(memories[0], dice.one_in(3) ? some_type(dice) : type);
  CopyOptions options{.threads = static_cast<int>(dice.between(1, 4)), .saturate = dice.one_in(2)};
  const auto make_coefficient = [&](std::optional<Filled>& memory) -> Coefficient {
    if (!dice.one_in(5)) return {};
    if (dice.one_in(4)) return static_cast<double>(dice.between(-8, 8)) / 2;
    return make_input(memory, dice.one_in(2) ? some_type(dice) : type);
  };
  options.scale = make_coefficient(memories[1]);
  options.shift = make_coefficient(memories[2]);
  // Threads would make a finding hard to repeat.
  options.executor = [](int count, const std::function<void(int)>& task) {
    while (count > 0) task(--count);
  };

  const std::optional<Bytes> expected = predict(src, dst, options);
  const Bytes before = out.bytes;
  // Scratch that is new each time shows AddressSanitizer its true size.
  if (dice.one_in(2)) options.memory = std::pmr::new_delete_resource();
  const bool copied = succeeds([&] { run_somehow(dice, src, dst, options, apart); });
  REQUIRE(copied == expected.has_value());
  if (copied) {
    const Bytes actual = *gather(dst, dst.shape());
    const bool moved = src.dtype() == type && options.scale.index() == 0 && options.shift.index() == 0;
    REQUIRE(actual == *expected || (!moved && differ_only_in_nans(actual, *expected, type)));
    for_each_element(
        dst.shape(), [&](std::byte* to) { std::memcpy(to, &before[to - out.bytes.data()], type.size()); }, dst);
  }
  REQUIRE(out.bytes == before);
}

}  // namespace restride::testing
