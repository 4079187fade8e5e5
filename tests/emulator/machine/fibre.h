#pragma once

#include <memory>

#include "machine/memory.h"

namespace emulator {

/// A function on a stack of its own. `swapcontext` would cost a system call for each switch, and a
/// kernel switches at every shuffle. Only one host thread at a time may use fibres.
class Fibre {
 public:
  Fibre() = default;
  Fibre(Fibre&&) = default;
  Fibre& operator=(Fibre&&) = default;
  ~Fibre() { discard(); }

  bool started() const { return stack_ != nullptr; }
  /// The first `resume` will call `body`, which must not return.
  void start(void (*body)());
  /// Returns when the fibre calls `suspend`.
  void resume();
  void suspend();
  /// Gives up the stack, without unwinding it.
  void discard();

 private:
  std::unique_ptr<GuardedMemory> stack_;
  void* own_top_ = nullptr;
  void* caller_top_ = nullptr;
};

}  // namespace emulator
