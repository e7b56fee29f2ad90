// Host memory for results.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>

#include "element_type.hpp"
#include "restride/tensor_view.hpp"

namespace restride::python {

/// A cache line, the widest vector, and what JAX needs to adopt memory without a copy.
inline constexpr std::size_t kResultAlignment = 64;

/// Results from this size on ask for huge pages, which fault in several times as fast. A smaller one may not hold one.
inline constexpr std::int64_t kHugePageResultBytes = std::int64_t{4} << 20;

struct Free {
  void operator()(void* block) const noexcept { std::free(block); }
};
using Allocation = std::unique_ptr<void, Free>;

[[nodiscard]] inline std::int64_t result_bytes(const Layout& layout, const ElementType& type) {
  std::int64_t bytes = 0;
  if (!detail::try_mul(layout.size(), type.dtype.size(), bytes)) {
    fail(ErrorCode::overflow, "the size in bytes of ", type, " ", layout.shape(), " does not fit in 64 bits");
  }
  return bytes;
}

/// Aligned, untouched memory for a dense layout.
[[nodiscard]] inline Allocation allocate_result(const Layout& layout, const ElementType& type) {
  const std::int64_t bytes = result_bytes(layout, type);
  void* block = nullptr;
  if (posix_memalign(&block, kResultAlignment, std::max<std::size_t>(bytes, 1)) != 0) {
    fail(ErrorCode::out_of_memory, "cannot allocate ", bytes, " bytes for ", type, " ", layout.shape());
  }
  return Allocation(block);
}

/// For a new, dense result that has not been touched. Only advice: the result is the same if it is not taken.
inline void ask_for_huge_pages([[maybe_unused]] const TensorView& result) noexcept {
#ifdef MADV_HUGEPAGE
  const std::int64_t bytes = result.byte_bounds().end;
  if (bytes < kHugePageResultBytes || result.device().type != DeviceType::cpu) return;
  const auto page = static_cast<std::uintptr_t>(getpagesize());
  const auto first = reinterpret_cast<std::uintptr_t>(result.data());
  madvise(reinterpret_cast<void*>(first - first % page), first % page + bytes, MADV_HUGEPAGE);
#endif
}

}  // namespace restride::python
