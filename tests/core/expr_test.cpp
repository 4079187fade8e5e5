#include <cmath>

#include "core/helpers.h"
#include "expr/algebra.h"
#include "expr/trace.h"

namespace tenon::test {
namespace {

using expr::Op;
using expr::Traced;

Traced input(int index, DType dtype = DType::f32) {
  return Traced::input(index, dtype);
}

Tensor map(const Traced& result, const std::vector<Tensor>& inputs) {
  return run(prim::Map{finish(result)}, inputs);
}

template <class T>
void expect_binary(Op op, const std::vector<T>& a, const std::vector<T>& b,
                   const std::vector<T>& expected) {
  const Shape shape{std::ssize(a)};
  const std::array operands{input(0, dtype_of<T>()), input(1, dtype_of<T>())};
  EXPECT_TRUE(
      close(map(Traced::apply(op, operands), {Tensor::from(shape, a), Tensor::from(shape, b)}),
            Tensor::from(shape, expected), 0))
      << name_of(op);
}

TEST(Trace, RecordsEachInstructionOnce) {
  const Traced x = input(0);
  EXPECT_EQ(to_string(finish(x * clamp(x + 3, 0, 6))), "x0 * min(max(x0 + 3, 0), 6)");
  EXPECT_EQ(to_string(finish((x + 1) * (input(0) + 1))), "t0 = x0 + 1; t0 * t0");
  EXPECT_EQ(to_string(finish(x - (x - Traced(2) * 3))), "x0 - (x0 - 6)");
}

TEST(Trace, SimplifiesOnlyWhatIsExact) {
  const Traced x = input(0);
  EXPECT_EQ(finish(-(-(x * 1 / 1 - 0))), finish(x));
  EXPECT_EQ(finish(where(Traced(1) < 2, x, exp(x))), finish(x));
  EXPECT_NE(finish(x + 0), finish(x));
  EXPECT_EQ(to_string(finish(x * 0)), "x0 * 0");
}

TEST(Trace, GivesPlainNumbersTheTypeTheyMeet) {
  const Traced half = input(0, DType::f16);
  const expr::Expr scaled = finish(half * where(half < 0, 0.1, 1));
  for (const expr::Instruction& instruction : scaled.code) {
    EXPECT_EQ(instruction.dtype, instruction.op == Op::less ? DType::boolean : DType::f16);
  }
  EXPECT_EQ(finish(half * 0.1).code[1].real, 0.0999755859375);
  EXPECT_TRUE(fails_with("not a value of int32", [] { input(0, DType::i32) * 0.5; }));
  EXPECT_TRUE(fails_with("not a value of uint8", [] { return input(0, DType::u8) < 300; }));
  EXPECT_TRUE(fails_with("float16 and float32", [&] { half + input(1); }));
  EXPECT_TRUE(fails_with("not defined on int64", [] { exp(input(0, DType::i64)); }));
}

TEST(Trace, ComposesByCalling) {
  const expr::Expr inner = finish(max(input(0), 0.25) * input(1));
  EXPECT_EQ(finish(call(inner, std::array{input(0), input(1)})), inner);
  EXPECT_EQ(to_string(finish(call(inner, std::array{Traced(2), exp(input(0))}))), "2 * exp(x0)");
  EXPECT_TRUE(fails_with("must be float32", [&] { call(inner, std::array{input(0, DType::i8)}); }));
}

TEST(Evaluator, MatchesScalarCodeAcrossBlocks) {
  Random random(2);
  const Traced x = input(0);
  const Traced y = input(1);
  const Traced formula = where(x < y, tanh(x) * y, erf(x) + sigmoid(y)) - sqrt(abs(round(4 * x)));
  for (const int64_t count : {1, 7, 512, 1031}) {
    const Tensor a = random.tensor({count});
    const Tensor b = random.tensor({count});
    std::vector<float> expected(count);
    std::ranges::transform(
        a.values<float>(), b.values<float>(), expected.begin(), [](float p, float q) {
          return (p < q ? std::tanh(p) * q : std::erf(p) + 1 / (1 + std::exp(-q))) -
                 std::sqrt(std::abs(std::rint(4 * p)));
        });
    EXPECT_TRUE(close(map(formula, {a, b}), floats({count}, expected), 1e-6));
  }
}

TEST(Evaluator, IntegersAreExactAndNeverTrap) {
  expect_binary<int64_t>(Op::divide, {(1L << 60) + 3, -7, 5, INT64_MIN}, {11, 2, 0, -1},
                         {((1L << 60) + 3) / 11, -3, 0, INT64_MIN});
  expect_binary<int32_t>(Op::divide, {INT32_MIN}, {-1}, {INT32_MIN});
  expect_binary<int64_t>(Op::remainder, {-7, 5, INT64_MIN}, {2, 0, -1}, {-1, 0, 0});
  expect_binary<uint64_t>(Op::divide, {UINT64_MAX, 6}, {2, UINT64_MAX}, {UINT64_MAX / 2, 0});
  expect_binary<int64_t>(Op::pow, {3, -1, 2, 0}, {39, -3, -1, 0}, {4052555153018976267, -1, 0, 1});
  expect_binary<int8_t>(Op::add, {127}, {1}, {-128});
  expect_binary<uint8_t>(Op::shift_left, {3, 3, 3}, {7, 8, 200}, {128, 0, 0});
  expect_binary<int32_t>(Op::shift_right, {-8, -8, 8}, {1, 70, 70}, {-4, -1, 0});
}

TEST(Evaluator, KeepsANanInTheFirstOperand) {
  expect_binary<float>(Op::min, {NAN, 1}, {0, 2}, {NAN, 1});
  expect_binary<float>(Op::max, {NAN, 1}, {0, 2}, {NAN, 2});
}

TEST(Evaluator, KeepsANanBesideAConstantOnEitherSide) {
  const Tensor x = Tensor::from<float>({2}, {std::nanf(""), -2});
  EXPECT_TRUE(close(map(max(0, input(0)), {x}), Tensor::from<float>({2}, {std::nanf(""), 0}), 0));
  EXPECT_TRUE(close(map(min(0, input(0)), {x}), x, 0));
}

TEST(Evaluator, CastsSaturateFromFloatsAndWrapFromIntegers) {
  const Tensor reals = floats({5}, {-1.9F, 300, -1e30F, INFINITY, NAN});
  EXPECT_TRUE(close(map(cast(input(0), DType::i8), {reals}),
                    Tensor::from<int8_t>({5}, {-1, 127, -128, 127, 0})));
  EXPECT_TRUE(close(map(cast(input(0), DType::i64), {reals}),
                    integers({5}, {-1, 300, INT64_MIN, INT64_MAX, 0})));
  const Tensor wide = integers({3}, {256, -1, 0});
  EXPECT_TRUE(close(map(cast(input(0, DType::i64), DType::u8), {wide}),
                    Tensor::from<uint8_t>({3}, {0, 255, 0})));
  EXPECT_TRUE(close(map(!cast(input(0, DType::i64), DType::boolean), {wide}),
                    Tensor::from<bool>({3}, {false, false, true})));
}

TEST(Trace, MayBeOfAnyLength) {
  constexpr int kSteps = 50000;
  const Traced x = input(0);
  Traced sum = x;
  Traced choice = -1;
  for (int step = 0; step < kSteps; ++step) {
    sum = sum + 1;
    choice = where(x == step, step, choice);
  }
  const expr::Expr whole = finish(sum + choice);
  EXPECT_LT(to_string(whole).size(), 50U * kSteps);
  const prim::Map simpler{simplify(whole, find_exact(whole, /*result_is_exact=*/false))};
  EXPECT_TRUE(
      close(run(simpler, {floats({2}, {7, 0.5})}), floats({2}, {kSteps + 14, kSteps - 0.5}), 0));
}

TEST(Evaluator, RoundsToSixteenBitsOnceAndAfterEveryStep) {
  const auto through = [](DType dtype, const std::vector<double>& values) {
    return map(cast(cast(input(0, DType::f64), dtype) + 1, DType::f32),
               {Tensor::from({std::ssize(values)}, values)});
  };
  EXPECT_TRUE(close(through(DType::f16, {2048, 2049.00001, 65520, NAN}),
                    floats({4}, {2048, 2052, INFINITY, NAN}), 0));
  EXPECT_TRUE(close(through(DType::bf16, {256, 258}), floats({2}, {256, 260}), 0));
}

TEST(Evaluator, ConvertsEveryTypeToFloat64AndBack) {
  Random random(3);
  for (int code = 0; code <= static_cast<int>(DType::boolean); ++code) {
    const auto dtype = static_cast<DType>(code);
    const DType wide = dtype == DType::i64 || dtype == DType::u64 ? DType::u64 : DType::f64;
    const Tensor tensor = random.tensor({600}, dtype);
    EXPECT_TRUE(close(map(cast(cast(input(0, dtype), wide), dtype), {tensor}), tensor, 0));
  }
}

}  // namespace
}  // namespace tenon::test
