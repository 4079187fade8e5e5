#pragma once

#include <span>

#include "graph/graph.h"

namespace tenon::building {

/// While one lives, it limits what all builders of its thread may do, so that a small file cannot
/// keep a load busy for long. Passing a limit throws `UnsupportedError`.
class Allowance {
 public:
  /// A model may work on its `weights`, a number of elements, many times over.
  explicit Allowance(int64_t weights);
  ~Allowance();
  Allowance(const Allowance&) = delete;
  Allowance& operator=(const Allowance&) = delete;

  static void charge_primitive();
  /// Before a primitive is computed on constants.
  static void charge_folding(const Primitive& primitive, std::span<const Tensor> inputs,
                             std::span<const Type> outputs);

 private:
  Allowance* outer_;
  int64_t primitives_ = 0;
  double operations_ = 0;
  double most_operations_;
};

}  // namespace tenon::building
