#pragma once

#include <Python.h>
#include <cxxabi.h>
#include <nanobind/nanobind.h>
#include <unistd.h>

namespace tenon::python {

/// Before 3.14, an interpreter that is shutting down unwinds any other thread that asks for the
/// GIL, and that aborts the process at the first destructor. Such a thread waits for the end here
/// instead, as it does in later versions.
template <class Work>
auto or_wait_for_exit(const Work& work) {
  try {
    return work();
  } catch (const abi::__forced_unwind&) {
    while (true) pause();
  }
}

/// Calls `work`, which must not touch Python's objects, while other threads run.
template <class Work>
auto without_gil(const Work& work) {
  struct Released {
    PyThreadState* state = PyEval_SaveThread();
    ~Released() {
      or_wait_for_exit([this] { PyEval_RestoreThread(state); });
    }
  };
  const Released released;
  return work();
}

/// Calls `work` with the GIL, whether or not this thread has it.
template <class Work>
auto with_gil(const Work& work) {
  struct Held {
    PyGILState_STATE state = or_wait_for_exit(PyGILState_Ensure);
    ~Held() { PyGILState_Release(state); }
  };
  const Held held;
  return work();
}

/// Throws what a signal's handler raises, such as KeyboardInterrupt.
inline void check_signals() {
  with_gil([] {
    if (PyErr_CheckSignals() != 0) throw nanobind::python_error();
  });
}

}  // namespace tenon::python
