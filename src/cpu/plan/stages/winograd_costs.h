#pragma once

#include "cpu/plan/products/product.h"

namespace tenon::cpu {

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
