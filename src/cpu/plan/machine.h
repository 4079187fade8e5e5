#pragma once

#include <cstdint>

namespace tenon::cpu {

/// When to use the paired kernel, which needs vector adders that work beside the FMAs.
enum class Pairing : uint8_t { never, if_faster, always };

/// What the cost models know of the hardware.
struct Machine {
  int threads = 1;
  /// Floats in a vector.
  int lanes = 4;
  /// Data cache per core.
  int64_t l1_bytes = int64_t{32} << 10;
  int64_t l2_bytes = int64_t{512} << 10;
  Pairing pairing = Pairing::never;
  /// Whether products may round their operands to 16 bits.
  bool allows_half = false;

  static Machine detect(int threads);

  /// Into how many tasks to cut `units` indivisible pieces that take about `cycles` together: one
  /// if sharing would cost more than it gains, else a few per thread, so that threads can even out.
  int64_t tasks_for(int64_t units, double cycles) const;
};

}  // namespace tenon::cpu
