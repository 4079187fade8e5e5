#include "cpu/roofline.h"

#include <algorithm>
#include <chrono>
#include <cstring>

#include "base/memory.h"
#include "cpu/kernels/dot.h"
#include "cpu/plan/machine.h"

namespace tenon::cpu {
namespace {

/// The least time of one dot over a panel of the best width, from several tries.
double best_seconds(int64_t rows, int64_t depth, int tries) {
  const DotKernels& kernels = dot_kernels();
  const int64_t columns = int64_t{kernels.best_vectors} * kernels.lanes;
  const size_t floats = depth * (columns + 1) + rows * columns;
  const auto memory = allocate(floats * sizeof(float));
  std::memset(memory.get(), 0, floats * sizeof(float));
  auto* weights = reinterpret_cast<float*>(memory.get());
  const DotCall call{.rows = rows,
                     .columns = columns,
                     .depth = depth,
                     .input = weights + (depth + rows) * columns,
                     .weights = weights,
                     .out = weights + depth * columns,
                     .out_stride = columns};

  std::chrono::duration<double> best{1};
  for (int i = 0; i < tries; ++i) {
    const auto start = std::chrono::steady_clock::now();
    kernels.floats(call);
    best = std::min<decltype(best)>(best, std::chrono::steady_clock::now() - start);
  }
  return best.count();
}

Roofline measure() {
  const DotKernels& kernels = dot_kernels();
  const int64_t columns = int64_t{kernels.best_vectors} * kernels.lanes;
  // Many rows on a panel in L1 are bound by arithmetic, and one row on a long panel by reading it.
  const int64_t rows = int64_t{32} * kernels.tile_rows;
  const int64_t depth = 4096 / columns;
  const int64_t bytes = 8 * Machine::detect(1).l2_bytes;
  return {2.0 * static_cast<double>(rows * columns * depth) / best_seconds(rows, depth, 1000),
          static_cast<double>(bytes) / best_seconds(1, bytes / 4 / columns, 20)};
}

}  // namespace

const Roofline& Roofline::measured() {
  static const Roofline roofline = measure();
  return roofline;
}

}  // namespace tenon::cpu
