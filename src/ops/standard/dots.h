#pragma once

#include "ops/context.h"

/// ONNX's convolution and matrix product, for the float operators and their integer relatives.
namespace tenon::ops {

struct Operand {
  Array values;
  /// For 8-bit values: none, one, or one per output channel or column of the second operand.
  std::vector<int32_t> zero_points;

  /// `shaped` is `values` as the primitive takes them, and `axis` the one with the channels.
  Array annotate(Array shaped, int axis) const {
    if (zero_points.empty()) return shaped;
    const Quantization quantization{std::vector<float>(zero_points.size(), 1), zero_points,
                                    zero_points.size() > 1 ? std::optional(axis) : std::nullopt};
    return emit(prim::Annotate{quantization}, {shaped});
  }
};

/// Channels first, with the attributes of `node`.
Array convolve(const Context& node, const Operand& image, const Operand& weights,
               std::optional<Array> bias = {});

/// As NumPy's matmul.
Array matmul(const Operand& a, const Operand& b);

}  // namespace tenon::ops
