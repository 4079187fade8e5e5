// What an engine may do to the process that it lives in: its memory, its threads and its float
// mode.

#include <array>
#include <cfenv>
#include <ctime>
#include <fstream>
#include <thread>

#include "base/memory_limit.h"
#include "base/recycling.h"
#include "engine/model_text.h"
#include "support/tensors.h"
#include "tenon/export.h"

namespace tenon::test {
namespace {

// Weights that fold and are packed, an arena, a loop, and a size that depends on data.
constexpr const char* kEverything = R"(
  (float[1, 8, h, w] x) => (float[1, 8, h, w] y, int64[4, n] places)
  <int64[4] size = {8, 8, 3, 3}, int64 turns = {9}, float third = {0.3}> {
    ones = ConstantOfShape<value = float[1] {0.01}>(size)
    kernel = Div(ones, third)
    a = Conv<pads = [1, 1, 1, 1]>(x, kernel)
    b = Softmax(a)
    y = Loop<body = turn (int64 i, bool go, float[] old) => (bool on, float[] new) {
      on = Identity(go)
      new = Mul(old, third)
    }>(turns, , b)
    places = NonZero(x)
  })";

class MemoryLimit {
 public:
  explicit MemoryLimit(size_t bytes) { set_memory_limit(bytes); }
  ~MemoryLimit() { set_memory_limit(before_); }

 private:
  size_t before_ = memory_limit();
};

size_t held_memory() {
  release_recycled_memory();
  return claimed_memory();
}

TEST(OutOfMemory, AtAnyPointLeavesTheEngineWorkingAndNothingBehind) {
  const Tensors inputs{{"x", Random(0).tensor({1, 8, 48, 48})}};
  const Options options{.threads = 2};
  const Tensors right = load_text(kEverything, options).context().run(inputs);
  const size_t before = held_memory();
  int failed_loads = 0;
  int failed_runs = 0;
  bool sufficed = false;
  for (size_t room = 0; !sufficed; room += 64 + room / 4) {
    std::optional<Context> context;
    try {
      const MemoryLimit limit(held_memory() + room);
      context = load_text(kEverything, options).context();
      context->run(inputs);
      sufficed = true;
    } catch (const Error& error) {
      ASSERT_TRUE(std::string_view(error.what()).contains("out of memory")) << error.what();
      ++(context ? failed_runs : failed_loads);
    }
    for (const auto& [name, output] : context ? context->run(inputs) : Tensors()) {
      EXPECT_TRUE(close(output, right.at(name), 0)) << name << " with room for " << room;
    }
  }
  EXPECT_GT(failed_loads, 5);
  EXPECT_GT(failed_runs, 5);
  EXPECT_EQ(held_memory(), before);
}

TEST(OutOfMemory, InTheStandardLibraryIsAnErrorOfTenon) {
  Context context = load_text(R"((int64 turns, float x) => (float y) {
    y = Loop<body = turn (int64 i, bool go, float old) => (bool on, float new) {
      on = Identity(go)
      new = Neg(old)
    }>(turns, , x) })")
                        .context();
  Tensors inputs{{"turns", Tensor::from<int64_t>({}, {INT64_MAX})}, {"x", counting({}, 1)}};
  const RunOptions options{.poll = [] { throw std::bad_alloc(); }};
  EXPECT_TRUE(fails_with<Error>("out of memory", [&] { context.run(inputs, {}, options); }));
  inputs["turns"] = Tensor::from<int64_t>({}, {3});
  EXPECT_EQ(elements(context.run(inputs).at("y")), std::vector{-1.F});
}

TEST(FloatMode, OfTheCallerChangesNoResultAndIsLeftAsItWas) {
  const Tensors inputs{{"x", Random(0).tensor({1, 8, 48, 48})}};
  // ONNX's parser of text would be affected.
  const std::vector<std::byte> model = to_onnx(load_text(kEverything));
  const auto run = [&] { return load(model, {.threads = 2}).context().run(inputs).at("y"); };
  const Tensor right = run();

  Tensor result;
  std::jthread([&] {
    std::fesetround(FE_UPWARD);
    feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW);
    result = run();
    EXPECT_TRUE(fails_with("x", [&] { load(model).context().run({}); }));
    volatile float number = 1;
    EXPECT_GT(number + 0x1p-30F, 1);
    number = 0x1p-126F;
    EXPECT_GT(number / 2, 0);
  }).join();
  EXPECT_TRUE(close(result, right, 0));
}

TEST(FloatMode, OfKernelsTakesDenormalsForZeroOnEveryThread) {
  const Tensor x(DType::f32, {1'000'000});
  std::ranges::fill(x.values<float>(), 0x1p-130F);
  const Engine engine = load_text("(float[n] x) => (float[n] y) { y = Add(x, x) }", {.threads = 3});
  EXPECT_EQ(std::ranges::max(elements(engine.context().run({{"x", x}}).at("y"))), 0);
}

int pool_threads() {
  int count = 0;
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
    std::string name;
    std::ifstream(task.path() / "comm") >> name;
    count += name == "tenon" ? 1 : 0;
  }
  return count;
}

/// Whether a time comes in which the whole process uses under a twentieth of one core.
bool comes_to_rest() {
  constexpr int kAttempts = 100;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    const std::clock_t start = std::clock();
    std::this_thread::sleep_for(std::chrono::milliseconds(40));
    if (std::clock() - start < CLOCKS_PER_SEC / 500) return true;
  }
  return false;
}

TEST(Threads, AreSharedByAllEnginesAndSleepWhenThoseAreIdle) {
  std::vector<Context> contexts;
  std::vector<int> counts;
  for (int i = 0; i < 4; ++i) {
    const Engine engine = load_text("(float[n] x) => (float[n] y) { y = Tanh(x) }", {.threads = 3});
    contexts.emplace_back(engine.context()).run({{"x", counting({500'000})}});
    EXPECT_TRUE(comes_to_rest());
    counts.push_back(pool_threads());
  }
  EXPECT_GE(counts.front(), 2);
  EXPECT_EQ(counts.back(), counts.front());
}

TEST(Threads, ManyRunOneEngineWhileItsPlansAndPacksComeAndGo) {
  const Options options{.threads = 2, .max_plans = 4};
  std::vector<Tensors> inputs;
  std::vector<Tensors> right;
  for (const int64_t size : {3, 17, 48, 96}) {
    inputs.push_back({{"x", Random(size).tensor({1, 8, size, 40})}});
    right.push_back(load_text(kEverything, options).context().run(inputs.back()));
  }
  const Engine engine = load_text(kEverything, options);
  std::array<std::jthread, 4> callers;
  for (int seed = 0; std::jthread& caller : callers) {
    caller = std::jthread([&, random = Random(seed++)] mutable {
      // One thread loads an engine of its own, and all of them share the pool.
      Context context =
          (&caller == &callers[0] ? load_text(kEverything, options) : engine).context();
      for (int run = 0; run < 15; ++run) {
        const int64_t which = random.integer(0, std::ssize(inputs) - 1);
        for (const auto& [name, output] : context.run(inputs[which])) {
          EXPECT_TRUE(close(output, right[which].at(name), 0)) << name;
        }
        if (random.chance(0.2)) engine.release_memory();
      }
    });
  }
}

}  // namespace
}  // namespace tenon::test
