#pragma once

#include <vector>

#include "cpu/random_graph.h"
#include "cuda/target.h"
#include "graph/backend.h"

// Checks of static graphs on the GPU. Most of their time is compilation, so they run beside the
// test that starts them, and their failures are reported when it ends.

namespace tenon::test {

/// How a graph is planned.
struct Mode {
  cuda::Precision precision = cuda::Precision::fp32;
  bool exact = true;
  /// Given to the back end as an engine file would.
  std::vector<Blob> blobs;
};

struct Results {
  std::vector<Tensor> outputs;
  /// Of the steps.
  std::vector<std::string> kernels;
};

/// Runs the graph, with outputs like `models`. It expects that a second run gives the same bits,
/// that the inputs stay as they were, and that nothing around an input or output is touched.
Results run_on_gpu(const Graph& graph, const std::vector<Tensor>& inputs,
                   const std::vector<Tensor>& models, const Mode& mode = {});

/// Expects that the GPU gives what the reference does. The first graph of a test is tried in every
/// mode, and the others in one each, by turns. At half precision, products get more tolerance.
void expect_matches_on_gpu(const Graph& graph, const std::vector<Tensor>& inputs, double tolerance);

/// The same, with the tolerance of the result's type if there is none.
void expect_matches_on_gpu(RandomGraph& graph, ValueId result,
                           std::optional<double> tolerance = {});

/// The same in one mode, which must have a step whose name includes `kernel`.
void expect_matches_on_gpu(const Graph& graph, const std::vector<Tensor>& inputs, const Mode& mode,
                           const std::string& kernel = "");

/// Runs `check` beside the test.
void start_check(std::function<void()> check);
/// Waits for all that were started.
void finish_checks();

DType random_dtype(Random& random);
DType random_float_dtype(Random& random);

}  // namespace tenon::test
