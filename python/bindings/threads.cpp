#include "threads.hpp"

#include <limits>

#include "bindings.hpp"
#include "cpu/thread_count.hpp"
#include "public_function.hpp"
#include "python_function.hpp"
#include "restride/restride.hpp"

namespace restride::python {
namespace {

nb::object set_thread_count(nb::handle count) {
  set_num_threads(to_thread_count(count, "set_num_threads"));
  return nb::none();
}

nb::object thread_count() {
  notice_worker_process();
  return nb::int_(get_num_threads());
}

}  // namespace

void LongWork::begin(CpuThreads threads) {
  if (threads == CpuThreads::possible) notice_worker_process();
  thread_ = PyEval_SaveThread();
}

void LongWork::end() noexcept {
  wait_if_exiting([this] { PyEval_RestoreThread(thread_); });
}

void notice_worker_process() {
  static PythonFunction in_worker("restride._libraries", "in_data_loader_worker");
  if (to_bool(in_worker())) cpu::mark_worker_process();
}

int to_thread_count(nb::handle value, const char* operation) {
  const std::int64_t count = to_integer(value, operation, "threads");
  if (count < 1) fail(ErrorCode::invalid_argument, operation, ": threads is ", count, ", not at least 1");
  return static_cast<int>(std::min<std::int64_t>(count, std::numeric_limits<int>::max()));
}

std::shared_ptr<const void> share(nb::handle object) {
  return {object.inc_ref().ptr(), [](PyObject* last) {
            if (Py_IsInitialized() == 0) return;
            const PyGILState_STATE state = wait_if_exiting(PyGILState_Ensure);
            Py_DECREF(last);
            PyGILState_Release(state);
          }};
}

void bind_threads(nb::module_& module) {
  def_public<set_thread_count>(module,
                               "set_num_threads(n)\n--\n\n"
                               "Sets the most threads that a copy uses unless it is given `threads`.");
  def_public<thread_count>(
      module,
      "get_num_threads()\n--\n\n"
      "The most threads that a copy uses by default.\n\n"
      "The first that applies: what was set, RESTRIDE_NUM_THREADS, 1 in a forked child or a DataLoader worker, "
      "OMP_NUM_THREADS, the cores that affinity and cgroup quota allow.");
}

}  // namespace restride::python
