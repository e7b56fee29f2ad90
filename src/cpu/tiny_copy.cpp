#include "cpu/tiny_copy.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <variant>

#include "cpu/tuning.hpp"

namespace restride::cpu {
namespace {

/// From the first element's address.
struct Offsets {
  std::int64_t from;
  std::int64_t to;
};

/// Short nested loops spend their time on mispredicted ends, so the elements are listed and then moved in one loop.
template <std::size_t Width>
void move_listed(const Offsets* list, std::int64_t count, const std::byte* from, std::byte* to) noexcept {
  for (std::int64_t i = 0; i < count; ++i) std::memcpy(to + list[i].to, from + list[i].from, Width);
}

bool is_plain(const TensorView& src, const TensorView& dst, const CopyOptions& options) noexcept {
  return src.dtype() == dst.dtype() && !src.dtype().is_packed() && src.rank() == dst.rank() && !dst.readonly() &&
         src.device().is_cpu() && dst.device().is_cpu() && src.data() != nullptr && dst.data() != nullptr &&
         options.threads >= 0 && std::holds_alternative<std::monostate>(options.scale) &&
         std::holds_alternative<std::monostate>(options.shift);
}

}  // namespace

bool try_tiny_copy(const TensorView& src, const TensorView& dst, const CopyOptions& options) noexcept {
  const std::int64_t elements = dst.size();
  if (elements == 0 || elements > kMostTinyElements || !is_plain(src, dst, options)) return false;

  const std::int64_t width = src.dtype().size();
  if (width > 8 || !std::has_single_bit(static_cast<std::uint64_t>(width))) return false;

  std::array<Offsets, kMostTinyElements> list;
  list[0] = {0, 0};
  std::int64_t count = 1;
  Bounds src_bounds{0, width};
  std::int64_t dst_end = width;
  for (std::size_t axis = dst.shape().size(); axis-- > 0;) {
    const std::int64_t extent = dst.shape()[axis];
    if (src.shape()[axis] != extent) return false;
    if (extent == 1) continue;
    const Offsets step{src.byte_strides()[axis], dst.byte_strides()[axis]};
    // Rows that follow each other cannot overlap.
    if (step.to < dst_end) return false;
    dst_end += (extent - 1) * step.to;
    src_bounds.begin += (extent - 1) * std::min<std::int64_t>(step.from, 0);
    src_bounds.end += (extent - 1) * std::max<std::int64_t>(step.from, 0);
    if (count == 1) {
      // The loop below would wait for each store in turn.
      for (std::int64_t i = 1; i < extent; ++i) list[i] = {i * step.from, i * step.to};
    } else {
      for (std::int64_t i = count; i < count * extent; ++i) {
        list[i] = {list[i - count].from + step.from, list[i - count].to + step.to};
      }
    }
    count *= extent;
  }

  const auto* const from = static_cast<const std::byte*>(src.data());
  auto* const to = static_cast<std::byte*>(dst.data());
  if (std::less()(from + src_bounds.begin, to + dst_end) && std::less()(to, from + src_bounds.end)) return false;

  if (width == 1) move_listed<1>(list.data(), count, from, to);
  if (width == 2) move_listed<2>(list.data(), count, from, to);
  if (width == 4) move_listed<4>(list.data(), count, from, to);
  if (width == 8) move_listed<8>(list.data(), count, from, to);
  return true;
}

}  // namespace restride::cpu
