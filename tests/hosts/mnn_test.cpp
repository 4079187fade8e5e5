// The example operators inside the real MNN, against Tenon.

#include <onnx/defs/parser.h>

#include <MNN/expr/ExprCreator.hpp>
#include <MNN/expr/Module.hpp>
#include <cstring>

#include "mnn/plugin_node.h"
#include "support/tensors.h"
#include "tenon/tenon.h"

namespace tenon::test {
namespace {

using namespace MNN::Express;

Tensors run_in_tenon(const std::string& graph, const Tensor& x) {
  const std::string text = R"(<ir_version: 8, opset_import: ["com.example" : 1]> model )" + graph;
  onnx::ModelProto model;
  EXPECT_TRUE(onnx::OnnxParser::Parse(model, text.c_str()).IsOK());
  const std::string bytes = model.SerializeAsString();
  return load(std::as_bytes(std::span(bytes)), {.plugins = {EXAMPLE_OPS ".so"}})
      .context()
      .run({{"x", x}});
}

/// A model of one input, which has been saved and loaded again.
class Model {
 public:
  Model(const std::vector<int>& shape, const std::function<VARPS(VARP)>& make) {
    register_operators(EXAMPLE_OPS "_mnn.so");
    register_operators(TEST_OPS "_mnn.so");
    const VARP x = _Input(shape, NCHW);
    x->setName("x");
    const VARPS outputs = make(x);
    std::vector<std::string> names;
    for (const VARP& output : outputs) output->setName(names.emplace_back(names.size() + 1, 'y'));
    const std::vector<int8_t> bytes = Variable::save(outputs);
    module_.reset(
        Module::load({"x"}, names, reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size()));
  }

  /// Empty if MNN fails.
  std::vector<Tensor> run(const Tensor& x) const {
    const VARP input = _Input({x.shape().begin(), x.shape().end()}, NCHW);
    std::memcpy(input->writeMap<float>(), x.data(), x.bytes());
    std::vector<Tensor> results;
    for (const VARP& output : module_->onForward({input})) {
      const Variable::Info& info = *output->getInfo();
      const Tensor& result =
          results.emplace_back(info.type == halide_type_of<float>() ? DType::f32 : DType::i32,
                               Shape(info.dim.begin(), info.dim.end()));
      std::memcpy(result.data(), output->readMap<void>(), result.bytes());
    }
    return results;
  }

 private:
  std::unique_ptr<Module> module_;
};

/// Each test runs with plain inputs, and with MNN's packed channels.
class Mnn : public testing::TestWithParam<Dimensionformat> {
 protected:
  static Model one_node(const std::string& type, const PluginAttributes& attributes = {}) {
    return {{1, 3, 4, 4}, [&](const VARP& x) -> VARPS {
              return {_Convert(plugin_node(type, {_Convert(x, GetParam())}, attributes)[0], NCHW)};
            }};
  }

  void expect_as_in_tenon(const Model& model, const std::string& node) {
    for (const Shape& shape : {Shape{1, 3, 4, 4}, {2, 7, 5, 9}, {1, 70, 33, 3}}) {
      const Tensor x = random_.tensor(shape);
      const Tensors expected =
          run_in_tenon("(float[n, c, h, w] x) => (float[n, c, i, j] y) { y = " + node + "(x) }", x);
      EXPECT_TRUE(close(model.run(x).at(0), expected.at("y"), 1e-6));
    }
  }

  Random random_{1};
};

TEST_P(Mnn, HardSwish) {
  expect_as_in_tenon(one_node("com.example::HardSwish"), "com.example.HardSwish");
}

TEST_P(Mnn, Interp) {
  expect_as_in_tenon(
      one_node("com.example::Interp", {{"resizeType", 2},
                                       {"heightScale", 1.5F},
                                       {"widthScale", 2.0F},
                                       {"halfPixelCenters", 1},
                                       {"ctm", 0}}),
      "com.example.Interp<resizeType=2, heightScale=1.5, widthScale=2.0, halfPixelCenters=1>");
}

TEST_P(Mnn, YoloBoxFillsTheStartOfItsOutputsAndSaysHowFar) {
  const std::vector<float> anchors{1, 2, 3, 4, 5, 6};
  const Model model({1, 27, 4, 4}, [&](const VARP& x) {
    return plugin_node("com.example::YoloBox",
                       {_Convert(x, GetParam()), _Const(anchors.data(), {3, 2}, NCHW)},
                       {{"stride", 8.0F}, {"threshold", 0.5F}}, 3);
  });
  for (const Shape& shape : {Shape{1, 27, 4, 4}, {2, 27, 5, 7}}) {
    const Tensor x = random_.tensor(shape);
    const Tensors expected = run_in_tenon(
        R"((float[n, 27, h, w] x) => (float[k, 5] boxes, int64[k, 2] labels)
           <float[3, 2] anchors = {1, 2, 3, 4, 5, 6}> {
             boxes, labels = com.example.YoloBox<stride=8.0, threshold=0.5>(x, anchors) })",
        x);
    const std::vector<Tensor> actual = model.run(x);
    ASSERT_EQ(actual.size(), 3);
    const int64_t found = actual[2].values<int32_t>()[0];
    ASSERT_GT(found, 0);
    EXPECT_EQ(actual[0].shape(), Shape({x.size() / 9, 5}));
    EXPECT_TRUE(close({DType::f32, {found, 5}, actual[0].data()}, expected.at("boxes"), 0));
    EXPECT_TRUE(std::ranges::equal(actual[1].values<int32_t>().first(found * 2),
                                   expected.at("labels").values<int64_t>()));
    EXPECT_EQ(actual[0].values<float>().back(), 0);
  }
}

TEST_P(Mnn, VersionsAndRenames) {
  const Tensor x = Tensor::from<float>({1, 1, 1, 1}, {10});
  EXPECT_EQ(one_node("test::Versioned@3").run(x).at(0).values<float>()[0], 13);
  EXPECT_EQ(one_node("test.old::Plus@2").run(x).at(0).values<float>()[0], 11);
}

TEST_P(Mnn, ZeroIsOfTheKindThatIsWanted) {
  const Tensor x = Tensor::from<float>({1, 1, 1, 1}, {10});
  EXPECT_EQ(one_node("test::Shift", {{"amount", 0.0F}}).run(x).at(0).values<float>()[0], 10);
}

TEST_P(Mnn, FailuresSayWhy) {
  const auto message = [&](const std::string& type, const PluginAttributes& attributes) {
    testing::internal::CaptureStderr();
    EXPECT_TRUE(one_node(type, attributes).run(random_.tensor({1, 3, 4, 4})).empty());
    return testing::internal::GetCapturedStderr();
  };
  EXPECT_NE(message("com.example::Interp", {{"resizeType", 3}}).find("Interp: resizeType must be"),
            std::string::npos);
  for (const std::string stage : {"validate", "init", "configure", "run"}) {
    EXPECT_NE(message("test::Shift", {{"fault", "throws in " + stage}}).find("Shift: planted"),
              std::string::npos);
  }
  EXPECT_NE(message("test::Ones", {{"count", 1}}).find("must have 2 outputs"), std::string::npos);
}

INSTANTIATE_TEST_SUITE_P(Formats, Mnn, testing::Values(NCHW, NC4HW4));

}  // namespace
}  // namespace tenon::test
