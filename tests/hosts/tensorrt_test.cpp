// The TensorRT bridge under a test double, against the same operators on the CPU. Building and
// serialising are tested anywhere, and running where there is a GPU.

#include <dlfcn.h>

#include "core/cuda.h"
#include "hosts/tensorrt_double.h"
#include "support/tensors.h"

namespace tenon::test {
namespace {

using nvinfer1::DataType;
using nvinfer1::PluginField;
using nvinfer1::PluginFieldType;

constexpr const char* kExamples = EXAMPLE_OPS "_tensorrt.so";
constexpr const char* kTests = TEST_OPS "_tensorrt.so";

struct Case {
  const char* library;
  std::string domain;
  std::string name;
  NodeDescription::Attributes attributes;
  /// For each run, the shapes of the inputs that are no weights. The first are the largest.
  std::vector<std::vector<Shape>> runs;
  std::vector<Tensor> weights;
};

const std::vector<std::vector<Shape>> kImages{
    {{2, 70, 33, 40}}, {{1, 3, 4, 4}}, {{2, 7, 5, 9}}, {{0, 3, 4, 4}}};
const NodeDescription::Attributes kBilinear{{"resizeType", int64_t{2}},
                                            {"heightScale", 1.5F},
                                            {"widthScale", 2.0F},
                                            {"halfPixelCenters", int64_t{1}}};
const Case kYoloBox{kExamples,
                    "com.example",
                    "YoloBox",
                    {{"stride", 8.0F}, {"threshold", 0.3F}},
                    {{{2, 27, 20, 12}}, {{1, 27, 3, 4}}},
                    {Tensor::from<float>({3, 2}, {1, 2, 3, 4, 5, 6})}};

/// As `tenon export` writes it.
hosts::Site site_of(const Case& given, DType dtype) {
  const auto entry = dlsym(dlopen(given.library, RTLD_NOW), TENON_PLUGIN_ENTRY);
  const auto operators = hosts::expose(*reinterpret_cast<TenonPluginEntry>(entry)());
  hosts::Site site{*std::ranges::find(operators, given.name, &hosts::Operator::name),
                   {given.attributes}};
  for (const Shape& shape : given.runs[0]) {
    site.description.inputs.push_back({dtype, Shape(shape.size(), NodeDescription::kUnknown)});
  }
  for (const Tensor& weight : given.weights) {
    site.description.inputs.push_back({dtype, weight.shape(), hosts::converted(weight, dtype)});
  }
  return site;
}

/// Without `fields`, from the node's description. That is in float32 whatever the builder picks.
std::unique_ptr<Layer> build(const Case& given, DType dtype,
                             std::optional<std::vector<PluginField>> fields = {}) {
  const NodeDescription node = site_of(given, DType::f32).description;
  const std::vector<std::byte> bytes = to_bytes(node);
  if (!fields) {
    fields.emplace().emplace_back(NodeDescription::kAttribute, bytes.data(), PluginFieldType::kINT8,
                                  bytes.size());
  }
  std::vector<LayerInput> inputs;
  inputs.reserve(node.inputs.size());
  for (const NodeDescription::Input& input : node.inputs) {
    inputs.push_back({dtype == DType::f16 ? DataType::kHALF : DataType::kFLOAT, input.shape,
                      input.constant ? input.shape : given.runs[0][inputs.size()]});
  }
  return std::make_unique<Layer>(*find_creator(given.library, given.domain, given.name), *fields,
                                 inputs);
}

void expect_as_on_cpu(Layer& layer, const Case& given, DType dtype, bool on_gpu) {
  const hosts::Site site = site_of(given, dtype);
  const hosts::Outputs outputs = hosts::infer(site);
  Random random(1);
  for (std::vector<Shape> shapes : given.runs) {
    std::vector<Tensor> inputs;
    for (const NodeDescription::Input& input : site.description.inputs) {
      if (input.constant) shapes.push_back(input.shape);
      inputs.push_back(input.constant.value_or(random.tensor(shapes[inputs.size()], dtype)));
    }
    const std::vector<Tensor> expected =
        hosts::run_with_sizes(*hosts::make_node(site)->prepare(shapes), outputs, inputs);
    const std::vector<Shape> inferred = layer.output_shapes(shapes, expected);
    ASSERT_TRUE(std::ranges::equal(inferred, expected, {}, {}, &Tensor::shape));
    if (!on_gpu) continue;

    for (const bool captured : {false, !hosts::is_staged(site)}) {
      const std::vector<Tensor> actual = layer.run(inputs, captured);
      for (size_t index = 0; index < expected.size(); ++index) {
        EXPECT_TRUE(close(actual.at(index), expected[index], dtype == DType::f16 ? 2e-3 : 1e-5));
      }
    }
  }
}

/// The parameter is whether to run on the GPU, after building.
class LifeCycle : public testing::TestWithParam<bool> {
 protected:
  void SetUp() override {
    if (GetParam() && !has_gpu()) GTEST_SKIP() << "there is no GPU";
    take_log();
  }

