#pragma once

// What a compiled kernel and the emulator know of each other. Kernels have no standard headers.

namespace emulator {

struct Index {
  unsigned x, y, z;
};

/// The built-in variables of a thread.
struct Position {
  Index thread, block, block_size, grid_size;
};

/// An operand of inline assembly: the bits of an input, or the address of an output.
struct Operand {
  unsigned long long bits;
  void* address;
  int bytes;
};

struct Services {
  /// Of the thread that is running.
  const Position* position;
  /// Runs inline assembly. `parsed` starts as null, and belongs to the statement.
  void (*execute)(const void** parsed, const char* text, const Operand* operands);
  void* (*dynamic_shared)();
  /// The running block's copy of the `__shared__` variable that `key` stands for.
  void* (*static_shared)(const void* key, int bytes);
  unsigned (*shared_address)(const void* pointer);
};

/// A compiled source exports one of these for each `__global__` function, as "emulated_<name>".
struct Kernel {
  void (*run)(const Services* services, void* const* parameters);
  /// Ends with 0.
  const int* parameter_bytes;
  /// From `__launch_bounds__` and `__cluster_dims__`, or else 0.
  int most_threads;
  int cluster;
};

/// What stands in for a cubin is this and then a shared library. No real driver would load it.
struct ImageHeader {
  char magic[8] = {'E', 'M', 'U', 'L', 'A', 'T', 'E', 'D'};
  int architecture = 0;
  int library_bytes = 0;
};

}  // namespace emulator
