#include "cpu/harness.h"
#include "cpu/plan/dense_map.h"
#include "graph/builder.h"

namespace tenon::test {
namespace {

using expr::Traced;

std::vector<std::string> check(const std::vector<Tensor>& inputs,
                               const Builder::Pointwise& function, double tolerance) {
  Builder builder;
  std::vector<ValueId> values;
  values.reserve(inputs.size());
  for (const Tensor& input : inputs) {
    const Type type{input.dtype(), {input.shape().begin(), input.shape().end()}};
    values.push_back(builder.input("x" + std::to_string(values.size()), type));
  }
  builder.output("y", builder.map(values, function));
  return expect_matches_reference(std::move(builder).finish(), inputs, tolerance);
}

TEST(NarrowMap, SixteenBitFloatsRunOnTheMachine) {
  Random random(0);
  for (const auto& [dtype, step] :
       {std::pair(DType::f16, 0x1p-10), std::pair(DType::bf16, 0x1p-7)}) {
    for (const int64_t columns : {1, 7, 700}) {
      const std::vector inputs{random.tensor({9, columns}, dtype), random.tensor({9, 1}, dtype)};
      const auto function = [](auto in) { return in[0] * sigmoid(in[0]) + in[1]; };
      EXPECT_TRUE(ran(check(inputs, function, 2 * step), "map"));
    }
  }
}

TEST(NarrowMap, ConversionsRoundAsTheReferenceDoes) {
  for (const DType dtype : {DType::f16, DType::bf16}) {
    const Tensor values = expr::every_value(dtype);
    // Products with these fall on ties, between values, and beyond both ends of the range.
    for (const double factor : {1.0, 1.5, 0.3125}) {
      const Traced x = Traced::input(0, dtype);
      const Tensor expected = expr::tabulate(finish(x * factor), dtype);
      for_each_target([&] {
        const void* input = values.data();
        std::vector<uint16_t> results(values.size());
        cpu::map_by_machine(finish(Traced::input(0, DType::f32) * factor), {{dtype}}, {dtype})
            ->run(&input, {results.data(), values.size()});
        const auto* wanted = static_cast<const uint16_t*>(expected.data());
        const int infinity = dtype == DType::f16 ? 0x7C00 : 0x7F80;
        for (size_t i = 0; i < results.size(); ++i) {
          const bool both_nan = (results[i] & 0x7FFF) > infinity && (wanted[i] & 0x7FFF) > infinity;
          if (!both_nan && results[i] != wanted[i]) FAIL() << name_of(dtype) << " bits " << i;
        }
      });
    }
  }
}

TEST(NarrowMap, RoundingsThatMatterAreKept) {
  Random random(0);
  check(
      {random.tensor({999})},
      [](auto in) { return cast(cast(in[0], DType::f16), DType::f32) - in[0]; }, 0);
  check({random.tensor({999}, DType::bf16)}, [](auto in) { return floor(in[0] * 77); }, 0);
}

TEST(NarrowMap, BytesAreLookedUp) {
  Random random(0);
  for (const DType output : {DType::u8, DType::i8, DType::f16, DType::f32, DType::i64}) {
    const auto function = [&](auto in) {
      return cast(tanh(cast(in[0], DType::f32) * 0.01) * 100, output);
    };
    for (const DType input : {DType::u8, DType::i8}) {
      EXPECT_TRUE(ran(check({random.tensor({3, 333}, input)}, function, 0), "map"));
    }
  }
}

}  // namespace
}  // namespace tenon::test
