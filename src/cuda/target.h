#pragma once

#include <cstdint>

namespace tenon::cuda {

enum class Precision : uint8_t {
  fp32,
  tf32,  // dots round their operands to 10 bits
  half,  // values on their way to a dot are stored as float16; all arithmetic on them is in float32
};

/// What planning knows of a GPU. The defaults are those of an H100.
struct Target {
  /// The compute capability, times ten.
  int architecture = 90;
  int multiprocessors = 132;
  /// The most that one block can have.
  int shared_bytes = 227 << 10;
  int64_t l2_bytes = int64_t{50} << 20;
  double bytes_per_second = 3.0e12;
  /// Of dense float16 on the tensor cores.
  double flops_per_second = 800e12;

  /// Also bulk copies, and kernels that start before the one ahead of them has ended.
  bool has_clusters() const { return architecture >= 90; }
  bool has_warpgroup_products() const { return architecture == 90; }
};

}  // namespace tenon::cuda
