#pragma once

#include "ops/attributes.h"
#include "ops/object.h"

namespace tenon::ops {

class Region;
class Scope;

/// All that a lowering may know about its node.
class Context : public Attributes {
 public:
  Context(const Scope& scope, Attributes attributes, std::vector<std::optional<Object>> inputs,
          int output_count, int64_t opset)
      : Attributes(std::move(attributes)),
        scope_(scope),
        inputs_(std::move(inputs)),
        output_count_(output_count),
        opset_(opset) {}

  Builder& builder() const;
  /// The version of the operator's domain that the model uses.
  int64_t opset() const { return opset_; }
  /// How many outputs the node names. A lowering that gives fewer is refused only if one of the
  /// others is used.
  int output_count() const { return output_count_; }

  /// With those that are left out.
  int input_count() const { return static_cast<int>(inputs_.size()); }
  /// Throws if the input is absent. Only `object` gives what is not a tensor.
  const Object& object(int index) const;
  bool has_input(int index) const { return index < input_count() && inputs_[index]; }
  Array input(int index) const;
  std::optional<Array> optional_input(int index) const;
  /// All inputs, of which there must be at least one, and none absent.
  Arrays inputs() const;

  /// The attribute "axis", resolved for a tensor of this rank.
  int axis(int rank, std::optional<int64_t> fallback) const {
    return resolve_axis(integer("axis", fallback), rank);
  }

  // Many attributes became inputs in later opsets. These read whichever the node has.

  /// Integers that may depend on shapes or on data.
  std::optional<Dims> optional_dims(std::string_view name, int index) const;
  Dims dims(std::string_view name, int index) const;
  /// Integers that must be known at load.
  std::optional<Integers> fixed_integers(std::string_view name, int index) const;
  /// The input of this index as a list of int64, if it is there and is not known at load.
  std::optional<Array> computed_integers(int index) const;
  /// A float attribute as a scalar of type `dtype`, or an input of one element as a scalar.
  std::optional<Array> optional_scalar(std::string_view name, int index, DType dtype) const;

  /// The first output of one of Tenon's own lowerings of a standard operator, in its newest
  /// version.
  Array call(std::string_view type, const Arrays& inputs, Entries attributes = {}) const;
  /// Lowers a subgraph into a region of the graph being built, and gives its outputs.
  Objects lower_in(Region& region, const Body& body, const Objects& inputs = {}) const;

 private:
  const Scope& scope_;
  std::vector<std::optional<Object>> inputs_;
  int output_count_;
  int64_t opset_;
};

}  // namespace tenon::ops
