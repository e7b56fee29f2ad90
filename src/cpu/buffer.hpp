// Memory that restride owns for a while: scratch and temporaries.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <memory_resource>

namespace restride::cpu {

/// Uninitialised, and aligned to a cache line.
class Buffer {
 public:
  Buffer() = default;
  /// From `resource`, or from the heap if that is null. Throws `Error` if there is not enough.
  Buffer(std::int64_t bytes, std::pmr::memory_resource* resource);

  [[nodiscard]] std::byte* data() const noexcept { return memory_.get(); }
  [[nodiscard]] std::int64_t size() const noexcept { return memory_ ? memory_.get_deleter().bytes : 0; }

 private:
  struct Release {
    std::pmr::memory_resource* resource;
    std::int64_t bytes;

    void operator()(std::byte* memory) const noexcept;
  };

  std::unique_ptr<std::byte, Release> memory_{nullptr, {}};
};

}  // namespace restride::cpu
