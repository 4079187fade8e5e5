#pragma once

#include <functional>
#include <string>
#include <vector>

#include "graph/graph.h"
#include "support/tensors.h"

namespace tenon::test {

/// Calls `check` with dispatch pinned to each instruction set that is built and that this CPU has.
void for_each_target(const std::function<void()>& check);

/// How many of a test's `all` random cases to try: the percentage in TENON_TEST_PERCENT, if that is
/// set, as it is under an emulator.
int trials(int all);

/// One tensor for each input of a static graph.
std::vector<Tensor> random_inputs(const Graph& graph, Random& random);

/// Runs a static graph on the CPU back end, on every target with 1 and 3 threads, and compares with
/// the reference. It also checks that a second run gives the same bits, that the inputs stay as
/// they were, and that nothing around an input or output is touched. Returns the kernels of the
/// steps of all those plans, each name once, in order of appearance.
std::vector<std::string> expect_matches_reference(const Graph& graph,
                                                  const std::vector<Tensor>& inputs,
                                                  double tolerance = 2e-5);

/// If set, `expect_matches_reference` also gives its arguments to this, for another back end.
inline std::function<void(const Graph&, const std::vector<Tensor>&, double tolerance)> also_check;

bool any_contains(const std::vector<std::string>& kernels, std::string_view part);

/// Succeeds if `kernel` is among `kernels`, and the reference is not.
testing::AssertionResult ran(const std::vector<std::string>& kernels, const std::string& kernel);

}  // namespace tenon::test
