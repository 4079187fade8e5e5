#include "tenon/c_api.h"

#include <unistd.h>

#include <array>

#include "engine/model_text.h"

namespace tenon::test {
namespace {

constexpr const char* kTwoOutputs =
    "(float[n, 2] x) => (float[n, 2] y, bool[n, 2] same) { y = Add(x, x) same = Equal(x, y) }";

class CApi : public testing::Test {
 protected:
  ~CApi() override {
    tenon_context_free(context);
    tenon_engine_free(engine);
  }

  void open(const std::string& graph) {
    const std::string bytes = serialize(graph);
    ASSERT_EQ(tenon_load_bytes(bytes.data(), bytes.size(), nullptr, &engine, &error), TENON_OK)
        << error.message;
    ASSERT_EQ(tenon_context_new(engine, &context, &error), TENON_OK);
  }

  TenonStatus run(const TenonArray& input, const TenonRunOptions* options = nullptr) {
    return tenon_run(context, &input, 1, options, &error);
  }

  std::vector<float> first_result() const {
    const auto* first = static_cast<const float*>(tenon_result(context, 0)->data);
    return {first, first + values.size()};
  }

  testing::AssertionResult says(std::string_view text) const {
    if (std::string_view(error.message).contains(text)) return testing::AssertionSuccess();
    return testing::AssertionFailure() << "the message is: " << error.message;
  }

