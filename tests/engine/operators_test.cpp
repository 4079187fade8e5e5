// Operators that the program itself defines. Plugins are tested through Python.

#include <bit>

#include "engine/model_text.h"
#include "expr/evaluate.h"
#include "graph/reference.h"
#include "plugin/custom.h"
#include "tenon/op.h"

namespace tenon::test {
namespace {

TENON_POINTWISE("ai.onnx", "Cube", [](auto x) { return x * x * x; });

const std::string kCube = "(float[2] x) => (float[2] y) { y = Cube(x) }";

TEST(Operators, ThoseOfTheProgramAreGivenByDefault) {
  const Tensors outputs = load_text(kCube).context().run({{"x", counting({2}, 2)}});
  EXPECT_EQ(elements(outputs.at("y")), (std::vector<float>{8, 27}));
  EXPECT_TRUE(
      fails_with<UnsupportedError>("lacks: Cube", [] { load_text(kCube, {.operators = {}}); }));
}

TEST(Operators, TwoOfOneNameAndVersionClash) {
  Options options;
  options.operators.push_back(op::pointwise("", "Cube", [](auto x) { return x; }));
  EXPECT_TRUE(fails_with("version 1 of Cube is defined twice", [&] { load_text(kCube, options); }));
}

TEST(Operators, AreCheckedAgainstAReference) {
  OperatorCheck check{.name = "Cube", .inputs = {{.shape = {"n", 3}}}};
  check.reference = [](const std::vector<Tensor>& inputs) {
    std::vector<double> values = elements<double>(inputs[0]);
    for (double& value : values) value = value * value * value;
    return std::vector{Tensor::from(inputs[0].shape(), values)};
  };
  EXPECT_EQ(check_operator(check).passed.size(), 4);
  check.reference = [](const std::vector<Tensor>& inputs) { return inputs; };
  EXPECT_TRUE(fails_with("but the reference gives", [&] { check_operator(check); }));
}

/// Gives an output of its input's type, and one that holds the scale of each channel.
struct Scales {
  static void validate(const op::Node& node, const op::Signature& signature) {
    signature.set_input_layout(0, op::Layout::channels_last);
    signature.add_output(node.input(0), op::Layout::channels_last);
    signature.add_output({DType::f32, {node.input(0).shape[1]}});
  }
  void run(const op::Run& run) const {
    const TenonQuantization* given = run.input(0).quantization();
    op::require(given != nullptr && given->axis == 1, "the channels are not quantised");
    std::copy_n(given->scales, given->count, run.output(1).values<float>().begin());
  }
};

TEST(Operators, SeeQuantisationOnTheirOwnAxes) {
  const Type type{DType::i8, {1, 2, 3}, Quantization{{0.5F, 2}, {0, 1}, 1}};
  const Type stored{DType::i8, {1, 3, 2}, Quantization{{0.5F, 2}, {0, 1}, 2}};
  const prim::Custom custom =
      plugin::make_custom(op::native<Scales>("test", "Scales"), {}, {{type}});
  EXPECT_EQ(custom.results[0], stored);
  const std::vector<Tensor> outputs =
      evaluate(custom, std::array{&stored}, std::array{Tensor(DType::i8, {1, 3, 2})});
  EXPECT_EQ(elements(outputs[1]), (std::vector<float>{0.5F, 2}));
}

TEST(Operators, ScaledSizesReadAScaleAsAFraction) {
  EXPECT_EQ(op::scaled(10, 0.7F).known(), 7);
  EXPECT_EQ(op::scaled(9, 1.0F / 3).known(), 3);
  EXPECT_EQ(op::scaled(7, 2.5F).known(), 17);
  EXPECT_TRUE(fails_with("a scale must lie", [] { op::scaled(1, 0); }));
}

TEST(Operators, HalfConvertsAsTenonDoes) {
  for (uint32_t bits = 0; bits <= 0xffff; ++bits) {
    const auto half = std::bit_cast<op::Half>(static_cast<uint16_t>(bits));
    float wide = 0;
    expr::convert(DType::f16, &half, DType::f32, &wide, 1);
    if (std::isnan(wide)) {
      ASSERT_TRUE(std::isnan(static_cast<float>(half)) &&
                  std::isnan(static_cast<float>(op::Half(wide))));
      continue;
    }
    ASSERT_EQ(std::bit_cast<uint32_t>(static_cast<float>(half)), std::bit_cast<uint32_t>(wide));
    if (std::isinf(wide)) continue;
    // Each value, and the floats at and around the tie that follows a normal one.
    for (const uint32_t step : {0, 0xfff, 0x1000, 0x1001, 0x400000}) {
      const auto value = std::bit_cast<float>(std::bit_cast<uint32_t>(wide) + step);
      uint16_t expected = 0;
      expr::convert(DType::f32, &value, DType::f16, &expected, 1);
      ASSERT_EQ(std::bit_cast<uint16_t>(op::Half(value)), expected) << value;
    }
  }
}

}  // namespace
}  // namespace tenon::test
