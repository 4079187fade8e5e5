#pragma once

#include "cpu/plan/stages/stages.h"

namespace tenon::cpu {

/// The work on one image.
struct WinogradCosts {
  WinogradCosts(const Layer& layer, WinogradForm form, int lanes);

  double flops;
  double input_cycles;
  double cycles;
  double weight_bytes;
};

}  // namespace tenon::cpu
