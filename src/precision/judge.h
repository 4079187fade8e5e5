#pragma once

#include "ops/model.h"
#include "tenon/precision.h"

namespace tenon::precision {

/// Measures variants of a float model against that model.
class Judge {
 public:
  /// The arguments must outlive it.
  Judge(const ops::Model& model, const Samples& samples, const Options& options);

  /// The worst error, over these samples together, of the model's outputs if it has this body.
  /// Where a choice such as a top-k or an NMS leads to an output, the scores count instead.
  double error(ops::Body body, std::span<const int64_t> samples);

 private:
  struct Case {
    Tensors inputs;
    Tensors expected;
  };

  Engine engine_of(ops::Body body) const;
  Case case_at(int64_t sample);

  const ops::Model& model_;
  const Samples& samples_;
  const Options& options_;
  std::vector<std::string> measured_;
  Context floats_;
  std::map<int64_t, Case> cache_;
  size_t cached_bytes_ = 0;
};

/// Runs a sample. An error says which it was.
Tensors run_sample(Context& context, const Tensors& inputs, int64_t sample);

}  // namespace tenon::precision
