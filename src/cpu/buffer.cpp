#include "cpu/buffer.hpp"

#include <sys/mman.h>

#include <new>

#include "plan/footprint.hpp"
#include "restride/error.hpp"

namespace restride::cpu {
namespace {

/// Faulting a large buffer in by small pages takes several times as long as filling it.
void ask_for_huge_pages([[maybe_unused]] void* memory, [[maybe_unused]] std::size_t bytes) noexcept {
#ifdef MADV_HUGEPAGE
  constexpr std::size_t kHugePage = std::size_t{2} << 20;
  if (std::align(kHugePage, kHugePage, memory, bytes) != nullptr) {
    madvise(memory, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
  }
#endif
}

}  // namespace

Buffer::Buffer(std::int64_t bytes, std::pmr::memory_resource* resource) {
  const Release release{resource != nullptr ? resource : std::pmr::new_delete_resource(), bytes};
  const auto size = static_cast<std::size_t>(bytes);
  try {
    memory_ = {static_cast<std::byte*>(release.resource->allocate(size, plan::kLineBytes)), release};
  } catch (const std::bad_alloc&) {
    detail::fail(ErrorCode::out_of_memory, "copy: cannot allocate ", bytes, " bytes of working memory");
  }
  if (resource == nullptr) ask_for_huge_pages(data(), size);
}

void Buffer::Release::operator()(std::byte* memory) const noexcept {
  resource->deallocate(memory, static_cast<std::size_t>(bytes), plan::kLineBytes);
}

}  // namespace restride::cpu
