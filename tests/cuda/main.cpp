// This program also holds the cases of tests/cpu, whose graphs it checks on the GPU as well.

#include <cstdlib>

#include "cuda/backend.h"
#include "cuda/harness.h"

namespace tenon::test {
namespace {

/// Empty if there is a GPU to use.
std::string why_no_gpu() {
  try {
    cuda::make_backend({});
    return "";
  } catch (const UnsupportedError& error) {
    return error.what();
  }
}

class GpuListener : public testing::EmptyTestEventListener {
  void OnTestStart(const testing::TestInfo& test) override {
    const std::string_view suite = test.test_suite_name();
    if (suite == "Sources" || suite.starts_with("Host")) return;
    static const std::string reason = why_no_gpu();
    if (!reason.empty()) GTEST_SKIP() << reason;
    // It wants the host's very bits of a tanh.
    const bool is_for_cpu = std::string_view(test.name()) == "BytesAreLookedUp";
    also_check = [is_for_cpu](const Graph& graph, const std::vector<Tensor>& inputs,
                              double tolerance) {
      if (!is_for_cpu) expect_matches_on_gpu(graph, inputs, tolerance);
    };
  }

  void OnTestEnd(const testing::TestInfo& /*test*/) override { finish_checks(); }
};

}  // namespace
}  // namespace tenon::test

int main(int argc, char** argv) {
  // A case takes about a thousand times as long as on the CPU, since its kernels are compiled.
  setenv("TENON_TEST_PERCENT", "25", 0);
  testing::InitGoogleTest(&argc, argv);
  testing::UnitTest::GetInstance()->listeners().Append(new tenon::test::GpuListener);
  return RUN_ALL_TESTS();
}
