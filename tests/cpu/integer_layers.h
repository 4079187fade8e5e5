#pragma once

#include "cpu/layers.h"

namespace tenon::test {

/// Builds layers on 8-bit integers of either sign, with any zero points.
struct IntegerLayers : Layers {
  using Layers::Layers;

  DType any_type() { return random.pick({DType::u8, DType::i8}); }

  ValueId with_zero_points(ValueId x, int64_t count, bool centred) {
    const int32_t lowest = builder.graph().type(x).dtype == DType::i8 ? -128 : 0;
    Quantization quantization{
        std::vector(count, 1.0F), {}, count > 1 ? std::optional(0) : std::nullopt};
    for (int64_t i = 0; i < count; ++i)
      quantization.zero_points.push_back(
          lowest + static_cast<int32_t>(centred ? 128 : random.integer(0, 255)));
    return builder.add(prim::Annotate{quantization}, {x});
  }

  ValueId sums(ValueId x, int64_t channels, const prim::Conv& conv) {
    const Shape weights{channels, shape(x)[3] / conv.groups, conv.windows[0].size,
                        conv.windows[1].size};
    const ValueId stored = builder.constant(random.tensor(weights, any_type()));
    const Tensor bias(DType::i32, {channels});
    for (int32_t& value : bias.values<int32_t>())
      value = static_cast<int32_t>(random.integer(-9999, 9999));
    return builder.add(
        conv, {with_zero_points(x, 1, false),
               with_zero_points(stored, random.chance() ? 1 : channels, random.chance(0.7)),
               builder.constant(bias)});
  }

  ValueId to_floats(ValueId x) {
    return builder.map({x}, [](auto in) { return cast(in[0], DType::f32); });
  }
  /// By a power of two, so that even ties round as in the reference.
  ValueId requantized(ValueId x) {
    return builder.map({x}, [](auto in) {
      return cast(round(cast(in[0], DType::f32) * 0x1p-10) + 100, DType::u8);
    });
  }
};

inline prim::Conv three_by_three(int64_t groups = 1) {
  return {{{3, 1, 1, 1, 1}, {3, 1, 1, 1, 1}}, groups};
}

}  // namespace tenon::test
