// The unit of work that threads share.
#pragma once

#include <type_traits>

namespace restride::cpu {

/// Refers to a `void(int) const noexcept` callable, which must outlive it. Never allocates.
class TaskRef {
 public:
  template <class Task>
    requires std::is_nothrow_invocable_v<const Task&, int>
  TaskRef(const Task& task) noexcept
      : task_(&task), call_([](const void* erased, int i) noexcept { (*static_cast<const Task*>(erased))(i); }) {}

  void operator()(int index) const noexcept { call_(task_, index); }

 private:
  const void* task_;
  void (*call_)(const void*, int) noexcept;
};

}  // namespace restride::cpu
