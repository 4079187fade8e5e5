#include "engine/model_text.h"
#include "tenon/cuda.h"

namespace tenon::test {
namespace {

constexpr const char* kRelu = "(float[n] x) => (float[n] y) { y = Relu(x) }";

TEST(Devices, OptionsThatDoNotFitAreRefused) {
  const auto loading = [](const Options& options) {
    return [options] { load_text(kRelu, options); };
  };
  for (const char* device : {"gpu", "cuda:", "cuda:-1", "cuda:0 ", "cuda:99999999999"}) {
    EXPECT_TRUE(fails_with<UnsupportedError>("use 'cpu', 'cuda'", loading({.device = device})));
  }
  EXPECT_TRUE(fails_with<UnsupportedError>("use 'fp32', 'tf32' or 'half'",
                                           loading({.device = "cuda", .precision = "fp8"})));
  EXPECT_TRUE(fails_with<UnsupportedError>("sm_75 is too old",
                                           loading({.device = "cuda", .architecture = "sm_75"})));
  EXPECT_TRUE(fails_with("such as 'sm_80'", loading({.device = "cuda", .architecture = "hopper"})));
  EXPECT_TRUE(fails_with("needs device 'cuda'", loading({.architecture = "sm_90"})));
}

TEST(Devices, AMissingGpuIsAnErrorWithItsReason) {
  const std::string reason = cuda::why_unavailable(999);
  ASSERT_FALSE(reason.empty());
  EXPECT_TRUE(
      fails_with<UnsupportedError>(reason, [] { load_text(kRelu, {.device = "cuda:999"}); }));
}

TEST(Devices, ATensorOnAnotherDeviceIsRefusedUnread) {
  const Tensor here = counting({4});
  const Tensor there(DType::f32, {4}, here.data(), {}, {Device::Kind::cuda, 1});
  Context cpu = load_text(kRelu).context();
  EXPECT_TRUE(fails_with("input 'x' is on cuda:1, but the engine runs on the CPU",
                         [&] { cpu.run({{"x", there}}); }));
  Context gpu = load_text(kRelu, {.device = "cuda", .architecture = "sm_90a"}).context();
  EXPECT_TRUE(fails_with("output 'y' is on cuda:1, but the engine runs on cuda:0",
                         [&] { gpu.run({{"x", here}}, {{"y", there}}); }));
  EXPECT_TRUE(
      fails_with<UnsupportedError>("only compiles for sm_90", [&] { gpu.run({{"x", here}}); }));
}

}  // namespace
}  // namespace tenon::test
