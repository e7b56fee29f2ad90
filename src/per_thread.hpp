// State that each thread keeps between calls.
#pragma once

#include <utility>

namespace restride {

/// This thread's one `T`. A plain `thread_local` is destroyed before exit handlers and static destructors run, and
/// they may still call the library: here they get a new `T`, which is never freed.
template <class T>
[[nodiscard]] T& per_thread() {
  thread_local T* value = nullptr;
  struct Owner {
    ~Owner() { delete std::exchange(value, nullptr); }
  };
  if (value == nullptr) {
    thread_local const Owner owner;
    value = new T();
  }
  return *value;
}

}  // namespace restride
