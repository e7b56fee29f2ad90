// Hands out pieces of a worker's scratch memory.
#pragma once

#include <cassert>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <type_traits>

#include "cpu/tuning.hpp"
#include "plan/footprint.hpp"

namespace restride::cpu {

/// Never frees and never fails: whoever takes from one also says, beforehand, the most that it may take.
class Arena {
 public:
  /// `memory` may have any alignment.
  Arena(void* memory, std::int64_t bytes) noexcept : next_(memory), left_(static_cast<std::size_t>(bytes)) {}

  /// The most that `take<T>(count)` uses up.
  template <class T>
  [[nodiscard]] static constexpr std::int64_t room_for(std::int64_t count) noexcept {
    return count * static_cast<std::int64_t>(sizeof(T)) + plan::kLineBytes;
  }

  /// Uninitialised, and aligned to a cache line.
  template <class T>
    requires std::is_trivially_destructible_v<T>
  [[nodiscard]] T* take(std::int64_t count) noexcept {
    const std::size_t bytes = static_cast<std::size_t>(count) * sizeof(T);
    void* const piece = std::align(plan::kLineBytes, bytes, next_, left_);
    assert(piece != nullptr);
    next_ = static_cast<std::byte*>(piece) + bytes;
    left_ -= bytes;
    return static_cast<T*>(piece);
  }

  /// The most that `take_staging(bytes)` uses up.
  [[nodiscard]] static constexpr std::int64_t room_for_staging(std::int64_t bytes) noexcept {
    return bytes + kPageBytes + 3 * plan::kLineBytes;
  }

  /// A buffer with a readable line on either side. It starts a page, so that as few stores as can be straddle two.
  [[nodiscard]] std::byte* take_staging(std::int64_t bytes) noexcept {
    static_cast<void>(take<std::byte>(plan::kLineBytes));
    std::align(kPageBytes, static_cast<std::size_t>(bytes), next_, left_);
    return take<std::byte>(bytes + plan::kLineBytes);
  }

  template <class T>
  [[nodiscard]] std::span<const T> keep(std::span<const T> items) noexcept {
    T* const kept = take<T>(static_cast<std::int64_t>(items.size()));
    std::uninitialized_copy(items.begin(), items.end(), kept);
    return {kept, items.size()};
  }

 private:
  void* next_;
  std::size_t left_;
};

}  // namespace restride::cpu
