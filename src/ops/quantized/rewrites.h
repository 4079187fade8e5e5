#pragma once

#include "base/node_patterns.h"
#include "ops/model.h"

/// Rewrites of a quantised model's main graph. They come before lowering, which would fold a
/// DequantizeLinear of weights into floats.
namespace tenon::ops {

/// Conv, Gemm and MatMul in this domain take the stored values, scale and zero point of each
/// operand, and then the bias. They give floats. The attributes "axis0" and "axis1" are those of
/// the operands' DequantizeLinear.
inline constexpr std::string_view kIntegerDomain = "tenon.integer";
/// QuantizeLinear and DequantizeLinear in this domain pass floats, which saturate but are not
/// rounded.
inline constexpr std::string_view kUnroundedDomain = "tenon.unrounded";

/// ONNX Runtime's own QLinear operators become DequantizeLinear, a float operator and
/// QuantizeLinear. So do the standard's, where they are pinned.
void spell_out_quantized_operators(Model& model, const NodePatterns& pinned);

/// Pinned nodes get their inputs unrounded, and give the model's outputs so. Saturation stays,
/// since quantisers let it do the work of Relu and Clip.
void unround(Model& model, const NodePatterns& pinned);

/// A layer whose operands are both dequantised reads their stored values instead.
void fold_dequantized_layers(Model& model);

/// All three, the last only if the device has fast integer kernels. Throws if a pattern matches no
/// node.
void rewrite_quantized(Model& model, const NodePatterns& pinned, bool integer_layers);

}  // namespace tenon::ops
