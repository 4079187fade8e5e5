// The caller's inputs and buffers.

#include "engine/arguments.h"

#include "engine/model_text.h"
#include "graph/builder.h"

namespace tenon::test {
namespace {

class Arguments : public testing::Test {
 protected:
  testing::AssertionResult refuses(const Tensors& inputs, const Tensors& out,
                                   std::string_view message) {
    auto result = fails_with(message, [&] { context.run(inputs, out); });
    EXPECT_EQ(elements(context.run(good).at("sum")), (std::vector<float>{10, 12, 14, 16}));
    return result;
  }

  Context context = load_text(R"(
    (float[n, 2] a, float[n, 2] b) => (float[n, 2] sum, float[2, n] flipped) {
      sum = Add(a, b)
      flipped = Transpose(a)
    })")
                        .context();
  Tensor a = counting({2, 2});
  Tensor b = counting({2, 2}, 10);
  Tensors good{{"a", a}, {"b", b}};
};

TEST_F(Arguments, WrongInputsAreNamed) {
  const auto with_b = [&](const Tensor& tensor) { return Tensors{{"a", a}, {"b", tensor}}; };
  EXPECT_TRUE(refuses({{"a", a}}, {}, "input 'b' is missing; it must be float32[n, 2]"));
  EXPECT_TRUE(refuses({{"a", a}, {"c", b}}, {}, "no input 'c'; it has 'a', 'b'"));
  EXPECT_TRUE(refuses(with_b(Tensor(DType::f64, {2, 2})), {}, "but is float64[2, 2]"));
  EXPECT_TRUE(refuses(with_b(counting({4})), {}, "its rank is 1, not 2"));
  EXPECT_TRUE(refuses(with_b(counting({2, 3})), {}, "axis 1 has size 3, not 2"));
  EXPECT_TRUE(refuses(with_b(counting({5, 2})), {}, "node 'sum' (Add)"));

  const Tensor room = counting({8});
  const Tensor odd(DType::f32, {2, 2}, static_cast<char*>(room.data()) + 1);
  EXPECT_TRUE(refuses(with_b(odd), {}, "aligned to 4 bytes"));
}

TEST_F(Arguments, WrongBuffersAreNamed) {
  EXPECT_TRUE(refuses(good, {{"total", counting({2, 2})}}, "no output 'total'"));
  EXPECT_TRUE(refuses(good, {{"sum", counting({4})}}, "must be float32[2, 2], but is float32[4]"));
  EXPECT_TRUE(refuses(good, {{"sum", Tensor(DType::i32, {2, 2})}}, "but is int32[2, 2]"));

  const Tensor room = counting({7});
  const Tensor low(DType::f32, {2, 2}, room.data());
  const Tensor high(DType::f32, {2, 2}, &room.values<float>()[3]);
  EXPECT_TRUE(refuses(good, {{"sum", low}, {"flipped", high}}, "'flipped' and 'sum' overlap"));
}

TEST_F(Arguments, SomeOutputsGoToBuffers) {
  const Tensor buffer(DType::f32, {2, 2});
  const Tensors outputs = context.run(good, {{"sum", buffer}});
  EXPECT_EQ(outputs.at("sum").data(), buffer.data());
  EXPECT_EQ(elements(buffer), (std::vector<float>{10, 12, 14, 16}));
  EXPECT_EQ(elements(outputs.at("flipped")), (std::vector<float>{0, 2, 1, 3}));
}

TEST_F(Arguments, BuffersMayOverlapInputs) {
  context.run(good, {{"sum", a}, {"flipped", b}});
  EXPECT_EQ(elements(a), (std::vector<float>{10, 12, 14, 16}));
  EXPECT_EQ(elements(b), (std::vector<float>{0, 2, 1, 3}));
}

// The importer gives each free dimension its own symbol, so this graph is made by hand.
TEST(Symbols, HaveOneSizeInAllInputs) {
  const Symbol n = Symbol::fresh("n");
  Builder builder;
  builder.input("a", {DType::f32, {Dim(n)}});
  builder.input("b", {DType::f32, {2, Dim(n)}});
  const auto check = [&](int64_t size) {
    return engine::check_inputs(builder.graph(),
                                {{"a", counting({3})}, {"b", counting({2, size})}});
  };
  EXPECT_EQ(check(3), (Bindings{{n.id, 3}}));
  EXPECT_TRUE(fails_with("n is already 3 from input 'a'", [&] { check(4); }));
}

TEST(ShapeRules, AreCheckedOnRealSizes) {
  Context context =
      load_text("(float[1, k] a, float[j, 1] b) => (float[1, 1] y) { [dot] y = MatMul(a, b) }")
          .context();
  const auto run = [&](int64_t k, int64_t j) {
    return elements(context.run({{"a", counting({1, k})}, {"b", counting({j, 1})}}).at("y"));
  };
  EXPECT_TRUE(fails_with("node 'dot' (MatMul)", [&] { run(3, 4); }));
  EXPECT_EQ(run(3, 3), std::vector<float>{5});
}

TEST(Indices, OutOfRangeLeaveTheContextWorking) {
  Context context =
      load_text("(float[4] x, int64[1] i) => (float[1] y) { y = Gather(x, i) }").context();
  const auto run = [&](int64_t index) {
    const Tensors inputs{{"x", counting({4}, 10)}, {"i", Tensor::from<int64_t>({1}, {index})}};
    return elements(context.run(inputs).at("y"));
  };
  EXPECT_THROW(run(4), InvalidError);
  EXPECT_EQ(run(-1), std::vector<float>{13});
}

}  // namespace
}  // namespace tenon::test
