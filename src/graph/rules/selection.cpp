// Primitives whose data decide which elements they take.

#include <algorithm>
#include <functional>

#include "base/fail.h"
#include "graph/rules/rules.h"

namespace tenon::rules {
namespace {

bool exceeds(const Dim& a, const Dim& b) {
  return a.is_constant() && b.is_constant() && a.value() > b.value();
}

/// Replaces the axes [first, last) of the input with `middle`.
Type spliced(const Type& input, int first, int last, std::span<const Dim> middle) {
  Dims shape(input.shape.begin(), input.shape.begin() + first);
  shape.insert(shape.end(), middle.begin(), middle.end());
  shape.insert(shape.end(), input.shape.begin() + last, input.shape.end());
  std::optional<int> axis = quantized_axis(input);
  if (axis && *axis >= last) {
    *axis += static_cast<int>(middle.size()) - (last - first);
  } else if (axis && *axis >= first) {
    axis.reset();
  }
  return rearranged(input, std::move(shape), axis);
}

Type gather_elements(int axis, const Type& input, const Type& indices) {
  check_rank(indices, input.shape.size(), "the indices");
  for (int other = 0; other < input.rank(); ++other) {
    if (other != axis && exceeds(indices.shape[other], input.shape[other])) {
      invalid("the indices {} are longer than the input {} along axis {}", indices.shape,
              input.shape, other);
    }
  }
  return rearranged(input, indices.shape, std::nullopt);
}

Type gather_points(int batch, const Type& input, const Type& indices) {
  if (indices.rank() <= batch) {
    invalid("the indices {} need more than the {} batch dimensions", indices.shape, batch);
  }
  const int64_t depth = indices.shape.back().value();
  if (depth > input.rank() - batch) {
    invalid("the indices {} have more coordinates than the input {}", indices.shape, input.shape);
  }
  for (int axis = 0; axis < batch; ++axis) {
    if (differ(indices.shape[axis], input.shape[axis])) {
      invalid("the batch dimensions of the indices {} and the input {} differ", indices.shape,
              input.shape);
    }
  }
  return spliced(input, batch, batch + static_cast<int>(depth),
                 {indices.shape.begin() + batch, indices.shape.end() - 1});
}

}  // namespace

Type rule(const prim::Gather& gather, Inputs inputs) {
  check_count(inputs, 2, 2);
  const Type& input = *inputs[0];
  const Type& indices = *inputs[1];
  if (indices.dtype != DType::i32 && indices.dtype != DType::i64) {
    invalid("the indices must be int32 or int64, not {}", name_of(indices.dtype));
  }
  check_axis(gather.axis, input);
  switch (gather.kind) {
    case prim::Gather::Kind::elements: return gather_elements(gather.axis, input, indices);
    case prim::Gather::Kind::points: return gather_points(gather.axis, input, indices);
    case prim::Gather::Kind::slices: break;
  }
  return spliced(input, gather.axis, gather.axis + 1, indices.shape);
}

Type rule(const prim::Scatter& scatter, Inputs inputs) {
  check_count(inputs, 3, 3);
  const Type wanted = rule(scatter.where, inputs.first(2));
  const Type& updates = *inputs[2];
  check_dtype(updates, wanted.dtype, "the updates");
  if (!std::ranges::equal(updates.shape, wanted.shape, std::not_fn(differ))) {
    invalid("the updates have shape {} but the indices {} need {}", updates.shape, inputs[1]->shape,
            wanted.shape);
  }
  if (updates.quantization != wanted.quantization ||
      (wanted.quantization && scatter.combine != prim::Scatter::Combine::replace)) {
    unsupported("quantised updates can only replace values that are quantised alike");
  }
  return *inputs[0];
}

std::vector<Type> rule(const prim::TopK& top_k, Inputs inputs) {
  check_count(inputs, 1, 1);
  const Type& input = *inputs[0];
  check_axis(top_k.axis, input);
  if (is_negative(top_k.count) || exceeds(top_k.count, input.shape[top_k.axis])) {
    invalid("k is {} but axis {} of the input {} has {} elements", top_k.count, top_k.axis,
            input.shape, input.shape[top_k.axis]);
  }
  const Type values = spliced(input, top_k.axis, top_k.axis + 1, {&top_k.count, 1});
  return {values, {DType::i64, values.shape}};
}

Type rule(const prim::Nms& nms, Inputs inputs) {
  check_count(inputs, 4, 5);
  const Type& boxes = *inputs[0];
  const Type& scores = *inputs[1];
  check_float(boxes, "the boxes");
  check_float(scores, "the scores");
  if (boxes.rank() != 3 || scores.rank() != 3 || differ(boxes.shape[2], 4) ||
      differ(boxes.shape[0], scores.shape[0]) || differ(boxes.shape[1], scores.shape[2])) {
    invalid("the boxes {} and scores {} must be [batch, boxes, 4] and [batch, classes, boxes]",
            boxes.shape, scores.shape);
  }
  check_dtype(*inputs[2], DType::i64, "the most boxes per class");
  check_one_element(*inputs[2], "the most boxes per class");
  for (const Type* threshold : inputs.subspan(3)) {
    check_float(*threshold, "a threshold");
    check_one_element(*threshold, "a threshold");
  }
  return {DType::i64, {Dim(nms.count), 3}};
}

Type rule(const prim::NonZero& non_zero, Inputs inputs) {
  check_count(inputs, 1, 1);
  return {DType::i64, {inputs[0]->rank(), Dim(non_zero.count)}};
}

}  // namespace tenon::rules