  static void expect_right(const Case& given,
                           const std::vector<DType>& dtypes = {DType::f32, DType::f16},
                           const std::optional<std::vector<PluginField>>& fields = {}) {
    for (const DType dtype : dtypes) {
      SCOPED_TRACE(name_of(dtype));
      expect_as_on_cpu(*build(given, dtype, fields), given, dtype, GetParam());
    }
    const bool staged = hosts::is_staged(site_of(given, DType::f32));
    RecordProperty("runs on", staged ? "cpu" : "gpu");
    EXPECT_EQ(take_log().find("has no kernel for the GPU") != std::string::npos, staged);
  }
};

TEST_P(LifeCycle, HardSwish) {
  expect_right({kExamples, "com.example", "HardSwish", {}, kImages});
}

TEST_P(LifeCycle, Interp) {
  expect_right({kExamples, "com.example", "Interp", kBilinear, kImages});
}

TEST_P(LifeCycle, YoloBox) {
  expect_right(kYoloBox, {DType::f32});
  EXPECT_EQ(build(kYoloBox, DType::f32)->output_types(),
            std::vector({DataType::kFLOAT, DataType::kINT64, DataType::kINT32}));
}

TEST_P(LifeCycle, PointwiseInputsBroadcastAndAttributesAreFields) {
  const float gain = 0.5;
  const Case blend{kTests,
                   "test",
                   "Blend",
                   {{"gain", gain}},
                   {{{5, 9, 300}, {9, 300}}, {{3, 1, 5}, {4, 1}}, {{2, 1, 1}, {0, 7}}}};
  expect_right(blend, {DType::f32, DType::f16}, {{{"gain", &gain, PluginFieldType::kFLOAT32, 1}}});
}

TEST_P(LifeCycle, AWeightAndOutputsOfTwoShapes) {
  expect_right(
      {kTests, "test", "Weigh", {}, {{{900, 3}}, {{2, 3}}}, {Tensor::from<float>({3}, {1, 2, 3})}});
}

TEST_P(LifeCycle, StateIsSavedInThePlan) {
  // Restored, Shift takes its amount only from its state.
  const float amount = 5;
  const int32_t rank = 1;
  expect_right({kTests, "test", "Shift", {{"amount", amount}}, {{{1000}}, {{3}}}}, {DType::f32},
               {{{"amount", &amount, PluginFieldType::kFLOAT32, 1},
                 {"tenon_ranks", &rank, PluginFieldType::kINT32, 1}}});
}

INSTANTIATE_TEST_SUITE_P(TensorRtDouble, LifeCycle, testing::Bool(),
                         [](const auto& info) { return info.param ? "run" : "build"; });

std::string failure_of(const Case& given, DType dtype,
                       const std::optional<std::vector<PluginField>>& fields = {}) {
  try {
    build(given, dtype, fields);
  } catch (const InvalidError& error) {
    return error.what();
  }
  return "no failure";
}

#define EXPECT_HOLDS(text, part) EXPECT_PRED_FORMAT2(testing::IsSubstring, part, text)

TEST(TensorRtDouble, FailuresAreLogged) {
  const Case interp{kExamples, "com.example", "Interp", {{"resizeType", int64_t{3}}}, kImages};
  const int32_t rank = 4;
  EXPECT_HOLDS(failure_of(kYoloBox, DType::f16), "YoloBox): it takes only float32");
  EXPECT_HOLDS(failure_of(interp, DType::f32), "resizeType must be");
  EXPECT_HOLDS(failure_of(interp, DType::f32, std::vector<PluginField>()), "tenon export");
  EXPECT_HOLDS(
      failure_of(interp, DType::f32, {{{"tenon_ranks", &rank, PluginFieldType::kINT32, 1}}}),
      "'resizeType', which TensorRT does not pass on");
}

TEST(TensorRtDouble, ADescriptionThatIsCutShortIsRefused) {
  const std::vector<std::byte> bytes = to_bytes(site_of(kYoloBox, DType::f32).description);
  for (int32_t size = 0; size < std::ssize(bytes); ++size) {
    const PluginField field(NodeDescription::kAttribute, bytes.data(), PluginFieldType::kINT8,
                            size);
    EXPECT_HOLDS(failure_of(kYoloBox, DType::f32, {{field}}), "description is damaged");
  }
}

TEST(TensorRtDouble, NamesVersionsAndFieldNames) {
  EXPECT_NE(find_creator(kTests, "test", "Versioned", "3"), nullptr);
  EXPECT_NE(find_creator(kTests, "test.old", "Plus", "2"), nullptr);
  EXPECT_EQ(find_creator(kTests, "test", "Versioned", "1"), nullptr);
  const auto* fields = find_creator(kTests, "test", "Blend")->getFieldNames();
  ASSERT_EQ(fields->nbFields, 4);
  EXPECT_STREQ(fields->fields[1].name, "gain");
}

}  // namespace
}  // namespace tenon::test