  TenonEngine* engine = nullptr;
  TenonContext* context = nullptr;
  TenonError error{};
  std::vector<float> values{0, 1, 2, 3};
  const std::array<int64_t, 2> shape{2, 2};
  const TenonArray x{.name = "x", .data = values.data(), .rank = 2, .shape = shape.data()};
};

TEST_F(CApi, DescribesPortsInTheModelsOrder) {
  open(kTwoOutputs);
  ASSERT_EQ(tenon_input_count(engine), 1);
  ASSERT_EQ(tenon_output_count(engine), 2);
  EXPECT_STREQ(tenon_input(engine, 0)->name, "x");
  EXPECT_EQ(tenon_input(engine, 1), nullptr);

  const TenonPort& same = *tenon_output(engine, 1);
  EXPECT_STREQ(same.name, "same");
  EXPECT_EQ(same.dtype, TENON_BOOL);
  EXPECT_EQ(Shape(same.shape, same.shape + same.rank), Shape({-1, 2}));
  EXPECT_STREQ(same.symbols[0], "n");
  EXPECT_EQ(same.symbols[1], nullptr);
  EXPECT_EQ(tenon_dtype_size(TENON_I64), 8);
  EXPECT_EQ(tenon_dtype_size(-1), 0);
}

TEST_F(CApi, AResultOutlivesTheEngineAndFeedsTheNextRun) {
  open(kTwoOutputs);
  tenon_engine_free(std::exchange(engine, nullptr));
  EXPECT_EQ(tenon_result(context, 0), nullptr);
  ASSERT_EQ(run(x), TENON_OK);
  EXPECT_EQ(first_result(), std::vector<float>({0, 2, 4, 6}));
  EXPECT_STREQ(tenon_result(context, 1)->name, "same");
  EXPECT_EQ(tenon_result(context, 2), nullptr);

  TenonArray state = *tenon_result(context, 0);
  state.name = "x";
  ASSERT_EQ(run(state), TENON_OK);
  EXPECT_EQ(first_result(), std::vector<float>({0, 4, 8, 12}));
}

TEST_F(CApi, WritesIntoTheCallersBuffer) {
  open(kTwoOutputs);
  TenonArray y = x;
  y.name = "y";
  const TenonRunOptions options{.struct_size = sizeof options, .buffers = &y, .buffer_count = 1};
  ASSERT_EQ(run(x, &options), TENON_OK);
  EXPECT_EQ(values, std::vector<float>({0, 2, 4, 6}));
  EXPECT_EQ(tenon_result(context, 0)->data, values.data());
}

TEST_F(CApi, SavesAnEngineWithItsMetadata) {
  const std::string path = testing::TempDir() + "tenon-c-" + std::to_string(::getpid());
  load_text(kTwoOutputs).save(path, {{"labels", "cats"}});
  const TenonOptions options{.struct_size = sizeof options, .device = "cpu", .threads = 1};
  for (int round = 0; round < 2; ++round) {
    tenon_engine_free(engine);
    ASSERT_EQ(tenon_load(path.c_str(), &options, &engine, &error), TENON_OK);
    ::unlink(path.c_str());
    EXPECT_STREQ(tenon_metadata(engine, "labels"), "cats");
    EXPECT_EQ(tenon_metadata(engine, "absent"), nullptr);
    if (round == 0) {
      ASSERT_EQ(tenon_save(engine, path.c_str(), &error), TENON_OK);
    }
  }
}

TEST_F(CApi, ALoadThatFailsSaysWhy) {
  EXPECT_EQ(tenon_load("absent.onnx", nullptr, &engine, nullptr), TENON_INVALID);
  const char* plugin = "./absent.so";
  const std::string bytes = serialize(kTwoOutputs);
  constexpr size_t kSize = sizeof(TenonOptions);
  for (const auto& [options, status, text] :
       std::to_array<std::tuple<TenonOptions, TenonStatus, const char*>>({
           {{}, TENON_INVALID, "struct_size is 0"},
           {{.struct_size = kSize, .device = "tpu"}, TENON_UNSUPPORTED, "device 'tpu'"},
           {{.struct_size = kSize, .precision = "tf32"}, TENON_UNSUPPORTED, "precision 'tf32'"},
           {{.struct_size = kSize, .threads = -1}, TENON_INVALID, "threads must be"},
           {{.struct_size = kSize, .plugin_count = 1}, TENON_INVALID, "plugins must not be null"},
           {{kSize, nullptr, nullptr, 0, &plugin, 1}, TENON_INVALID, "absent.so"},
       })) {
    EXPECT_EQ(tenon_load_bytes(bytes.data(), bytes.size(), &options, &engine, &error), status);
    EXPECT_TRUE(says(text));
    EXPECT_EQ(engine, nullptr);
  }
  EXPECT_EQ(tenon_context_new(engine, &context, &error), TENON_INVALID);
  EXPECT_EQ(run(x), TENON_INVALID);
  EXPECT_TRUE(says("the context must not be null"));
}

TEST_F(CApi, ARunThatFailsSaysWhyAndLeavesNoStaleResult) {
  open(kTwoOutputs);
  const auto refuses = [&](auto field, auto value, std::string_view text) {
    ASSERT_EQ(run(x), TENON_OK);
    TenonArray wrong = x;
    wrong.*field = value;
    EXPECT_EQ(run(wrong), TENON_INVALID);
    EXPECT_TRUE(says(text));
    EXPECT_EQ(tenon_result(context, 0), nullptr);
  };
  refuses(&TenonArray::name, "z", "no input 'z'");
  refuses(&TenonArray::name, nullptr, "name must not be null");
  refuses(&TenonArray::data, nullptr, "null pointer");
  refuses(&TenonArray::dtype, TENON_I32, "convert it to float32");
  refuses(&TenonArray::dtype, 99, "input 'x': 99 is no TenonDType");
  refuses(&TenonArray::rank, -1, "the rank cannot be -1");
  refuses(&TenonArray::shape, nullptr, "the shape must not be null");
  refuses(&TenonArray::shape, tenon_input(engine, 0)->shape, "negative");
  refuses(&TenonArray::device, TENON_CUDA, "is on cuda:0");
  refuses(&TenonArray::device, 7, "7 is no TenonDevice");

  const std::array twice{x, x};
  EXPECT_EQ(tenon_run(context, twice.data(), twice.size(), nullptr, &error), TENON_INVALID);
  EXPECT_TRUE(says("input 'x' is given twice"));
}

TEST_F(CApi, ATimeoutStopsAnEndlessLoop) {
  open(R"((float[2, 2] x) => (float[2, 2] y) <bool always = {1}> {
    y = Loop("", always, x) <body = turn (int64 i, bool on, float[2, 2] a)
        => (bool again, float[2, 2] b) { again = Identity(on) b = Neg(a) }> })");
  const TenonRunOptions options{.struct_size = sizeof options, .timeout = 1e-3};
  EXPECT_EQ(run(x, &options), TENON_FAILED);
  EXPECT_TRUE(says("deadline"));
}

}  // namespace
}  // namespace tenon::test
