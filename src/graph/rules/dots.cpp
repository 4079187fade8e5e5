// Convolution, pooling, matrix product and attention.

#include "base/dtype.h"
#include "base/fail.h"
#include "graph/rules/rules.h"

namespace tenon::rules {
namespace {

/// Checks the types of (a, b, bias?) and the length of the bias.
DType dot_dtype(Inputs inputs, const Dim& columns) {
  const DType a = inputs[0]->dtype;
  const DType b = inputs[1]->dtype;
  const bool bytes = is_byte(a) && is_byte(b);
  if (!bytes && (a != b || a == DType::boolean)) {
    invalid("{} cannot be multiplied by {}", name_of(a), name_of(b));
  }
  const DType result = bytes ? DType::i32 : a;
  if (inputs.size() == 3) {
    const Type& bias = *inputs[2];
    check_dtype(bias, result, "the bias");
    if (bias.rank() != 1 || differ(bias.shape[0], columns)) {
      invalid("the bias has shape {} but the output has {} channels", bias.shape, columns);
    }
  }
  return result;
}

/// `Window::extent`, checked.
Dim extent_of(const prim::Window& window) {
  if (window.size < 1 || window.stride < 1 || window.dilation < 1) {
    invalid("a window's size ({}), stride ({}) and dilation ({}) must be positive", window.size,
            window.stride, window.dilation);
  }
  return Dim(window.size - 1) * window.dilation + 1;
}

Dim window_count(const prim::Window& window, const Dim& input, const Dim& overhang = 0) {
  if (is_negative(window.pad_before) || is_negative(window.pad_after) || is_negative(overhang)) {
    invalid("the pads ({}, {}) must not be negative", window.pad_before, window.pad_after);
  }
  const Dim extent = extent_of(window);
  const Dim room = input + (window.pad_before + window.pad_after + overhang - extent);
  if (is_negative(room)) {
    invalid("a window that spans {} does not fit an input of {} with pads ({}, {})", extent, input,
            window.pad_before, window.pad_after);
  }
  return floor_divide(room, window.stride) + 1;
}

Dim transposed_count(const prim::Window& window, const Dim& input) {
  return (input - 1) * window.stride + (extent_of(window) - window.pad_before - window.pad_after);
}

}  // namespace

Type rule(const prim::Conv& conv, Inputs inputs) {
  check_count(inputs, 2, 3);
  const Dims& image = inputs[0]->shape;
  const Dims& weights = inputs[1]->shape;
  check_rank(*inputs[0], conv.windows.size() + 2, "the input");
  check_rank(*inputs[1], conv.windows.size() + 2, "the weights");
  if (conv.groups < 1) invalid("group must be positive, not {}", conv.groups);
  if (const Dim needed = weights[1] * conv.groups; differ(image.back(), needed)) {
    invalid("the input has {} channels but the weights {} with group {} need {}", image.back(),
            weights, conv.groups, needed);
  }
  if (weights[0].is_constant() && weights[0].value() % conv.groups != 0) {
    invalid("the {} output channels of the weights {} do not split into {} groups", weights[0],
            weights, conv.groups);
  }

  Dims shape = image;
  shape.back() = weights[0];
  for (size_t i = 0; i < conv.windows.size(); ++i) {
    const prim::Window& window = conv.windows[i];
    if (differ(weights[i + 2], window.size)) {
      invalid("the kernel has size {} along spatial axis {} but the weights are {}", window.size, i,
              weights);
    }
    shape[i + 1] = conv.transposed ? transposed_count(window, image[i + 1])
                                   : window_count(window, image[i + 1]);
  }
  if (quantized_axis(*inputs[0])) unsupported("the input must have one zero point, not several");
  return {dot_dtype(inputs, weights[0]), std::move(shape)};
}

Type rule(const prim::Pool& pool, Inputs inputs) {
  check_count(inputs, 1, 1);
  const Type& image = *inputs[0];
  check_rank(image, pool.windows.size() + 2, "the input");
  if (!pool.overhang.empty() && pool.overhang.size() != pool.windows.size()) {
    invalid("there are {} overhangs for {} windows", pool.overhang.size(), pool.windows.size());
  }
  Dims shape = image.shape;
  for (size_t i = 0; i < pool.windows.size(); ++i) {
    shape[i + 1] =
        window_count(pool.windows[i], shape[i + 1], pool.overhang.empty() ? 0 : pool.overhang[i]);
  }
  return rearranged(image, std::move(shape), std::nullopt);
}

Type rule(const prim::MatMul& /*matmul*/, Inputs inputs) {
  check_count(inputs, 2, 3);
  const Dims& a = inputs[0]->shape;
  const Dims& b = inputs[1]->shape;
  if (a.size() < 2 || (b.size() != 2 && b.size() != a.size())) {
    invalid("the operands {} and {} must be matrices, or batches of them of one rank", a, b);
  }
  if (differ(a.back(), b[b.size() - 2])) {
    invalid("the left operand {} has {} columns but the right operand {} has {} rows", a, a.back(),
            b, b[b.size() - 2]);
  }
  Dims shape;
  shape.reserve(a.size());
  shape.assign(a.begin(), a.end() - 2);
  if (b.size() > 2 && !broadcast_into(shape, b)) {
    invalid("the batch dimensions of {} and {} do not broadcast", a, b);
  }
  shape.insert(shape.end(), {a[a.size() - 2], b.back()});
  return {dot_dtype(inputs, b.back()), std::move(shape)};
}

Type rule(const prim::Attention& /*attention*/, Inputs inputs) {
  check_count(inputs, 3, 4);
  const Type& queries = *inputs[0];
  check_float(queries, "the queries");
  if (queries.rank() < 2) invalid("the queries {} must have at least 2 dimensions", queries.shape);
  const size_t rows = queries.shape.size() - 2;

  Dims shape(queries.shape.begin(), queries.shape.end() - 2);
  for (const Type* input : inputs.subspan(1)) {
    check_dtype(*input, queries.dtype, "every operand");
    check_rank(*input, queries.shape.size(), "the operand");
    if (!broadcast_into(shape, input->shape)) {
      invalid("the batch dimensions of {} and {} do not broadcast", queries.shape, input->shape);
    }
  }
  const Dims& keys = inputs[1]->shape;
  const Dims& values = inputs[2]->shape;
  if (differ(queries.shape.back(), keys.back()) || differ(keys[rows], values[rows])) {
    invalid("the queries {}, keys {} and values {} do not fit together", queries.shape, keys,
            values);
  }
  if (inputs.size() == 4) {
    const Dims& mask = inputs[3]->shape;
    if (!may_broadcast_to(mask[rows], queries.shape[rows]) ||
        !may_broadcast_to(mask.back(), keys[rows])) {
      invalid("the mask {} does not fit {} queries and {} keys", mask, queries.shape[rows],
              keys[rows]);
    }
  }
  shape.insert(shape.end(), {queries.shape[rows], values.back()});
  return {queries.dtype, std::move(shape)};
}

}  // namespace tenon::rules
