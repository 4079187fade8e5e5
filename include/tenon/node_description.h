#pragma once

#include <map>
#include <optional>
#include <string>
#include <variant>

#include "tenon/tensor.h"

namespace tenon {

/// All that an operator may ask about its node. TensorRT shows a plugin no weights, and only those
/// attributes that it named beforehand, so a node takes this along in one attribute.
struct NodeDescription {
  using Attribute =
      std::variant<int64_t, float, std::string, std::vector<int64_t>, std::vector<float>, Tensor>;
  using Attributes = std::map<std::string, Attribute, std::less<>>;

  /// The attribute that holds it, as a tensor of int8.
  static constexpr const char* kAttribute = "tenon_node";
  /// A dimension that is not fixed.
  static constexpr int64_t kUnknown = -1;

  struct Input {
    DType dtype = DType::f32;
    Shape shape;
    /// The elements of a weight.
    std::optional<Tensor> constant;
  };

  Attributes attributes;
  std::vector<Input> inputs;
  /// What the kernel saved, once there is one.
  std::optional<std::vector<std::byte>> state;
};

TENON_API std::vector<std::byte> to_bytes(const NodeDescription& node);

/// Throws `InvalidError` unless `to_bytes` could have given these.
TENON_API NodeDescription read_node_description(std::span<const std::byte> bytes);

}  // namespace tenon
