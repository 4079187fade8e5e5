#pragma once

#include "base/memory.h"
#include "cpu/plan/products/product.h"

namespace tenon::cpu {

/// Many short products on scattered data run slower than one long one.
inline constexpr double kScatteredProducts = 1.15;
/// Weights come from memory once in each run, and only partly while the multipliers work.
inline constexpr double kCyclesPerColdWeightByte = 0.15;

/// Rounded up to an odd number of cache lines, so that positions fall in different cache sets.
constexpr int64_t spread_over_sets(int64_t bytes) {
  return (divide_up(bytes, kCacheLine) | 1) * kCacheLine;
}

/// The work on one image.
struct WinogradCosts {
  WinogradCosts(const Layer& layer, WinogradForm form, const Machine& machine);

  Method method;

  double flops;
  double input_cycles;
  double cycles;
  double weight_bytes;
};

}  // namespace tenon::cpu
