// Loading, plans, outputs' memory, threads and profiles.

#include <algorithm>
#include <thread>

#include "engine/model_text.h"
#include "support/tensors.h"

namespace tenon::test {
namespace {

constexpr const char* kDouble = "(float[n, 2] x) => (float[n, 2] y) { [twice] y = Add(x, x) }";

bool doubles(Context& context, int64_t rows, float first = 0) {
  const Tensor x = counting({rows, 2}, first);
  const Tensor y = context.run({{"x", x}}).at("y");
  std::vector<float> expected = elements(x);
  for (float& value : expected) value *= 2;
  return y.shape() == x.shape() && elements(y) == expected;
}

TEST(Engine, DescribesItself) {
  const Engine engine = load_text(kDouble, {.threads = 1});
  ASSERT_EQ(engine.inputs().size(), 1U);
  EXPECT_EQ(engine.inputs()[0].name, "x");
  EXPECT_EQ(engine.inputs()[0].dtype, DType::f32);
  EXPECT_EQ(engine.inputs()[0].shape, (std::vector<Dimension>{"n", int64_t{2}}));
  EXPECT_EQ(engine.outputs().at(0).name, "y");
  EXPECT_EQ(engine.outputs().at(0).shape, engine.inputs()[0].shape);
  EXPECT_EQ(engine.threads(), 1);
  EXPECT_FALSE(engine.instruction_set().empty());
  EXPECT_NE(engine.graph_text().find("map"), std::string::npos);
  EXPECT_EQ(engine.primitive_counts(), (std::map<std::string, int>{{"map", 1}}));
}

TEST(Engine, RefusesOptionsThatItCannotMeet) {
  const auto loading = [](const Options& options) { return [=] { load_text(kDouble, options); }; };
  EXPECT_TRUE(fails_with<UnsupportedError>("device 'tpu'", loading({.device = "tpu"})));
  EXPECT_TRUE(fails_with<UnsupportedError>("precision 'tf32'", loading({.precision = "tf32"})));
  EXPECT_TRUE(fails_with("threads", loading({.threads = -1})));
  EXPECT_TRUE(fails_with("threads", loading({.threads = 1'000'000})));
  EXPECT_TRUE(fails_with("max_plans", loading({.max_plans = 0})));
  EXPECT_TRUE(fails_with<Error>("absent.onnx", [] { load("absent.onnx"); }));
}

TEST(Engine, PlansEachShapeOnceForAllContexts) {
  const Engine engine = load_text(kDouble);
  for (int repeat = 0; repeat < 2; ++repeat) {
    Context context = engine.context();
    for (const int64_t rows : {3, 0, 20'000, 1, 3}) EXPECT_TRUE(doubles(context, rows)) << rows;
    EXPECT_EQ(engine.cached_plans(), 4U);
  }
}

TEST(Engine, KeepsABoundedNumberOfPlans) {
  const Engine engine = load_text(kDouble, {.max_plans = 5});
  Context context = engine.context();
  for (size_t run = 0; run < 60; ++run) {
    EXPECT_TRUE(doubles(context, static_cast<int64_t>(run % 20)));
    EXPECT_EQ(engine.cached_plans(), std::min<size_t>(run + 1, 5));
  }
}

TEST(Engine, ServesManyThreadsWhilePlansComeAndGo) {
  const Engine engine = load_text(kDouble, {.threads = 2, .max_plans = 3});
  std::vector<std::jthread> callers;
  callers.reserve(4);
  for (int caller = 0; caller < 4; ++caller) {
    callers.emplace_back([&engine, caller] {
      Random random(caller);
      Context context = engine.context();
      for (int run = 0; run < 50; ++run) {
        const auto rows = random.pick<int64_t>({1, 7, 100, 9'000, 10'000});
        EXPECT_TRUE(doubles(context, rows, static_cast<float>(caller * 100 + run)));
      }
    });
  }
}

TEST(Outputs, OutliveLaterRunsAndTheEngine) {
  // Large enough for their memory to be of the kind that is reused.
  const Shape shape{300'000, 2};
  std::vector<Tensor> kept;
  {
    Context context = load_text(kDouble).context();
    for (const float first : {0.F, 1.F, 2.F}) {
      kept.push_back(context.run({{"x", counting(shape, first)}}).at("y"));
      context.run({{"x", counting(shape, 9)}});
    }
  }
  for (int i = 0; i < 3; ++i) EXPECT_EQ(kept[i].values<float>()[0], 2 * i);
}

TEST(Outputs, ShareMemoryWithNothing) {
  Context context = load_text(R"(
    (float[2] x) => (float[2] same, float[2] fixed, float[2] first, float[2] second) {
      same = Identity(x)
      fixed = Constant<value = float[2] {5, 6}>()
      first = Neg(x)
      second = Identity(first)
    })")
                        .context();
  const Tensor x = counting({2}, 1);
  const std::map<std::string, std::vector<float>> expected{
      {"same", {1, 2}}, {"fixed", {5, 6}}, {"first", {-1, -2}}, {"second", {-1, -2}}};
  for (int run = 0; run < 2; ++run) {
    for (const auto& [name, output] : context.run({{"x", x}})) {
      EXPECT_EQ(elements(output), expected.at(name)) << name;
      std::ranges::fill(output.values<float>(), 99.F);
    }
  }
}

TEST(Profile, GivesEachStepItsNodesAndTime) {
  Context context = load_text(kDouble).context();
  const Tensors inputs{{"x", counting({1000, 2})}};
  const std::vector<ProfiledStep> steps = context.profile(inputs, 3);
  ASSERT_EQ(steps.size(), 1U);
  EXPECT_EQ(steps[0].nodes, std::vector<std::string>{"twice"});
  EXPECT_EQ(steps[0].operators, std::vector<std::string>{"Add"});
  EXPECT_EQ(steps[0].bytes, 16'000);
  EXPECT_GT(steps[0].seconds, 0);
  EXPECT_GT(steps[0].floor_seconds, 0);
  EXPECT_TRUE(fails_with("at least one run", [&] { context.profile(inputs, 0); }));
}

}  // namespace
}  // namespace tenon::test
