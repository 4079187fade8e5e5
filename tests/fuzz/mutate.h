#pragma once

#include <onnx/onnx_pb.h>

#include "fuzz/dice.h"

// Small changes to a model that leave it well-formed protobuf, so that they reach the lowerings.

namespace tenon::test {

void mutate(onnx::TensorProto& tensor, Dice& dice);
void mutate(onnx::ValueInfoProto& input, Dice& dice);
void mutate(onnx::AttributeProto& attribute, Dice& dice);
void mutate(onnx::GraphProto& graph, Dice& dice);
void mutate(onnx::ModelProto& model, Dice& dice);

/// Gives `model` some of `other`: an attribute or an operator, or all of its nodes, which then read
/// one of `model`'s outputs.
void cross(onnx::ModelProto& model, const onnx::ModelProto& other, Dice& dice);

/// Drops, repeats or swaps entries of a repeated field.
template <class List>
void reshuffle(List& list, Dice& dice) {
  if (list.empty()) return;
  if (dice.one_in(3)) {
    list.SwapElements(dice.below(list.size()), dice.below(list.size()));
  } else if (dice.one_in(2)) {
    list.erase(list.begin() + dice.below(list.size()));
  } else {
    const auto copy = dice.pick(list);
    *list.Add() = copy;
  }
}

}  // namespace tenon::test
