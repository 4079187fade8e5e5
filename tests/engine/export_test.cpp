#include "model_text.h"

namespace tenon::test {
namespace {

constexpr const char* kGraph = R"((float[n, 2] x) => (float[n, 2] y)
    <float[2, 2] w = {1, 2, 3, 4}> { product = MatMul(x, w)  y = Relu(product) })";

TEST(Export, GivesAModelThatLoadsAgain) {
  for (const char* precision : {"fp32", "half"}) {
    const Engine copy = load(to_onnx(load_text(kGraph), {.precision = precision}));
    EXPECT_EQ(copy.inputs().at(0).shape, (std::vector<Dimension>{"n", 2}));
    const Tensors outputs = copy.context().run({{"x", counting({2, 2}, -1)}});
    EXPECT_EQ(elements(outputs.at("y")), (std::vector<float>{0, 0, 7, 10}));
  }
}

TEST(Export, RefusesAnUnknownHost) {
  EXPECT_TRUE(fails_with("not 'other'", [] { to_onnx(load_text(kGraph), {.host = "other"}); }));
}

TEST(Export, PrintsMlir) {
  EXPECT_NE(to_mlir(load_text(kGraph)).find(R"("tenon.matmul"(%0, %1))"), std::string::npos);
}

}  // namespace
}  // namespace tenon::test
